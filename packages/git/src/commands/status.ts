import { FileError } from "../../../process/src/files/file-error.ts";
import { relativeTo } from "../bytes.ts";
import { byPath, diffTreeToIndex, type FileChange, letterOf } from "../diff/changes.ts";
import { Contents } from "../diff/contents.ts";
import { findRenames } from "../diff/renames.ts";
import { Failure, fatal, unsupported } from "../errors.ts";
import { switches } from "../history/revisions.ts";
import { distanceText, trackingOf, trackingReport } from "../history/tracking.ts";
import type { Head, Repository } from "../repository.ts";
import { Pathspec } from "../worktree/pathspec.ts";
import { findUntracked, type Untracked } from "../worktree/untracked.ts";
import { Worktree } from "../worktree/worktree.ts";

export interface Status extends Untracked {
  head: Head;
  staged: FileChange[];
  unstaged: FileChange[];
  conflicts: { path: string; code: string }[];
  listsUntracked: boolean;
}

const LABELS: Record<string, string> = { A: "new file", D: "deleted", M: "modified", R: "renamed", T: "typechange" };
/** By the stages that the index has. */
const CONFLICT_CODES: Record<string, string> = { 1: "DD", 2: "AU", 3: "UA", 12: "UD", 13: "DU", 23: "AA", 123: "UU" };
const CONFLICT_LABELS: Record<string, string> = {
  DD: "both deleted",
  AU: "added by us",
  UA: "added by them",
  UD: "deleted by them",
  DU: "deleted by us",
  AA: "both added",
  UU: "both modified",
};
/** Saving the index is a write of the whole of it, so it must spare later calls this many reads. */
const WORTH_SAVING = 32;

export async function statusOf(
  worktree: Worktree,
  pathspec: Pathspec,
  mode?: string,
  listIgnored = false,
): Promise<Status> {
  const { repo, index } = worktree;
  const untrackedMode = mode ?? repo.config.get("status.showuntrackedfiles") ?? "normal";
  if (!["no", "normal", "all"].includes(untrackedMode)) throw fatal(`Invalid untracked files mode '${untrackedMode}'`);
  const head = await repo.head();
  const withRenames = (changes: FileChange[]) =>
    repo.git.args.has("no-renames") ? changes : findRenames(new Contents(worktree), changes);
  const changes = await diffTreeToIndex(repo.objects, head.tree, index, pathspec);
  const modified = await worktree.modified(pathspec);
  const mayRename = modified.some(([entry]) => entry.intentToAdd);
  const unstaged: FileChange[] = [];
  for (const [entry, state] of modified) {
    const { path } = entry;
    const info = state === "missing" ? undefined : await worktree.stat(path);
    const oid = (mayRename && (await worktree.versionOf(path))?.oid) || "";
    const to = info && { mode: worktree.modeOf(path, info), oid, onDisk: true };
    unstaged.push({ path, from: entry.intentToAdd && to ? undefined : entry, to });
  }
  const conflicts = changes.flatMap(({ path }) => {
    const code =
      CONFLICT_CODES[
        index.conflicts
          .get(path)
          ?.map(({ stage }) => stage)
          .join("") ?? ""
      ];
    return code ? { path, code } : [];
  });
  const options = { collapse: untrackedMode === "normal", ignored: listIgnored ? "list" : "skip" } as const;
  return {
    head,
    staged: await withRenames(changes.filter(({ unmerged }) => !unmerged)),
    unstaged: await withRenames(unstaged),
    conflicts,
    listsUntracked: untrackedMode !== "no",
    ...(untrackedMode === "no" ? { untracked: [], ignored: [] } : await findUntracked(worktree, pathspec, options)),
  };
}

