import type { Sql } from "../sql.ts";

/** The meta key that is set while a store holds part of a fork. Its tree must not be served then. */
export const IMPORTING = "importing";

/** Single values by name. It holds the schema versions, so it exists before any migration. */
export class Meta {
  constructor(private readonly sql: Sql) {
    sql.query("CREATE TABLE IF NOT EXISTS dws_meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID");
  }

  get<T>(key: string): T | undefined {
    const [row] = this.sql.query<{ value: string }>("SELECT value FROM dws_meta WHERE key = ?", key);
    return row && JSON.parse(row.value);
  }

  keys(prefix: string): string[] {
    const select = "SELECT key FROM dws_meta WHERE key > ? AND key < ?";
    return this.sql.query<{ key: string }>(select, prefix, `${prefix}\uffff`).map(({ key }) => key);
  }

  set(key: string, value: unknown): void {
    this.sql.query("INSERT OR REPLACE INTO dws_meta (key, value) VALUES (?, ?)", key, JSON.stringify(value));
  }

  delete(key: string): void {
    this.sql.query("DELETE FROM dws_meta WHERE key = ?", key);
  }
}
