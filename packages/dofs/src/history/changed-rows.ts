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
  /** An entry whose child differs, or that only one side has. */
  entry?(parent: InodeId, name: Name): void;
  /** An inode of the earlier tree whose row was written or deleted since. */
  inode?(id: InodeId): void;
}

/** Calls `visit` for each key that the run's commits list, and returns where to go on, if anywhere. */
export function walkKeys(
  changes: Changes,
  { before, after }: Run,
  start: KeyPosition | undefined,
  proceed: () => boolean,
  visit: (rev: Revision, id: InodeId, name: Name | undefined) => void,
): KeyPosition | undefined {
  let position: KeyPosition = start ?? [before + 1, ""];
  for (let list = changes.first(position[0], after); list; list = changes.first(list.rev + 1, after)) {
    for (const key of list.keys) {
      if (list.rev === position[0] && key <= position[1]) continue;
      if (!proceed()) return position;
      position = [list.rev, key];
      const { id, name } = parseKey(key);
      visit(list.rev, id, name);
    }
  }
  return undefined;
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
  const run = { before: earlier.rev, after: later.rev };
  return walkKeys(changes, run, start, visitor.proceed, (rev, id, name) => {
    if (name === undefined) {
      if (visitor.inode && earlier.inodeVersion(id)?.died === rev) visitor.inode(id);
    } else if (visitor.entry) {
      const [before, after] = [earlier.entryVersion(id, name), later.entryVersion(id, name)];
      if ((before ? before.died : after?.rev) === rev && before?.child !== after?.child) visitor.entry(id, name);
    }
  });
}
