/** The data of a `commit` event: ids, names and sizes, never content. It is part of the stored format. */
import { decodeName } from "./bytes.ts";
import { MAX_DEPTH } from "./limits.ts";
import { type InodeId, type Name, ROOT } from "./model.ts";

/** A name that changed hands. `NO_INODE` stands for no entry. */
export type EntryChange = readonly [parent: InodeId, name: Name, before: InodeId, after: InodeId];

/** The most that happened to an inode, of the following. */
export const InodeChangeKind = {
  /** Only its link count or ctime, or a directory's times. */
  touched: 0,
  /** Its mode, owner or xattrs, or the times of something other than a directory. */
  attributes: 1,
  content: 2,
  created: 3,
  deleted: 4,
} as const;
export type InodeChangeKind = (typeof InodeChangeKind)[keyof typeof InodeChangeKind];

/** `type` is `mode & S_IFMT`. */
export type InodeChange = readonly [id: InodeId, kind: InodeChangeKind, type: number, sizeChange: number];

export type Place = readonly [id: InodeId, parent: InodeId, name: Name];

export interface CommitRecord {
  entries: EntryChange[];
  inodes: InodeChange[];
  /**
   * Where each changed inode and each directory above one stands, unless `entries` says so already. In a path
   * that is too long, one directory named "…" stands for those in the middle.
   */
  places: Place[];
}

export type PlaceOf = (id: InodeId) => { parent: InodeId; name: Name } | undefined;

/** Where each inode of the record stood after the commit, or, if the commit deleted it, just before. */
export function placesOf({ entries, places }: CommitRecord): Map<InodeId, { parent: InodeId; name: Name }> {
  const result = new Map<InodeId, { parent: InodeId; name: Name }>();
  for (const [parent, name, before] of entries) if (before) result.set(before, { parent, name });
  for (const [parent, name, , after] of entries) if (after) result.set(after, { parent, name });
  for (const [id, parent, name] of places) result.set(id, { parent, name });
  return result;
}

/** The absolute path of an inode, or of `name` within it. It starts with "…" if the way up is not known. */
export function pathOf(placeOf: PlaceOf, id: InodeId, name?: Name): string {
  const names = name === undefined ? [] : [name];
  // A replica's places can hold a loop. Only a walk that is already long pays for looking.
  let passed: Set<InodeId> | undefined;
  let at = id;
  while (at !== ROOT) {
    const place = placeOf(at);
    if (!place || passed?.has(at)) break;
    if (names.length > MAX_DEPTH) passed = (passed ?? new Set<InodeId>()).add(at);
    names.push(place.name);
    at = place.parent;
  }
  return `${at === ROOT ? "" : "…"}/${decodeName(names.reverse().join("/"))}`;
}
