import { weightOf } from "../inode-state.ts";
import { type Inode, type InodeId, type Name, NO_INODE, type Revision } from "../model.ts";
import type { Sql } from "../sql.ts";
import type { Inherited } from "./inherited.ts";
import { type InodeRow, type Inodes, inodeFromRow } from "./inodes.ts";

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

/** It may be short although `done` is false. */
export interface EntryPage {
  entries: ListedEntry[];
  done: boolean;
}

/** A page of entries ends once its chunk lists and xattrs pass this, since one row can be over a megabyte. */
const PAGE_BYTES = 2 * 1024 * 1024;
/** The same, as `weightOf` counts it. */
const PAGE_WEIGHT = 2048;

export const byName = (a: { name: Name }, b: { name: Name }): number => (a.name < b.name ? -1 : 1);

/** One page of two that start at the same name. It ends where either does, since the next name there is unknown. */
function joinPages(pages: EntryPage[], limit: number): EntryPage {
  const [end] = pages.flatMap(({ entries, done }) => (done ? [] : entries.slice(-1))).sort(byName);
  const entries = pages.flatMap((page) => page.entries).filter(({ name }) => !end || name <= end.name);
  return { entries: entries.sort(byName).slice(0, limit), done: !end && entries.length < limit };
}

/** A name is at most 1.5 KB of JSON, and a parameter at most 2 MB. */
const ROWS_PER_STATEMENT = 1024;

export class Dirents {
  constructor(
    private readonly sql: Sql,
    private readonly inodes: Inodes,
    private readonly inherited: Inherited,
  ) {}

  get(parent: InodeId, name: Name): Dirent | undefined {
    const query = "SELECT parent, name, child, rev FROM dws_dirents WHERE parent = ? AND name = ?";
    const [row] = this.sql.query<Dirent>(query, parent, name);
    if (row) return row;
    const entry = this.inherited.entry(parent, name);
    return entry && { parent, name, child: entry.child, rev: 0 };
  }

  /** Up to `limit` entries whose names sort after `after`. */
  list(parent: InodeId, after: Name, limit: number): Dirent[] {
    const rows = this.sql.query<Dirent>(
      "SELECT parent, name, child, rev FROM dws_dirents WHERE parent = ? AND name > ? ORDER BY name LIMIT +?",
      parent,
      after,
      limit,
    );
    if (!this.inherited.image) return rows;
    const most = rows.length + limit;
    for (const [name, child] of this.inherited.entries(parent, after, limit)) {
      if (rows.push({ parent, name, child, rev: 0 }) >= most) break;
    }
    return rows.sort(byName).slice(0, limit);
  }

  /** Like `list`, with each inode. */
  listInodes(parent: InodeId, after: Name, limit: number): EntryPage {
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
    const own = this.pageOf(
      rows.map((row) => [row.entry, row.child, row.id === null ? undefined : inodeFromRow(row)]),
      limit,
    );
    if (!this.inherited.image) return own;
    return joinPages([own, this.pageOf(this.inherited.entries(parent, after, limit), limit)], limit);
  }

  /** An inode's names other than the one in its own row. That one may be among them too. */
  extraNames(child: InodeId, limit: number): Dirent[] {
    const rows = this.sql.query<Dirent>(
      "SELECT parent, name, child, rev FROM dws_dirents WHERE child = ? AND extra = 1 LIMIT +?",
      child,
      limit,
    );
    return [
      ...rows,
      ...this.inherited.extraNames(child, limit - rows.length).map((key) => ({ ...key, child, rev: 0 })),
    ];
  }

  /** A child of `NO_INODE` removes the entry. */
  write(rev: Revision, rows: readonly DirentRow[]): void {
    for (let at = 0; at < rows.length; at += ROWS_PER_STATEMENT) {
      const page = rows.slice(at, at + ROWS_PER_STATEMENT);
      this.inherited.hideEntries(page);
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

  /** Loads the inodes that did not come with their entries: the large ones, and those that an image has elsewhere. */
  private pageOf(rows: Iterable<[Name, InodeId, Inode | undefined]>, limit: number): EntryPage {
    const entries: ListedEntry[] = [];
    let [count, extraWeight] = [0, 0];
    for (const [name, child, known] of rows) {
      const inode = known ?? this.inodes.get(child);
      if (inode) entries.push({ name, inode });
      extraWeight += weightOf(inode) - 1;
      if (++count === limit || extraWeight > PAGE_WEIGHT) return { entries, done: false };
    }
    return { entries, done: true };
  }
}
