import type { Inode, InodeId, Name, Revision } from "../model.ts";
import type { Sql } from "../sql.ts";
import { entryKey } from "./changes.ts";
import type { Inherited } from "./inherited.ts";
import { INODE_COLUMNS, type InodeRow, inodeFromRow, valuesOf } from "./inodes.ts";

export const PAST_ROWS_SCHEMA = [
  // A past row was current from revision `rev` up to, and not including, revision `died`.
  `CREATE TABLE dws_past_inodes (
    id INTEGER NOT NULL, ${INODE_COLUMNS}, died INTEGER NOT NULL,
    PRIMARY KEY (id, died)
  ) WITHOUT ROWID`,
  `CREATE TABLE dws_past_dirents (
    parent INTEGER NOT NULL, name TEXT NOT NULL,
    child INTEGER NOT NULL, rev INTEGER NOT NULL, extra INTEGER NOT NULL, died INTEGER NOT NULL,
    PRIMARY KEY (parent, name, died)
  ) WITHOUT ROWID`,
  "CREATE INDEX dws_past_dirents_extra ON dws_past_dirents (child) WHERE extra = 1",
];

export interface EntryKey {
  parent: InodeId;
  name: Name;
}

/** `died` is undefined for a row that is still current. */
export interface EntryVersion {
  child: InodeId;
  rev: Revision;
  extra: number;
  died?: Revision;
}

/** A version of an entry. A current one may come with a little of its child's current row. */
export interface EntrySummary extends Omit<EntryVersion, "extra"> {
  name: Name;
  inode?: Pick<Inode, "mode" | "rev">;
}

export interface InodeVersion {
  inode: Inode;
  died?: Revision;
}

/** Few, since one row can pass a megabyte. */
const VERSIONS_PER_QUERY = 16;
const SUMMARIES_PER_QUERY = 64;
/** A thousand rows whose chunk lists and xattrs are this short fit in memory together. */
const SMALL_ROW_BYTES = 2048;

/** The first `limit` keys of two sorted lists, each once. */
function union<T>(own: T[], inherited: T[], compare: (a: T, b: T) => number, limit: number): T[] {
  if (inherited.length === 0) return own;
  const all = [...own, ...inherited].sort(compare);
  return all.filter((key, i) => i === 0 || compare(key, all[i - 1] as T) !== 0).slice(0, limit);
}

const compareNames = (a: Name, b: Name): number => Number(a > b) - Number(a < b);
const compareKeys = (a: EntryKey, b: EntryKey): number => a.parent - b.parent || compareNames(a.name, b.name);

/** Overwritten rows, and lookups that see past and current rows as they stood at one revision. */
export class PastRows {
  constructor(
    private readonly sql: Sql,
    private readonly inherited: Inherited,
  ) {}

  /** Copies the current row, which revision `died` is about to overwrite. */
  keepInode(id: InodeId, died: Revision): void {
    const inode = this.inherited.inode(id);
    const values = inode && [...valuesOf(inode), died];
    if (values) this.sql.query(`INSERT INTO dws_past_inodes VALUES (${values.map(() => "?").join()})`, ...values);
    else this.sql.query("INSERT INTO dws_past_inodes SELECT *, ? FROM dws_inodes WHERE id = ?", died, id);
  }

  keepEntry(parent: InodeId, name: Name, died: Revision): void {
    const entry = this.inherited.entry(parent, name);
    if (entry) {
      const query = "INSERT INTO dws_past_dirents VALUES (?, ?, ?, 0, ?, ?)";
      this.sql.query(query, parent, name, entry.child, entry.extra, died);
      return;
    }
    this.sql.query(
      "INSERT INTO dws_past_dirents SELECT *, ? FROM dws_dirents WHERE parent = ? AND name = ?",
      died,
      parent,
      name,
    );
  }

  inode(id: InodeId, at: Revision): InodeVersion | undefined {
    const [current] = this.sql.query<InodeRow>("SELECT * FROM dws_inodes WHERE id = ? AND rev <= ?", id, at);
    const inode = current ? inodeFromRow(current) : this.inherited.inode(id);
    if (inode) return { inode };
    const [past] = this.sql.query<InodeRow & { died: Revision }>(
      "SELECT * FROM dws_past_inodes WHERE id = ? AND died > ? ORDER BY died LIMIT 1",
      id,
      at,
    );
    return past && past.rev <= at ? { inode: inodeFromRow(past), died: past.died } : undefined;
  }

