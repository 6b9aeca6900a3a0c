/** Merges two trees as git's `ort` strategy does, and refuses the kinds of conflict for which it moves files aside. */
import type { Buffer } from "node:buffer";
import { ancestorsOf } from "../bytes.ts";
import { diffTrees, type FileChange } from "../diff/changes.ts";
import { type Contents, looksBinary } from "../diff/contents.ts";
import { findRenames } from "../diff/renames.ts";
import { unsupported } from "../errors.ts";
import { EMPTY_BLOB, isRegular, type Oid, sameVersion, TREE, type Version } from "../store/formats.ts";
import type { Index } from "../store/index-file.ts";
import type { Objects } from "../store/objects.ts";
import type { Plan } from "../worktree/checkout.ts";
import { mergeTexts, type TextMergeOptions } from "./text.ts";

type Three<T> = [base: T, ours: T, theirs: T];

export interface TreeMerge {
  /** How the result differs from our tree. A file with a conflict has its markers. */
  plan: Plan;
  conflicts: Map<string, Three<Version | undefined>>;
  messages: string[];
}

interface Subject {
  versions: Three<Version | undefined>;
  /** Where each side has the file, if one has renamed it. */
  paths?: Three<string>;
}

const hard = (what: string, path: string): Error => unsupported(`a merge in which ${what}, as with ${path}`);

export async function mergeTrees(contents: Contents, trees: Three<Oid>, options: TextMergeOptions): Promise<TreeMerge> {
  const { objects, disk } = contents.repo;
  const changesTo = async (tree: Oid) => new Map((await diffTrees(objects, trees[0], tree)).map((c) => [c.path, c]));
  const [ours, theirs] = [await changesTo(trees[1]), await changesTo(trees[2])];
  const subjects = new Map<string, Subject>();
  for (const [path, { from, to }] of theirs)
    subjects.set(path, { versions: [from, ours.has(path) ? ours.get(path)?.to : from, to] });

  const result: TreeMerge = { plan: new Map(), conflicts: new Map(), messages: [] };
  const renames = [
    await renamesIn(contents, trees[1], ours, theirs),
    await renamesIn(contents, trees[2], theirs, ours),
  ];
  for (const side of [0, 1]) {
    const other = side === 0 ? theirs : ours;
    for (const [source, { path, from, to }] of renames[side] ?? []) {
      const kept = other.get(source)?.to;
      const also = renames[1 - side]?.get(source);
      if (!other.has(source)) continue;
      if (also && also.path !== path) throw hard("both sides renamed a file differently", source);
      if (!also && !kept) throw hard("one side renamed a file that the other deleted", source);
      if (!also && other.has(path)) throw hard("one side renamed a file to a name that the other added", path);
      const [second, at] = also ? [also.to, path] : [kept, source];
      subjects.delete(source);
      if (side === 1 && !also) result.plan.set(source, undefined);
      subjects.set(
        path,
        side === 0
          ? { versions: [from, to, second], paths: [source, path, at] }
          : { versions: [from, second, to], paths: [source, at, path] },
      );
    }
  }

  for (const path of [...subjects.keys()].sort()) {
    const subject = subjects.get(path);
    const merged = subject && (await mergeFile(contents, path, subject, options, result));
    const present = subject?.paths && subject.paths[1] !== path ? undefined : subject?.versions[1];
    if (!sameVersion(merged, present) || result.conflicts.has(path)) result.plan.set(path, merged);
    if (disk.due(300)) await disk.rest();
  }

  // Each side is a sound tree, so a file can meet a directory only where both have changed something.
  const stays = (path: string): boolean => Boolean(result.plan.has(path) ? result.plan.get(path) : ours.get(path)?.to);
  for (const path of [...ours.keys(), ...result.plan.keys()]) {
    const clash = stays(path) && ancestorsOf(path).find(stays);
    if (clash) throw hard("one side has a file where the other has a directory", clash);
    if (disk.due(100)) await disk.rest();
  }
  return result;
}

