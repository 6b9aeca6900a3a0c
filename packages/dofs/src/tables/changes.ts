import type { InodeId, Name, Revision } from "../model.ts";
import type { Sql } from "../sql.ts";
import { eventJson } from "./events.ts";

export const CHANGES_SCHEMA = [
  // Which rows a commit changed, as a sorted JSON list of keys. It does the work of an index by revision, at one
  // row for a commit where an index would cost one for each file, and it outlives the commit's event.
  "CREATE TABLE dws_changes (rev INTEGER PRIMARY KEY, keys TEXT NOT NULL)",
];

/** "ID" for an inode, "PARENT/NAME" for an entry. */
export type RowKey = string;

export const inodeKey = (id: InodeId): RowKey => String(id);
export const entryKey = (parent: InodeId, name: Name): RowKey => `${parent}/${name}`;

/** With a `name`, `id` is the entry's directory. */
export function parseKey(key: RowKey): { id: InodeId; name?: Name } {
  const slash = key.indexOf("/");
  return slash < 0 ? { id: Number(key) } : { id: Number(key.slice(0, slash)), name: key.slice(slash + 1) };
}

export class Changes {
  constructor(private readonly sql: Sql) {}

  put(rev: Revision, keys: RowKey[]): void {
    // The commit's event is larger still. Callers can cut their work down after E2BIG, but not after SQLite's error.
    const json = eventJson("commit", keys.sort());
    this.sql.query("INSERT OR REPLACE INTO dws_changes (rev, keys) VALUES (?, ?)", rev, json);
  }

  /** The earliest list from revision `first` to revision `last`. */
  first(first: Revision, last: Revision): { rev: Revision; keys: RowKey[] } | undefined {
    const [row] = this.sql.query<{ rev: Revision; keys: string }>(
      "SELECT rev, keys FROM dws_changes WHERE rev BETWEEN ? AND ? ORDER BY rev LIMIT 1",
      first,
      last,
    );
    return row && { rev: row.rev, keys: JSON.parse(row.keys) };
  }

  delete(rev: Revision): void {
    this.sql.query("DELETE FROM dws_changes WHERE rev = ?", rev);
  }
}
