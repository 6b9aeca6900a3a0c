/** The workspace's size limit. */
import type { Sql } from "./sql.ts";
import type { Chunks, StoredChunk } from "./tables/chunks.ts";

interface Limited {
  readonly sql: Sql;
  readonly chunks: Chunks;
  readonly maxBytes: number;
}

/** A chunk that is stored already, or whose bytes are in a bucket, takes no room. */
export function chunksFit(store: Limited, chunks: readonly StoredChunk[], overdraft = 0): boolean {
  const room = Math.max(0, store.maxBytes + overdraft - store.sql.size());
  const fits = (some: readonly StoredChunk[]) => some.reduce((sum, { data }) => sum + (data?.length ?? 0), 0) <= room;
  if (fits(chunks)) return true;
  const stored = store.chunks.sizesOf(chunks.map(({ hash }) => hash));
  return fits(chunks.filter(({ hash }) => !stored.has(hash)));
}
