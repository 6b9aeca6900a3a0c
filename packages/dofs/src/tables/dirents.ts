import { type Inode, type InodeId, type Name, NO_INODE, type Revision } from "../model.ts";
import type { Sql } from "../sql.ts";
import { type InodeRow, inodeFromRow } from "./inodes.ts";

export const DIRENTS_SCHEMA = [
  // `name` holds one byte in each character, so it sorts in byte order and need not be UTF-8.
  `CREATE TABLE dws_dirents (
    parent INTEGER NOT NULL, name TEXT NOT NULL,
    child INTEGER NOT NULL, rev INTEGER NOT NULL, extra INTEGER NOT NULL,
    PRIMARY KEY (parent, name)
  ) WITHOUT ROWID`,
  // An inode's row holds its first name, so only further hard links pay for an index entry.
  "CREATE INDEX dws_dirents_extra ON dws_dirents (child) WHERE extra = 1",
];

export interface Dirent {
  parent: InodeId;
  name: Name;
  child: InodeId;
  rev: Revision;
}

/** `extra` marks a name other than the one in the inode's own row. */
export type DirentRow = readonly [parent: InodeId, name: Name, child: InodeId, extra: boolean];

export interface ListedEntry {
  name: Name;
  inode: Inode;
}

/** A page of entries ends once its chunk lists and xattrs pass this, since one row can be over a megabyte. */
const PAGE_BYTES = 2 * 1024 * 1024;

/** A name is at most 1.5 KB of JSON, and a parameter at most 2 MB. */
const ROWS_PER_STATEMENT = 1024;

export class Dirents {
  constructor(private readonly sql: Sql) {}

  get(parent: InodeId, name: Name): Dirent | undefined {
    return this.sql.query<Dirent>(
      "SELECT parent, name, child, rev FROM dws_dirents WHERE parent = ? AND name = ?",
      parent,
      name,
    )[0];
  }

  /** Up to `limit` entries whose names sort after `after`. */
  list(parent: InodeId, after: Name, limit: number): Dirent[] {
    return this.sql.query<Dirent>(
      "SELECT parent, name, child, rev FROM dws_dirents WHERE parent = ? AND name > ? ORDER BY name LIMIT +?",
      parent,
      after,
      limit,
    );
  }

  /** Like `list`, with each inode. The page may be short although `done` is false. */
  listInodes(parent: InodeId, after: Name, limit: number): { entries: ListedEntry[]; done: boolean } {
    const smallRow = Math.floor(PAGE_BYTES / limit);
    const rows = this.sql.query<InodeRow & { entry: Name; child: InodeId }>(
      `SELECT d.name AS entry, d.child, i.* FROM dws_dirents d
       LEFT JOIN dws_inodes i
         ON i.id = d.child AND ifnull(length(i.chunks), 0) + ifnull(octet_length(i.xattrs), 0) <= ?
       WHERE d.parent = ? AND d.name > ? ORDER BY d.name LIMIT +?`,
      smallRow,
      parent,
      after,
      limit,
    );
    const entries: ListedEntry[] = [];
    let largeBytes = 0;
    for (const small of rows) {
      if (largeBytes > PAGE_BYTES) return { entries, done: false };
      const row = small.id === null ? this.largeRow(small.child) : small;
      if (!row) continue;
      if (row !== small) largeBytes += (row.chunks?.byteLength ?? 0) + (row.xattrs?.length ?? 0);
      entries.push({ name: small.entry, inode: inodeFromRow(row) });
    }
    return { entries, done: rows.length < limit };
  }

  /** An inode's names other than the one in its own row. That one may be among them too. */
  extraNames(child: InodeId, limit: number): Dirent[] {
    return this.sql.query<Dirent>(
      "SELECT parent, name, child, rev FROM dws_dirents WHERE child = ? AND extra = 1 LIMIT +?",
      child,
      limit,
    );
  }

  /** A child of `NO_INODE` removes the entry. */
  write(rev: Revision, rows: readonly DirentRow[]): void {
    for (let at = 0; at < rows.length; at += ROWS_PER_STATEMENT) {
      const page = rows.slice(at, at + ROWS_PER_STATEMENT);
      const kept = page.filter(([, , child]) => child !== NO_INODE);
      for (const [parent, name, child] of page) {
        if (child === NO_INODE) this.sql.query("DELETE FROM dws_dirents WHERE parent = ? AND name = ?", parent, name);
      }
      if (kept.length === 0) continue;
      this.sql.query(
        `INSERT OR REPLACE INTO dws_dirents (parent, name, child, rev, extra)
         SELECT value ->> 0, value ->> 1, value ->> 2, ?, value ->> 3 FROM json_each(?)`,
        rev,
        JSON.stringify(kept),
      );
    }
  }

  private largeRow(id: InodeId): InodeRow | undefined {
    return this.sql.query<InodeRow>("SELECT * FROM dws_inodes WHERE id = ?", id)[0];
  }
}
