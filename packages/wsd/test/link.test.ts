/** What sync puts on the wire, and in which order. The network is virtual, so every figure is a count. */
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { CHUNK_SIZE, makePack, makePatch } from "../../dofs/src/index.ts";
import { freshBytes } from "../../dofs/test/sample-bytes.ts";
import { nativeCodec } from "../src/codec.ts";
import { attach, slowBucket, until, workspace } from "./link/rig.ts";

vi.mock("ws", () => import("./link/virtual-socket.ts"));
beforeEach(() => {
  const toFake = ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "setImmediate", "Date", "performance"];
  vi.useFakeTimers({ toFake });
});
afterEach(() => void vi.useRealTimers());

const MIB = 1024 * 1024;
const THIN = 1_000_000;

const chunkOf = (bytes) => ({ hash: nativeCodec.hash(bytes), bytes });
const sourceFile = (i, lines = 40) => Buffer.from(`const value${i} = compute(${i * 7919}); // step\n`.repeat(lines));
const isStored = async ({ fs }, name, bytes) => bytes.equals(await until(fs.readFile(`/workspace/${name}`, "bytes")));
const uploadsIn = (calls) => calls.filter((call) => call.startsWith("put"));

/** Stores chunks that no file names, and gives the message that prefetches them. */
async function stock({ core }, windows) {
  const hashes = await until(core.chunks.putMany(windows));
  return { type: "fetch", hashes, sizes: windows.map(({ length }) => length) };
}

async function received({ link }, count) {
  while (link.downloader.chunksReceived < count) await new Promise((resolve) => setTimeout(resolve, 1));
}

describe("packs", () => {
  test.each([
    [[1, 2], "Packs"],
    [[1], "Chunks"],
  ])("carry many files in a few calls, both ways, with versions %j", async (protocols, kind) => {
    const ws = workspace();
    const files = Array.from({ length: 300 }, (_, i) => sourceFile(i));
    const writer = await attach(ws, { protocols });
    for (const [i, bytes] of files.entries()) await until(writer.write(`f${i}`, bytes));
    expect(uploadsIn((await writer.over(writer.fsync)).calls)).toEqual([`put${kind}`]);

    const reader = await attach(ws, { protocols });
    const { calls } = await reader.over(async () => {
      for (const [i, bytes] of files.entries()) expect(bytes.equals(await reader.read(`f${i}`))).toBe(true);
    });
    expect(new Set(calls)).toEqual(new Set(["sync", `get${kind}`]));
    expect(calls.length).toBeLessThan(20);
  });

  test("come down with only the chunks that were asked for", async () => {
    const { connection } = await attach(workspace());
    const call = (make) => until(connection.call(make));
    const chunks = [1, 2, 3].map((i) => chunkOf(sourceFile(i)));
    const [pack, gone] = [makePack(nativeCodec, chunks), "0".repeat(64)];
    await call((it) => it.putPacks([pack], []));
    const { answered, packs } = await call((it) => it.getPacks([gone, chunks[1].hash]));
    expect([answered, packs]).toEqual([2, [plain(makePack(nativeCodec, [chunks[1]]))]]);
  });

  test("and patches are refused if they are not what they say", async () => {
    const { connection } = await attach(workspace());
    const put = (packs, patches = []) => until(connection.call((it) => it.putPacks(packs, patches)));
    const [a, b] = [chunkOf(sourceFile(1)), chunkOf(sourceFile(2))];
    const pack = makePack(nativeCodec, [a, b]);
    await expect(put([{ ...pack, hashes: [b.hash, a.hash] }])).rejects.toMatchObject({ code: "EIO" });
    await expect(put([{ ...pack, data: nativeCodec.deflate(Buffer.alloc(200_000)) }])).rejects.toThrow("inflate");
    await expect(put([{ ...pack, sizes: [CHUNK_SIZE, 1] }])).rejects.toMatchObject({ code: "EPROTO" });
    await expect(put([{ ...pack, hashes: [a.hash] }])).rejects.toMatchObject({ code: "EPROTO" });
    await expect(put(Array(9).fill({ ...pack, sizes: [CHUNK_SIZE - 1, 1] }))).rejects.toMatchObject({ code: "EPROTO" });

    await put([makePack(nativeCodec, [a])]);
    const patch = makePatch(nativeCodec, a.hash, b, [[0, 20]]);
    expect(await put([], [patch])).toMatchObject({ unpatched: [b.hash] });
    await expect(put([], [{ ...patch, ranges: [[patch.size - 1, 20]] }])).rejects.toMatchObject({ code: "EPROTO" });
    expect(await until(connection.call((it) => it.lacking([a.hash, b.hash])))).toEqual([b.hash]);
  });

  const plain = (pack) => ({ ...pack, data: new Uint8Array(pack.data) });
});

