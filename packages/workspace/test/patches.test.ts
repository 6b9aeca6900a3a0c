import { describe, expect, test } from "vitest";
import { CHUNK_SIZE, MissingBaseError, patchBetween } from "../../dofs/src/index.ts";
import { onlyAppends } from "../../dofs/src/sync/hold.ts";
import { edited, noise, seeded } from "../../dofs/test/sample-bytes.ts";
import { nativeCodec as codec } from "../../wsd/src/codec.ts";
import { chunkOf, EVERYTHING, PLACES, sampleFiles, storedFiles } from "./stored-files.ts";

const PATCHES = "dws_chunks WHERE base IS NOT NULL";

const append = (world, name, seed, size = 100) =>
  world.edit(name, Buffer.concat([world.files.get(name), noise(seed, size), Buffer.from("\n")]));

function chainOf(world, name) {
  const { rows } = world.core().store.chunks;
  const chain = [];
  for (let it = rows.findPatch(chunkOf(world.files.get(name)).hash); it; it = rows.findPatch(it.base)) chain.push(it);
  return chain;
}

test("2,000 appends of 100 bytes store at most ten bytes for each, in a short chain", async () => {
  const world = storedFiles({ bucket: undefined });
  const before = world.storedBytes();
  await world.write([["log", noise("start", 600)]]);
  for (let i = 0; i < 2000; i++) await append(world, "log", i, 99);
  expect((world.storedBytes() - before) / 200_000).toBeLessThan(10);
  expect(chainOf(world, "log").length).toBeLessThanOrEqual(45);
  await world.ws.history.gc(EVERYTHING);
  expect([world.count("dws_chunks"), world.count(PATCHES), world.count("dws_bases")]).toEqual([1, 0, 0]);
  await world.expectWhole();
});

