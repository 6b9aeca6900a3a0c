export type SqlValue = string | number | Uint8Array | null;

/** How a BLOB comes back depends on the driver. */
export type SqlBlob = Uint8Array | ArrayBuffer;

/**
 * All that the store asks of a database. Statements keep within a Durable Object's limits: at most 100
 * parameters, no BigInt, no BEGIN or SAVEPOINT, and 2 MB for a row.
 */
export interface Sql {
  /** Runs one statement and returns all its rows, so a query must bound its own result. */
  query<Row>(statement: string, ...parameters: SqlValue[]): Row[];
  /** Rolls back if `work` throws. Transactions nest. */
  transaction<T>(work: () => T): T;
  /** The bytes in use, without free pages. */
  size(): number;
}

export const blobBytes = (blob: SqlBlob): Uint8Array => (blob instanceof Uint8Array ? blob : new Uint8Array(blob));
