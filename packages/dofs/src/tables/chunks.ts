import { viewOf } from "../bytes.ts";
import type { PackedChunk } from "../codec.ts";
import { FsError } from "../errors.ts";
import type { Hash } from "../model.ts";
import type { Patch, Range } from "../patch.ts";
import { blobBytes, type Sql, type SqlBlob, type SqlValue } from "../sql.ts";
import type { Released } from "./released.ts";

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

export const PATCHES_SCHEMA = [
  // With a `base`, `data` is a patch.
  "ALTER TABLE dws_chunks ADD COLUMN base BLOB",
  "ALTER TABLE dws_chunks ADD COLUMN steps INTEGER",
  "ALTER TABLE dws_chunks ADD COLUMN weight INTEGER",
  // An index of patches by base. It is a table because CREATE INDEX would read every chunk of an older database.
  "CREATE TABLE dws_bases (base BLOB NOT NULL, slot INTEGER NOT NULL, PRIMARY KEY (base, slot)) WITHOUT ROWID",
];

/** How long collection spares a chunk that no file names, since its commit may be on the way. */
export const DEFAULT_GRACE_MS = 60 * 60 * 1000;

/** `data` is null if the bytes live in a bucket. */
export type StoredChunk = Omit<PackedChunk, "data"> & { data: Uint8Array | null };

export interface StoredPatch extends Patch {
  /** How many edits lie between it and the last whole chunk of its window. */
  steps: number;
  /** About how many bytes it and the patches below it change. */
  weight: number;
}

export type ChunkRow = StoredChunk | StoredPatch;

export const isPatch = (row: ChunkRow | undefined): row is StoredPatch => row !== undefined && "base" in row;

export interface ChunkInfo {
  slot: number;
  hash: Hash;
  size: number;
  created: number;
  /** Its bytes in the database; null if they live in a bucket. */
  stored: number | null;
  /** Null unless it is a patch. */
  base: Hash | null;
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

const BASE = "iif(c.base IS NULL, NULL, lower(hex(c.base))) AS base";
const INFO = `c.slot, lower(hex(c.hash)) AS hash, c.size, c.created, length(c.data) AS stored, ${BASE}`;
const CONTENT = `c.size, c.data, ${BASE}, c.steps, c.weight`;
/** The chunk `c` that the result of `keyOf` names. */
const ONE = "dws_chunks c WHERE c.slot BETWEEN ? AND ? AND c.hash = unhex(?)";

const keyOf = (hash: Hash): SqlValue[] => [...slotRange(hash), hash];

interface ContentRow {
  size: number;
  data: SqlBlob | null;
  base: Hash | null;
  steps: number;
  weight: number;
}

/** A patch's `data` column has the number of ranges, then each one's offset and length, then the patch's own data. */
const NUMBER_BYTES = 4;
export const RANGE_BYTES = 2 * NUMBER_BYTES;

function encodePatch({ ranges, data }: Patch): Uint8Array {
  const numbers = [ranges.length, ...ranges.flat()];
  const bytes = new Uint8Array(numbers.length * NUMBER_BYTES + data.length);
  const view = viewOf(bytes);
  for (const [i, number] of numbers.entries()) view.setUint32(i * NUMBER_BYTES, number);
  bytes.set(data, numbers.length * NUMBER_BYTES);
  return bytes;
}

function fromRow(hash: Hash, { size, data, base, steps, weight }: ContentRow): ChunkRow {
  if (base === null) return { hash, size, data: data && blobBytes(data) };
  const bytes = data ? blobBytes(data) : new Uint8Array();
  const view = viewOf(bytes);
  const end = NUMBER_BYTES + (bytes.length < NUMBER_BYTES ? 0 : view.getUint32(0) * RANGE_BYTES);
  if (end > bytes.length) throw new FsError("EIO", `the patch for chunk ${hash} is cut short`);
  const ranges: Range[] = [];
  for (let at = NUMBER_BYTES; at < end; at += RANGE_BYTES) {
    ranges.push([view.getUint32(at), view.getUint32(at + NUMBER_BYTES)]);
  }
  return { hash, size, base, steps, weight, ranges, data: bytes.subarray(end) };
}

function* inBatches(hashes: readonly Hash[]): Generator<Hash[]> {
  for (let at = 0; at < hashes.length; at += HASHES_PER_STATEMENT) yield hashes.slice(at, at + HASHES_PER_STATEMENT);
}

/** The chunks that have a row of their own: large ones, those that came alone, and patches. */
export class ChunkRows {
  constructor(
    private readonly sql: Sql,
    private readonly released: Released,
  ) {}

  sizeOf(hash: Hash): number | undefined {
    return this.sql.query<{ size: number }>(`SELECT size FROM ${ONE}`, ...keyOf(hash))[0]?.size;
  }

  sizesOf(hashes: readonly Hash[]): Map<Hash, number> {
    const sizes = new Map<Hash, number>();
    for (const batch of inBatches(hashes)) {
      const query = `SELECT json_group_object(wanted.key, c.size) AS found FROM ${WANTED}`;
      const [row] = this.sql.query<{ found: string }>(query, wantedOf(batch));
      for (const [hash, size] of Object.entries<number>(JSON.parse(row?.found ?? "{}"))) sizes.set(hash, size);
    }
    return sizes;
  }

  info(hash: Hash): ChunkInfo | undefined {
    return this.sql.query<ChunkInfo>(`SELECT ${INFO} FROM ${ONE}`, ...keyOf(hash))[0];
  }

