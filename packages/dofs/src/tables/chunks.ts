import type { PackedChunk } from "../codec.ts";
import { FsError } from "../errors.ts";
import type { Hash } from "../model.ts";
import { blobBytes, type Sql, type SqlBlob } from "../sql.ts";

export const CHUNKS_SCHEMA = [
  // `slot` comes from the hash, so a chunk is found with no index and costs one row. WITHOUT ROWID would do
  // the same, but there SQLite reads a whole 512 KiB row for each key that it compares.
  `CREATE TABLE dws_chunks (
    slot INTEGER PRIMARY KEY,
    hash BLOB NOT NULL, size INTEGER NOT NULL, created INTEGER NOT NULL,
    data BLOB
  )`,
];

const PREFIX_DIGITS = 11;
/** Hashes that share their first 44 bits share a run of this many slots. */
const SLOTS_PER_PREFIX = 256;

export function slotRange(hash: Hash): [first: number, last: number] {
  const first = Number.parseInt(hash.slice(0, PREFIX_DIGITS), 16) * SLOTS_PER_PREFIX;
  return [first, first + SLOTS_PER_PREFIX - 1];
}

export class Chunks {
  constructor(
    private readonly sql: Sql,
    private readonly now: () => number,
  ) {}

  /** The unpacked size of a stored chunk. */
  sizeOf(hash: Hash): number | undefined {
    return this.sql.query<{ size: number }>(
      "SELECT size FROM dws_chunks WHERE slot BETWEEN ? AND ? AND hash = unhex(?)",
      ...slotRange(hash),
      hash,
    )[0]?.size;
  }

  get(hash: Hash): PackedChunk | undefined {
    const [row] = this.sql.query<{ size: number; data: SqlBlob }>(
      "SELECT size, data FROM dws_chunks WHERE slot BETWEEN ? AND ? AND hash = unhex(?)",
      ...slotRange(hash),
      hash,
    );
    return row && { hash, size: row.size, data: blobBytes(row.data) };
  }

  /** Stores a chunk unless it is there. The caller made the hash, or has run `verifyChunk`. */
  put({ hash, size, data }: PackedChunk): void {
    const [first, last] = slotRange(hash);
    const neighbours = this.sql.query<{ slot: number; same: number }>(
      "SELECT slot, hash = unhex(?) AS same FROM dws_chunks WHERE slot BETWEEN ? AND ?",
      hash,
      first,
      last,
    );
    let slot = first;
    for (const neighbour of neighbours) {
      if (neighbour.same) return;
      if (neighbour.slot === slot) slot++;
    }
    if (slot > last) throw new FsError("ENOSPC", `too many chunks share the first digits of ${hash}`);
    this.sql.query(
      "INSERT INTO dws_chunks (slot, hash, size, created, data) VALUES (?, unhex(?), ?, ?, ?)",
      slot,
      hash,
      size,
      this.now(),
      data,
    );
  }
}
