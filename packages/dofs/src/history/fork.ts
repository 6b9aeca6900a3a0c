/**
 * Makes an empty store a fork. After `beginImport` it takes an image and one page of the rows that differ from it. A
 * release that has no images sends or takes the whole tree instead, in the pages of `exportPage`.
 */
import { FsError } from "../errors.ts";
import { Image } from "../image/image.ts";
import { weightOf } from "../inode-state.ts";
import {
  type Hash,
  type Inode,
  type InodeId,
  type Name,
  NO_INODE,
  type Origin,
  type Revision,
  ROOT,
  WORKSPACE,
} from "../model.ts";
import { checkWritten } from "../quota.ts";
import type { Store } from "../store.ts";
import { entryKey, inodeKey, parseKey, type RowKey } from "../tables/changes.ts";
import type { StoredImage } from "../tables/images.ts";
import { IMPORTING } from "../tables/meta.ts";
import type { EntryKey } from "../tables/past-rows.ts";
import { PARENT } from "../tables/relatives.ts";
import { MissingChunksError } from "../transaction.ts";
import type { PinnedRevision } from "./history.ts";

/** Inodes come first, then entries. */
export type ForkCursor = { inode: InodeId } | { entry: EntryKey };

export interface ForkPage {
  source: { identity: string; rev: Revision; nextId: InodeId; lastLease: number };
  inodes: Inode[];
  entries: [parent: InodeId, name: Name, child: InodeId, extra: boolean][];
  /** The cursor that gave this page. */
  cursor: ForkCursor;
  /** Undefined on the last page. */
  next?: ForkCursor;
  /** For a page that follows an image: the rows that differ from it. One that the page lacks is gone. */
  changed?: RowKey[];
  /** What the fork and its parent are called. With this, the two can merge. */
  names?: { name: string; parentName?: string };
}

interface ImportState {
  origin: Origin;
  source?: string;
  next: ForkCursor;
}

const FIRST: ForkCursor = { inode: NO_INODE };
const PAGE_ROWS = 1000;

/** Each changed row costs a fork two, so past this many a new image is cheaper. */
const MAX_CHANGED_ROWS = 200;
/** Lists of changes name a row once for each commit that changed it. */
const MAX_CHANGE_KEYS = 5000;

function emptyPage(store: Store, rev: Revision, cursor: ForkCursor): ForkPage {
  const { nextId } = store.events.head();
  return {
    source: { identity: store.identity, rev, nextId, lastLease: store.replicas.lastLease },
    inodes: [],
    entries: [],
    cursor,
  };
}

/** The rows in which the pinned revision differs from an image. Undefined if they are many, or no longer known. */
export function pageAfterImage(store: Store, pin: PinnedRevision, image: StoredImage): ForkPage | undefined {
  if (image.inodes === undefined || !store.points.retains(image.rev)) return undefined;
  const keys = new Set(image.inherited);
  const more = store.history.changedRows(image.rev, pin.rev, undefined, MAX_CHANGE_KEYS, {
    inode: (id) => keys.add(inodeKey(id)),
    entry: (parent, name) => keys.add(entryKey(parent, name)),
  });
  if (more || keys.size > MAX_CHANGED_ROWS) return undefined;
  const tree = store.history.pinned(pin);
  const page: ForkPage = { ...emptyPage(store, pin.rev, FIRST), changed: [...keys] };
  let weight = 0;
  for (const { id, name } of [...keys].map(parseKey)) {
    const [inode, entry] = name === undefined ? [tree.inode(id)] : [undefined, tree.entryVersion(id, name)];
    if (inode) page.inodes.push(inode);
    if (entry && name !== undefined) page.entries.push([id, name, entry.child, entry.extra === 1]);
    weight += weightOf(inode);
    if (weight > PAGE_ROWS) return undefined;
  }
  return page;
}

export function exportPage(store: Store, pin: PinnedRevision, cursor: ForkCursor = FIRST, rows = PAGE_ROWS): ForkPage {
  const tree = store.history.pinned(pin);
  const page = emptyPage(store, pin.rev, cursor);
  if ("inode" in cursor) {
    page.next = { entry: { parent: NO_INODE, name: "" } };
    for (const id of store.past.ids(cursor.inode, rows)) {
      const inode = tree.inode(id);
      if (inode) page.inodes.push(inode);
      page.next = { inode: id };
      if (tree.work >= rows) break;
    }
    return page;
  }
  const keys = store.past.entryKeys(cursor.entry, rows);
  for (const { parent, name } of keys) {
    const entry = tree.entryVersion(parent, name);
    if (entry) page.entries.push([parent, name, entry.child, entry.extra === 1]);
  }
  const last = keys[rows - 1];
  page.next = last && { entry: last };
  return page;
}

export const isImporting = (store: Store): boolean => store.importing;

/** EEXIST, with nothing changed, unless the store has never been used. Commits are refused until the last page. */
export function beginImport(store: Store, origin: Origin = {}): void {
  const used = store.events.head().seq > 0 || store.replicas.lastLease > 0 || store.points.newest() !== undefined;
  if (used || isImporting(store)) throw new FsError("EEXIST", "a fork needs a workspace that is not in use");
  store.meta.set(IMPORTING, { origin, next: FIRST } satisfies ImportState);
  store.importing = true;
}

/** The chunks to `put` before the page is imported. */
export function lackingChunks(store: Store, page: ForkPage): Hash[] {
  const hashes = new Set(page.inodes.flatMap(({ content }) => content.chunks.map(([, hash]) => hash)));
  return store.chunks.lacking([...hashes]);
}

/** Puts an image whose blocks are stored in the place of the empty tree. If this fails, the store must be destroyed. */
export function inherit(store: Store, image: StoredImage): void {
  store.sql.transaction(() => {
    for (const id of [ROOT, WORKSPACE]) store.inodes.delete(id);
    store.dirents.write(0, [[ROOT, "workspace", NO_INODE, false]]);
    store.images.put(image);
  });
  store.inherited.image = new Image(store.images, store.codec, image.name);
}

/** Takes each page once, in order. Together they are the fork's revision 0. */
export function importPage(store: Store, page: ForkPage): void {
  const state = store.meta.get<ImportState>(IMPORTING);
  const { identity, rev, nextId, lastLease } = page.source;
  const source = `${identity}@${rev}`;
  if (!state || (state.source ?? source) !== source || JSON.stringify(state.next) !== JSON.stringify(page.cursor)) {
    throw new FsError("EINVAL", "this is not the page that the fork expects next");
  }
  const lacking = lackingChunks(store, page);
  if (lacking.length > 0) throw new MissingChunksError(lacking);
  store.sql.transaction(() => {
    for (const { id, name } of page.changed?.map(parseKey) ?? []) {
      if (name === undefined) store.inherited.hideInodes([id]);
      else store.inherited.hideEntries([[id, name]]);
    }
    store.inodes.put(page.inodes.map((inode) => ({ ...inode, rev: 0 })));
    store.dirents.write(0, page.entries);
    checkWritten(store);
    if (page.next) {
      store.meta.set(IMPORTING, { ...state, source, next: page.next });
      return;
    }
    store.replicas.reserveLeases(lastLease);
    const birth = page.names && { ...page.names, nextId, lastLease };
    if (birth)
      store.relatives.put({ name: PARENT, identity, base: 0, time: store.now(), merged: [], leases: [], birth });
    const data = { identity, rev, parent: birth?.parentName };
    store.events.appendReserving({ ...state.origin, kind: "fork", data }, nextId);
    store.meta.delete(IMPORTING);
  });
  store.importing = page.next !== undefined;
}