  entry(parent: InodeId, name: Name, at: Revision): EntryVersion | undefined {
    const [current] = this.sql.query<EntryVersion>(
      "SELECT child, rev, extra FROM dws_dirents WHERE parent = ? AND name = ? AND rev <= ?",
      parent,
      name,
      at,
    );
    const entry = current ?? this.inherited.entry(parent, name);
    if (entry) return entry;
    const [past] = this.sql.query<EntryVersion>(
      `SELECT child, rev, extra, died FROM dws_past_dirents
       WHERE parent = ? AND name = ? AND died > ? ORDER BY died LIMIT 1`,
      parent,
      name,
      at,
    );
    return past && past.rev <= at ? past : undefined;
  }

  /** `inode` for many, in one query. It leaves out all but the small rows of this workspace that are still current. */
  smallInodes(ids: readonly InodeId[], at: Revision): Map<InodeId, Inode> {
    const rows = this.sql.query<InodeRow>(
      `SELECT i.* FROM json_each(?) CROSS JOIN dws_inodes i ON i.id = value
       WHERE rev <= ? AND ifnull(length(chunks), 0) + ifnull(octet_length(xattrs), 0) <= ${SMALL_ROW_BYTES}`,
      JSON.stringify(ids),
      at,
    );
    return new Map(rows.map((row) => [row.id, inodeFromRow(row)]));
  }

  /** `entry` for a page of `entryKeys`, without those that the revision lacks. */
  entriesAt(keys: readonly EntryKey[], at: Revision): (EntryKey & EntryVersion)[] {
    const [first, last] = [keys[0], keys.at(-1)];
    if (!first || !last) return [];
    const rows = this.sql.query<EntryKey & EntryVersion>(
      "SELECT * FROM dws_dirents WHERE (parent, name) >= (?, ?) AND (parent, name) <= (?, ?) AND rev <= ?",
      ...[first.parent, first.name, last.parent, last.name, at],
    );
    const current = new Map(rows.map((row) => [entryKey(row.parent, row.name), row]));
    return keys.flatMap((key) => {
      const entry = current.get(entryKey(key.parent, key.name)) ?? this.entry(key.parent, key.name, at);
      return entry ? [{ ...key, ...entry }] : [];
    });
  }

  /** Each stored version that was current at some time from revision `first` to `last`, the oldest first. */
  *inodeVersions(id: InodeId, first: Revision, last: Revision): Iterable<InodeVersion> {
    const [own] = this.sql.query<InodeRow>("SELECT * FROM dws_inodes WHERE id = ? AND rev <= ?", id, last);
    const current = own ? inodeFromRow(own) : this.inherited.inode(id);
    for (let after = first, more = !current || current.rev > first; more; ) {
      const rows = this.sql.query<InodeRow & { died: Revision }>(
        "SELECT * FROM dws_past_inodes WHERE id = ? AND died > ? ORDER BY died LIMIT +?",
        id,
        after,
        VERSIONS_PER_QUERY,
      );
      for (const row of rows) {
        if (row.rev <= last) yield { inode: inodeFromRow(row), died: row.died };
        after = row.died;
      }
      more = rows.length === VERSIONS_PER_QUERY && after <= last;
    }
    if (current) yield { inode: current };
  }

  /** The same for an entry. */
  entryVersions(parent: InodeId, name: Name, first: Revision, last: Revision): EntryVersion[] {
    const rows = this.sql.query<Omit<EntryVersion, "died"> & { died: Revision | null }>(
      `SELECT child, rev, extra, died FROM dws_past_dirents WHERE parent = ? AND name = ? AND died > ? AND rev <= ?
       UNION ALL
       SELECT child, rev, extra, NULL FROM dws_dirents WHERE parent = ? AND name = ? AND rev <= ?`,
      ...[parent, name, first, last],
      ...[parent, name, last],
    );
    const entry = this.inherited.entry(parent, name);
    if (entry) return [entry];
    return rows.map((row) => ({ ...row, died: row.died ?? undefined })).sort((a, b) => a.rev - b.rev);
  }

