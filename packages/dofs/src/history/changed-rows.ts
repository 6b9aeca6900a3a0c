/** Walks the rows that differ between two retained revisions, at the cost of the change. */
import type { InodeId, Name, Revision } from "../model.ts";
import { type Changes, parseKey, type RowKey } from "../tables/changes.ts";
import type { PastTree } from "./past-tree.ts";

/** The last key visited. Unlike an offset, it keeps its meaning when collection thins the lists. */
export type KeyPosition = readonly [rev: Revision, key: RowKey];

export interface RowVisitor {
  /** Asked before each key; the walk pauses when it says no. */
  proceed(): boolean;
  /** An entry whose child differs, or that only one side has. */
  entry?(parent: InodeId, name: Name): void;
  /** An inode of the earlier tree whose row was written or deleted since. */
  inode?(id: InodeId): void;
}

/**
 * Visits each such row once, and returns where to go on, if anywhere. Many commits may list one key. It counts in
 * the commit that ended the earlier tree's row or, if that tree has none, the one that wrote the later tree's.
 */
export function walkChangedRows(
  changes: Changes,
  earlier: PastTree,
  later: PastTree,
  start: KeyPosition | undefined,
  visitor: RowVisitor,
): KeyPosition | undefined {
  let position: KeyPosition = start ?? [earlier.rev + 1, ""];
  for (let list = changes.first(position[0], later.rev); list; list = changes.first(list.rev + 1, later.rev)) {
    for (const key of list.keys) {
      if (list.rev === position[0] && key <= position[1]) continue;
      if (!visitor.proceed()) return position;
      position = [list.rev, key];
      const { id, name } = parseKey(key);
      if (name === undefined) {
        if (visitor.inode && earlier.inodeVersion(id)?.died === list.rev) visitor.inode(id);
      } else if (visitor.entry) {
        const [before, after] = [earlier.entryVersion(id, name), later.entryVersion(id, name)];
        if ((before ? before.died : after?.rev) === list.rev && before?.child !== after?.child) visitor.entry(id, name);
      }
    }
  }
  return undefined;
}
