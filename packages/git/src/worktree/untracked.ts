import { isDirectory, isFile, isSymlink } from "../../../dofs/src/model.ts";
import { childOf } from "../bytes.ts";
import { GITLINK } from "../store/formats.ts";
import type { Pathspec } from "./pathspec.ts";
import type { Worktree } from "./worktree.ts";

export interface UntrackedOptions {
  /** Name a directory with nothing tracked in it, and not its files. */
  collapse?: boolean;
  /** "list" also finds what is ignored, and "none" applies no rules at all. */
  ignored?: "skip" | "list" | "none";
}

/** Both are sorted. A directory, which without `collapse` is another repository, ends in a slash. */
export interface Untracked {
  untracked: string[];
  ignored: string[];
}

export async function findUntracked(
  worktree: Worktree,
  pathspec: Pathspec,
  { collapse = false, ignored: rules = "skip" }: UntrackedOptions = {},
): Promise<Untracked> {
  const { index, ignores, repo } = worktree;
  const found: Untracked = { untracked: [], ignored: [] };
  worktree.wantsAll ||= pathspec.isEverything;

  /** With `anyWillDo`, it stops at the first find. */
  const walk = async (directory: string, inIgnored: boolean, anyWillDo: boolean): Promise<void> => {
    const list = inIgnored ? found.ignored : found.untracked;
    const before = list.length;
    for (const [name, entry] of await worktree.list(directory)) {
      if (anyWillDo && list.length > before) return;
      if (repo.disk.due(30 + pathspec.cost)) await repo.disk.rest();
      const path = childOf(directory, name);
      const folder = isDirectory(entry);
      if (name === ".git" || !(folder || isFile(entry) || isSymlink(entry))) continue;
      if (folder ? index.entries.get(path)?.mode === GITLINK || !pathspec.mayMatchIn(path) : index.has(path)) continue;
      const ignored = inIgnored || (rules !== "none" && (await ignores.ruleFor(path, folder))?.ignores === true);
      if (ignored && rules === "skip") continue;
      if (folder) await enter(path, ignored);
      else if (pathspec.matches(path)) (ignored ? found.ignored : found.untracked).push(path);
    }
  };

  const enter = async (path: string, ignored: boolean): Promise<void> => {
    if (index.directories.has(path)) return walk(path, ignored, false);
    if ((await worktree.list(path)).has(".git") && (await isRepository(worktree, path))) {
      if (pathspec.matches(`${path}/`)) (ignored ? found.ignored : found.untracked).push(`${path}/`);
      return;
    }
    if (!collapse || !pathspec.covers(path)) return walk(path, ignored, false);
    const [untrackedBefore, ignoredBefore] = [found.untracked.length, found.ignored.length];
    await walk(path, ignored, ignored || rules !== "list");
    const [list, start] =
      found.untracked.length > untrackedBefore ? [found.untracked, untrackedBefore] : [found.ignored, ignoredBefore];
    // Git says nothing of a directory that has taken the place of a tracked file.
    if (list.splice(start).length > 0 && !index.has(path)) list.push(`${path}/`);
  };

  await walk("", false, false);
  return { untracked: found.untracked.sort(), ignored: found.ignored.sort() };
}

async function isRepository(worktree: Worktree, path: string): Promise<boolean> {
  if (!(await worktree.isDirectory(`${path}/.git`))) return true;
  const names = await worktree.list(`${path}/.git`);
  return names.has("HEAD") && names.has("objects") && names.has("refs");
}
