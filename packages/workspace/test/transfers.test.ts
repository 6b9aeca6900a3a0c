/** Large files and many small ones, to and from a slow bucket. Speed is judged by the requests that run in series. */
import { randomBytes } from "node:crypto";
import { afterEach, expect, test, vi } from "vitest";
import { R2_REQUEST_MS, SlowBucket } from "../../../test/harness/slow-bucket.ts";
import { TestShell } from "../../bash/test/shell.ts";
import { CHUNK_SIZE } from "../../dofs/src/index.ts";
import { SLOTS_IN_ALL } from "../../vfs/src/lookahead.ts";
import { family } from "./local-family.ts";
import { localCore } from "./local-workspace.ts";

const LARGE = randomBytes(96 * CHUNK_SIZE);
const bytesOf = async (stream) => Buffer.from(await new Response(stream).arrayBuffer());
const megabytesPerSecond = ({ inSeries }) => LARGE.length / 1000 / (inSeries * R2_REQUEST_MS);

/** The counts do not depend on how long a request takes. */
function onBucket() {
  const bucket = new SlowBucket(10);
  return { ...family({ bucket }), bucket };
}

async function* inOneBuffer(bytes, size) {
  const buffer = Buffer.alloc(size);
  for (let at = 0; at < bytes.length; at += size) yield buffer.subarray(0, bytes.copy(buffer, 0, at, at + size));
}

afterEach(() => void vi.useRealTimers());

test("a large file goes up and down at 60 MB/s or more, as a stream and in an archive", async () => {
  const { ws, get, bucket } = onBucket();
  let tar;
  const ways = {
    write: () => ws.fs.writeFile("big", inOneBuffer(LARGE, 2 * CHUNK_SIZE)),
    export: async () => (tar = await bytesOf(await ws.archive.export({ gzip: false }))),
    import: () => get("other").archive.import(tar),
    read: async () => expect((await bytesOf(await get("other").fs.readFile("big"))).equals(LARGE)).toBe(true),
  };
  for (const [way, work] of Object.entries(ways)) {
    expect(megabytesPerSecond(await bucket.countsOver(work)), way).toBeGreaterThan(60);
  }
});

test("readers that do not read on hold a bounded memory together, and lose it to one that does", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const { ws, restart, bucket } = onBucket();
  await ws.fs.writeFile("big", LARGE);
  const { fs } = await restart();
  const [readers, taken] = [[], 10];
  const { requests } = await bucket.countsOver(async () => {
    for (let i = 0; i < 4; i++) {
      readers.push((await fs.readFile("big", { start: (72 - 24 * i) * CHUNK_SIZE })).getReader());
      for (let piece = 0; piece < taken; piece++) await readers[i].read();
    }
  });
  // A stream's own queue holds one piece.
  expect(requests).toBeLessThanOrEqual(4 * (taken + 1) + SLOTS_IN_ALL);

  vi.setSystemTime(Date.now() + 60_000);
  expect(megabytesPerSecond(await bucket.countsOver(async () => bytesOf(await fs.readFile("big"))))).toBeGreaterThan(
    60,
  );
  const rest = [];
  for (let piece = await readers[0].read(); !piece.done; piece = await readers[0].read()) rest.push(piece.value);
  expect(Buffer.concat(rest).equals(LARGE.subarray((72 + taken) * CHUNK_SIZE))).toBe(true);
});

test("a look at the start of a large file fetches little more than that", async () => {
  const { ws, restart, bucket } = onBucket();
  await ws.fs.writeFile("big", LARGE.subarray(0, 20 * CHUNK_SIZE));
  const { fs } = await restart();
  expect(await bucket.countsOver(() => fs.grep("text"))).toMatchObject({ requests: 1 });
});

test("an upload that the bucket refuses in the middle changes nothing, and leaves nothing behind", async () => {
  const { ws, bucket } = onBucket();
  await ws.fs.writeFile("big", "old");
  const put = bucket.put.bind(bucket);
  let calls = 0;
  bucket.put = (key, value) => (++calls === 20 ? Promise.reject(new Error("busy")) : put(key, value));
  await expect(ws.fs.writeFile("big", LARGE)).rejects.toMatchObject({ code: "EIO" });
  expect(calls).toBeLessThan(60);
  await ws.history.gc({ graceMs: 0, keepCheckpoints: 0 });
  expect([await ws.fs.readFile("big", "utf8"), bucket.objects.size]).toEqual(["old", 0]);
});

const SMALL = Array.from({ length: 600 }, (_, i) => ({
  op: "writeFile",
  path: `tree/f${String(i).padStart(3, "0")}`,
  data: `${randomBytes(1500).toString("base64")}\n`,
  recursive: true,
}));
/** 1.2 MB of files, and a last pack that is short. */
const PACKS = 3;

test("a batch and an import put small files in packs, and export and grep fetch each pack once", async () => {
  const { ws, get, restart, bucket } = onBucket();
  expect(await bucket.countsOver(() => ws.fs.batch(SMALL))).toMatchObject({ requests: PACKS, inSeries: 1 });
  let tar;
  const exported = await bucket.countsOver(async () => (tar = await bytesOf(await (await restart()).archive.export())));
  expect(exported).toMatchObject({ requests: PACKS, inSeries: 1 });
  expect((await bucket.countsOver(() => get("other").archive.import(tar))).requests).toBeLessThanOrEqual(PACKS + 1);
  const { fs } = await restart("other");
  const { path, data } = SMALL.at(-1);
  const searched = await bucket.countsOver(async () => {
    expect((await fs.grep(data.slice(0, 40), "tree", { literal: true })).matches).toMatchObject([
      { path: `/workspace/${path}` },
    ]);
  });
  expect(searched.requests).toBeGreaterThanOrEqual(PACKS - 1);
  expect(searched.requests).toBeLessThanOrEqual(PACKS + 1);
});

test("a diff reads a .gitignore that lies in a pack in the bucket", async () => {
  const { ws, restart, bucket } = onBucket();
  await ws.history.snapshot("base");
  await ws.fs.batch([{ op: "writeFile", path: ".gitignore", data: "tree\n".padEnd(2000, "#") }, ...SMALL]);
  const { history } = await restart();
  const { requests } = await bucket.countsOver(async () => {
    expect((await history.diff({ from: "base", gitignore: true })).changes).toMatchObject([
      { path: "/workspace/.gitignore" },
    ]);
  });
  expect(requests).toBe(1);
});

test.each([
  [
    "tar -x",
    "tar cf /tmp/all.tar tree; cd /tmp; tar xf all.tar; sed -i s/^/x/ tree/*; tar cf all.tar tree",
    "tar xf /tmp/all.tar",
  ],
  ["cp -r from /tmp", "cp -r tree /tmp; sed -i s/^/x/ /tmp/tree/*", "cp -r /tmp/tree ."],
])("the worker shell's %s puts small files in packs", async (_, prepare, command) => {
  const bucket = new SlowBucket(10);
  const shell = new TestShell(localCore({ bucket }));
  await shell.fs.batch(SMALL);
  expect(await shell.run(`set -e; ${prepare}; mkdir /workspace/new`)).toMatchObject({ exitCode: 0 });
  const rows = shell.core.sql.rowsWritten;
  const { requests } = await bucket.countsOver(() => shell.run(command, { cwd: "/workspace/new" }));
  expect(requests).toBeGreaterThanOrEqual(PACKS - 1);
  expect(shell.core.sql.rowsWritten - rows).toBeLessThan(2.5 * SMALL.length);
  expect(await shell.fs.readFile(`new/${SMALL[7].path}`, "utf8")).toBe(`x${SMALL[7].data}`);
});
