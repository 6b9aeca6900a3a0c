import type { Sql } from "../sql.ts";

export const JOBS_SCHEMA = [
  // Unfinished restores and undos, in the order that they run. `state` is written with each step's commit.
  "CREATE TABLE dws_jobs (number INTEGER PRIMARY KEY, state TEXT NOT NULL)",
];

export class Jobs {
  constructor(private readonly sql: Sql) {}

  get count(): number {
    return this.sql.query<{ count: number }>("SELECT count(*) AS count FROM dws_jobs")[0]?.count ?? 0;
  }

  first<State>(): { number: number; state: State } | undefined {
    const [row] = this.sql.query<{ number: number; state: string }>("SELECT * FROM dws_jobs ORDER BY number LIMIT 1");
    return row && { number: row.number, state: JSON.parse(row.state) };
  }

  add(state: unknown): void {
    this.sql.query("INSERT INTO dws_jobs (state) VALUES (?)", JSON.stringify(state));
  }

  update(number: number, state: unknown): void {
    this.sql.query("UPDATE dws_jobs SET state = ? WHERE number = ?", JSON.stringify(state), number);
  }

  delete(number: number): void {
    this.sql.query("DELETE FROM dws_jobs WHERE number = ?", number);
  }
}
