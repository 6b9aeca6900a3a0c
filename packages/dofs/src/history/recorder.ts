/** The part of a commit that keeps the past. */
import type { CommitRecord } from "../commit-record.ts";
import { chunkAt } from "../content.ts";
import { type Inode, NO_INODE, type Origin, type Revision } from "../model.ts";
import { entryKey, inodeKey, type RowKey } from "../tables/changes.ts";
import type { Tables } from "../tables/tables.ts";
import type { Transaction } from "../transaction.ts";

const dropsChunks = (before: Inode, after: Inode): boolean =>
  before.content.chunks.some(([window, hash]) => after.nlink === 0 || chunkAt(after.content, window) !== hash);

/** Runs before the commit writes its rows. A row is copied only if it is as old as some retained revision. */
export function recordPast(
  tables: Tables,
  tx: Transaction,
  entries: CommitRecord["entries"],
  origin: Origin,
  head: Revision,
): void {
  let garbage = tables.checkpoints.enter(origin, head);
  const newest = tables.points.newest();
  const isSeen = (rev: Revision): boolean => newest !== undefined && rev <= newest;
  const keys: RowKey[] = [];

  for (const [inode, original] of tx.originals) {
    if (!original) continue;
    if (isSeen(original.rev)) {
      tables.past.keepInode(inode.id, tx.rev);
      keys.push(inodeKey(inode.id));
    } else {
      garbage ||= dropsChunks(original, inode);
    }
  }
  for (const [parent, name, before, after] of newest === undefined ? [] : entries) {
    const seen = before !== NO_INODE && isSeen(tx.entry(parent, name).beforeRev);
    if (seen) tables.past.keepEntry(parent, name, tx.rev);
    if (seen || after !== NO_INODE) keys.push(entryKey(parent, name));
    // The key of an entry that came and went unseen is of no more use.
    garbage ||= before !== NO_INODE && !seen;
  }
  if (keys.length > 0) tables.changes.put(tx.rev, keys);
  if (garbage) tables.garbage.raise();
}
