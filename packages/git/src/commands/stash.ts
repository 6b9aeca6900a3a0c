/** A stash is a commit of the working tree. Its parents are HEAD, a commit of the index, and perhaps one of untracked files. */
import { ancestorsOf, cut, linesOf } from "../bytes.ts";
import { diffTrees, diffTreeToIndex } from "../diff/changes.ts";
import { Contents } from "../diff/contents.ts";
import { DiffPrinter } from "../diff/printer.ts";
import { Failure, failed, unsupported } from "../errors.ts";
import { personFor } from "../identity.ts";
import { clearMergeState } from "../merge/state.ts";
import { mergedTree, mergeTrees, recordConflicts } from "../merge/trees.ts";
import type { Repository } from "../repository.ts";
import { Config } from "../store/config.ts";
import { type Commit, EMPTY_TREE, NO_OID, type Oid } from "../store/formats.ts";
import { indexEntry } from "../store/index-file.ts";
import { carryOut, checkPlan, type Plan, planReset } from "../worktree/checkout.ts";
import { Pathspec, unmatchedPathspec } from "../worktree/pathspec.ts";
import { findUntracked } from "../worktree/untracked.ts";
import { Worktree } from "../worktree/worktree.ts";
import { addCommit } from "./commit.ts";
import { commitLine } from "./reset.ts";
import { longStatus, statusOf } from "./status.ts";

const STASH = "refs/stash";
/** The options that each takes, beside `-q`. */
const ACTIONS: Record<string, string[]> = {
  push: ["m", "u"],
  save: ["u"],
  show: ["p", "stat", "name-only", "name-status"],
  list: [],
  apply: [],
  pop: [],
  drop: [],
  clear: [],
};

export async function stash(repo: Repository): Promise<number> {
  const { git, refs, objects } = repo;
  const [action = "push", ...operands] = git.args.operands;
  const allowed = Object.hasOwn(ACTIONS, action) ? ACTIONS[action] : undefined;
  const takesEntry = ["show", "apply", "pop", "drop"].includes(action);
  const isOdd = action !== "push" && (git.line.paths || (action !== "save" && operands.length > Number(takesEntry)));
  if (!allowed || isOdd || git.args.given.some(([key]) => key !== "q" && !allowed.includes(key))) {
    throw unsupported(`git stash ${action} with these arguments`);
  }
  if (action === "push") return save(repo, git.args.value("m") ?? "", [...operands, ...(git.line.paths ?? [])]);
  if (action === "save") return save(repo, operands.join(" "), []);
  const entries = (await refs.log(STASH)).reverse();
  if (action === "list") git.print(entries.map(({ message }, i) => `stash@{${i}}: ${message}\n`).join(""));
  if (action === "clear") await refs.remove(repo.changes, STASH).then(() => repo.save());
  if (!takesEntry) return 0;

  const [written = "0"] = operands;
  const [, plain, braced] = /^(?:(\d+)|(?:refs\/)?stash@\{(\d+)\})$/.exec(written) ?? [];
  if (plain === undefined && braced === undefined) throw unsupported(`${written} as the name of a stash`);
  const [number, name] = [Number(plain ?? braced), plain ? `${STASH}@{${plain}}` : written];
  const oid = entries[number]?.to;
  if (!oid)
    throw new Failure(
      entries.length > 0 ? `fatal: log for 'stash' only has ${entries.length} entries` : "No stash entries found.",
      entries.length > 0 ? 128 : 1,
    );
  const stashed = await objects.commit(oid);
  const base = (await objects.commit(stashed.parents[0] ?? oid)).tree;
  if (action === "show") {
    const printer = new DiffPrinter(Contents.of(repo), git.args, ["stat"]);
    await printer.printAll(await printer.refine(await diffTrees(objects, base, stashed.tree)));
    return 0;
  }
  const isClean = action === "drop" || (await apply(repo, stashed, base));
  if (action === "pop" && !isClean) git.print("The stash entry is kept in case you need it again.\n");
  if (action === "apply" || !isClean) return isClean ? 0 : 1;
  await drop(repo, number);
  git.say(`Dropped ${name} (${oid})`);
  return 0;
}

async function drop(repo: Repository, number: number): Promise<void> {
  const lines = linesOf((await repo.read(`logs/${STASH}`)) ?? "");
  lines.splice(-1 - number, 1);
  const idOf = (line: string | undefined): Oid => line?.slice(41, 81) ?? NO_OID;
  if (lines.length === 0) await repo.refs.remove(repo.changes, STASH);
  else {
    await repo.refs.point(repo.changes, STASH, idOf(lines.at(-1)));
    repo.changes.write(
      `logs/${STASH}`,
      lines.map((line, i) => `${idOf(lines[i - 1])} ${cut(line, " ")[1]}\n`).join(""),
    );
  }
  await repo.save();
}

