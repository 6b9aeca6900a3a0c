/** What valid chunks, packs and patches look like. Their stated sizes bound what the other side has to inflate. */
import {
  CHUNK_SIZE,
  MAX_PACK_BYTES,
  MAX_PACK_CHUNKS,
  MAX_PATCH_RANGES,
  type Pack,
  type PackedChunk,
  type Patch,
  packSize,
  rangeBytes,
} from "../../dofs/src/index.ts";
import { bytes, type Check, integer, list, nullable, object, tuple, where } from "./check.ts";
import {
  type Downloaded,
  MAX_CHUNK_BATCH,
  MAX_CHUNK_BATCH_BYTES,
  MAX_DOWNLOAD_BYTES,
  MAX_PATCHES_PER_CALL,
  type Uploaded,
} from "./protocol.ts";
import { count, hash } from "./sync-shapes.ts";

const size = integer(1, CHUNK_SIZE);

const atMost = <T>(check: Check<T[]>, max: number, measure: (item: T) => number): Check<T[]> =>
  where(check, (all) => all.reduce((sum, item) => sum + measure(item), 0) <= max);

const chunk = where(
  object<PackedChunk>({ hash, size, data: bytes(1, CHUNK_SIZE) }),
  ({ size, data }) => data.length <= size,
);
const chunksOf = <T extends PackedChunk | null>(item: Check<T>): Check<T[]> =>
  atMost(list(item, MAX_CHUNK_BATCH), MAX_CHUNK_BATCH_BYTES, (one) => one?.size ?? 0);

export const chunksUp = chunksOf(chunk);
export const chunksDown = chunksOf(nullable(chunk));

const pack = where(
  object<Pack>({
    hashes: list(hash, MAX_PACK_CHUNKS),
    sizes: list(size, MAX_PACK_CHUNKS),
    data: bytes(1, MAX_PACK_BYTES),
  }),
  (it) => it.hashes.length === it.sizes.length && it.data.length <= packSize(it) && packSize(it) <= MAX_PACK_BYTES,
);
const packList = atMost(list(pack, MAX_CHUNK_BATCH), MAX_CHUNK_BATCH, ({ hashes }) => hashes.length);

export const packsUp = atMost(packList, MAX_CHUNK_BATCH_BYTES, packSize);

const patch = where(
  object<Patch>({
    base: hash,
    hash,
    size,
    ranges: list(tuple(integer(0, CHUNK_SIZE), size), MAX_PATCH_RANGES),
    data: bytes(0, CHUNK_SIZE),
  }),
  ({ size, ranges, data }) =>
    data.length <= rangeBytes(ranges) &&
    ranges.every(([offset, length], i) => offset + length <= (ranges[i + 1]?.[0] ?? size)),
);

export const patches = atMost(list(patch, MAX_PATCHES_PER_CALL), MAX_CHUNK_BATCH_BYTES, (it) => rangeBytes(it.ranges));

export const uploaded = object<Uploaded>({ unpatched: list(hash, MAX_PATCHES_PER_CALL), storageMs: count });

export const downloaded = object<Downloaded>({
  answered: integer(0, MAX_CHUNK_BATCH),
  packs: atMost(packList, MAX_DOWNLOAD_BYTES, packSize),
  storageMs: count,
});
