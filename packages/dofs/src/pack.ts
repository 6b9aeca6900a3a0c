/** Small chunks that travel and are stored together, compressed as one stream. */
import { concat } from "./bytes.ts";
import { type Chunk, type Codec, compress, expand, type PackedChunk } from "./codec.ts";
import { FsError } from "./errors.ts";
import { CHUNK_SIZE } from "./limits.ts";
import type { Hash } from "./model.ts";

/** All of a pack's chunks together. Reading one of them inflates this much. */
export const MAX_PACK_BYTES = CHUNK_SIZE;
export const MAX_PACK_CHUNKS = 1024;
/** A longer chunk compresses as well alone, and is a pack of its own. */
export const SMALL_CHUNK_BYTES = 128 * 1024;

/** `data` is the chunks end to end. It is deflated exactly when it is shorter than they are. */
export interface Pack {
  hashes: Hash[];
  sizes: number[];
  data: Uint8Array;
}

/** The size of its chunks together. */
export const packSize = ({ sizes }: Pick<Pack, "sizes">): number => sizes.reduce((sum, size) => sum + size, 0);

export const packOfOne = ({ hash, size, data }: PackedChunk): Pack => ({ hashes: [hash], sizes: [size], data });

/** Sorts things into the groups that make one pack each. Small ones keep their order. */
export function groupForPacks<T>(items: Iterable<T>, sizeOf: (item: T) => number): T[][] {
  const groups: T[][] = [];
  let [open, bytes]: [T[], number] = [[], 0];
  for (const item of items) {
    const size = sizeOf(item);
    if (size > SMALL_CHUNK_BYTES) {
      groups.push([item]);
      continue;
    }
    if (bytes + size > MAX_PACK_BYTES || open.length === MAX_PACK_CHUNKS) [open, bytes] = [[], 0];
    if (open.length === 0) groups.push(open);
    open.push(item);
    bytes += size;
  }
  return groups;
}

/** `chunks` is one of the groups of `groupForPacks`. */
export function makePack(codec: Codec, chunks: readonly Chunk[]): Pack {
  const parts = chunks.map(({ bytes }) => bytes);
  return {
    hashes: chunks.map(({ hash }) => hash),
    sizes: parts.map(({ length }) => length),
    data: compress(codec, (parts.length === 1 && parts[0]) || concat(parts)),
  };
}

export const makePacks = (codec: Codec, chunks: Iterable<Chunk>): Pack[] =>
  groupForPacks(chunks, ({ bytes }) => bytes.length).map((group) => makePack(codec, group));

/** The chunks, as views of one buffer, not checked against their hashes. For packs that were checked when they arrived. */
export function openPack(codec: Codec, pack: Pack): Chunk[] {
  const { hashes, sizes, data } = pack;
  const size = packSize(pack);
  const what = `the pack that starts with chunk ${hashes[0]}`;
  const whole = size <= MAX_PACK_BYTES && hashes.length === sizes.length ? expand(codec, data, size, what) : undefined;
  if (whole?.length !== size) throw new FsError("EIO", `${what} does not have the size of its chunks`);
  let end = 0;
  return hashes.map((hash, i) => {
    const start = end;
    end += sizes[i] ?? 0;
    return { hash, bytes: whole.subarray(start, end) };
  });
}

/** The chunks, or EIO if any is not what its hash and size say. */
export function verifyPack(codec: Codec, pack: Pack): Chunk[] {
  const chunks = openPack(codec, pack);
  for (const { hash, bytes } of chunks) {
    if (codec.hash(bytes) !== hash) throw new FsError("EIO", `chunk ${hash} does not match its hash`);
  }
  return chunks;
}
