/** A chunk, told as its differences from the chunk that its window held before. */
import { concat, viewOf } from "./bytes.ts";
import { type Chunk, type Codec, compress, expand } from "./codec.ts";
import { FsError } from "./errors.ts";
import { CHUNK_SIZE } from "./limits.ts";
import type { Hash } from "./model.ts";

export const MAX_PATCH_RANGES = 1024;
/** Equal bytes between two changes are sent along, up to about what another range would cost. */
const GAP_BYTES = 16;
/** What a patch costs besides its bytes, about. */
const PATCH_OVERHEAD_BYTES = 64;

export type Range = readonly [offset: number, length: number];

/** The result is the base, cut or padded with zeros to `size`, with `ranges` overwritten. */
export interface Patch {
  base: Hash;
  /** Of the result's full bytes. */
  hash: Hash;
  size: number;
  /** In ascending order, and apart. */
  ranges: Range[];
  /** The ranges' bytes end to end. It is deflated exactly when it is shorter than they are. */
  data: Uint8Array;
}

/** The chunk that a patch starts from is not stored. Send the whole chunk. */
export class MissingBaseError extends FsError {
  constructor(readonly base: Hash) {
    super("ESTALE", `chunk ${base}, which a patch starts from, is not stored; it may have been collected`);
  }
}

export const rangeBytes = (ranges: readonly Range[]): number => ranges.reduce((sum, [, length]) => sum + length, 0);

/** The union of ranges that come in any order, cut off at `size`. It bridges gaps of up to `gap` bytes. */
export function mergeRanges(ranges: readonly Range[], size: number, gap = GAP_BYTES): Range[] {
  const merged: [offset: number, length: number][] = [];
  for (const [offset, length] of [...ranges].sort((a, b) => a[0] - b[0])) {
    const end = Math.min(offset + length, size);
    if (end <= offset) continue;
    const last = merged.at(-1);
    if (last && offset <= last[0] + last[1] + gap) last[1] = Math.max(last[1], end - last[0]);
    else merged.push([offset, end - offset]);
  }
  return merged;
}

/** Where `result` differs from `base`; undefined once that is more than a patch is worth. */
export function changedRanges(base: Uint8Array, result: Uint8Array): Range[] | undefined {
  const shared = Math.min(base.length, result.length);
  const [old, fresh] = [viewOf(base), viewOf(result)];
  const ranges: Range[] = [];
  let room = result.length / 2 - (result.length - shared);
  for (let at = 0; room >= 0 && ranges.length < MAX_PATCH_RANGES; ) {
    while (at + 4 <= shared && old.getInt32(at, true) === fresh.getInt32(at, true)) at += 4;
    while (at < shared && base[at] === result[at]) at++;
    if (at === shared) return mergeRanges([...ranges, [shared, result.length - shared]], result.length);
    const start = at;
    let end = at + 1;
    for (; at < shared && at <= end + GAP_BYTES && end - start <= room; at++) if (base[at] !== result[at]) end = at + 1;
    ranges.push([start, end - start]);
    room -= end - start;
  }
  return undefined;
}

/** `ranges` must cover all that differs, as `mergeRanges` gives them. */
export function makePatch(codec: Codec, base: Hash, { hash, bytes }: Chunk, ranges: Range[]): Patch {
  const changed = concat(ranges.map(([offset, length]) => bytes.subarray(offset, offset + length)));
  return { base, hash, size: bytes.length, ranges, data: compress(codec, changed) };
}

/** Whether a chunk of `size` bytes is better told as a patch with these ranges. */
export const isWorthPatching = (ranges: readonly Range[], size: number): boolean =>
  ranges.length <= MAX_PATCH_RANGES && rangeBytes(ranges) + PATCH_OVERHEAD_BYTES <= size / 2;

/** Undefined if so much has changed that the whole chunk serves better. */
export function patchBetween(codec: Codec, base: Chunk, result: Chunk): Patch | undefined {
  const ranges = changedRanges(base.bytes, result.bytes);
  return ranges && isWorthPatching(ranges, result.bytes.length)
    ? makePatch(codec, base.hash, result, ranges)
    : undefined;
}

function changedBytes(codec: Codec, { hash, size, ranges, data }: Patch): Uint8Array {
  const what = `the patch for chunk ${hash}`;
  const inOrder = ranges.every(([offset, length], i) => offset + length <= (ranges[i + 1]?.[0] ?? size));
  const changed = inOrder && size <= CHUNK_SIZE ? expand(codec, data, rangeBytes(ranges), what) : undefined;
  if (changed?.length !== rangeBytes(ranges)) throw new FsError("EIO", `${what} does not fit its ranges`);
  return changed;
}

/** Applies a chain of patches, oldest first. The result has a buffer of its own, and is not checked against its hash. */
export function applyPatches(codec: Codec, base: Uint8Array, patches: readonly Patch[]): Uint8Array {
  const size = patches.at(-1)?.size ?? base.length;
  const result = new Uint8Array(Math.min(size, CHUNK_SIZE));
  result.set(base.subarray(0, size));
  let end = base.length;
  for (const patch of patches) {
    const changed = changedBytes(codec, patch);
    result.fill(0, patch.size, end);
    end = patch.size;
    let at = 0;
    for (const [offset, length] of patch.ranges) {
      if (offset < result.length)
        result.set(changed.subarray(at, at + Math.min(length, result.length - offset)), offset);
      at += length;
    }
  }
  return result;
}

export const applyPatch = (codec: Codec, base: Uint8Array, patch: Patch): Uint8Array =>
  applyPatches(codec, base, [patch]);

/** One patch that does what `earlier` and then `last` do. It needs only the base's size, so the base may be in a bucket. */
export function mergePatches(codec: Codec, baseSize: number, earlier: readonly Patch[], last: Patch): Patch {
  const [first] = earlier;
  if (!first) return last;
  const chain = [...earlier, last];
  const shortest = Math.min(...chain.map(({ size }) => size));
  // What one patch cut off the base, and a later one padded again, is zeros.
  const cut: Range = [shortest, baseSize - shortest];
  const ranges = mergeRanges([cut, ...chain.flatMap((patch) => patch.ranges)], last.size, 0);
  return makePatch(codec, first.base, { hash: last.hash, bytes: applyPatches(codec, new Uint8Array(), chain) }, ranges);
}

/** The result's bytes, or EIO if they are not what the patch's hash says. */
export function verifyPatch(codec: Codec, base: Uint8Array, patch: Patch): Uint8Array {
  const bytes = applyPatch(codec, base, patch);
  if (codec.hash(bytes) !== patch.hash) throw new FsError("EIO", `patched chunk ${patch.hash} does not match its hash`);
  return bytes;
}
