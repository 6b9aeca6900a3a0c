/** Which files differ between two of: a tree, the index, and the working tree. */
import { compare } from "../../../process/src/text.ts";
import { childOf } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import { kindOf, NO_OID, type Oid, sameVersion, sortKey, TREE, type Version } from "../store/formats.ts";
import { type Index, MAX_FILES } from "../store/index-file.ts";
import { checkDepth, type Objects } from "../store/objects.ts";
import type { Pathspec } from "../worktree/pathspec.ts";
import type { Worktree } from "../worktree/worktree.ts";

export interface Side extends Version {
  /** Its content is in the working tree, and perhaps in no object. */
  onDisk?: boolean;
}

export interface FileChange {
  path: string;
  from: Side | undefined;
  to: Side | undefined;
  /** For a rename, with the similarity in percent. */
  oldPath?: string;
  score?: number;
  unmerged?: boolean;
  /** For a combined diff, the file in both parents. */
  parents?: [Side | undefined, Side | undefined];
}

export function letterOf({ from, to, oldPath, unmerged }: FileChange): string {
  if (unmerged) return "U";
  if (!from || !to) return from ? "D" : "A";
  return oldPath ? "R" : kindOf(from.mode) === kindOf(to.mode) ? "M" : "T";
}

export const byPath = (a: { path: string }, b: { path: string }): number => compare(a.path, b.path);

/** It reads no tree that both sides share. */
export async function diffTrees(objects: Objects, before: Oid, after: Oid, pathspec?: Pathspec): Promise<FileChange[]> {
  const changes: FileChange[] = [];
  const descend = async (directory: string, one: Oid | undefined, other: Oid | undefined): Promise<void> => {
    checkDepth(directory);
    const [left, right] = [one ? await objects.tree(one) : [], other ? await objects.tree(other) : []];
    for (let [i, j] = [0, 0]; i < left.length || j < right.length; ) {
      const [a, b] = [left[i], right[j]];
      const order = a && b ? compare(sortKey(a), sortKey(b)) : a ? -1 : 1;
      const [from, to] = [order <= 0 ? left[i++] : undefined, order >= 0 ? right[j++] : undefined];
      const entry = from ?? to;
      if (!entry || sameVersion(from, to)) continue;
      const path = childOf(directory, entry.name);
      if (entry.name.includes("/")) throw fatal(`invalid path '${path}'`);
      if (objects.disk.due(pathspec?.cost ?? 20)) await objects.disk.rest();
      if (entry.mode === TREE) {
        if (pathspec?.mayMatchIn(path) ?? true) await descend(path, from?.oid, to?.oid);
      } else if ((pathspec?.matches(path) ?? true) && changes.push({ path, from, to }) > 2 * MAX_FILES) {
        throw unsupported(`changes to over ${2 * MAX_FILES} files`);
      }
    }
  };
  if (before !== after) await descend("", before, after);
  return changes;
}

function unmergedIn(index: Index, pathspec: Pathspec | undefined): FileChange[] {
  const paths = [...index.conflicts.keys()].filter((path) => pathspec?.matches(path) ?? true);
  return paths.map((path) => ({ path, from: undefined, to: undefined, unmerged: true }));
}

export async function diffTreeToIndex(objects: Objects, tree: Oid, index: Index, pathspec?: Pathspec) {
  const changes = await diffTrees(objects, tree, await objects.treeOf(index.files(), false), pathspec);
  return [...changes.filter(({ path }) => !index.conflicts.has(path)), ...unmergedIn(index, pathspec)].sort(byPath);
}

async function sideOnDisk(worktree: Worktree, path: string): Promise<Side | undefined> {
  const version = await worktree.versionOf(path);
  return version && { ...version, onDisk: true };
}

/** A conflict gives two changes, as in git: that it is one, and how the file differs from our side. */
export async function diffIndexToWorktree(worktree: Worktree, pathspec: Pathspec): Promise<FileChange[]> {
  const changes = unmergedIn(worktree.index, pathspec);
  const ours = changes.flatMap(({ path }) => worktree.index.conflicts.get(path)?.filter((e) => e.stage === 2) ?? []);
  for (const entry of [...(await worktree.modified(pathspec)).map(([modified]) => modified), ...ours]) {
    const to = await sideOnDisk(worktree, entry.path);
    const from = entry.intentToAdd && to ? undefined : entry;
    if (!sameVersion(from, to)) changes.push({ path: entry.path, from, to });
  }
  return changes.sort(byPath);
}

/** Puts one combined change in the place of the two of a conflict, if both sides have the file. Git prints those first. */
export async function combineConflicts(worktree: Worktree, changes: FileChange[]): Promise<FileChange[]> {
  const combined = new Map<string, FileChange>();
  for (const { path } of changes.filter(({ unmerged }) => unmerged)) {
    const [ours, theirs] = worktree.index.conflicts.get(path)?.filter(({ stage }) => stage > 1) ?? [];
    if (!ours || !theirs) continue;
    if (await worktree.isDirectory(path)) throw unsupported(`the combined diff of ${path}, which is a directory`);
    const side = await sideOnDisk(worktree, path);
    combined.set(path, {
      path,
      from: ours,
      to: side && { ...side, oid: NO_OID },
      parents: [ours, theirs],
      unmerged: true,
    });
  }
  return [...combined.values(), ...changes.filter(({ path }) => !combined.has(path))];
}

export async function diffTreeToWorktree(worktree: Worktree, tree: Oid, pathspec: Pathspec): Promise<FileChange[]> {
  const { index, repo } = worktree;
  const changes = new Map((await diffTreeToIndex(repo.objects, tree, index, pathspec)).map((one) => [one.path, one]));
  const modified = [...(await worktree.modified(pathspec)).map(([entry]) => entry), ...unmergedIn(index, pathspec)];
  for (const { path } of modified) {
    const committed = await repo.objects.entryAt(tree, path);
    const [from, to] = [committed?.mode === TREE ? undefined : committed, await sideOnDisk(worktree, path)];
    if (sameVersion(from, to)) changes.delete(path);
    else changes.set(path, { path, from, to });
  }
  return [...changes.values()].sort(byPath);
}
