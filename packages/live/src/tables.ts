/** The stored progress of projections and watchers. A write is one row. */
import { migrate, type Sql } from "../../dofs/src/index.ts";

const MIGRATIONS = [
  [
    // `part` is "definition", "state" or "baseline" for a projection, and "watcher" for a watcher.
    // A projection with a value for each scope or object has them under its name, a slash and theirs.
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

  /** Deletes some of those whose names start with `name` and a slash. Gives false once there are none. */
  deleteSomeUnder(name: string): boolean {
    // "0" is the character after the slash.
    const some = "SELECT name FROM dws_live WHERE part = ? AND name >= ? AND name < ? LIMIT 500";
    const statement = `DELETE FROM dws_live WHERE part = ? AND name IN (${some}) RETURNING part`;
    return this.sql.query(statement, this.part, this.part, `${name}/`, `${name}0`).length > 0;
  }
}

export const createTables = (sql: Sql): void => migrate(sql, "live", MIGRATIONS);
