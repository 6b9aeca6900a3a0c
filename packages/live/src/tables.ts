/** The stored progress of projections and watchers. A write is one row. */
import { migrate, type Sql } from "../../dofs/src/index.ts";

const MIGRATIONS = [
  [
    // `part` is "definition", "state" or "baseline" for a projection, and "watcher" for a watcher.
    "CREATE TABLE dws_live (part TEXT, name TEXT, data TEXT NOT NULL, PRIMARY KEY (part, name)) WITHOUT ROWID",
  ],
];

export class Records<Data> {
  constructor(
    private readonly sql: Sql,
    private readonly part: "definition" | "state" | "baseline" | "watcher",
  ) {}

  get(name: string): Data | undefined {
    const [row] = this.sql.query<{ data: string }>(
      "SELECT data FROM dws_live WHERE part = ? AND name = ?",
      this.part,
      name,
    );
    return row && JSON.parse(row.data);
  }

  names(): string[] {
    return this.sql
      .query<{ name: string }>("SELECT name FROM dws_live WHERE part = ? ORDER BY name", this.part)
      .map(({ name }) => name);
  }

  put(name: string, data: Data): void {
    this.sql.query("INSERT OR REPLACE INTO dws_live VALUES (?, ?, ?)", this.part, name, JSON.stringify(data));
  }

  delete(name: string): void {
    this.sql.query("DELETE FROM dws_live WHERE part = ? AND name = ?", this.part, name);
  }
}

export const createTables = (sql: Sql): void => migrate(sql, "live", MIGRATIONS);
