import { counted } from "../bytes.ts";
import { failed, fatal } from "../errors.ts";
import { resolveAs } from "../history/revisions.ts";
import type { Repository } from "../repository.ts";
import { type Oid, sameVersion } from "../store/formats.ts";
import { indexEntry } from "../store/index-file.ts";
import { carryOut, type Plan } from "../worktree/checkout.ts";
import { Pathspec, unmatchedPathspec } from "../worktree/pathspec.ts";
import { Worktree } from "../worktree/worktree.ts";

interface Restoring {
  /** Without one, files come from the index. */
  tree: Oid | undefined;
  staged: boolean;
  files: boolean;
  /** Leave alone what the source lacks, as `checkout` does. */
  overlay: boolean;
}

/** Resolves to the number of paths that changed. */
export async function restorePaths(repo: Repository, paths: string[], { tree, staged, files, overlay }: Restoring) {
  const { args } = repo.git;
  const worktree = await Worktree.open(repo);
  const { index } = worktree;
  const pathspec = new Pathspec(repo, paths);
  worktree.wantsAll = pathspec.isEverything;
  const side = args.last("ours", "theirs");
  if (side && tree) throw fatal(`'--${side}' cannot be used when checking out of a tree`);
  const source = tree ? await repo.objects.files(tree) : index.entries;
  const matched = await pathspec.filter(new Set([...source.keys(), ...(tree && overlay ? [] : index.paths())]));
  if (pathspec.unmatched) throw unmatchedPathspec(pathspec);
  const plan: Plan = new Map();
  for (const path of matched) {
    const [entry, stages] = [index.entries.get(path), index.conflicts.get(path)];
    const version = source.get(path) ?? stages?.find(({ stage }) => side && stage === (side === "ours" ? 2 : 3));
    if (stages && !version && !side && args.has("f")) continue;
    if (stages && !version && (!side || overlay)) {
      throw failed(side ? `path '${path}' does not have ${side.slice(0, -1)} version` : `path '${path}' is unmerged`);
    }
    const isCurrent = entry && sameVersion(entry, version) && (!files || (await worktree.stateOf(entry)) === "same");
    if (!isCurrent) plan.set(path, version);
    if (repo.disk.due(100)) await repo.disk.rest();
  }
  if (files) await carryOut(worktree, plan, staged && tree !== undefined ? "paths" : "files");
  for (const [path, version] of files ? [] : plan) {
    if (version) index.put(indexEntry(path, version));
    else index.remove(path);
  }
  await worktree.save();
  return plan.size;
}

export async function checkoutPaths(repo: Repository, tree: Oid | undefined, paths: string[]): Promise<void> {
  const count = await restorePaths(repo, paths, { tree, staged: true, files: true, overlay: true });
  const source = tree ? await repo.abbreviate(tree) : "the index";
  if (!repo.git.line.paths) repo.git.note(`Updated ${counted(count, "path")} from ${source}`);
}

export async function restore(repo: Repository): Promise<void> {
  const { args, operands } = repo.git;
  const staged = args.has("S");
  const source = args.value("s") ?? (staged ? "HEAD" : undefined);
  const tree = source && (await resolveAs(repo, source, "tree"));
  if (source !== undefined && !tree) throw fatal(`could not resolve ${source}`);
  if (operands.length === 0) throw fatal("you must specify path(s) to restore");
  await restorePaths(repo, operands, { tree, staged, files: !staged || args.has("W"), overlay: false });
}