/** Such as "HEAD detached at v1.0". */
export async function detachedText(repo: Repository, head: Head): Promise<string | undefined> {
  const [last] = await switches(repo);
  if (!last) return undefined;
  const ref = last.to === "HEAD" ? undefined : await repo.refs.expand(last.to);
  const target = ref && (await repo.refs.get(ref));
  const isNamed = ref && target && (await repo.objects.peel(target)) === last.oid;
  const name = isNamed ? ref.replace(/^refs\/(tags|remotes)\//, "") : await repo.abbreviate(last.oid);
  return `HEAD detached ${head.oid === last.oid ? "at" : "from"} ${name}`;
}

const prefixOf = (repo: Repository): string => (repo.config.flag("status.relativepaths", true) ? repo.prefix : "");

export async function longStatus(repo: Repository, found: Status, forCommit = false): Promise<string> {
  const { head, staged, unstaged, conflicts, untracked } = found;
  const withHints = repo.config.flag("advice.statushints", true);
  const name = (path: string): string => repo.quote(relativeTo(prefixOf(repo), path));
  const block = (title: string, hints: string[], rows: string[]): string =>
    `${title}\n${withHints ? hints.map((hint) => `  (${hint})\n`).join("") : ""}${rows.map((row) => `\t${row}\n`).join("")}\n`;
  const section = (title: string, hints: string[], rows: string[]) =>
    rows.length > 0 ? block(title, hints, rows) : "";
  const row = (change: FileChange): string =>
    `${LABELS[letterOf(change)]}:`.padEnd(12) +
    (change.oldPath ? `${name(change.oldPath)} -> ` : "") +
    name(change.path);
  const merging = repo.layout.names.has("MERGE_HEAD");
  const unstage = merging ? [] : [`use "git ${head.oid ? "restore --staged" : "rm --cached"} <file>..." to unstage`];

  let text = head.branch
    ? `On branch ${head.branch}\n`
    : `${(await detachedText(repo, head)) ?? "Not currently on any branch."}\n`;
  const tracking = head.oid ? await trackingReport(repo, head.branch) : "";
  text += tracking && `${tracking}\n`;
  if (merging && conflicts.length > 0) {
    text += block(
      "You have unmerged paths.",
      ['fix conflicts and run "git commit"', 'use "git merge --abort" to abort the merge'],
      [],
    );
  } else if (merging)
    text += block("All conflicts fixed but you are still merging.", ['use "git commit" to conclude merge'], []);
  if (!head.oid) text += `\n${forCommit ? "Initial commit" : "No commits yet"}\n\n`;
  text += section("Changes to be committed:", unstage, staged.map(row));
  const deletions = conflicts.filter(({ code }) => code.includes("D"));
  const resolve = conflicts.every(({ code }) => code === "DD")
    ? '"git rm <file>..."'
    : deletions.length > 0
      ? '"git add/rm <file>..." as appropriate'
      : '"git add <file>..."';
  const conflictRows = conflicts.map(({ path, code }) => `${CONFLICT_LABELS[code]}:`.padEnd(17) + name(path));
  text += section("Unmerged paths:", [...unstage, `use ${resolve} to mark resolution`], conflictRows);
  const update = `use "git ${unstaged.some(({ to }) => !to) ? "add/rm" : "add"} <file>..." to update what will be committed`;
  const discard = 'use "git restore <file>..." to discard changes in working directory';
  text += section("Changes not staged for commit:", [update, discard], unstaged.map(row));
  const include = (how: string): string[] => [`use "git ${how} <file>..." to include in what will be committed`];
  text += section("Untracked files:", include("add"), untracked.map(name));
  text += section("Ignored files:", include("add -f"), found.ignored.map(name));

  const line = (fact: string, hint: string): string => `${text}${fact}${withHints ? ` (${hint})` : ""}\n`;
  if (staged.length > 0 || (merging && conflicts.length === 0)) {
    return found.listsUntracked ? text : line("Untracked files not listed", "use -u option to show untracked files");
  }
  if (unstaged.length + conflicts.length > 0)
    return line("no changes added to commit", 'use "git add" and/or "git commit -a"');
  if (untracked.length > 0)
    return line("nothing added to commit but untracked files present", 'use "git add" to track');
  if (!head.oid) return line("nothing to commit", 'create/copy files and use "git add" to track');
  return found.listsUntracked
    ? `${text}nothing to commit, working tree clean\n`
    : line("nothing to commit", "use -u to show untracked files");
}

async function shortStatus(repo: Repository, found: Status, porcelain: boolean): Promise<string> {
  const { args } = repo.git;
  const { head } = found;
  const end = args.has("z") ? "\0" : "\n";
  const name = (path: string): string => {
    const seen = porcelain ? path : relativeTo(prefixOf(repo), path);
    return args.has("z") ? path : repo.quote(seen) === seen && seen.includes(" ") ? `"${seen}"` : repo.quote(seen);
  };
  let text = "";
  if (args.has("b") || (!porcelain && repo.config.flag("status.branch"))) {
    const tracking = await trackingOf(repo, head.branch);
    const distance = tracking && distanceText(tracking);
    text += `## ${head.oid ? "" : "No commits yet on "}${head.branch ?? "HEAD (no branch)"}`;
    text += `${tracking ? `...${tracking.name}` : ""}${distance ? ` [${distance}]` : ""}${end}`;
  }
  const rows = new Map<string, { path: string; code: string; oldPath?: string }>(
    found.conflicts.map((one) => [one.path, one]),
  );
  for (const change of found.staged) rows.set(change.path, { ...change, code: `${letterOf(change)} ` });
  for (const change of found.unstaged) {
    const { code = " ", oldPath = change.oldPath } = rows.get(change.path) ?? {};
    rows.set(change.path, { path: change.path, oldPath, code: code.charAt(0) + letterOf(change) });
  }
  for (const { path, oldPath, code } of [...rows.values()].sort(byPath)) {
    const paths = !oldPath ? name(path) : args.has("z") ? `${path}\0${oldPath}` : `${name(oldPath)} -> ${name(path)}`;
    text += `${code} ${paths}${end}`;
  }
  const list = (code: string, paths: string[]): string => paths.map((path) => `${code} ${name(path)}${end}`).join("");
  return text + list("??", found.untracked) + list("!!", found.ignored);
}

export async function status(repo: Repository): Promise<void> {
  const { git } = repo;
  const { args } = git;
  if (!/^(v?1)?$/.test(args.value("porcelain") ?? "")) throw unsupported(`--porcelain=${args.value("porcelain")}`);
  const form =
    args.last("s", "long", "porcelain") ??
    (args.has("z") ? "porcelain" : repo.config.flag("status.short") ? "s" : "long");
  if (form === "long" && args.has("z")) throw fatal("options '--long' and '-z' cannot be used together");
  const worktree = await Worktree.open(repo);
  const mode = args.has("u") ? (args.value("u") ?? "all") : undefined;
  const found = await statusOf(worktree, new Pathspec(repo, git.operands), mode, args.has("ignored"));
  git.print(await (form === "long" ? longStatus(repo, found) : shortStatus(repo, found, form === "porcelain")));
  if (worktree.refreshed < WORTH_SAVING || git.env("GIT_OPTIONAL_LOCKS") === "0") return;
  await worktree.save().catch((error: unknown) => {
    // As in git, this only saves time later, so a lock or a full workspace is no failure.
    if (!(error instanceof Failure || error instanceof FileError)) throw error;
  });
}
