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
  // `data` is NULL above when the bytes live in a bucket. These were collected, and the bucket has yet to hear of it.
  "CREATE TABLE dws_released (hash TEXT PRIMARY KEY) WITHOUT ROWID",
];

/** How long collection spares a chunk that no file names, since its commit may be on the way. */
export const DEFAULT_GRACE_MS = 60 * 60 * 1000;

/** `data` is null if the bytes live in a bucket. */
export type StoredChunk = Omit<PackedChunk, "data"> & { data: Uint8Array | null };

export interface ChunkInfo {
  slot: number;
  hash: Hash;
  size: number;
  created: number;
  /** Its bytes in the database; null if they live in a bucket. */
  stored: number | null;
}

const PREFIX_DIGITS = 11;
/** Hashes that share their first 44 bits share a run of this many slots. */
export const SLOTS_PER_PREFIX = 256;

export function slotRange(hash: Hash): [first: number, last: number] {
  const first = Number.parseInt(hash.slice(0, PREFIX_DIGITS), 16) * SLOTS_PER_PREFIX;
  return [first, first + SLOTS_PER_PREFIX - 1];
}

/** Most of a statement's cost is the way in and out of SQLite, so many chunks share one. */
const HASHES_PER_STATEMENT = 4096;
/** The chunks `c` that the result of `wantedOf` names. */
const WANTED = `json_each(?) wanted CROSS JOIN dws_chunks c
  WHERE c.slot BETWEEN wanted.value AND wanted.value + ${SLOTS_PER_PREFIX - 1} AND c.hash = unhex(wanted.key)`;

