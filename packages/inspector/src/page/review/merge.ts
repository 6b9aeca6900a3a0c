/** The calls behind the review of a fork: its preview, the paths that were accepted, and the merge. */
import {
  addPatches,
  arranged,
  bulkRootOf,
  type ChangeSet,
  FIRST_CHANGES,
  type PatchReader,
} from "../history/changes.ts";
import type { FilePatch } from "../history/patch.ts";
import { isWithin, parentOf } from "../path-encoding.ts";
import { inTurn, RouteError, send } from "../routes.ts";
import type { Change } from "../ui/paths.tsx";

export interface Hunk {
  line: number;
  base: string;
  ours: string;
  theirs: string;
}

export interface MergeConflict {
  path: string;
  kind: string;
  reason: string;
  hunks?: Hunk[];
  moreHunks?: boolean;
}

export type Resolution = { path: string; take: "ours" | "theirs" | "markers" } | { path: string; content: string };

export interface MergeRequest {
  from: string;
  paths?: string[];
  resolutions?: Resolution[];
  ifRev?: number;
  ifFromRev?: number;
  offset?: number;
}

export interface MergeResult {
  merged: boolean;
  id?: string;
  rev: number;
  fromRev: number;
  changes: Change[];
  changeCount: number;
  conflicts: MergeConflict[];
  moreConflicts?: boolean;
  patch?: string;
  partialPatch?: boolean;
  notes?: { path: string; note: string }[];
  behind?: unknown[];
}

export interface ForkPreview extends MergeResult {
  /** Every request of a review starts from this, so that none sees other work than the reviewer has. */
  source: { from: string; ifFromRev: number };
  set: ChangeSet;
  readPatch: PatchReader;
}

export const dryRun = (request: MergeRequest): Promise<MergeResult> =>
  send("POST", "/merge", { ...request, dryRun: true });

/** What a merge of one path would do to it. */
export async function patchOf(request: MergeRequest, path: string): Promise<FilePatch | undefined> {
  const patches = new Map<string, FilePatch>();
  addPatches(patches, (await inTurn(() => dryRun({ ...request, paths: [path] }))).patch ?? "");
  // Merged alone, a file stays where it is if its folder moved.
  return patches.get(path) ?? (patches.size === 1 ? [...patches.values()][0] : undefined);
}

export async function previewFork(from: string, most: number): Promise<ForkPreview> {
  const first = await dryRun({ from });
  const source = { from, ifFromRev: first.fromRev };
  const changes = new Map<string, Change>();
  const patches = new Map<string, FilePatch>();
  let [page, offset, isPartial, hasBulk] = [first, 0, false, false];
  for (;;) {
    for (const change of page.changes) changes.set(`${change.type} ${change.path}`, change);
    const added = new Map<string, FilePatch>();
    addPatches(added, page.patch ?? "");
    for (const [path, patch] of added) patches.set(path, patch);
    offset += page.changes.length;
    isPartial ||= page.partialPatch === true;
    // .git and node_modules come last, and more of them is read only on request.
    hasBulk = page.changes.some(({ path }) => bulkRootOf(path) !== undefined);
    if (offset >= Math.min(page.changeCount, most) || (hasBulk && most === FIRST_CHANGES)) break;
    page = await dryRun({ ...source, offset });
    // The offset counts in a list that a write here may have shifted.
    if (page.changeCount !== first.changeCount) throw new RouteError("ESTALE", "The files keep changing.", true);
  }
  const set = arranged({ changes: [...changes.values()], isCut: offset < page.changeCount });
  set.main.isCut &&= !hasBulk;
  const readPatch: PatchReader = async ({ path }) =>
    patches.get(path) ?? (isPartial && !path.includes("/.git/") ? patchOf(source, path) : undefined);
  return { ...first, source, set, readPatch };
}

/** What is accepted or left out as one. A repository or an install is of no use in part. */
export const unitOf = (path: string): string => bulkRootOf(path) ?? path;

/** Each path that is left out, with the folders above it, since accepting one of those would bring it too. */
export function withFolders(paths: Iterable<string>): Set<string> {
  const all = new Set<string>();
  for (const path of paths) for (let at = path; !all.has(at); at = parentOf(at)) all.add(at);
  return all;
}

export function unitsOf({ set, conflicts }: Pick<ForkPreview, "set" | "conflicts">): string[] {
  return [...new Set([...conflicts, ...set.main.changes, ...set.bulk.changes].map(({ path }) => unitOf(path)))];
}

/** The `paths` of the merge, or undefined for all. A folder stands for its files where none of them is left out. */
export function acceptedPaths(
  preview: Pick<ForkPreview, "set" | "conflicts">,
  leftOut: Set<string>,
): string[] | undefined {
  if (leftOut.size === 0) return undefined;
  const { main } = preview.set;
  const origins = main.changes.flatMap(({ path, from }) => (from && leftOut.has(path) ? [from] : []));
  const [barred, shared] = [withFolders(leftOut), withFolders([...leftOut, ...origins])];
  const widened = (unit: string): string => {
    let path = unit;
    // A list that is cut does not say what else a folder holds.
    while (!main.isCut && !shared.has(parentOf(path))) path = parentOf(path);
    return path;
  };
  return [
    ...new Set(
      unitsOf(preview)
        .filter((unit) => !barred.has(unit))
        .map(widened),
    ),
  ];
}

/** Accepting a folder accepts all in it, and so does leaving it out. */
export function toggled(leftOut: Set<string>, units: string[], unit: string, accept: boolean): Set<string> {
  const below = units.filter((other) => isWithin(other, unit));
  return new Set(accept ? [...leftOut].filter((other) => !isWithin(other, unit)) : [...leftOut, ...below]);
}