describe("a small write with fsync", () => {
  async function withFile(size, { options = {}, ...link } = {}) {
    const ws = workspace(options);
    const box = await attach(ws, { roundTripMs: 1000, ...link });
    const bytes = freshBytes(size);
    await until(box.write("f", bytes).then(box.fsync));
    const edit = async (offset, length = 4096) => {
      freshBytes(length).copy(bytes, offset);
      await box.write("f", bytes.subarray(offset, offset + length), offset);
      await box.fsync();
    };
    return { ws, box, bytes, edit };
  }

  test.each([
    ["SQLite", () => ({})],
    ["a bucket", () => ({ bucket: slowBucket(10) })],
  ])("sends little more than itself in one round trip, to %s", async (_, options) => {
    const { ws, box, bytes, edit } = await withFile(16 * MIB, { options: options() });
    const { up, trips } = await box.over(async () => {
      for (let i = 0; i < 10; i++) await edit(((i * 7919) % 4096) * 4096);
    });
    expect(up).toBeLessThan(1.4 * 10 * 4096);
    expect([trips, await isStored(ws, "f", bytes)]).toEqual([10, true]);
  });

  test("sends about a kilobyte for a line that it appends", async () => {
    const { ws, box, bytes } = await withFile(3 * MIB + 300_000);
    const line = Buffer.alloc(100, "x");
    const { up } = await box.over(() => box.write("f", line, bytes.length).then(box.fsync));
    expect(up).toBeLessThan(1300);
    expect(await isStored(ws, "f", Buffer.concat([bytes, line]))).toBe(true);
  });

  test("sends the whole window, once, if its base is gone", async () => {
    const { ws, box, bytes, edit } = await withFile(200_000);
    vi.spyOn(ws.core.chunks, "putPatch").mockImplementation(function (patch, options) {
      return Object.getPrototypeOf(this).putPatch.call(this, { ...patch, base: "0".repeat(64) }, options);
    });
    const { up, calls } = await box.over(() => edit(0));
    expect([Math.round(up / bytes.length), uploadsIn(calls).length]).toEqual([1, 2]);
    expect([await isStored(ws, "f", bytes), box.errors]).toEqual([true, []]);
  });

  test("sends whole windows and whole writes to an authority of version 1", async () => {
    const { ws, box, bytes, edit } = await withFile(4 * MIB, { protocols: [1] });
    expect((await box.over(() => edit(MIB))).calls).toEqual(["lacking", "putChunks", "sync"]);
    expect(await isStored(ws, "f", bytes)).toBe(true);
  });

  test("is kept whole as a conflict copy if another writer has changed the file", async () => {
    const { ws, box, bytes, edit } = await withFile(4 * MIB);
    await until(ws.fs.writeFile("/workspace/f", "theirs"));
    expect((await box.over(() => edit(MIB))).calls).toContain("syncAbridged");
    const [, copy] = await until(ws.fs.readdir("/workspace"));
    expect([await isStored(ws, "f", Buffer.from("theirs")), await isStored(ws, copy, bytes)]).toEqual([true, true]);
  });

  test.each([100, 600])("applies once if the socket drops %i ms into its round trip", async (ms) => {
    const { ws, box, bytes, edit } = await withFile(4 * MIB);
    setTimeout(() => box.network.socket.terminate(), ms);
    await until(edit(MIB));
    expect([await until(ws.fs.readdir("/workspace")), await isStored(ws, "f", bytes)]).toEqual([["f"], true]);
  });

  test("waits for the upload of the window that it changes, and still sends a patch", async () => {
    const { ws, box, bytes, edit } = await withFile(2 * MIB);
    const { up } = await box.over(async () => {
      const large = edit(0, 2 * MIB);
      await new Promise((resolve) => setTimeout(resolve, 10));
      await Promise.all([large, edit(MIB)]);
    });
    expect(up).toBeLessThan(2 * MIB + 20_000);
    expect(await isStored(ws, "f", bytes)).toBe(true);
  });

  test("is refused, and the old bytes stay, if the cache folder has damaged it", async () => {
    const { ws, box, bytes } = await withFile(200_000);
    await until(box.write("f", freshBytes(4096)));
    const flushed = box.fsync();
    for (const name of readdirSync(box.segments)) writeFileSync(join(box.segments, name), "");
    await until(flushed);
    expect([await isStored(ws, "f", bytes), box.errors]).toEqual([true, [expect.stringContaining("is lost")]]);
  });
});

