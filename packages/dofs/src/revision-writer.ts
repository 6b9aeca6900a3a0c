/** Turns a finished transaction into rows and its one event. */
import { encodeName } from "./bytes.ts";
import { type CommitRecord, InodeChangeKind } from "./commit-record.ts";
import { chunkAt, sameContent } from "./content.ts";
import { recordPast } from "./history/recorder.ts";
import { MAX_ANCESTORS, MAX_DEPTH, MAX_PATH_BYTES } from "./limits.ts";
import {
  compareTimes,
  fileType,
  type Inode,
  type InodeId,
  isDirectory,
  type Name,
  NO_INODE,
  type Origin,
  type Revision,
  ROOT,
  sameXattrs,
} from "./model.ts";
import type { DirentRow } from "./tables/dirents.ts";
import type { Tables } from "./tables/tables.ts";
import type { Transaction } from "./transaction.ts";

const ELIDED = encodeName("…");

/** Returns false, having written nothing, if the transaction changed nothing. */
export function writeRevision(tables: Tables, tx: Transaction, origin: Origin, head: Revision): boolean {
  const record: CommitRecord = { entries: [], inodes: [], places: [] };
  const newNames = new Map<InodeId, { parent: InodeId; name: Name }>();
  for (const [parent, edits] of tx.entries) {
    for (const [name, { before, after }] of edits) {
      if (before === after) continue;
      record.entries.push([parent, name, before, after]);
      if (after !== NO_INODE) newNames.set(after, { parent, name });
    }
  }

  if (![...tx.originals].some(([inode, original]) => original || inode.nlink > 0)) return false;
  recordPast(tables, tx, record.entries, origin, head);

  const written: Inode[] = [];
  for (const [inode, original] of tx.originals) {
    if (inode.nlink > 0) settleFirstName(tables, tx, inode, [original, inode, newNames.get(inode.id)]);
    const kind = changeKind(original, inode);
    if (kind === undefined) continue;
    inode.rev = tx.rev;
    if (kind === InodeChangeKind.content || kind === InodeChangeKind.deleted) {
      for (const [window, hash] of original?.content.chunks ?? []) {
        if (inode.nlink === 0 || chunkAt(inode.content, window) !== hash) tables.drops.add(hash, tx.rev, tx.author);
      }
    }
    if (inode.nlink > 0) written.push(inode);
    else tables.inodes.delete(inode.id);
    const size = inode.nlink > 0 ? inode.content.size : 0;
    record.inodes.push([inode.id, kind, fileType(inode), size - (original?.content.size ?? 0)]);
  }
  tables.inodes.put(written);

  const rows = record.entries.map(([parent, name, , child]): DirentRow => {
    const inode = child === NO_INODE ? undefined : tx.load(child);
    return [parent, name, inode?.id ?? NO_INODE, inode?.parent !== parent || inode.name !== name];
  });
  tables.dirents.write(tx.rev, rows);
  addPlaces(tx, record);
  tables.events.appendCommit(origin, record, tx.rev, tx.nextId, tx.knownBy);
  return true;
}

/** An inode keeps its first name for as long as that name lasts, so every other name is in the index. */
function settleFirstName(
  tables: Tables,
  tx: Transaction,
  inode: Inode,
  candidates: ({ parent: InodeId; name: Name } | undefined)[],
): void {
  if (inode.id === ROOT) return;
  const holds = (place?: { parent: InodeId; name: Name }): boolean =>
    place !== undefined && (tx.entries.get(place.parent)?.get(place.name)?.after ?? inode.id) === inode.id;
  const links = tx.originals.get(inode)?.nlink ?? 0;
  const first = candidates.find(holds) ?? tables.dirents.extraNames(inode.id, links).find(holds);
  if (!first) throw new Error(`inode ${inode.id} has ${inode.nlink} links and no name; run fsck`);
  inode.parent = first.parent;
  inode.name = first.name;
}

function changeKind(before: Inode | undefined, after: Inode): InodeChangeKind | undefined {
  if (!before) return after.nlink > 0 ? InodeChangeKind.created : undefined;
  if (after.nlink === 0) return InodeChangeKind.deleted;
  if (!sameContent(before.content, after.content)) return InodeChangeKind.content;
  const retimed = compareTimes(before.mtime, after.mtime) !== 0 || compareTimes(before.atime, after.atime) !== 0;
  const same =
    before.mode === after.mode &&
    before.uid === after.uid &&
    before.gid === after.gid &&
    sameXattrs(before.xattrs, after.xattrs);
  return same && (!retimed || isDirectory(after)) ? InodeChangeKind.touched : InodeChangeKind.attributes;
}

/** Makes the record enough to tell every path in it, whatever moves later. */
function addPlaces(tx: Transaction, record: CommitRecord): void {
  const named = new Set<InodeId>();
  for (const [, , before, after] of record.entries) {
    if (after !== NO_INODE) named.add(after);
    if (before !== NO_INODE && !tx.inode(before)) named.add(before);
  }
  const visited = new Set<InodeId>([ROOT]);
  for (const [id] of record.inodes) {
    let inode = tx.load(id);
    for (let depth = 0, bytes = 0; inode && !visited.has(inode.id); inode = tx.parentOf(inode)) {
      visited.add(inode.id);
      if (named.has(inode.id)) continue;
      // The event must fit in a row, or nothing down there could ever be changed or deleted.
      const top = (++depth > MAX_DEPTH || bytes > MAX_PATH_BYTES) && !tx.originals.has(inode) && topOf(tx, inode);
      if (top && top !== inode) {
        record.places.push([inode.id, top.id, ELIDED]);
        if (!visited.has(top.id)) record.places.push([top.id, ROOT, top.name]);
        visited.add(top.id);
        break;
      }
      record.places.push([inode.id, inode.parent, inode.name]);
      bytes += inode.name.length + 1;
    }
  }
}

/** The directory in the root that holds the inode. */
function topOf(tx: Transaction, inode: Inode): Inode {
  let top = inode;
  for (let steps = 0; top.parent !== ROOT && steps < MAX_ANCESTORS; steps++) top = tx.parentOf(top) ?? top;
  return top;
}
