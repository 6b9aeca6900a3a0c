/** Gives seeded pairs of changes to our merge and to git's. */
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { randomOf } from "../../../dofs/test/random-edits.ts";
import { family } from "../local-family.ts";
import { MAKING, worker } from "./random-work.ts";
import { entriesOf } from "./world.ts";

const modeOf = ({ type, mode }) => (type === "link" ? "120000" : mode & 0o100 ? "100755" : "100644");
const filesOf = (entries) => Object.entries(entries).filter(([, { type }]) => type !== "folder");
const blobOf = (text) => createHash("sha1").update(`blob ${text.length}\0${text}`, "latin1").digest("hex");
const listingOf = (entries) =>
  filesOf(entries)
    .map(([path, it]) => `${modeOf(it)} blob ${blobOf(it.text)}\t${path}`)
    .sort();

function commitOf(branch, entries, parent) {
  const files = filesOf(entries).map(
    ([path, it]) => `M ${modeOf(it)} inline ${path}\ndata ${it.text.length}\n${it.text}\n`,
  );
  const from = parent ? `from refs/heads/${parent}\n` : "";
  return `commit refs/heads/${branch}\ncommitter t <t@example.com> 0 +0000\ndata ${branch.length}\n${branch}\n${from}deleteall\n${files.join("")}\n`;
}

async function play(seed) {
  const random = randomOf(seed);
  const work = worker(random);
  const world = family({ bucket: undefined });
  const ours = world.ws;
  await work(ours, 8, MAKING);
  const base = await entriesOf(ours);
  await ours.history.fork("fork");
  const theirs = world.get("fork");
  const steps = { ours: await work(ours, 1 + random.below(4)), theirs: await work(theirs, 1 + random.below(4)) };
  const trees = [base, await entriesOf(ours), await entriesOf(theirs)];
  // Half go the other way, so that both numberings of inodes are tried.
  const receiver = seed % 2 ? ours : theirs;
  const { merged, conflicts } = await receiver.history.merge({ from: seed % 2 ? "fork" : "main" });
  const listing = listingOf(await entriesOf(receiver));
  for (const ws of [ours, theirs]) await ws.close();
  return { seed, steps, trees, merged, conflicts, listing };
}

/** Each case has git's verdict too. `git merge-tree` is `git merge` without a work tree. */
export async function compareWithGit(firstSeed, count) {
  const cases = [];
  for (let seed = firstSeed; seed < firstSeed + count; seed++) cases.push(await play(seed));
  const folder = mkdtempSync(join(tmpdir(), "dws-merge-"));
  const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = (args, input = "") =>
    execFileSync("bash", ["-c", args], {
      cwd: folder,
      env,
      input: Buffer.from(input, "latin1"),
      encoding: "latin1",
      maxBuffer: 2 ** 28,
    });
  try {
    const commits = cases.map(({ seed, trees: [base, ours, theirs] }) =>
      [
        commitOf(`base${seed}`, base),
        commitOf(`ours${seed}`, ours, `base${seed}`),
        commitOf(`theirs${seed}`, theirs, `base${seed}`),
      ].join(""),
    );
    git("git init -q --bare . && git fast-import --quiet", commits.join(""));
    const each = `out=$(git merge-tree --write-tree --name-only ours$seed theirs$seed) && git ls-tree -r $out || grep CONFLICT <<<"$out"`;
    const answers = git(
      `for seed in $(cat); do ${each}; echo ===; done`,
      cases.map(({ seed }) => seed).join(" "),
    ).split("===\n");
    return cases.map((it, i) => {
      const answer = answers[i].split("\n").filter(Boolean).sort();
      const gitConflicts = answer.filter((line) => line.startsWith("CONFLICT"));
      return { ...it, gitConflicts, gitListing: gitConflicts.length === 0 ? answer : undefined };
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const did = ({ steps }, pattern) => [...steps.ours, ...steps.theirs].some(({ name }) => pattern.test(name));

/** What a case came to. Where only one side is clean, it is the rule of ours that differs from git's, if any explains it. */
export function verdictOf(it) {
  const { merged, conflicts, listing, gitListing, gitConflicts } = it;
  if (merged && gitListing) {
    if (String(listing) === String(gitListing)) return "the same tree";
    // git infers a folder's rename from the files that lie directly in it, and otherwise leaves new ones at the old name.
    const [ours, gits] = [listing, gitListing].map((lines) => String(lines.map((line) => line.split("\t")[0]).sort()));
    return ours === gits && did(it, /^moveFolder$/)
      ? "a new file follows a rename that git does not see"
      : "unexplained";
  }
  if (!merged && !gitListing) return "both conflict";
  if (merged) {
    const sawFolderMove = gitConflicts.some((line) => /file location|directory rename|implicit dir/.test(line));
    if (sawFolderMove || did(it, /^moveFolder$/)) return "a folder's rename and a change inside both apply";
    return did(it, /^move$/) ? "a file's rename and its edit both apply" : "unexplained";
  }
  // git has no inodes and no folders, so it sees a move only where the content is still alike.
  const isAboutNames = conflicts.every(({ kind }) => kind !== "content") || did(it, /^move/);
  return isAboutNames && did(it, /^move|^remove/) ? "a delete and an edit, or two renames, conflict" : "unexplained";
}

export function tallyOf(cases) {
  const tally = {};
  for (const it of cases) tally[verdictOf(it)] = [...(tally[verdictOf(it)] ?? []), it.seed];
  return tally;
}
