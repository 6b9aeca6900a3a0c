/** What the link does with a commit's chunks, with no socket between it and the store. */
import { closeSync, openSync, readSync } from "node:fs";
import { makePatch, packChunk, type Store, unpackChunk, verifyPatch } from "../../../dofs/src/index.ts";
import { nativeCodec } from "../../src/codec.ts";
import { segmentPath } from "../../src/replica/cache.ts";
import { completed, fillWindow, hasGaps } from "../../src/sync/gap-filler.ts";
import type { Space } from "./space.ts";

export function storedChunk(store: Store, hash: string) {
  const chunk = store.chunks.get(hash);
  return chunk && unpackChunk(nativeCodec, chunk);
}

/** Fills the commit's gaps where their chunks are still stored, and changes the message to match. */
export function fillGaps(store: Store, folder: string, commit) {
  const windows = new Map();
  for (const chunk of commit.chunks.filter(hasGaps)) {
    const base = storedChunk(store, chunk[4].base);
    if (!base) continue;
    const window = fillWindow(folder, chunk, base);
    if (!window) throw new Error("a sealed window changed in the cache");
    windows.set(chunk[0], window);
  }
  if (windows.size > 0) Object.assign(commit, completed(commit, windows));
  return windows;
}

/** Returns the reason why some chunk was not stored. */
export function putChunks(store: Store, space: Space, folder: string, { chunks, bases = [] }, arriving: Set<string>) {
  let giveUp = chunks.some(hasGaps) ? "ESTALE" : undefined;
  for (const [hash, segment, offset, length] of chunks.filter((chunk) => !hasGaps(chunk))) {
    const bytes = Buffer.alloc(length);
    const file = openSync(segmentPath(folder, segment), "r");
    readSync(file, bytes, 0, length, offset);
    closeSync(file);
    if (nativeCodec.hash(bytes) !== hash) throw new Error("a sealed chunk changed in the cache");
    arriving.add(hash);
    const { base, ranges } = bases.find((each) => each.hash === hash) ?? {};
    const before = base && storedChunk(store, base);
    if (before) {
      verifyPatch(nativeCodec, before, makePatch(nativeCodec, base, { hash, bytes }, ranges));
      space.counts.patches++;
    }
    if (store.chunks.sizeOf(hash) || space.hasRoomFor(packChunk(nativeCodec, bytes).data.length))
      store.putBytes(bytes, base);
    else giveUp = "ENOSPC";
  }
  return giveUp;
}
