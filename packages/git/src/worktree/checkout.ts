/** Changes files on disk together with their entries in the index, and knows when that would lose work. */
import { isDirectory, S_IFDIR } from "../../../dofs/src/model.ts";
import { ancestorsOf } from "../bytes.ts";
import { diffTrees } from "../diff/changes.ts";
import { Failure } from "../errors.ts";
import type { NewFile } from "../store/disk.ts";
import { EXECUTABLE, GITLINK, isRegular, kindOf, type Oid, sameVersion, type Version } from "../store/formats.ts";
import { checkPath, indexEntry } from "../store/index-file.ts";
import { notePlan, UNFINISHED_CHECKOUT } from "./leftovers.ts";
import { type Conversion, conversionFor, toFile } from "./line-endings.ts";
import { Attributes } from "./rules.ts";
import type { Worktree } from "./worktree.ts";

/** What each path is to hold. Undefined removes it. */
export type Plan = Map<string, Version | undefined>;
export type Action = "checkout" | "merge";

const FROM_MANY = 50;

/** Fails if the plan would overwrite a change, or an untracked file. `blocked` are paths that are known to have one. */
export async function checkPlan(worktree: Worktree, plan: Plan, action: Action, blocked: string[] = []): Promise<void> {
  const { index, ignores, repo } = worktree;
  worktree.wantsAll ||= plan.size > FROM_MANY;
  const [changed, untracked] = [new Set(blocked), new Set<string>()];
  const leftovers = await worktree.leftovers();
  const goes = (path: string): boolean => plan.has(path) && !plan.get(path);
  const inTheWay = async (path: string): Promise<void> => {
    if (index.has(path)) {
      if (!goes(path)) changed.add(path);
    } else if (!leftovers.has(path) && !(await ignores.verdict(path, false))?.ignores) untracked.add(path);
  };
  for (const [path, version] of plan) {
    if (repo.disk.due(500)) await repo.disk.rest();
    const [entry, info] = [index.entries.get(path), await worktree.stat(path)];
    if (entry && !leftovers.has(path) && (await worktree.stateOf({ ...entry, assumeUnchanged: false })) === "changed")
      changed.add(path);
    if (info && isDirectory(info)) {
      if (version && version.mode !== GITLINK) for await (const below of worktree.below(path)) await inTheWay(below);
    } else if (info && !index.has(path)) await inTheWay(path);
    if (!version) continue;
    for (const above of ancestorsOf(path)) {
      const found = await worktree.stat(above);
      if ((found && !isDirectory(found)) || index.has(above)) await inTheWay(above);
    }
    if (index.directories.has(path)) {
      for (const below of index.paths()) if (below.startsWith(`${path}/`)) await inTheWay(below);
    }
  }
  const doing = action === "merge" ? "merge" : "switch branches";
  const complaint = (paths: Set<string>, what: string, cure: string): string =>
    paths.size === 0
      ? ""
      : `error: ${what} would be overwritten by ${action}:\n\t${[...paths].sort().join("\n\t")}\n` +
        `Please ${cure} them before you ${doing}.\n`;
  const message =
    complaint(changed, "Your local changes to the following files", "commit your changes or stash") +
    complaint(untracked, "The following untracked working tree files", "move or remove");
  if (message) throw new Failure(`${message}Aborting`, 1);
}

/** The plan that takes the working tree from one commit to another, and keeps the changes that it has. */
export async function planSwitch(worktree: Worktree, from: Oid, to: Oid, action: Action): Promise<Plan> {
  const plan: Plan = new Map();
  const blocked: string[] = [];
  for (const change of await diffTrees(worktree.repo.objects, from, to)) {
    const entry = worktree.index.entries.get(change.path);
    if (sameVersion(entry, change.from)) plan.set(change.path, change.to);
    else if (!sameVersion(entry, change.to)) blocked.push(change.path);
    else if (!entry) plan.set(change.path, undefined);
  }
  await checkPlan(worktree, plan, action, blocked);
  return plan;
}

/** The plan that makes all tracked files as they are in a tree, whatever is lost. */
export async function planReset(worktree: Worktree, tree: Oid): Promise<Plan> {
  const { index, repo } = worktree;
  worktree.wantsAll = true;
  const files = await repo.objects.files(tree);
  const present = [...index.paths(), ...(await worktree.leftovers()).keys()];
  const plan: Plan = new Map(present.flatMap((path) => (files.has(path) ? [] : [[path, undefined]])));
  for (const [path, version] of files) {
    const entry = index.entries.get(path);
    if (!entry || !sameVersion(entry, version) || (await worktree.stateOf(entry)) !== "same") plan.set(path, version);
    if (repo.disk.due(100)) await repo.disk.rest();
  }
  return plan;
}

