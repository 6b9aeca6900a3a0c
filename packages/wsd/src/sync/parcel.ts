/** Turns chunks in the cache folder into the packs and patches of one upload call. */
import { closeSync, openSync, readSync } from "node:fs";
import {
  type Chunk,
  groupForPacks,
  type Hash,
  makePack,
  makePatch,
  type Pack,
  type Patch,
  rangeBytes,
} from "../../../dofs/src/index.ts";
import { MAX_CHUNK_BATCH, MAX_PATCHES_PER_CALL } from "../../../rpc/src/index.ts";
import { nativeCodec } from "../codec.ts";
import type { Log } from "../log.ts";
import { segmentPath } from "../replica/cache.ts";
import type { ChunkBase, ChunkLocation } from "../replica/messages.ts";

/** What will be one pack, or with `base` one patch. */
export interface Piece {
  chunks: ChunkLocation[];
  base?: ChunkBase;
  /** Before compression. */
  bytes: number;
}

export interface Parcel {
  packs: Pack[];
  patches: Patch[];
  /** The chunks that are in it. One that the disk has lost or damaged is left out, and sets `lost`. */
  count: number;
  lost: boolean;
}

const lengthOf = ([, , , length]: ChunkLocation): number => length;

export const bytesOf = (pieces: readonly Piece[]): number => pieces.reduce((sum, { bytes }) => sum + bytes, 0);

/** Chunks keep the order in which they were written, since the authority stores a pack as it arrives. */
export function piecesOf(chunks: readonly ChunkLocation[], bases?: ReadonlyMap<Hash, ChunkBase>): Piece[] {
  const pieces: Piece[] = [];
  const whole: ChunkLocation[] = [];
  for (const chunk of chunks) {
    const base = bases?.get(chunk[0]);
    if (base) pieces.push({ chunks: [chunk], base, bytes: rangeBytes(base.ranges) });
    else whole.push(chunk);
  }
  for (const group of groupForPacks(whole, lengthOf)) {
    pieces.push({ chunks: group, bytes: group.reduce((sum, chunk) => sum + lengthOf(chunk), 0) });
  }
  return pieces;
}

/** How many of the first pieces fit in one call. The very first always does. */
export function fitting(pieces: readonly Piece[], maxBytes: number): number {
  let [bytes, chunks, patches] = [0, 0, 0];
  const over = pieces.findIndex((piece) => {
    bytes += piece.bytes;
    chunks += piece.chunks.length;
    if (piece.base) patches++;
    return bytes > maxBytes || chunks > MAX_CHUNK_BATCH || patches > MAX_PATCHES_PER_CALL;
  });
  return over < 0 ? pieces.length : Math.max(1, over);
}

export function makeParcel(pieces: readonly Piece[], folder: string, log: Log): Parcel {
  const parcel: Parcel = { packs: [], patches: [], count: 0, lost: false };
  const files = new Map<number, number>();
  for (const { chunks, base } of pieces) {
    const buffer = Buffer.allocUnsafe(chunks.reduce((sum, chunk) => sum + lengthOf(chunk), 0));
    const intact: Chunk[] = [];
    let at = 0;
    for (const [hash, segment, offset, length] of chunks) {
      try {
        const fd = files.get(segment) ?? openSync(segmentPath(folder, segment), "r");
        files.set(segment, fd);
        const bytes = buffer.subarray(at, at + length);
        const matches = readSync(fd, bytes, 0, length, offset) === length && nativeCodec.hash(bytes) === hash;
        if (!matches) throw new Error("it does not match its hash");
        intact.push({ hash, bytes });
        at += length;
      } catch (error) {
        parcel.lost = true;
        log.error(`the unsent chunk ${hash} is lost from the cache folder: ${(error as Error).message}`);
      }
    }
    const [first] = intact;
    if (first && base) parcel.patches.push(makePatch(nativeCodec, base.base, first, base.ranges));
    else if (first) parcel.packs.push(makePack(nativeCodec, intact));
    parcel.count += intact.length;
  }
  for (const fd of files.values()) closeSync(fd);
  return parcel;
}
