import { describe, expect, test, vi } from "vitest";
import { packChunk, verifyPack } from "../../dofs/src/index.ts";
import { noise } from "../../dofs/test/sample-bytes.ts";
import { nativeCodec as codec } from "../../wsd/src/codec.ts";
import { localCore } from "./local-workspace.ts";
import { chunkOf, EVERYTHING, PLACES, sampleFiles, storedFiles } from "./stored-files.ts";

const HOUR = 3_600_000;

const hashesOf = (entries) => entries.map(([, bytes]) => chunkOf(bytes).hash);
const namesOf = (entries) => entries.map(([name]) => name);
const nineInTen = (entries) => namesOf(entries.filter((_, i) => i % 10 > 0));

describe.each(PLACES)("packs in %s", (place, options) => {
  test("a file costs two rows and a little, and its neighbours are read with it", async () => {
    const world = storedFiles(options);
    const entries = sampleFiles("f", 1000);
    const { rowsWritten } = world.core().sql;
    await world.write(entries);
    expect(world.core().sql.rowsWritten - rowsWritten).toBeLessThan(2.05 * entries.length);
    expect([world.count("dws_packs"), world.objects.size]).toEqual([8, place === "SQLite" ? 0 : 8]);

    const [inflate, deflate] = [vi.spyOn(codec, "inflate"), vi.spyOn(codec, "deflate")];
    const packs = await world.core().chunks.getPacks(hashesOf(entries));
    expect([packs.length, inflate.mock.calls.length, deflate.mock.calls.length]).toEqual([8, 0, 0]);
    for (const [name, bytes] of entries) expect(bytes.equals(await world.ws.fs.readFile(name, "bytes"))).toBe(true);
    expect(inflate).toHaveBeenCalledTimes(8);
    vi.restoreAllMocks();

    const some = hashesOf(entries.slice(100, 300));
    const given = await world.core().chunks.getPacks([...some, some[0], "0".repeat(64)]);
    expect(given.flatMap((pack) => verifyPack(codec, pack).map(({ hash }) => hash)).sort()).toEqual(some.sort());
  });

  test("chunks that come one by one are packed, and none is stored twice", async () => {
    const world = storedFiles(options);
    const entries = sampleFiles("f", 200);
    await world.core().chunks.put(entries.slice(0, 100).map(([, bytes]) => packChunk(codec, bytes)));
    await Promise.all([world.write(entries.slice(50)), world.write(entries.slice(90)), world.write(entries)]);
    expect(world.count("dws_chunks")).toBe(0);
    const live = world
      .core()
      .store.chunks.packs.list(0, 99)
      .flatMap(({ members }) => members.all());
    expect(live.filter(({ dropped }) => !dropped)).toHaveLength(200);
    await world.ws.history.gc(EVERYTHING);
    expect(world.objects.size).toBe(world.count("dws_packs WHERE stored IS NULL"));
    await world.expectWhole();
  });

  test("one bad chunk refuses the whole batch", async () => {
    const world = storedFiles(options);
    const packs = world.packsOf(sampleFiles("f", 200));
    packs[1].hashes[5] = "0".repeat(64);
    await expect(world.core().chunks.putPacks(packs)).rejects.toThrow(/EIO.*does not match its hash/);
    expect([world.core().store.chunks.isEmpty, world.objects.size]).toEqual([true, 0]);
  });

  test("after nine files in ten are deleted, storage is within a quarter of a fresh copy's", async () => {
    const [world, fresh] = [storedFiles(options), storedFiles(options)];
    const entries = sampleFiles("f", 1000, 16_000);
    await world.write(entries);
    await world.remove(nineInTen(entries));
    await fresh.write([...world.files]);
    world.time += 2 * HOUR;
    const before = world.storedBytes();
    expect((await world.ws.history.gc()).freedBytes).toBeGreaterThan(0.8 * before);
    expect(world.storedBytes()).toBeLessThan(1.25 * fresh.storedBytes());
    await world.expectWhole();
  });

  test("collection spares members that are young, pinned or sent again", async () => {
    const world = storedFiles(options);
    const [old, again, young] = ["old", "again", "young"].map((prefix) => sampleFiles(prefix, 40));
    const put = (entries) => world.core().chunks.putPacks(world.packsOf(entries));
    await put(old);
    await put(again);
    world.time += 2 * HOUR;
    await put(young);
    await put(again.slice(0, 1));
    world.core().chunks.pin(hashesOf(old.slice(7, 8)));
    await world.ws.history.gc();
    expect(world.core().store.chunks.lacking(hashesOf(old))).toHaveLength(39);
    world.commit([old[7], again[0], ...young]);
    await world.expectWhole();
  });

  test("fsck names the files of a damaged pack, and collection works round it", async () => {
    const world = storedFiles(options);
    const [hurt, sound] = [sampleFiles("hurt", 40), sampleFiles("sound", 40)];
    await world.write(hurt);
    await world.write(sound);
    await world.ws.fs.readFile("hurt0", "bytes");
    if (place === "SQLite") world.query("UPDATE dws_pack_data SET data = substr(data, 1, 999) WHERE id = 1");
    else [...world.objects.values()][0].fill(7, 0, 999);
    await world.remove([...nineInTen(hurt), ...nineInTen(sound)]);
    expect((await world.ws.history.fsck()).problems).toHaveLength(40);

    await (await world.restart()).history.gc(EVERYTHING);
    const { problems } = await world.get().history.fsck();
    const named = problems.map(({ kind, message }) => `${kind} ${/\((.*?)\)/.exec(message)[1]}`);
    expect(named).toEqual([0, 10, 20, 30].map((i) => `damaged-chunk /workspace/hurt${i}`));
    expect(world.query("SELECT size FROM dws_packs ORDER BY id")).toEqual([{ size: 160_000 }, { size: 16_000 }]);
    await expect(world.get().fs.readFile("hurt0", "bytes")).rejects.toMatchObject({ code: "EIO" });
  });

  test("a fork outlives its parent's rewrites and its end", async () => {
    const world = storedFiles(options);
    const entries = sampleFiles("f", 200);
    await world.write(entries);
    await world.edit("f0", Buffer.concat([entries[0][1], Buffer.from("more")]));
    const [model, objects] = [new Map(world.files), world.objects.size];
    const { bytes } = await world.ws.history.fork("fork");
    expect([bytes < 10_000, world.objects.size]).toEqual([place !== "SQLite", objects]);
    await world.remove(nineInTen(entries));
    await world.ws.history.gc(EVERYTHING);
    await world.expectWhole();
    await world.get().destroy();
    await world.get("fork").history.gc(EVERYTHING);
    await world.expectWhole({ name: "fork", model });
    await world.get("fork").destroy();
    expect(world.objects.size).toBe(0);
  });

  test("a fork to an object that knows no packs gets each chunk alone", async () => {
    const world = storedFiles(options);
    await world.write(sampleFiles("f", 60));
    const calls = new Set();
    world.onCall = (method) => calls.add(method);
    world.onAnswer = (method, answer) => (method === "begin" ? undefined : answer);
    await world.ws.history.fork("fork");
    expect([calls.has("putChunks"), calls.has("putPacks")]).toEqual([true, false]);
    await world.expectWhole({ name: "fork" });
  });
});