/** By their old paths. Only files that the other side has touched need the search by similarity. */
async function renamesIn(contents: Contents, tree: Oid, own: Map<string, FileChange>, other: Map<string, FileChange>) {
  const { objects, disk } = contents.repo;
  // Git takes a directory as renamed if it is gone, and would move there what the other side has added to it.
  const gone = new Set<string>();
  for (const directory of new Set([...other.values()].flatMap(({ path, from }) => (from ? [] : ancestorsOf(path))))) {
    if ((await objects.entryAt(tree, directory))?.mode !== TREE) gone.add(directory);
    if (disk.due(500)) await disk.rest();
  }
  const inGone = (path: string): boolean => ancestorsOf(path).some((directory) => gone.has(directory));
  const changes = [...own.values()].filter(({ from, to }) => (from ?? to)?.oid !== EMPTY_BLOB);
  const found = await findRenames(contents, changes, undefined, (path) => other.has(path) || inGone(path));
  const renames = new Map(found.flatMap((change) => (change.oldPath ? [[change.oldPath, change]] : [])));
  const moved = [...renames.keys()].find(inGone);
  if (moved) throw hard("one side moved a directory that the other added to", moved);
  return renames;
}

/** What the path is to hold. */
async function mergeFile(
  contents: Contents,
  path: string,
  subject: Subject,
  options: TextMergeOptions,
  result: TreeMerge,
) {
  const { versions, paths } = subject;
  const [base, ours, theirs] = versions;
  if (sameVersion(ours, theirs) || sameVersion(base, theirs)) return ours;
  if (sameVersion(base, ours)) return theirs;
  const [baseLabel, ourLabel, theirLabel] = options.labels;
  if (!ours || !theirs) {
    const [deleter, keeper] = ours ? [theirLabel, ourLabel] : [ourLabel, theirLabel];
    result.conflicts.set(path, versions);
    result.messages.push(
      `CONFLICT (modify/delete): ${path} deleted in ${deleter} and modified in ${keeper}.  ` +
        `Version ${keeper} of ${path} left in tree.`,
    );
    return ours ?? theirs;
  }
  if (versions.some((version) => version && !isRegular(version.mode))) {
    throw hard("both sides changed a symlink, a submodule or the type of a file", path);
  }
  const mode = ours.mode === base?.mode ? theirs.mode : ours.mode;
  let clean = base !== undefined || ours.mode === theirs.mode;
  let oid = ours.oid === base?.oid ? theirs.oid : ours.oid;
  if (new Set(versions.map((version) => version?.oid)).size === 3) {
    const attributes = await contents.worktree.attributes.of(path);
    const driver = attributes.get("merge") ?? true;
    if (![true, false, "text", "binary", "union"].includes(driver) || attributes.get("conflict-marker-size")) {
      throw unsupported(`the attributes for merging that ${path} has`);
    }
    const texts: Three<Buffer> = [
      await contents.load(path, base),
      await contents.load(path, ours),
      await contents.load(path, theirs),
    ];
    const labels: Three<string> = paths
      ? [`${baseLabel}:${paths[0]}`, `${ourLabel}:${paths[1]}`, `${theirLabel}:${paths[2]}`]
      : options.labels;
    if (!driver || driver === "binary" || texts.some(looksBinary)) {
      if (options.favour === "theirs") oid = theirs.oid;
      clean &&= options.favour !== undefined;
      if (!options.favour)
        result.messages.push(`warning: Cannot merge binary files: ${path} (${labels[1]} vs. ${labels[2]})`);
    } else {
      const favour = driver === "union" ? driver : options.favour;
      const merged = await mergeTexts(texts, { ...options, labels, favour }, contents.repo.disk);
      oid = await contents.repo.objects.add({ type: "blob", data: merged.data });
      clean &&= merged.clean;
    }
    result.messages.push(`Auto-merging ${path}`);
  }
  if (!clean) {
    result.conflicts.set(path, versions);
    result.messages.push(`CONFLICT (${base ? "content" : "add/add"}): Merge conflict in ${path}`);
  }
  return { mode, oid };
}

/** Our tree with a merge's plan applied. */
export async function mergedTree(objects: Objects, ours: Oid, plan: Plan, keep: boolean): Promise<Oid> {
  const files = await objects.files(ours);
  for (const [path, version] of plan) {
    if (version) files.set(path, version);
    else files.delete(path);
  }
  return objects.treeOf(
    [...files].sort(([a], [b]) => (a < b ? -1 : 1)),
    keep,
  );
}

export function recordConflicts(index: Index, { conflicts }: TreeMerge): void {
  for (const [path, sides] of conflicts) index.putConflict(path, sides);
}