describe.each(PLACES)("patches on bases in %s", (place, options) => {
  test("200 random writes of 4 KiB store at most eight bytes for each, and the window again once they add up to it", async () => {
    const world = storedFiles(options);
    const random = seeded(4);
    await world.write([["db", noise("db", CHUNK_SIZE)]]);
    const before = world.storedBytes();
    for (let i = 0; i < 200; i++) {
      const bytes = Buffer.from(world.files.get("db"));
      bytes.set(noise(i, 4096), random(CHUNK_SIZE - 4096));
      await world.edit("db", bytes);
    }
    expect((world.storedBytes() - before) / (200 * 4096)).toBeLessThan(8);
    expect(world.count("dws_chunks WHERE base IS NULL")).toBe(2);
    await world.expectWhole();
  });

  test("a base that is gone is told apart from a patch that is wrong", async () => {
    const world = storedFiles(options);
    const base = chunkOf(noise(1, 90_000));
    const patch = patchBetween(codec, base, chunkOf(Buffer.concat([base.bytes, Buffer.from("more")])));
    const { chunks } = world.core();
    await expect(chunks.putPatch(patch)).rejects.toBeInstanceOf(MissingBaseError);
    await chunks.putBytes(base.bytes);
    await expect(chunks.putPatch({ ...patch, data: Buffer.from("less") })).rejects.toMatchObject({ code: "EIO" });
    expect(chunks.has(patch.hash)).toBe(false);
  });

  test("fsck names the files that a damaged patch reaches", async () => {
    const world = storedFiles(options);
    await world.write([["a", noise("a", 90_000)]]);
    await append(world, "a", 1);
    world.commit([["b", world.files.get("a")]]);
    await append(world, "b", 2);
    const named = async () =>
      (await world.ws.history.fsck()).problems.map(({ message }) => /\((.*?)\)/.exec(message)?.[1]);
    expect(await named()).toEqual([]);
    for (const damage of ["unhex(hex(substr(data, 1, 50)) || hex(zeroblob(63)))", "x'ffffffff'", "NULL"]) {
      world.query(`UPDATE dws_chunks SET data = ${damage} WHERE steps = 1`);
      expect(await named()).toEqual(["/workspace/a", "/workspace/b"]);
    }
    world.query("DELETE FROM dws_chunks WHERE steps = 1");
    expect(await named()).toEqual(["/workspace/a", "/workspace/b"]);
  });

  test("an append is known for one under a hold, and an overwrite is not", async () => {
    const world = storedFiles(options);
    await world.write([["log", noise("log", 90_000)]]);
    const content = (bytes = world.files.get("log")) => ({
      size: bytes.length,
      inline: "",
      chunks: [[0, chunkOf(bytes).hash]],
    });
    for (let i = 0; i < 17; i++) {
      const before = content();
      await world.restart();
      await append(world, "log", i);
      expect(onlyAppends(world.core().store, before, content())).toBe(true);
    }
    const before = content();
    await world.edit("log", Buffer.concat([Buffer.from("x"), world.files.get("log").subarray(1), Buffer.from("y")]));
    expect(onlyAppends(world.core().store, before, content())).toBe(false);
  });

  test("snapshots keep their versions through any mix of edits, deletes and collections", async () => {
    for (let seed = 0; seed < Number(process.env.PATCH_SEEDS ?? 3); seed++) {
      const world = storedFiles(options);
      const random = seeded(`${place} ${seed}`);
      const snapshots = new Map();
      await world.write([...sampleFiles("f", 5, 30_000), ["big", noise(seed, 150_000)]]);
      for (let step = 0; step < 150; step++) {
        const names = [...world.files.keys()];
        const name = names[random(random(names.length) + 1)];
        const action = random(20);
        if (action === 0) {
          await world.get().history.snapshot(`s${step}`);
          snapshots.set(`s${step}`, new Map(world.files));
        } else if (action === 1 && snapshots.size > 0) {
          const old = [...snapshots.keys()][random(snapshots.size)];
          await world.get().history.delete(old);
          snapshots.delete(old);
        } else if (action === 2) world.commit([[`copy${step}`, world.files.get(name)]]);
        else if (action === 3 && names.length > 3) await world.remove([name]);
        else {
          // The edit lands at some point of the collection.
          const collecting = action === 4 && (await world.restart()).history.gc({ graceMs: 0 });
          for (let ticks = collecting ? random(6) : 0; ticks > 0; ticks--) await new Promise((it) => setTimeout(it));
          await world.edit(name, edited(random, world.files.get(name), 600));
          await collecting;
        }
      }
      await world.get().history.gc(EVERYTHING);
      await world.expectWhole();
      for (const [at, model] of snapshots) await world.expectWhole({ model, at });
      for (const at of snapshots.keys()) await world.get().history.delete(at);
      await world.remove([...world.files.keys()]);
      await world.get().history.gc(EVERYTHING);
      expect([world.core().store.chunks.isEmpty, world.count("dws_bases"), world.objects.size]).toEqual([true, 0, 0]);
    }
  });

  test("a kill at any write of a collection that rewrites packs and folds patches loses nothing", async () => {
    let cuts = 0;
    for (let isCut = true; isCut; cuts++) {
      const world = storedFiles(options);
      const entries = sampleFiles("f", 8, 40_000);
      await world.write([...entries, ["log", noise("log", 140_000)]]);
      for (const name of ["log", "log", "log", "f1"]) await append(world, name, world.core().store.rev);
      await world.remove(["f0", "f2", "f3"]);

      const { sql } = world.storages.get("main");
      const [{ exec }, { put, delete: remove }] = [sql, world.bucket];
      let left = cuts;
      const write = () => {
        if (left-- <= 0) throw new Error("killed");
      };
      sql.exec = (statement, ...values) => {
        if (!statement.startsWith("SELECT")) write();
        return exec(statement, ...values);
      };
      const cutAfter =
        (request) =>
        (...values) =>
          left < 0 ? Promise.reject(new Error("killed")) : request(...values).then(write);
      Object.assign(world.bucket, { put: cutAfter(put), delete: cutAfter(remove) });
      isCut = await world.ws.history.gc({ graceMs: 0 }).then(
        () => false,
        (error) => String(error).includes("killed") || Promise.reject(error),
      );
      sql.exec = exec;
      Object.assign(world.bucket, { put, delete: remove });

      await world.expectWhole();
      await world.get().history.gc({ graceMs: 0 });
      expect([world.count(PATCHES), world.query("SELECT size FROM dws_packs")]).toEqual([0, [{ size: 160_000 }]]);
      expect(world.objects.size).toBe(place === "SQLite" ? 0 : 2);
    }
    expect(cuts).toBeGreaterThan(25);
  });
});

test("a dead base that two versions start from is kept, and not copied into each", async () => {
  const world = storedFiles({ bucket: undefined });
  const bytes = noise("base", 200_000);
  await world.write([
    ["a", bytes],
    ["b", bytes],
  ]);
  for (const name of "abab") await append(world, name, world.core().store.rev);
  await world.ws.history.gc(EVERYTHING);
  expect([world.count("dws_chunks"), world.count(PATCHES)]).toEqual([3, 2]);
  await world.expectWhole();
});

test("a full workspace with a bucket stores the whole window there", async () => {
  const world = storedFiles({ maxBytes: 1 });
  const { chunks, store } = world.core();
  const [base, result] = [chunkOf(noise(1, 90_000)), chunkOf(noise(1, 90_100))];
  await chunks.putBytes(base.bytes, { pin: chunks.pin() });
  await chunks.putPatch(patchBetween(codec, base, result));
  expect([store.chunks.isInBucket(result.hash), world.count(PATCHES)]).toEqual([true, 0]);
});