test("deleting one small file of each pack makes room in a full workspace", async () => {
  const world = storedFiles({ bucket: undefined, maxBytes: 3 << 20 });
  const batch = (n) => sampleFiles(`b${n}-`, 10, 40_000);
  let batches = 0;
  const fill = async () => {
    for (; ; batches++) await world.write(batch(batches));
  };
  await expect(fill()).rejects.toMatchObject({ code: "ENOSPC" });
  await world.remove(Array.from({ length: batches }, (_, n) => `b${n}-3`));
  await world.write(batch(batches));
  expect(world.core().sql.size()).toBeLessThan(3.05 * 2 ** 20);
  await world.expectWhole();
});

describe("with a bucket", () => {
  test("a read finds a chunk whose pack was rewritten while it waited", async () => {
    const world = storedFiles();
    const entries = sampleFiles("f", 100);
    await world.write(entries);
    await world.remove(nineInTen(entries));
    const { chunks } = world.core();
    const read = chunks.tier.read.bind(chunks.tier);
    vi.spyOn(chunks.tier, "read").mockImplementationOnce(async (name) => {
      await world.ws.history.gc(EVERYTHING);
      return read(name);
    });
    expect(entries[0][1].equals(await world.ws.fs.readFile("f0", "bytes"))).toBe(true);
    expect(world.objects.size).toBe(0);
  });

  test.each(["this release", "an earlier one"])(
    "a pack that is rewritten on its way to a fork of %s stays in the bucket",
    async (release) => {
      const world = storedFiles();
      const entries = sampleFiles("f", 100);
      await world.write(entries);
      await world.remove(nineInTen(entries));
      // The registry is about to hear of the pack, from the fork or for its image.
      const isDue = ([holder, names]) => holder !== world.core().store.identity && String(names).startsWith("pack-");
      const collections = [];
      world.onCall = (method, values) =>
        method === "hold" && isDue(values) && world.ws.history.gc(EVERYTHING).then((done) => collections.push(done));
      if (release === "an earlier one")
        world.onAnswer = (method, answer) => (method === "begin" ? { takesPacks: true } : answer);
      await world.ws.history.fork("fork");
      await world.ws.history.gc(EVERYTHING);
      await world.expectWhole({ name: "fork" });
      await world.get("fork").destroy();
      expect(collections).toHaveLength(1);
      expect(world.objects.size).toBe(0);
    },
  );

  test("requests go side by side, up to a bound, and one key is written once", async () => {
    const world = storedFiles();
    const windows = Array.from({ length: 60 }, (_, i) => noise(i, 140_000));
    const seen = { now: 0, most: 0, calls: 0 };
    for (const method of ["put", "get"]) {
      const request = world.bucket[method];
      world.bucket[method] = async (...values) => {
        seen.calls++;
        seen.most = Math.max(seen.most, ++seen.now);
        await new Promise(setImmediate);
        seen.now--;
        return request(...values);
      };
    }
    const { chunks } = world.core();
    const [hashes] = await Promise.all([chunks.putMany(windows), chunks.putBytes(windows[3])]);
    expect(seen).toEqual({ now: 0, most: 24, calls: 60 });
    seen.most = 0;
    expect((await chunks.getMany(hashes)).map((bytes) => codec.hash(bytes))).toEqual(hashes);
    expect(seen).toEqual({ now: 0, most: 24, calls: 120 });
  });
});

test("a runtime whose programs read without waiting keeps its packs out of the bucket", async () => {
  const world = storedFiles();
  const { chunks, store } = localCore({ bucket: world.bucket }, { localPacks: true });
  const hashes = await chunks.putMany(sampleFiles("f", 100).map(([, bytes]) => bytes));
  expect([store.bytesAtHand(hashes).size, world.objects.size]).toEqual([100, 0]);
});