/**
 * "checked" is for a plan that has passed `checkPlan`, and must pass it again if it is cut short. "reset" is for one
 * from `planReset`. "files" leaves the index as it is.
 */
type Manner = "checked" | "reset" | "paths" | "files";

/** Replaces whatever is in the way. All that could be refused is found before the first file is changed. */
export async function carryOut(worktree: Worktree, plan: Plan, manner: Manner): Promise<void> {
  const updatesIndex = manner !== "files";
  const { index, repo } = worktree;
  const { disk, objects } = repo;
  worktree.wantsAll ||= plan.size > FROM_MANY;
  const attributes = new Attributes(repo, async (path) => {
    const version = plan.has(path) ? plan.get(path) : index.entries.get(path);
    if (version && isRegular(version.mode)) return (await objects.blob(version.oid)).toString("latin1");
    return !plan.has(path) && (await worktree.stat(path)) ? disk.readText(worktree.absolute(path)) : undefined;
  });
  const [removals, obstacles] = [new Set<string>(), [] as string[]];
  const writes: [string, Version, Conversion | undefined][] = [];
  for (const [path, version] of plan) {
    if (disk.due(500)) await disk.rest();
    checkPath(path);
    const info = await worktree.stat(path);
    if (!version) {
      if (info && (!isDirectory(info) || (await worktree.list(path)).size === 0)) removals.add(path);
      continue;
    }
    for (const above of ancestorsOf(path)) {
      if (plan.get(above)) throw new Failure(`error: invalid path '${path}'`, 128);
      if (!info && (await worktree.stat(above)) && !(await worktree.isDirectory(above))) removals.add(above);
    }
    if (info && isDirectory(info) && version.mode === GITLINK) continue;
    if (info && isDirectory(info)) obstacles.push(path);
    if (version.mode !== GITLINK) await objects.checkReadable(version.oid);
    const how = isRegular(version.mode) ? conversionFor(path, await attributes.of(path), repo.config) : undefined;
    writes.push([path, version, how]);
  }

  const { umask } = repo.git.call.process;
  async function* updates(): AsyncGenerator<NewFile> {
    for (const [path, { mode, oid }, how] of writes) {
      const blob = mode === GITLINK ? undefined : await objects.blob(oid);
      const bytes = blob && how ? await toFile(blob, how, disk) : (blob ?? new Uint8Array());
      const permissions = (isRegular(mode) && mode !== EXECUTABLE ? 0o666 : 0o777) & ~umask;
      const type = mode === GITLINK ? S_IFDIR : kindOf(mode);
      yield { path: worktree.absolute(path), bytes, mode: type | permissions };
    }
  }
  if (repo.layout.names.size > 0) await repo.changes.lock("index", index.checksum).check();
  await objects.flush();
  if (manner === "checked") await notePlan(worktree, plan);
  else if (manner === "reset" && repo.layout.names.has(UNFINISHED_CHECKOUT)) repo.changes.remove(UNFINISHED_CHECKOUT);
  repo.git.isHalfDone = plan.size > 0;
  await removeFiles(worktree, [...removals]);
  for (const path of obstacles) await disk.removeTree(worktree.absolute(path));
  await disk.writeAll(updates());
  worktree.forget();

  for (const [path, version] of updatesIndex ? plan : []) if (!version) index.remove(path);
  for (const [path, version] of plan) {
    const entry = index.entries.get(path);
    if (version && (updatesIndex || sameVersion(entry, version))) {
      index.put(indexEntry(path, version, await worktree.stat(path)));
    } else if (entry) entry.verified = false;
    if (disk.due(300)) await disk.rest();
  }
}

/** Directories that it leaves empty go too, except the one that git runs in. */
export function removeFiles(worktree: Worktree, paths: string[]): Promise<void> {
  const { prefix, disk } = worktree.repo;
  const above = [...new Set(paths.flatMap(ancestorsOf))].filter((directory) => !prefix.startsWith(`${directory}/`));
  const absolute = (path: string): string => worktree.absolute(path);
  return disk.removeAll(paths.map(absolute), above.sort().reverse().map(absolute));
}
