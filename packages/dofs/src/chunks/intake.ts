/** Decides in which form new chunks are stored: in a pack, whole in a row, or as a patch. Nothing here writes. */
import { type Chunk, type PackedChunk, packChunk, unpackChunk } from "../codec.ts";
import { unlessDamaged } from "../errors.ts";
import type { Hash } from "../model.ts";
import { groupForPacks, makePack, type Pack, packSize, SMALL_CHUNK_BYTES, verifyPack } from "../pack.ts";
import { mergePatches, type Patch, patchBetween, rangeBytes } from "../patch.ts";
import { RANGE_BYTES, type StoredPatch } from "../tables/chunks.ts";
import { totalSize } from "../tables/pack-members.ts";
import { toStoredPack } from "../tables/packs.ts";
import type { Arrival, Chunks } from "./catalog.ts";

/** A pack with more dead bytes than this share is rewritten, so packs take at most a quarter more than they must. */
export const MAX_DEAD_SHARE = 1 / 5;
/** A pack that comes alone writes this many rows. */
const MIN_PACK_CHUNKS = 4;
/** Each sixteenth patch takes in the fifteen before it, each 256th the fifteen such ones too. */
const MERGED_AT_ONCE = 16;
/** With this, a chain has at most 45 patches. */
const MAX_STEPS = MERGED_AT_ONCE ** 3;
/** About what a patch's rows cost besides its ranges. */
const PATCH_ROW_BYTES = 128;

/** A chunk with whichever of its forms the caller has. */
type Incoming = PackedChunk | (Chunk & { size: number });

const isWorthPacking = (chunks: readonly { size: number }[]): boolean =>
  chunks.length >= MIN_PACK_CHUNKS || (chunks.length > 1 && totalSize(chunks) > SMALL_CHUNK_BYTES);

class Intake {
  private readonly arrival: Arrival;
  private readonly taken: Set<Hash>;
  private readonly loose: Incoming[] = [];

  constructor(
    private readonly chunks: Chunks,
    hashes: readonly Hash[],
  ) {
    this.arrival = { rows: [], packs: [], known: [...chunks.sizesOf(hashes).keys()] };
    this.taken = new Set(this.arrival.known);
  }

  addChunks(chunks: readonly Incoming[]): this {
    this.loose.push(...this.takeNew(chunks));
    return this;
  }

  /** A pack is kept as it came, which saves compressing it again, unless it is very small or much of it is stored. */
  addPack(pack: Pack): void {
    const { codec } = this.chunks;
    const members = verifyPack(codec, pack).map((chunk) => ({ ...chunk, size: chunk.bytes.length }));
    const fresh = this.takeNew(members);
    const [first] = fresh;
    if (first && members.length === 1) this.loose.push({ hash: first.hash, size: first.size, data: pack.data });
    else if (isWorthPacking(fresh) && totalSize(fresh) >= packSize(pack) * (1 - MAX_DEAD_SHARE)) {
      this.arrival.packs.push(toStoredPack(codec.hash, pack));
    } else this.loose.push(...fresh);
  }

  finish(): Arrival {
    const { codec } = this.chunks;
    const { rows, packs } = this.arrival;
    for (const group of groupForPacks(this.loose, ({ size }) => size)) {
      if (isWorthPacking(group)) {
        const opened = group.map((it) => ("bytes" in it ? it : { hash: it.hash, bytes: unpackChunk(codec, it) }));
        packs.push(toStoredPack(codec.hash, makePack(codec, opened)));
      } else rows.push(...group.map((it) => ("bytes" in it ? packChunk(codec, it.bytes, it.hash) : it)));
    }
    return this.arrival;
  }

  private takeNew<T extends { hash: Hash }>(chunks: readonly T[]): T[] {
    return chunks.filter(({ hash }) => !this.taken.has(hash) && this.taken.add(hash));
  }
}

/** The caller made their hashes, or has checked them. */
export function planChunks(chunks: Chunks, incoming: readonly (Chunk | PackedChunk)[]): Arrival {
  const hashes = incoming.map(({ hash }) => hash);
  const sized = incoming.map((it) => ("bytes" in it ? { ...it, size: it.bytes.length } : it));
  return new Intake(chunks, hashes).addChunks(sized).finish();
}

/** Checks each chunk against its hash. */
export function planPacks(chunks: Chunks, packs: readonly Pack[]): Arrival {
  const hashes = packs.flatMap((pack) => pack.hashes);
  const intake = new Intake(chunks, hashes);
  for (const pack of packs) intake.addPack(pack);
  return intake.finish();
}

/** The patch in its stored form. Undefined if the whole window is due, as it is once its patches add up to its size. */
export const planPatch = (chunks: Chunks, patch: Patch): StoredPatch | undefined =>
  unlessDamaged(() => chainedPatch(chunks, patch));

function chainedPatch(chunks: Chunks, patch: Patch): StoredPatch | undefined {
  let below = chunks.rows.findPatch(patch.base);
  const steps = (below?.steps ?? 0) + 1;
  if (steps >= MAX_STEPS) return undefined;
  let reach = 1;
  while (steps % (reach * MERGED_AT_ONCE) === 0) reach *= MERGED_AT_ONCE;
  const earlier: StoredPatch[] = [];
  for (; below && below.steps > steps - reach && earlier.length < reach; below = chunks.rows.findPatch(below.base)) {
    earlier.unshift(below);
  }
  const baseSize = below?.size ?? chunks.sizeOf((earlier[0] ?? patch).base);
  if (baseSize === undefined) return undefined;
  const { base, hash, size, ranges, data } = mergePatches(chunks.codec, baseSize, earlier, patch);
  // What is cut off counts too, or a short file could keep a long base.
  const changed = rangeBytes(ranges) + Math.max(0, baseSize - size);
  const weight = (below?.weight ?? 0) + PATCH_ROW_BYTES + ranges.length * RANGE_BYTES + changed;
  return weight > size ? undefined : { base, hash, size, ranges, data, steps, weight };
}

/** `planPatch` against `base`, if that is at hand. It is not worth a request to the bucket: all of it may have changed. */
export function planEdit(chunks: Chunks, base: Hash, result: Chunk): StoredPatch | undefined {
  const bytes = unlessDamaged(() => chunks.reader.read([base]).found.get(base));
  const patch = bytes && patchBetween(chunks.codec, { hash: base, bytes }, result);
  return patch && planPatch(chunks, patch);
}

/** Just that patch, or else the whole chunk. */
export const arrivalOf = (chunks: Chunks, { hash, bytes }: Chunk, patch?: StoredPatch): Arrival => ({
  rows: [patch ?? packChunk(chunks.codec, bytes, hash)],
  packs: [],
  known: [],
});
