/** The store's `Sql` on a Durable Object's SQLite. */
import type { Sql, SqlValue } from "../../dofs/src/index.ts";
import { WorkspaceError } from "./errors.ts";

/** The one alarm of an object. */
export interface AlarmClock {
  getAlarm(): Promise<number | null>;
  setAlarm(time: number): Promise<void>;
  deleteAlarm(): Promise<void>;
}

/** What a workspace uses of `ctx.storage`. Another runtime brings an object of the same shape. */
export interface WorkspaceStorage extends AlarmClock {
  sql: {
    exec(
      statement: string,
      ...parameters: unknown[]
    ): { toArray(): unknown[]; readonly rowsRead: number; readonly rowsWritten: number };
    readonly databaseSize: number;
  };
  transactionSync<T>(work: () => T): T;
  list?(options: { limit: number }): Promise<Map<string, unknown>>;
  deleteAll?(): Promise<void>;
}

/** Sums the counters of every cursor, since rows are what users pay for. */
export class CountingSql implements Sql {
  rowsRead = 0;
  rowsWritten = 0;
  /** Hears of each statement, with the rows that it took. */
  onQuery?: (rows: number) => void;
  private readonly sql: WorkspaceStorage["sql"];

  constructor(private readonly storage: WorkspaceStorage) {
    if (typeof storage?.sql?.exec !== "function") {
      throw new WorkspaceError(
        "EINVAL",
        "`storage` must be the ctx.storage of a Durable Object with SQLite; list the class under new_sqlite_classes",
      );
    }
    this.sql = storage.sql;
  }

  query<Row>(statement: string, ...parameters: SqlValue[]): Row[] {
    const cursor = this.sql.exec(statement, ...parameters);
    const rows = cursor.toArray() as Row[];
    const read = cursor.rowsRead;
    // Each counter is a call into the runtime, and most statements only read.
    const written = statement.startsWith("SELECT") ? 0 : cursor.rowsWritten;
    this.rowsRead += read;
    this.rowsWritten += written;
    this.onQuery?.(read + written);
    return rows;
  }

  transaction<T>(work: () => T): T {
    return this.storage.transactionSync(work);
  }

  size(): number {
    return this.sql.databaseSize;
  }
}

/**
 * Drops our tables and keeps the user's. If nothing else is left, it empties the object, which ends its billing.
 * `leave` runs in the same transaction.
 */
export async function eraseWorkspace(storage: WorkspaceStorage, sql: Sql, leave?: () => void): Promise<void> {
  const tables = (): string[] =>
    sql
      .query<{ name: string }>("SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name")
      .map(({ name }) => name);
  sql.transaction(() => {
    for (const name of tables()) if (name.startsWith("dws_")) sql.query(`DROP TABLE IF EXISTS "${name}"`);
    leave?.();
  });
  const hasKeys = (await storage.list?.({ limit: 1 }))?.size !== 0;
  const hasAlarm = (await storage.getAlarm()) !== null;
  if (!hasKeys && !hasAlarm && tables().every((name) => /^(_cf_|sqlite_)/.test(name))) await storage.deleteAll?.();
}
