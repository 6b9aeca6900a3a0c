import type { Codec } from "../codec.ts";
import type { Origin, Revision } from "../model.ts";
import type { Sql } from "../sql.ts";
import type { Tables } from "../tables/tables.ts";
import type { Transaction, TreeReader } from "../transaction.ts";

/** What history needs of the `Store` that owns it. */
export interface HistoryStore extends Tables, TreeReader {
  readonly sql: Sql;
  readonly codec: Codec;
  readonly rev: Revision;
  now(): number;
  commit<T>(origin: Origin, work: (tx: Transaction) => T): { rev: Revision; value: T };
  checkWhole(): void;
}