async function save(repo: Repository, given: string, paths: string[]): Promise<number> {
  const { git, objects, refs } = repo;
  const worktree = await Worktree.open(repo);
  const { index } = worktree;
  const head = await repo.head();
  if (index.conflicts.size > 0 || index.sorted().some(({ intentToAdd }) => intentToAdd))
    throw failed("could not save the index");
  if (!head.oid) throw new Failure("You do not have the initial commit yet", 1);
  const pathspec = new Pathspec(repo, paths);
  if (paths.length > 0 && (git.args.has("u") || repo.layout.names.has("MERGE_HEAD")))
    throw unsupported("stashing some paths with -u, or during a merge");
  await pathspec.filter(index.paths());
  if (pathspec.unmatched) throw unmatchedPathspec(pathspec);
  const untracked = git.args.has("u") ? (await findUntracked(worktree, pathspec)).untracked : [];
  if (untracked.some((path) => path.endsWith("/"))) throw unsupported("stashing another repository");
  const staged = await diffTreeToIndex(objects, head.tree, index, pathspec);
  const changed = [...staged, ...(await worktree.modified(pathspec)).map(([entry]) => entry)].map(({ path }) => path);
  if (changed.length + untracked.length === 0) {
    git.say("No local changes to save");
    return 0;
  }
  const snapshot = async (paths: string[]): Promise<Plan> => {
    const plan: Plan = new Map();
    for (const path of paths) plan.set(path, await worktree.versionOf(path, true));
    return plan;
  };
  const who = (role: "author" | "committer") => personFor(git, withFallbackIdentity(repo.config), role);
  const commit = (tree: Oid, parents: Oid[], message: string): Promise<Oid> =>
    addCommit(repo, { tree, parents, message, author: who("author"), committer: who("committer") });
  const place = head.branch ?? "(no branch)";
  const title = `${place}: ${await commitLine(repo, head.oid)}`;
  const indexTree = await objects.treeOf(index.files(), true);
  const parents = [head.oid, await commit(indexTree, [head.oid], `index on ${title}\n`)];
  if (git.args.has("u")) {
    parents.push(
      await commit(
        await mergedTree(objects, EMPTY_TREE, await snapshot(untracked), true),
        [],
        `untracked files on ${title}\n`,
      ),
    );
  }
  const message = given ? `On ${place}: ${given}` : `WIP on ${title}`;
  const oid = await commit(await mergedTree(objects, indexTree, await snapshot(changed), true), parents, message);
  const plan = await planReset(worktree, head.tree);
  for (const path of plan.keys()) {
    if (!pathspec.matches(path)) plan.delete(path);
    if (repo.disk.due(pathspec.cost)) await repo.disk.rest();
  }
  if (paths.length > 0 && (await displacesOthers(worktree, plan)))
    throw unsupported("stashing some paths where a file was removed from the index, or has become a directory");
  for (const path of untracked) if (!plan.has(path)) plan.set(path, undefined);
  // The stash is stored before any file loses its changes.
  await refs.update(repo.changes.lock("index", index.checksum), STASH, oid, message);
  await repo.save();
  git.say(`Saved working directory and index state ${message}`);
  if (paths.length === 0) {
    await refs.update(repo.changes.write("ORIG_HEAD", `${head.oid}\n`), "HEAD", head.oid, "reset: moving to HEAD");
    clearMergeState(repo);
  }
  await carryOut(worktree, plan, paths.length === 0 ? "reset" : "paths");
  await worktree.save();
  return 0;
}

/** Whether putting these paths back would touch something that is not in the index. */
async function displacesOthers(worktree: Worktree, plan: Plan): Promise<boolean> {
  for (const path of plan.keys()) {
    if (!worktree.index.has(path) || (await worktree.isDirectory(path))) return true;
    for (const above of ancestorsOf(path)) {
      if ((await worktree.stat(above)) && !(await worktree.isDirectory(above))) return true;
    }
    if (worktree.repo.disk.due(500)) await worktree.repo.disk.rest();
  }
  return false;
}

const withFallbackIdentity = ({ entries }: Config): Config =>
  new Config([["user.name", "git stash"], ["user.email", "git@stash"], ...entries]);

/** Says whether it went without a conflict. */
async function apply(repo: Repository, stashed: Commit, base: Oid): Promise<boolean> {
  const { git, objects } = repo;
  const worktree = await Worktree.open(repo);
  const { index } = worktree;
  for (const path of index.conflicts.keys()) git.print(`${path}: needs merge\n`);
  if (index.conflicts.size > 0) throw failed("could not write index");
  const ours = await objects.treeOf(index.files(), false);
  const labels: [string, string, string] = [
    "Stash base",
    ours === base ? "Version stash was based on" : "Updated upstream",
    "Stashed changes",
  ];
  const showBase = repo.config.get("merge.conflictstyle") === "diff3";
  const result = await mergeTrees(new Contents(worktree), [base, ours, stashed.tree], { labels, showBase });
  const [, , third] = stashed.parents;
  const untracked: Plan = third ? await objects.files((await objects.commit(third)).tree) : new Map();
  for (const path of untracked.keys()) {
    const exists = (await worktree.stat(path)) && !(await worktree.leftovers()).has(path);
    if (index.has(path) || result.plan.has(path) || exists)
      throw unsupported(`restoring ${path} from a stash while it exists`);
  }
  let isClean = result.conflicts.size === 0;
  try {
    await checkPlan(worktree, new Map([...result.plan, ...untracked]), "merge");
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (untracked.size > 0) throw unsupported("restoring untracked files from a stash that cannot be applied");
    git.warn(error.message);
    [isClean, result.plan, result.conflicts, result.messages] = [false, new Map(), new Map(), []];
  }
  const before = new Map(index.entries);
  await carryOut(worktree, new Map([...result.plan, ...untracked]), "checked");
  for (const path of untracked.keys()) index.remove(path);
  recordConflicts(index, result);
  // Only new files stay staged.
  for (const path of isClean ? result.plan.keys() : []) {
    const entry = before.get(path);
    if (entry) index.put(indexEntry(path, entry));
  }
  await worktree.save();
  if (stashed.tree === base) git.print("Already up to date.\n");
  for (const line of result.messages) git.say(line);
  if (!git.args.has("q"))
    git.print(await longStatus(repo, await statusOf(await Worktree.open(repo), new Pathspec(repo))));
  return isClean;
}
