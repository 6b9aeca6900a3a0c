import type { Sql } from "../sql.ts";

/** A chunk's hash or a pack's name. It is the last part of the object's key in the bucket. */
export type ObjectName = string;

/** Objects that are still to be deleted from the bucket. */
export class Released {
  constructor(private readonly sql: Sql) {}

  /** They stay listed until `forget`. The caller must not let an upload of one of them overlap its deletion. */
  list(limit: number, after = ""): ObjectName[] {
    return this.sql
      .query<{ hash: ObjectName }>("SELECT hash FROM dws_released WHERE hash > ? ORDER BY hash LIMIT +?", after, limit)
      .map(({ hash }) => hash);
  }

  /** Call it also before an upload, so that one cut short leaves nothing in the bucket for good. The object's row takes it back. */
  add(names: readonly ObjectName[]): void {
    this.sql.query("INSERT OR IGNORE INTO dws_released SELECT value FROM json_each(?)", JSON.stringify(names));
  }

  forget(names: readonly ObjectName[]): void {
    this.sql.query("DELETE FROM dws_released WHERE hash IN (SELECT value FROM json_each(?))", JSON.stringify(names));
  }
}
