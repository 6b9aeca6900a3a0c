/**
 * The rows of a fork's image that still count. They all have revision 0. Writing or deleting one hides it for good, so
 * a row is never both here and in the fork's own tables.
 */
import { type Lists, unpackState } from "../image/format.ts";
import type { Image } from "../image/image.ts";
import { weightOf } from "../inode-state.ts";
import type { Inode, InodeId, Name } from "../model.ts";
import type { Sql } from "../sql.ts";

export const INHERITED_SCHEMA = [
  "CREATE TABLE dws_hidden_inodes (id INTEGER PRIMARY KEY)",
  "CREATE TABLE dws_hidden_dirents (parent INTEGER NOT NULL, name TEXT NOT NULL, PRIMARY KEY (parent, name)) WITHOUT ROWID",
];

type EntryRow = Lists["entries"];

/** The first text that sorts after a name. */
const past = (name: Name): string => `${name}\0`;

/** The most rows that are read ahead, and their most weight. */
const BATCH_ROWS = 1024;
const BATCH_WEIGHT = 4096;

function take<T>(rows: Iterable<T>, limit: number): T[] {
  const taken: T[] = [];
  for (const row of rows) if (taken.push(row) >= limit) break;
  return taken;
}

export class Inherited {
  /** Undefined unless this is a fork. */
  image: Image | undefined;

  constructor(private readonly sql: Sql) {}

  inode(id: InodeId): Inode | undefined {
    const inode = this.image?.inode(id);
    return inode && this.sql.query("SELECT 1 FROM dws_hidden_inodes WHERE id = ?", id).length === 0 ? inode : undefined;
  }

  entry(parent: InodeId, name: Name): { child: InodeId; rev: 0; extra: number } | undefined {
    const row = this.image?.entry(parent, name);
    const hidden = "SELECT 1 FROM dws_hidden_dirents WHERE parent = ? AND name = ?";
    return row && this.sql.query(hidden, parent, name).length === 0
      ? { child: row[2], rev: 0, extra: row[3] }
      : undefined;
  }

  /** A directory's entries after a name. An entry comes with its inode, if that lies with it and has not changed. */
  *entries(parent: InodeId, after: Name, expected: number): Generator<[Name, InodeId, Inode | undefined], undefined> {
    for (let size = Math.min(expected, BATCH_ROWS); this.image; size = Math.min(4 * size, BATCH_ROWS)) {
      const rows = this.batch(this.image.from("entries", parent, past(after)), size, parent);
      const last = rows.at(-1);
      if (!last) return;
      const query = "SELECT name FROM dws_hidden_dirents WHERE parent = ? AND name > ? AND name <= ?";
      const names = new Set(this.sql.query<{ name: Name }>(query, parent, after, last[1]).map(({ name }) => name));
      const shown = rows.filter(([, name]) => !names.has(name));
      const changed = this.hiddenAmong(shown.map(([, , child]) => child));
      for (const [, name, child, , state] of shown) {
        yield [name, child, state && !changed.has(child) ? unpackState(child, parent, name, state) : undefined];
      }
      after = last[1];
    }
  }

  extraNames(child: InodeId, limit = Number.POSITIVE_INFINITY): { parent: InodeId; name: Name }[] {
    const names = [];
    for (const [id, name, parent] of this.image?.from("links", child) ?? []) {
      if (id !== child || names.length >= limit) break;
      if (this.entry(parent, name)) names.push({ parent, name });
    }
    return names;
  }

  /** All of the inodes, a batch at a time. Each batch is as of the step that gives it. */
  *allInodes(): Generator<Inode[], undefined> {
    const rows = this.image?.from("entries");
    while (rows) {
      const batch = this.batch(rows, BATCH_ROWS);
      if (batch.length === 0) return;
      const changed = this.hiddenAmong(batch.map(([, , child]) => child));
      yield batch.flatMap(([parent, name, child, , state]) =>
        state && !changed.has(child) ? [unpackState(child, parent, name, state)] : [],
      );
    }
  }

  /** The regular files among the image's next `limit` inodes, and the last of those if more may follow. */
  files(after: InodeId, limit: number): { files: [InodeId, size: number][]; next?: InodeId } {
    const rows = this.image ? take(this.image.from("inodes", after + 1), limit) : [];
    const changed = this.hiddenAmong(rows.map(([id]) => id));
    const files = rows.filter(([id, , , size]) => size >= 0 && !changed.has(id));
    return { files: files.map(([id, , , size]) => [id, size]), next: rows[limit - 1]?.[0] };
  }

  /** With the hidden ones. */
  ids(after: InodeId, limit: number): InodeId[] {
    return this.image ? take(this.image.from("inodes", after + 1), limit).map(([id]) => id) : [];
  }

  /** With the hidden ones. They go on into later directories, unless `within` names one. */
  entryKeys(parent: InodeId, after: Name, limit: number, within?: InodeId): { parent: InodeId; name: Name }[] {
    const keys = [];
    for (const [dir, name] of this.image?.from("entries", parent, past(after)) ?? []) {
      if (keys.length >= limit || dir !== (within ?? dir)) break;
      keys.push({ parent: dir, name });
    }
    return keys;
  }

  hideInodes(ids: readonly InodeId[]): void {
    const known = ids.filter((id) => this.image?.hasInode(id));
    if (known.length === 0) return;
    this.sql.query("INSERT OR IGNORE INTO dws_hidden_inodes SELECT value FROM json_each(?)", JSON.stringify(known));
  }

  hideEntries(keys: readonly (readonly [parent: InodeId, name: Name, ...unknown[]])[]): void {
    const known = keys.filter(([parent, name]) => this.image?.entry(parent, name));
    if (known.length === 0) return;
    const query = "INSERT OR IGNORE INTO dws_hidden_dirents SELECT value ->> 0, value ->> 1 FROM json_each(?)";
    this.sql.query(query, JSON.stringify(known));
  }

  private batch(rows: Iterator<EntryRow, undefined>, limit: number, within?: InodeId): EntryRow[] {
    const taken: EntryRow[] = [];
    for (let weight = 0; taken.length < limit && weight < BATCH_WEIGHT; ) {
      const { value: row } = rows.next();
      if (!row || row[0] !== (within ?? row[0])) break;
      taken.push(row);
      weight += weightOf(row[4] && unpackState(row[2], row[0], row[1], row[4]));
    }
    return taken;
  }

  private hiddenAmong(ids: InodeId[]): Set<InodeId> {
    const query = "SELECT id FROM dws_hidden_inodes WHERE id BETWEEN ? AND ? LIMIT 1";
    // Most directories have no change, and this reads no row for them where the list would count one for each id.
    if (ids.length === 0 || this.sql.query(query, Math.min(...ids), Math.max(...ids)).length === 0) return new Set();
    const among = "SELECT id FROM dws_hidden_inodes WHERE id IN (SELECT value FROM json_each(?))";
    return new Set(this.sql.query<{ id: InodeId }>(among, JSON.stringify(ids)).map(({ id }) => id));
  }
}
