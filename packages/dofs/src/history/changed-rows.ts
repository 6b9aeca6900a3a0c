/** Walks the rows that differ between two retained revisions, at the cost of the change. */
import type { InodeId, Name, Revision } from "../model.ts";
import { type Changes, parseKey, type RowKey } from "../tables/changes.ts";
import type { Run } from "../tables/checkpoints.ts";
import type { PastTree } from "./past-tree.ts";

/** The last key visited. Unlike an offset, it keeps its meaning when collection thins the lists. */
export type KeyPosition = readonly [rev: Revision, key: RowKey];

export interface RowVisitor {
  /** Asked before each key; the walk pauses when it says no. */
  proceed(): boolean;
  /** Passes over an entry before its rows are read. */
  skips?(parent: InodeId, name: Name): boolean;
  /** An entry whose child differs, or that only one side has. */
  entry?(parent: InodeId, name: Name): void;
  /** An inode of the earlier tree whose row was written or deleted since. */
  inode?(id: InodeId): void;
}

/** The rows that some runs of commits changed. Many commits may list one key, and it counts in one of them. */
export interface ChangedRows {
  readonly runs: readonly Run[];
  /** The commit in which an inode, or with `name` an entry of that directory, counts. None if it did not change. */
  listedIn(id: InodeId, name?: Name): Revision | undefined;
}

/** A key counts in the commit that ended the earlier tree's row or, if that tree has none, that wrote the later's. */
export function rowsBetween(earlier: PastTree, later: PastTree): ChangedRows {
  return {
    runs: [{ before: earlier.rev, after: later.rev }],
    listedIn(id, name) {
      if (name === undefined) {
        const died = earlier.inodeVersion(id)?.died;
        return died !== undefined && died <= later.rev ? died : undefined;
      }
      const [before, after] = [earlier.entryVersion(id, name), later.entryVersion(id, name)];
      if (before?.child === after?.child) return undefined;
      return before ? before.died : after?.rev;
    },
  };
}

export const isAfter = ([rev, key]: KeyPosition, other: KeyPosition): boolean =>
  rev > other[0] || (rev === other[0] && key > other[1]);

export function visitKey(rows: ChangedRows, [rev, key]: KeyPosition, visitor: RowVisitor): void {
  const { id, name } = parseKey(key);
  if (name === undefined) {
    if (visitor.inode && rows.listedIn(id) === rev) visitor.inode(id);
  } else if (visitor.entry && !visitor.skips?.(id, name) && rows.listedIn(id, name) === rev) {
    visitor.entry(id, name);
  }
}

/** Visits each changed row once, in the order of commits and then of keys. Returns where to go on, if anywhere. */
export function walkChangedRows(
  changes: Changes,
  rows: ChangedRows,
  start: KeyPosition | undefined,
  visitor: RowVisitor,
): KeyPosition | undefined {
  for (const { before, after } of rows.runs) {
    if (start && start[0] > after) continue;
    let position: KeyPosition = start && start[0] > before ? start : [before + 1, ""];
    for (let list = changes.first(position[0], after); list; list = changes.first(list.rev + 1, after)) {
      for (const key of list.keys) {
        const next: KeyPosition = [list.rev, key];
        if (!isAfter(next, position)) continue;
        if (!visitor.proceed()) return position;
        position = next;
        visitKey(rows, position, visitor);
      }
    }
  }
  return undefined;
}
