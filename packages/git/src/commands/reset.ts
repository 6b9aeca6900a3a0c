import { trimEnd } from "../bytes.ts";
import { diffIndexToWorktree, diffTreeToIndex, letterOf } from "../diff/changes.ts";
import { fatal } from "../errors.ts";
import { splitMessage } from "../history/message.ts";
import { resolveAs, revisionsAndPaths } from "../history/revisions.ts";
import { clearMergeState } from "../merge/state.ts";
import type { Repository } from "../repository.ts";
import { EMPTY_TREE, type Oid, TREE } from "../store/formats.ts";
import { indexEntry } from "../store/index-file.ts";
import { carryOut, planReset } from "../worktree/checkout.ts";
import { Pathspec } from "../worktree/pathspec.ts";
import { Worktree } from "../worktree/worktree.ts";

/** Makes the index as a tree is, for some paths. No file changes. */
export async function resetIndex({ repo, index }: Worktree, tree: Oid, pathspec: Pathspec): Promise<void> {
  for (const { path, intentToAdd } of index.entries.values())
    if (intentToAdd && pathspec.matches(path)) index.remove(path);
  for (const { path, from, unmerged } of await diffTreeToIndex(repo.objects, tree, index, pathspec)) {
    const version = unmerged ? await repo.objects.entryAt(tree, path) : from;
    if (version && version.mode !== TREE) index.put(indexEntry(path, version));
    else index.remove(path);
    if (repo.disk.due(300)) await repo.disk.rest();
  }
}

/** Such as `1a2b3c4 Fix the build`. */
export const commitLine = async (repo: Repository, oid: Oid): Promise<string> =>
  `${await repo.abbreviate(oid)} ${splitMessage((await repo.objects.commit(oid)).message).subject}`;

export async function reset(repo: Repository): Promise<void> {
  const { git } = repo;
  const mode = git.args.last("soft", "mixed", "hard") ?? "mixed";
  const [first, ...rest] = git.args.operands;
  const head = await repo.head();
  const named = first !== undefined && (first === "HEAD" || (await resolveAs(repo, first, "tree"))) ? first : undefined;
  if (first !== undefined && !(named && rest.length > 0)) await revisionsAndPaths(repo, [first]);
  const paths = [...(named ? rest : git.args.operands), ...(git.line.paths ?? [])];
  const revision = named ?? "HEAD";
  if (paths.length > 0 && mode !== "mixed") throw fatal(`Cannot do ${mode} reset with paths.`);
  const isUnborn = revision === "HEAD" && !head.oid;
  const oid = isUnborn ? undefined : await resolveAs(repo, revision, paths.length > 0 ? "tree" : "commit");
  if (!oid && !isUnborn) throw fatal(`Could not parse object '${revision}'.`);
  const tree = (oid && (await repo.objects.peel(oid, "tree"))) ?? EMPTY_TREE;

  if (paths.length === 0) clearMergeState(repo);
  if (paths.length === 0 && oid) {
    if (head.oid) repo.changes.write("ORIG_HEAD", `${head.oid}\n`);
    await repo.refs.update(repo.changes, "HEAD", oid, `reset: moving to ${revision}`);
  }
  if (mode === "soft") {
    const merging = repo.layout.names.has("MERGE_HEAD") || (await repo.readIndex()).conflicts.size > 0;
    if (merging) throw fatal("Cannot do a soft reset in the middle of a merge.");
    return repo.save();
  }
  const worktree = await Worktree.open(repo);
  if (mode === "hard") await carryOut(worktree, await planReset(worktree, tree), "reset");
  else await resetIndex(worktree, tree, new Pathspec(repo, paths));
  const left = mode === "hard" || git.args.has("q") ? [] : await diffIndexToWorktree(worktree, new Pathspec(repo));
  await worktree.save();
  if (mode === "hard" && oid) git.say(`HEAD is now at ${trimEnd(await commitLine(repo, oid))}`);
  if (left.length > 0) git.say("Unstaged changes after reset:");
  for (const change of left) {
    if (change.unmerged || !worktree.index.conflicts.has(change.path)) git.say(`${letterOf(change)}\t${change.path}`);
  }
}
