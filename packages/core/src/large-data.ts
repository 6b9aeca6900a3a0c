/** Keeps an event's large data in chunks, with only their hashes in the log. */
import { CHUNK_SIZE, type Hash, migrate, type Pin } from "../../dofs/src/index.ts";
import { parseStored } from "../../dofs/src/nesting.ts";
import type { Core } from "./core.ts";

const MIGRATIONS = [
  [
    "CREATE TABLE dws_event_chunks (seq INTEGER, hash TEXT, PRIMARY KEY (seq, hash)) WITHOUT ROWID",
    "CREATE INDEX dws_event_chunks_hash ON dws_event_chunks (hash)",
    "CREATE INDEX dws_events_key ON dws_events (key, seq) WHERE key IS NOT NULL",
  ],
];

const MAX_LOGGED_BYTES = 64 * 1024;

export const isLarge = (json: Uint8Array): boolean => json.length > MAX_LOGGED_BYTES;

/** What the log holds in place of the data. */
export interface StoredData {
  $stored: { bytes: number; chunks: Hash[] };
}

export const isStored = (data: unknown): data is StoredData =>
  typeof data === "object" && data !== null && "$stored" in data;

export class LargeData {
  constructor(private readonly core: Core) {
    migrate(core.sql, "events", MIGRATIONS);
  }

  /** Returns what to log. User data shaped like `StoredData` goes into chunks too, so nobody can forge a reference. */
  async pack(json: Uint8Array, pin: Pin): Promise<unknown> {
    if (!isLarge(json)) {
      const data: unknown = JSON.parse(new TextDecoder().decode(json));
      if (!isStored(data)) return data;
    }
    const chunks: Hash[] = [];
    for (let at = 0; at < json.length; at += CHUNK_SIZE) {
      chunks.push(await this.core.chunks.putBytes(json.subarray(at, at + CHUNK_SIZE), { pin }));
    }
    return { $stored: { bytes: json.length, chunks } } satisfies StoredData;
  }

  /** Keeps the data's chunks, and `others`, until the event is archived. Call it in the transaction that appends it. */
  hold(seq: number, data: unknown, others: Hash[]): void {
    for (const hash of isStored(data) ? [...data.$stored.chunks, ...others] : others) {
      this.core.sql.query("INSERT OR IGNORE INTO dws_event_chunks (seq, hash) VALUES (?, ?)", seq, hash);
    }
  }

  release(seqs: number[]): void {
    const released = this.core.sql.query(
      "DELETE FROM dws_event_chunks WHERE seq IN (SELECT value FROM json_each(?)) RETURNING seq",
      JSON.stringify(seqs),
    );
    if (released.length > 0) this.core.store.garbage.raise();
  }

  holds(hash: Hash): boolean {
    return this.core.sql.query("SELECT 1 FROM dws_event_chunks WHERE hash = ? LIMIT 1", hash).length > 0;
  }
}

/** An event's data as it was appended, given what the log holds. */
export async function loadData({ chunks }: Core, data: unknown): Promise<unknown> {
  if (!isStored(data)) return data;
  const decoder = new TextDecoder();
  let json = "";
  for (const hash of data.$stored.chunks) json += decoder.decode(await chunks.getBytes(hash), { stream: true });
  return parseStored(json);
}