describe("on a thin link", () => {
  /** At 1 MB/s, a second's worth. */
  const AHEAD = 1.1 * MIB;

  test.each([0, 300, 4000])("a cold read %i ms into an upload waits behind two chunks at most", async (ms) => {
    const ws = workspace();
    const small = freshBytes(5000);
    await until(ws.fs.writeFile("/workspace/small", small));
    const box = await attach(ws, { roundTripMs: 50 });
    // What a fast moment showed must not outlast a pause.
    await until(box.write("first", freshBytes(4 * MIB)).then(box.fsync));
    await vi.advanceTimersByTimeAsync(3000);
    box.network.up.bytesPerSecond = THIN;
    await until(box.write("large", freshBytes(8 * MIB)));
    const flushed = box.fsync();
    await vi.advanceTimersByTimeAsync(ms);
    expect(box.network.up.queuedBytes).toBeLessThan(AHEAD);
    const { trips } = await box.over(async () => expect(small.equals(await box.read("small"))).toBe(true));
    expect((trips * 50 * THIN) / 1000).toBeLessThan(1.1 * AHEAD);
    await until(flushed);
  });

  test.each([5000, 200_000, MIB])("a commit's %i bytes pass an earlier commit's upload", async (size) => {
    const ws = workspace();
    const box = await attach(ws, { roundTripMs: 50 });
    box.network.up.bytesPerSecond = THIN;
    const bytes = freshBytes(size);
    await until(box.write("large", freshBytes(12 * MIB)));
    void box.fsync();
    await vi.advanceTimersByTimeAsync(2000);
    await until(box.write("small", bytes));
    const flushed = box.fsync();
    const last = nativeCodec.hash(bytes.subarray(-CHUNK_SIZE));
    const { up } = await box.over(async () => {
      while (!ws.core.chunks.has(last)) await new Promise((resolve) => setTimeout(resolve, 10));
    });
    expect(up).toBeLessThan(3 * size + AHEAD);
    await until(flushed);
  });

  test("a read passes a prefetch", async () => {
    const ws = workspace();
    await until(ws.fs.writeFile("/workspace/small", freshBytes(5000)));
    const bulk = await stock(
      ws,
      Array.from({ length: 800 }, () => freshBytes(8192)),
    );
    const box = await attach(ws, { roundTripMs: 50 });
    box.network.down.bytesPerSecond = THIN;
    box.link.receive(bulk);
    await vi.advanceTimersByTimeAsync(2000);
    expect(box.network.down.queuedBytes).toBeLessThan(AHEAD);
    await until(box.read("small"));
    expect(box.link.downloader.chunksReceived).toBeLessThan(400);
    await until(received(box, 801));
  });
});

describe("on a long link", () => {
  test("a prefetch of thousands of small chunks takes three round trips", async () => {
    const ws = workspace();
    const bulk = await stock(
      ws,
      Array.from({ length: 3000 }, (_, i) => sourceFile(i, 100)),
    );
    const box = await attach(ws, { roundTripMs: 50 });
    const { trips, calls } = await box.over(async () => {
      box.link.receive(bulk);
      await received(box, 3000);
    });
    expect(trips).toBe(3);
    expect(calls.length).toBeLessThan(16);
  });

  test.each([50, 600])("a bucket that takes %i ms moves over 3 MiB in each of them, both ways", async (delayMs) => {
    const ws = workspace({ bucket: slowBucket(delayMs) });
    const bytes = freshBytes(48 * MIB);
    const writer = await attach(ws, { roundTripMs: 2 });
    await until(writer.write("f", bytes));
    const up = await writer.over(writer.fsync);
    const reader = await attach(ws, { roundTripMs: 2 });
    const down = await reader.over(async () => {
      for (let at = 0; at < bytes.length; at += CHUNK_SIZE) {
        expect(bytes.subarray(at, at + CHUNK_SIZE).equals(await reader.read("f", at, CHUNK_SIZE))).toBe(true);
      }
    });
    for (const { trips } of [up, down]) expect((2 * trips) / delayMs).toBeLessThan(bytes.length / (3 * MIB));
  });
});
