import type { Inode, InodeId, Name, Revision } from "../model.ts";
import type { Sql } from "../sql.ts";
import { INODE_COLUMNS, type InodeRow, inodeFromRow } from "./inodes.ts";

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

/** Overwritten rows, and lookups that see past and current rows as they stood at one revision. */
export class PastRows {
  constructor(private readonly sql: Sql) {}

  /** Copies the current row, which revision `died` is about to overwrite. */
  keepInode(id: InodeId, died: Revision): void {
    this.sql.query("INSERT INTO dws_past_inodes SELECT *, ? FROM dws_inodes WHERE id = ?", died, id);
  }

  keepEntry(parent: InodeId, name: Name, died: Revision): void {
    this.sql.query(
      "INSERT INTO dws_past_dirents SELECT *, ? FROM dws_dirents WHERE parent = ? AND name = ?",
      died,
      parent,
      name,
    );
  }

  inode(id: InodeId, at: Revision): InodeVersion | undefined {
    const [current] = this.sql.query<InodeRow>("SELECT * FROM dws_inodes WHERE id = ? AND rev <= ?", id, at);
    if (current) return { inode: inodeFromRow(current) };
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
    if (current) return current;
    const [past] = this.sql.query<EntryVersion>(
      `SELECT child, rev, extra, died FROM dws_past_dirents
       WHERE parent = ? AND name = ? AND died > ? ORDER BY died LIMIT 1`,
      parent,
      name,
      at,
    );
    return past && past.rev <= at ? past : undefined;
  }

  /** Each stored version that was current at some time from revision `first` to `last`, the oldest first. */
  *inodeVersions(id: InodeId, first: Revision, last: Revision): Iterable<InodeVersion> {
    const [current] = this.sql.query<InodeRow>("SELECT * FROM dws_inodes WHERE id = ? AND rev <= ?", id, last);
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
    if (current) yield { inode: inodeFromRow(current) };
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
    return rows.map((row) => ({ ...row, died: row.died ?? undefined })).sort((a, b) => a.rev - b.rev);
  }

  /** Every stored version of every entry of a directory, read as they are asked for. */
  *summaries(parent: InodeId): Iterable<EntrySummary> {
    for (let after: Name | undefined = ""; after !== undefined; ) {
      const rows: (EntrySummary & { mode: number; inodeRev: Revision })[] = this.sql.query(
        `SELECT d.name, d.child, d.rev, i.mode, i.rev AS inodeRev FROM dws_dirents d CROSS JOIN dws_inodes i
         ON i.id = d.child WHERE d.parent = ? AND d.name > ? ORDER BY d.name LIMIT +?`,
        ...[parent, after, SUMMARIES_PER_QUERY],
      );
      for (const { mode, inodeRev, ...entry } of rows) yield { ...entry, inode: { mode, rev: inodeRev } };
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
    return this.sql.query<EntryKey>(
      `SELECT parent, name FROM dws_dirents WHERE child = ? AND extra = 1 AND rev <= ?
       UNION ALL
       SELECT parent, name FROM dws_past_dirents WHERE child = ? AND extra = 1 AND rev <= ? AND died > ?`,
      child,
      at,
      child,
      at,
      at,
    );
  }

  // The three scans name rows of any revision, so that `limit` bounds their work. SQLite merges the two ordered sides.

  ids(after: InodeId, limit: number): InodeId[] {
    return this.sql
      .query<{ id: InodeId }>(
        "SELECT id FROM dws_inodes WHERE id > ? UNION SELECT id FROM dws_past_inodes WHERE id > ? ORDER BY id LIMIT +?",
        after,
        after,
        limit,
      )
      .map(({ id }) => id);
  }

  names(parent: InodeId, after: Name, limit: number): Name[] {
    return this.sql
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
  }

  entryKeys({ parent, name }: EntryKey, limit: number): EntryKey[] {
    return this.sql.query<EntryKey>(
      `SELECT parent, name FROM dws_dirents WHERE (parent, name) > (?, ?)
       UNION SELECT parent, name FROM dws_past_dirents WHERE (parent, name) > (?, ?) ORDER BY parent, name LIMIT +?`,
      parent,
      name,
      parent,
      name,
      limit,
    );
  }
}