/** A JSON object from each hash to its first slot. */
const wantedOf = (hashes: readonly Hash[]): string =>
  `{${hashes.map((hash) => `"${hash}":${slotRange(hash)[0]}`).join()}}`;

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

  /** `sizeOf` for each of those that are stored. */
  sizesOf(hashes: readonly Hash[]): Map<Hash, number> {
    const sizes = new Map<Hash, number>();
    for (let at = 0; at < hashes.length; at += HASHES_PER_STATEMENT) {
      const [row] = this.sql.query<{ found: string }>(
        `SELECT json_group_object(wanted.key, c.size) AS found FROM ${WANTED}`,
        wantedOf(hashes.slice(at, at + HASHES_PER_STATEMENT)),
      );
      for (const [hash, size] of Object.entries<number>(JSON.parse(row?.found ?? "{}"))) sizes.set(hash, size);
    }
    return sizes;
  }

  lacking(hashes: readonly Hash[]): Hash[] {
    const stored = this.sizesOf(hashes);
    return hashes.filter((hash) => !stored.has(hash));
  }

  /** The chunks that are stored in one pack with this one, itself included, in their order there. */
  neighboursOf(hash: Hash): { hash: Hash; size: number }[] {
    const size = this.sizeOf(hash);
    return size === undefined ? [] : [{ hash, size }];
  }

  /** Those of the chunks whose bytes are in the database. The caller bounds their total size. */
  atHand(hashes: readonly Hash[]): Map<Hash, PackedChunk> {
    const rows = this.sql.query<{ hash: Hash; size: number; data: SqlBlob }>(
      `SELECT wanted.key AS hash, c.size, c.data FROM ${WANTED} AND c.data IS NOT NULL`,
      wantedOf([...new Set(hashes)]),
    );
    return new Map(rows.map(({ hash, size, data }) => [hash, { hash, size, data: blobBytes(data) }]));
  }

  /** For a workspace with no bucket. */
  get(hash: Hash): PackedChunk | undefined {
    const chunk = this.find(hash);
    if (!chunk) return undefined;
    if (!chunk.data) throw new FsError("EIO", `chunk ${hash} lives in a bucket, and this workspace was given none`);
    return { ...chunk, data: chunk.data };
  }

  find(hash: Hash): StoredChunk | undefined {
    const [row] = this.sql.query<{ size: number; data: SqlBlob | null }>(
      "SELECT size, data FROM dws_chunks WHERE slot BETWEEN ? AND ? AND hash = unhex(?)",
      ...slotRange(hash),
      hash,
    );
    return row && { hash, size: row.size, data: row.data && blobBytes(row.data) };
  }

  /** Stores a chunk unless it is there. The caller made the hash, or has run `verifyChunk`. */
  put(chunk: StoredChunk): void {
    const { hash } = chunk;
    const [first, last] = slotRange(hash);
    const neighbours = this.sql.query<{ slot: number; created: number; same: number }>(
      "SELECT slot, created, hash = unhex(?) AS same FROM dws_chunks WHERE slot BETWEEN ? AND ?",
      hash,
      first,
      last,
    );
    let slot = first;
    for (const neighbour of neighbours) {
      if (neighbour.same) {
        // It may be old garbage, so it needs a new grace period to last until the caller's commit.
        const aging = neighbour.created < this.now() - DEFAULT_GRACE_MS / 2;
        if (aging) this.sql.query("UPDATE dws_chunks SET created = ? WHERE slot = ?", this.now(), neighbour.slot);
        return;
      }
      if (neighbour.slot === slot) slot++;
    }
    if (slot > last) throw new FsError("ENOSPC", `too many chunks share the first digits of ${hash}`);
    this.insert(slot, chunk);
  }

  /** `put` for a batch. Nearly every new chunk has no neighbour, and one query finds those that do. */
  putAll(chunks: readonly StoredChunk[]): void {
    const rows = this.sql.query<{ first: number }>(
      `SELECT value AS first FROM json_each(?)
       WHERE EXISTS (SELECT 1 FROM dws_chunks WHERE slot BETWEEN value AND value + ${SLOTS_PER_PREFIX - 1})`,
      JSON.stringify(chunks.map(({ hash }) => slotRange(hash)[0])),
    );
    const taken = new Set(rows.map(({ first }) => first));
    for (const chunk of chunks) {
      const [first] = slotRange(chunk.hash);
      if (taken.has(first)) this.put(chunk);
      else this.insert(first, chunk);
      taken.add(first);
    }
  }

  private insert(slot: number, { hash, size, data }: StoredChunk): void {
    this.sql.query(
      "INSERT INTO dws_chunks (slot, hash, size, created, data) VALUES (?, unhex(?), ?, ?, ?)",
      slot,
      hash,
      size,
      this.now(),
      data,
    );
    if (!data) this.forgetReleased([hash]);
  }

  /**
   * Collected chunks to delete from the bucket. They stay listed until `forgetReleased`. The caller must not let
   * an upload of one of them overlap its deletion.
   */
  released(limit: number, after = ""): Hash[] {
    return this.sql
      .query<{ hash: Hash }>("SELECT hash FROM dws_released WHERE hash > ? ORDER BY hash LIMIT +?", after, limit)
      .map(({ hash }) => hash);
  }

  /** Call it before an upload, so that one cut short leaves nothing in the bucket for good. `put` takes it back. */
  markReleased(hashes: readonly Hash[]): void {
    this.sql.query("INSERT OR IGNORE INTO dws_released SELECT value FROM json_each(?)", JSON.stringify(hashes));
  }

  forgetReleased(hashes: readonly Hash[]): void {
    this.sql.query("DELETE FROM dws_released WHERE hash IN (SELECT value FROM json_each(?))", JSON.stringify(hashes));
  }

  /** Up to `limit` chunks in slot order, without their bytes. */
  list(afterSlot: number, limit: number): ChunkInfo[] {
    return this.sql.query(
      `SELECT slot, lower(hex(hash)) AS hash, size, created, length(data) AS stored FROM dws_chunks
       WHERE slot > ? ORDER BY slot LIMIT +?`,
      afterSlot,
      limit,
    );
  }

  /** For collection only. */
  delete({ slot, hash, stored }: ChunkInfo): void {
    this.sql.query("DELETE FROM dws_chunks WHERE slot = ?", slot);
    if (stored === null) this.sql.query("INSERT OR IGNORE INTO dws_released VALUES (?)", hash);
  }
}
