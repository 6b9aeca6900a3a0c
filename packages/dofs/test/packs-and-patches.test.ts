import { describe, expect, test } from "vitest";
import { nativeCodec as codec } from "../../wsd/src/codec.ts";
import {
  applyPatch,
  applyPatches,
  CHUNK_SIZE,
  collect,
  MAX_PACK_BYTES,
  MAX_PACK_CHUNKS,
  makePack,
  makePacks,
  mergePatches,
  packChunk,
  packSize,
  patchBetween,
  verifyPack,
  verifyPatch,
} from "../src/index.ts";
import { edited, noise, seeded } from "./sample-bytes.ts";
import { drain, openStore } from "./store-fixture.ts";

const chunkOf = (bytes) => ({ hash: codec.hash(bytes), bytes });
const numbered = (from, count) =>
  Array.from({ length: count }, (_, i) => packChunk(codec, Buffer.from(`chunk number ${from + i}`)));
const hashesOf = (chunks) => chunks.map(({ hash }) => hash);

describe("a pack", () => {
  test("keeps within its limits, and gives its chunks back", () => {
    const sizes = [...Array(1500).fill(9), ...Array(9).fill(100_000), CHUNK_SIZE, 7];
    const chunks = sizes.map((size, i) => chunkOf(noise(i, size)));
    const packs = makePacks(codec, chunks);
    expect(packs.map(({ hashes }) => hashes.length)).toEqual([MAX_PACK_CHUNKS, 481, 5, 1]);
    for (const pack of packs) expect(packSize(pack)).toBeLessThanOrEqual(MAX_PACK_BYTES);
    expect(hashesOf(packs.flatMap((pack) => verifyPack(codec, pack))).sort()).toEqual(hashesOf(chunks).sort());
  });

  test("is refused if it is not what it says", () => {
    const pack = makePack(codec, [chunkOf(Buffer.alloc(900, "a")), chunkOf(Buffer.alloc(800, "b"))]);
    for (const wrong of [
      { sizes: [800, 900] },
      { sizes: [900, 801] },
      { sizes: [900, 799] },
      { sizes: [1700] },
      { sizes: [900, 2 ** 30] },
      { data: pack.data.subarray(1) },
    ]) {
      expect(() => verifyPack(codec, { ...pack, ...wrong })).toThrow(/^EIO/);
    }
  });
});

describe("a patch", () => {
  test("gives the new bytes, alone, in a chain and merged", () => {
    const random = seeded(1);
    let merges = 0;
    for (let round = 0; round < 150; round++) {
      const first = chunkOf(noise(round, 3000));
      const chain = [];
      let last = first;
      for (let i = 0; i < 6; i++) {
        const next = chunkOf(edited(random, last.bytes, 400));
        const patch = patchBetween(codec, last, next);
        if (!patch) break;
        expect(codec.hash(applyPatch(codec, last.bytes, patch))).toBe(next.hash);
        chain.push(patch);
        last = next;
      }
      if (chain.length < 2) continue;
      merges++;
      const merged = mergePatches(codec, first.bytes.length, chain.slice(0, -1), chain.at(-1));
      expect(codec.hash(applyPatches(codec, first.bytes, chain))).toBe(last.hash);
      expect(codec.hash(applyPatch(codec, first.bytes, merged))).toBe(last.hash);
    }
    expect(merges).toBeGreaterThan(100);
  });

  test("is not made of a rewrite, and is refused if it is not what it says", () => {
    const base = chunkOf(noise(1, 5000));
    expect(patchBetween(codec, base, chunkOf(noise(2, 5000)))).toBeUndefined();
    const patch = patchBetween(codec, base, chunkOf(Buffer.concat([base.bytes, noise(3, 100)])));
    expect(patch.ranges).toEqual([[5000, 100]]);
    for (const wrong of [{ size: 5099 }, { size: 2 ** 31 }, { ranges: [[4999, 100]] }, { ranges: [[5000, 99]] }]) {
      expect(() => verifyPatch(codec, base.bytes, { ...patch, ...wrong })).toThrow(/^EIO/);
    }
  });
});

describe("the index of packs", () => {
  test("writes a row for twenty chunks or more, reads a few for one, and goes with the packs", () => {
    const { store, sql } = openStore();
    const chunks = numbered(0, 40_000);
    const written = sql.counts.rowsWritten;
    for (let at = 0; at < chunks.length; at += 200) store.putChunks(chunks.slice(at, at + 200));
    expect(sql.counts.rowsWritten - written).toBeLessThan(chunks.length / 20);
    expect(sql.query("SELECT max(page) AS page FROM dws_pack_index")[0].page).toBeGreaterThan(255);

    const returned = sql.counts.rowsReturned;
    expect(openStore({ sql }).store.chunks.sizeOf(chunks[77].hash)).toBe(chunks[77].size);
    expect(sql.counts.rowsReturned - returned).toBeLessThan(12);
    const absent = hashesOf(numbered(-50, 50));
    expect(store.chunks.lacking([...hashesOf(chunks), ...absent])).toEqual(absent);
    expect(hashesOf(store.chunks.packs.placeOf(chunks[250].hash).pack.members.all())).toEqual(
      hashesOf(chunks.slice(200, 400)),
    );

    drain(collect(store, { graceMs: 0, chunksPerRound: 15_000 }));
    expect([store.chunks.isEmpty, sql.query("SELECT page FROM dws_pack_index")]).toEqual([true, []]);
  });

  test("forgets a pack whose transaction was rolled back", () => {
    const { store, sql } = openStore();
    const [kept, lost, later] = [numbered(0, 9), numbered(10, 9), numbered(20, 9)];
    store.putChunks(kept);
    const failing = () => {
      store.putChunks(lost);
      expect(store.bytesAtHand(hashesOf(lost)).size).toBe(9);
      throw new Error("rolled back");
    };
    expect(() => sql.transaction(failing)).toThrow("rolled back");
    store.putChunks(later);
    expect(store.chunks.lacking(hashesOf([...kept, ...lost, ...later]))).toEqual(hashesOf(lost));
  });
});