  find(hash: Hash): ChunkRow | undefined {
    const [row] = this.sql.query<ContentRow>(`SELECT ${CONTENT} FROM ${ONE}`, ...keyOf(hash));
    return row && fromRow(hash, row);
  }

  /** Like `find`, and it does not read a whole chunk's data. */
  findPatch(hash: Hash): StoredPatch | undefined {
    const [row] = this.sql.query<ContentRow>(`SELECT ${CONTENT} FROM ${ONE} AND c.base IS NOT NULL`, ...keyOf(hash));
    const patch = row && fromRow(hash, row);
    return isPatch(patch) ? patch : undefined;
  }

  /** The caller bounds their total size. */
  findAll(hashes: readonly Hash[]): ChunkRow[] {
    if (hashes.length <= 1) return hashes.flatMap((hash) => this.find(hash) ?? []);
    return this.sql
      .query<ContentRow & { hash: Hash }>(`SELECT wanted.key AS hash, ${CONTENT} FROM ${WANTED}`, wantedOf(hashes))
      .map((row) => fromRow(row.hash, row));
  }

  /** Up to `limit` chunks in slot order, without their bytes. */
  list(afterSlot: number, limit: number): ChunkInfo[] {
    return this.sql.query(`SELECT ${INFO} FROM dws_chunks c WHERE slot > ? ORDER BY slot LIMIT +?`, afterSlot, limit);
  }

  /** Up to `limit` of the chunks that patches start from, in order. */
  bases(after: Hash, limit: number): Hash[] {
    const query = "SELECT lower(hex(base)) AS hash FROM dws_bases WHERE base > unhex(?) GROUP BY base LIMIT +?";
    return this.sql.query<{ hash: Hash }>(query, after, limit).map(({ hash }) => hash);
  }

  /** Those of the chunks that a patch starts from. */
  basesAmong(hashes: readonly Hash[]): Set<Hash> {
    const query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM dws_bases WHERE base = unhex(value))";
    const rows = hashes.length > 0 ? this.sql.query<{ value: Hash }>(query, JSON.stringify(hashes)) : [];
    return new Set(rows.map(({ value }) => value));
  }

  /** The patch that starts from this chunk, if exactly one does. */
  onlyPatchOn(base: Hash): ChunkInfo | undefined {
    const query = `SELECT ${INFO} FROM dws_bases b CROSS JOIN dws_chunks c USING (slot) WHERE b.base = unhex(?) LIMIT 2`;
    const patches = this.sql.query<ChunkInfo>(query, base);
    return patches.length === 1 ? patches[0] : undefined;
  }

  /** Whether collection knows that this patch needs its base. */
  holdsBase({ slot, base }: ChunkInfo): boolean {
    return this.sql.query("SELECT 1 FROM dws_bases WHERE base = unhex(?) AND slot = ?", base, slot).length > 0;
  }

  /** None of them may be stored yet. Nearly every new chunk has no neighbour, and one query finds those that do. */
  insert(rows: readonly ChunkRow[], created: number): void {
    if (rows.length === 0) return;
    const neighbours = this.sql.query<{ slot: number }>(
      `SELECT slot FROM json_each(?) CROSS JOIN dws_chunks WHERE slot BETWEEN value AND value + ${SLOTS_PER_PREFIX - 1}`,
      JSON.stringify(rows.map(({ hash }) => slotRange(hash)[0])),
    );
    const taken = new Set(neighbours.map(({ slot }) => slot));
    for (const row of rows) {
      let [slot, last] = slotRange(row.hash);
      while (taken.has(slot)) slot++;
      if (slot > last) throw new FsError("ENOSPC", `too many chunks share the first digits of ${row.hash}`);
      taken.add(slot);
      this.write(slot, row, created);
    }
  }

  /** Gives a new time to those of the chunks that are older than `before`. */
  renew(hashes: readonly Hash[], before: number, now: number): void {
    const query = `UPDATE dws_chunks SET created = ? WHERE slot IN (SELECT c.slot FROM ${WANTED} AND c.created < ?)`;
    for (const batch of inBatches(hashes)) this.sql.query(query, now, wantedOf(batch), before);
  }

  /** For collection: stores a chunk in another form. */
  replace(old: ChunkInfo, row: ChunkRow): void {
    this.delete(old);
    this.write(old.slot, row, old.created);
  }

  /** For collection. */
  delete({ slot, hash, stored, base }: ChunkInfo): void {
    this.sql.query("DELETE FROM dws_chunks WHERE slot = ?", slot);
    if (base !== null) this.sql.query("DELETE FROM dws_bases WHERE base = unhex(?) AND slot = ?", base, slot);
    if (stored === null) this.released.add([hash]);
  }

  private write(slot: number, row: ChunkRow, created: number): void {
    const content = isPatch(row) ? [encodePatch(row), row.base, row.steps, row.weight] : [row.data, null, null, null];
    this.sql.query(
      `INSERT INTO dws_chunks (slot, hash, size, created, data, base, steps, weight)
       VALUES (?, unhex(?), ?, ?, ?, unhex(?), ?, ?)`,
      slot,
      row.hash,
      row.size,
      created,
      ...content,
    );
    if (isPatch(row)) this.sql.query("INSERT OR IGNORE INTO dws_bases VALUES (unhex(?), ?)", row.base, slot);
    else if (!row.data) this.released.forget([row.hash]);
  }
}
