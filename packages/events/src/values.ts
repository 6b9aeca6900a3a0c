/** JSON by hash. Its bytes are chunks like a file's, so collection takes them once no event holds them. */
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { loadData } from "../../core/src/large-data.ts";
import { CHUNK_SIZE, type Hash, migrate, type Pin } from "../../dofs/src/index.ts";
import { canonicalJson, jsonOf } from "./schemas.ts";

export const MAX_VALUE_BYTES = 8 * 1024 * 1024;

// `chunks` is a JSON list. A row outlives its chunks, and counts only while all of them are stored.
const MIGRATIONS = [["CREATE TABLE dws_values (hash TEXT PRIMARY KEY, chunks TEXT NOT NULL) WITHOUT ROWID"]];
const HASH = /(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])/g;
const HASHES_PER_QUERY = 1000;
/** With more than one, rows that have outlived their chunks go faster than they come. */
const TIDIED_PER_PUT = 4;

interface Row {
  hash: string;
  chunks: string;
}

export class Values {
  constructor(private readonly core: Core) {}

  async put(value: unknown): Promise<string> {
    const { store, chunks, closed } = this.core;
    closed.throwIfAborted();
    store.checkWhole();
    if (value === undefined) throw new WorkspaceError("EINVAL", "the value is undefined, which is not JSON");
    const encoder = new TextEncoder();
    const canonical = encoder.encode(canonicalJson("the value", value));
    if (canonical.length > MAX_VALUE_BYTES) {
      throw new WorkspaceError("E2BIG", `a value is at most ${MAX_VALUE_BYTES} bytes of JSON; put more in a file`);
    }
    const hash = store.codec.hash(canonical);
    const pin = chunks.pin();
    try {
      // The text keeps the order in which its keys first came.
      const stored = this.find([hash])[0] ?? (await this.write(hash, encoder.encode(jsonOf("the value", value)), pin));
      // The grace period starts again, also for chunks that were stored long ago.
      store.chunks.rows.renew(stored, store.now(), store.now());
      return hash;
    } finally {
      pin.release();
      if (!closed.aborted) store.garbage.raise();
    }
  }

  async get(hash: string): Promise<unknown> {
    this.core.closed.throwIfAborted();
    const [chunks] = this.find([hash]);
    if (!chunks) {
      const name = JSON.stringify(hash.slice(0, 100));
      throw new WorkspaceError(
        "NOT_FOUND",
        `there is no value ${name}; one that no event names is kept for only an hour`,
      );
    }
    const pin = this.core.chunks.pin(chunks);
    return loadData(this.core, { $stored: { chunks } }).finally(() => pin.release());
  }

  /** The chunks of each value whose hash stands anywhere in the text. */
  chunksNamedIn(text: string): Hash[] {
    return this.find([...new Set(text.match(HASH))]).flat();
  }

  private async write(hash: string, json: Uint8Array, pin: Pin): Promise<Hash[]> {
    const { store, chunks, closed } = this.core;
    const hashes: Hash[] = [];
    for (let at = 0; at < json.length; at += CHUNK_SIZE) {
      hashes.push(...(await chunks.putMany([json.subarray(at, at + CHUNK_SIZE)], { pin })));
    }
    closed.throwIfAborted();
    store.sql.transaction(() => {
      migrate(store.sql, "values", MIGRATIONS);
      store.sql.query("INSERT OR REPLACE INTO dws_values (hash, chunks) VALUES (?, ?)", hash, JSON.stringify(hashes));
      const query = `SELECT hash, chunks FROM dws_values WHERE hash > ? ORDER BY hash LIMIT ${TIDIED_PER_PUT}`;
      for (const row of store.sql.query<Row>(query, hash)) {
        if (!this.whole(row)) store.sql.query("DELETE FROM dws_values WHERE hash = ?", row.hash);
      }
    });
    return hashes;
  }

  /** The chunks of each of these that is stored. */
  private find(hashes: string[]): Hash[][] {
    const { sql, meta } = this.core.store;
    // The table is made by the first value, so a workspace with none pays nothing.
    if (hashes.length === 0 || meta.get("schema:values") === undefined) return [];
    const query = "SELECT hash, chunks FROM dws_values WHERE hash IN (SELECT value FROM json_each(?))";
    const rows: Row[] = [];
    for (let at = 0; at < hashes.length; at += HASHES_PER_QUERY) {
      rows.push(...sql.query<Row>(query, JSON.stringify(hashes.slice(at, at + HASHES_PER_QUERY))));
    }
    return rows.map((row) => this.whole(row)).filter((chunks) => chunks !== undefined);
  }

  private whole(row: Row): Hash[] | undefined {
    const chunks = JSON.parse(row.chunks) as Hash[];
    return chunks.every((hash) => this.core.chunks.has(hash)) ? chunks : undefined;
  }
}
