/**
 * Copies the tree at a point into an empty store, page by page:
 * `pin` the source, `beginImport`, then for each `exportPage` store its `lackingChunks` and `importPage`; `unpin`.
 */
import { FsError } from "../errors.ts";
import { type Hash, type Inode, type InodeId, type Name, NO_INODE, type Origin, type Revision } from "../model.ts";
import { checkWritten } from "../quota.ts";
import type { Store } from "../store.ts";
import { IMPORTING } from "../tables/meta.ts";
import type { EntryKey } from "../tables/past-rows.ts";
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
}

interface ImportState {
  origin: Origin;
  source?: string;
  next: ForkCursor;
}

const FIRST: ForkCursor = { inode: NO_INODE };
const PAGE_ROWS = 1000;

export function exportPage(store: Store, pin: PinnedRevision, cursor: ForkCursor = FIRST, rows = PAGE_ROWS): ForkPage {
  const tree = store.history.pinned(pin);
  const { nextId } = store.events.head();
  const source = { identity: store.identity, rev: pin.rev, nextId, lastLease: store.replicas.lastLease };
  const page: ForkPage = { source, inodes: [], entries: [], cursor };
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

/** Where an interrupted import goes on; undefined if there is none. */
export const importCursor = (store: Store): ForkCursor | undefined => store.meta.get<ImportState>(IMPORTING)?.next;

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
    store.inodes.put(page.inodes.map((inode) => ({ ...inode, rev: 0 })));
    store.dirents.write(0, page.entries);
    checkWritten(store);
    if (page.next) {
      store.meta.set(IMPORTING, { ...state, source, next: page.next });
      return;
    }
    store.replicas.reserveLeases(lastLease);
    store.events.appendReserving({ ...state.origin, kind: "fork", data: { identity, rev } }, nextId);
    store.meta.delete(IMPORTING);
  });
  store.importing = page.next !== undefined;
}