  /** Every stored version of every entry of a directory, read as they are asked for. */
  *summaries(parent: InodeId): Iterable<EntrySummary> {
    for (const [name, child, inode] of this.inherited.entries(parent, "", SUMMARIES_PER_QUERY)) {
      yield { name, child, rev: 0, inode };
    }
    for (let after: Name | undefined = ""; after !== undefined; ) {
      const rows: (EntrySummary & { mode: number | null; inodeRev: Revision })[] = this.sql.query(
        `SELECT d.name, d.child, d.rev, i.mode, i.rev AS inodeRev FROM dws_dirents d LEFT JOIN dws_inodes i
         ON i.id = d.child WHERE d.parent = ? AND d.name > ? ORDER BY d.name LIMIT +?`,
        ...[parent, after, SUMMARIES_PER_QUERY],
      );
      for (const { mode, inodeRev, ...entry } of rows) {
        yield mode === null ? entry : { ...entry, inode: { mode, rev: inodeRev } };
      }
      after = rows[SUMMARIES_PER_QUERY - 1]?.name;
    }
    for (let after: Pick<EntrySummary, "name" | "died"> | undefined = { name: "" }; after; ) {
      const rows: EntrySummary[] = this.sql.query(
        `SELECT name, child, rev, died FROM dws_past_dirents
         WHERE parent = ? AND (name, died) > (?, ?) ORDER BY name, died LIMIT +?`,
        ...[parent, after.name, after.died ?? 0, SUMMARIES_PER_QUERY],
      );
      yield* rows;
      after = rows[SUMMARIES_PER_QUERY - 1];
    }
  }

  extraNames(child: InodeId, at: Revision): EntryKey[] {
    const own = this.sql.query<EntryKey>(
      `SELECT parent, name FROM dws_dirents WHERE child = ? AND extra = 1 AND rev <= ?
       UNION ALL
       SELECT parent, name FROM dws_past_dirents WHERE child = ? AND extra = 1 AND rev <= ? AND died > ?`,
      child,
      at,
      child,
      at,
      at,
    );
    return [...own, ...this.inherited.extraNames(child)];
  }

  /** The mode of what last had this id, in a revision that is still retained. */
  lastMode(id: InodeId): { mode: number } | undefined {
    const query = "SELECT mode FROM dws_past_inodes WHERE id = ? ORDER BY died DESC LIMIT 1";
    return this.sql.query<{ mode: number }>(query, id)[0];
  }

  // The three scans name rows of any revision, so that `limit` bounds their work. SQLite merges the two ordered sides.

  ids(after: InodeId, limit: number): InodeId[] {
    const own = this.sql
      .query<{ id: InodeId }>(
        "SELECT id FROM dws_inodes WHERE id > ? UNION SELECT id FROM dws_past_inodes WHERE id > ? ORDER BY id LIMIT +?",
        after,
        after,
        limit,
      )
      .map(({ id }) => id);
    return union(own, this.inherited.ids(after, limit), (a, b) => a - b, limit);
  }

  names(parent: InodeId, after: Name, limit: number): Name[] {
    const own = this.sql
      .query<{ name: Name }>(
        `SELECT name FROM dws_dirents WHERE parent = ? AND name > ?
         UNION SELECT name FROM dws_past_dirents WHERE parent = ? AND name > ? ORDER BY name LIMIT +?`,
        parent,
        after,
        parent,
        after,
        limit,
      )
      .map(({ name }) => name);
    const inherited = this.inherited.entryKeys(parent, after, limit, parent).map(({ name }) => name);
    return union(own, inherited, compareNames, limit);
  }

  entryKeys({ parent, name }: EntryKey, limit: number): EntryKey[] {
    const own = this.sql.query<EntryKey>(
      `SELECT parent, name FROM dws_dirents WHERE (parent, name) > (?, ?)
       UNION SELECT parent, name FROM dws_past_dirents WHERE (parent, name) > (?, ?) ORDER BY parent, name LIMIT +?`,
      parent,
      name,
      parent,
      name,
      limit,
    );
    return union(own, this.inherited.entryKeys(parent, name, limit), compareKeys, limit);
  }
}
