import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { family } from "./local-family.ts";

const HOUR = 3_600_000;
const EVERYTHING = { graceMs: 0, keepCheckpoints: 0 };

const paths = ({ changes }) => changes.map(({ path }) => path.replace("/workspace/", ""));

test("fs reads the tree at any form of point", async () => {
  const { ws } = family();
  await ws.fs.writeFile("a", "one");
  await ws.history.snapshot("base");
  await ws.as({ label: "turn:1" }).fs.rename("a", "b");
  for (const at of ["base", "before-label:turn:1", { before: { label: "turn:1" } }]) {
    expect(await ws.fs.readFile("a", { at, encoding: "utf8" })).toBe("one");
    expect(await ws.fs.readdir(".", { at })).toEqual(["a"]);
    expect(await ws.fs.stat("a", { at })).toMatchObject({ size: 3 });
  }
  await expect(ws.fs.exists("a", { at: "nope" })).rejects.toThrow(/no snapshot named "nope"/);
  await expect(ws.fs.readdir(".", { at: { before: 1 } })).rejects.toMatchObject({ code: "EINVAL" });
  for (const name of ["after:x", "now", ".", ".."]) {
    await expect(ws.history.snapshot(name)).rejects.toMatchObject({ code: "EINVAL" });
  }
});

test("a diff leaves out globs, what git ignores, and what lies outside its path", async () => {
  const { ws } = family();
  await ws.history.snapshot("base");
  const files = { ".gitignore": `*.log\n/dist/\n${"*a".repeat(30)}b\n`, "src/.gitignore": "!keep.log" };
  for (const path of ["a.log", "dist/x", "src/dist/x", "src/keep.log", "src/b.log", ".git/HEAD", "a".repeat(200)])
    files[path] = "x";
  for (const [path, data] of Object.entries(files)) await ws.fs.writeFile(path, data, { recursive: true });
  const diff = async (options) => paths(await ws.history.diff({ from: "base", ...options })).join(" ");
  expect(await diff({ gitignore: true, exclude: "aa*" })).toBe(
    ".gitignore src src/.gitignore src/dist src/dist/x src/keep.log",
  );
  expect(await diff({ gitignore: true })).toContain("aaa");
  expect(await diff({ exclude: ["src/**", ".*", "a*"] })).toBe("dist dist/x");
  expect(await diff({ path: "src/dist" })).toBe("src/dist src/dist/x");
});

test("undo with no argument goes further back each time", async () => {
  const { ws } = family();
  for (const exec of ["a", "b", "c"]) await ws.fs.writeFile(exec, exec, { exec });
  const first = await ws.history.undo();
  expect([first.undone, (await ws.history.undo()).undone]).toEqual([{ exec: "c" }, { exec: "b" }]);
  await ws.history.undo({ exec: first.id });
  expect(await ws.fs.readdir(".")).toEqual(["a", "c"]);
  expect([(await ws.history.undo()).undone, (await ws.history.undo()).undone]).toEqual([{ exec: "c" }, { exec: "a" }]);
  await expect(ws.history.undo()).rejects.toThrow(/no command left to undo/);
});

test("the checkpoints option bounds what can be undone", async () => {
  const { ws } = family({ checkpoints: { keep: 1 } });
  for (const exec of ["a", "b"]) await ws.fs.writeFile(exec, exec, { exec });
  await expect(ws.history.undo({ exec: "a" })).rejects.toThrow(/expired/);
  expect(() => family({ checkpoints: { keep: -1 } })).toThrow(/checkpoints.keep must be/);
});

test("the alarm finishes a restore that a restart cut short", async () => {
  const { ws, restart, fireAlarm } = family();
  const names = Array.from({ length: 900 }, (_, n) => `f${n}`);
  await ws.fs.batch(names.map((path) => ({ op: "writeFile", path, data: path })));
  await ws.history.snapshot("base");
  await ws.fs.batch(names.map((path) => ({ op: "rm", path })));
  const cut = expect(ws.history.restore("base")).rejects.toMatchObject({ code: "CLOSED" });
  const again = await restart();
  await cut;
  expect(await again.history.log()).toHaveLength(1);
  await fireAlarm();
  expect(await again.fs.readdir(".")).toEqual(names.sort());
});

test("the alarm collects garbage, and is not set without any", async () => {
  const { ws, alarm, fireAlarm } = family({ bucket: undefined });
  await ws.fs.writeFile("a", randomBytes(1 << 20));
  await ws.fs.readdir(".");
  expect(alarm()).toBeNull();
  await ws.fs.rm("a");
  await fireAlarm();
  expect((await ws.status()).databaseBytes).toBeLessThan(1 << 19);
  expect(alarm()).toBeNull();
});

test("collection spares what a stream is reading, and comes back for it", async () => {
  const { ws, objects, fireAlarm } = family();
  const bytes = randomBytes(2 << 20);
  await ws.fs.writeFile("a", bytes);
  const stream = await ws.fs.readFile("a");
  await ws.fs.rm("a");
  await ws.history.gc(EVERYTHING);
  expect(bytes.equals(Buffer.from(await new Response(stream).arrayBuffer()))).toBe(true);
  await fireAlarm();
  expect(objects.size).toBe(0);
});

test("a full workspace gives up its oldest checkpoints first", async () => {
  const { ws } = family({ bucket: undefined, maxBytes: 4 << 20 });
  for (const exec of "abcdef") await ws.fs.writeFile("file", randomBytes(1 << 20), { exec });
  await expect(ws.history.diff({ exec: "b" })).rejects.toThrow(/expired/);
  expect(paths(await ws.history.diff({ exec: "f" }))).toEqual(["file"]);
  await expect(ws.fs.writeFile("huge", randomBytes(4 << 20))).rejects.toMatchObject({ code: "ENOSPC" });
  await ws.fs.writeFile("fits", randomBytes(2 << 20));
});

test("an upload that fails halfway leaves nothing in the bucket, and neither does destroy", async () => {
  const world = family({ namespace: undefined });
  const { ws, bucket, objects } = world;
  await ws.fs.writeFile("kept", randomBytes(3 << 19));
  bucket.put.mockImplementationOnce(async (key, value) => {
    objects.set(key, value);
    throw new Error("the reply was lost");
  });
  await expect(ws.fs.writeFile("a", randomBytes(1 << 19))).rejects.toThrow(/EIO.*reply was lost/);
  world.time += HOUR;
  await world.fireAlarm();
  expect(objects.size).toBe(3);
  await expect(ws.history.fork("other")).rejects.toThrow(/`namespace` option/);
  await ws.destroy();
  expect(objects.size).toBe(0);
});

test("fsck reports objects that are missing or damaged", async () => {
  const { ws, objects } = family();
  await ws.fs.writeFile("a", randomBytes(1 << 20));
  const [lost, damaged] = objects.keys();
  objects.delete(lost);
  objects.get(damaged)[7] ^= 1;
  expect((await ws.history.fsck()).problems.map(({ kind }) => kind).sort()).toEqual(["damaged-chunk", "missing-chunk"]);
});

test("a half-copied fork is not served, and can be made again", async () => {
  const world = family();
  const { ws, get, objects } = world;
  const bytes = randomBytes(1 << 20);
  await ws.fs.writeFile("a", bytes);
  world.onCall = (method) => {
    if (method === "abort" || method === "putPage") throw new Error("the network failed");
  };
  await expect(ws.history.fork("fork")).rejects.toThrow("the network failed");
  const half = await world.restart("fork");
  for (const use of [
    () => half.fs.readdir("."),
    () => half.fs.writeFile("b", ""),
    () => half.history.snapshot("s"),
    () => half.events.append({ kind: "note" }),
    () => half.archive.export(),
  ]) {
    await expect(use()).rejects.toMatchObject({ code: "EBUSY" });
  }
  expect(await ws.history.forks()).toEqual({ forks: [] });
  world.onCall = () => {};
  await ws.history.fork("fork");
  await get("fork").history.fork("grandchild");
  for (const name of ["main", "fork"]) await get(name).destroy();
  expect(bytes.equals(await get("grandchild").fs.readFile("a", "bytes"))).toBe(true);
  await get("grandchild").destroy();
  expect(objects.size).toBe(0);
});

test("a fork takes the agent's memory along", async () => {
  const { ws, get } = family();
  await ws.memory.commit({ triplets: [{ subject: "tests", relation: "run with", object: "vitest" }] });
  await ws.history.fork("fork");
  await ws.destroy();
  expect(JSON.stringify(await get("fork").memory.recall({ query: "tests" }))).toContain("vitest");
});

test("undo with no argument passes over work whose label was undone", async () => {
  const { ws } = family();
  await ws.fs.writeFile("a", "", { exec: "a" });
  await ws.as({ label: "turn" }).fs.writeFile("b", "", { exec: "b" });
  await ws.history.undo({ label: "turn" });
  expect((await ws.history.undo()).undone).toEqual({ exec: "a" });
});

test("undo with no argument does not take back an undo whose event was archived", async () => {
  const { ws } = family();
  await ws.fs.writeFile("a", "", { exec: "a" });
  await ws.history.undo();
  await ws.events.archive({ keepLast: 0 });
  await ws.history.undo();
  expect(await ws.fs.readdir(".")).toEqual([]);
});

test("a snapshot, a fork and an export that are asked for during a restore have its whole result", async () => {
  const { ws, get } = family();
  const names = Array.from({ length: 900 }, (_, n) => `f${n}`).sort();
  await ws.fs.batch(names.map((path) => ({ op: "writeFile", path, data: "" })));
  await ws.history.snapshot("base");
  await ws.fs.batch(names.map((path) => ({ op: "rm", path })));
  const [, , , archive] = await Promise.all([
    ws.history.restore("base"),
    ws.history.snapshot("during"),
    ws.history.fork("fork"),
    ws.archive.export(),
  ]);
  await get("copy").archive.import(archive);
  expect(await ws.fs.readdir(".", { at: "during" })).toEqual(names);
  for (const name of ["fork", "copy"]) expect(await get(name).fs.readdir(".")).toEqual(names);
});

test("the log has imports, and says when it lists only some of the changes", async () => {
  const { ws, get } = family();
  await get("source").fs.batch(Array.from({ length: 21 }, (_, n) => ({ op: "writeFile", path: `f${n}`, data: "" })));
  const all = await ws.archive.import(await get("source").archive.export());
  const one = await ws.archive.import(await get("source").archive.export({ path: "f0" }), { path: "/" });
  const [last, first] = await ws.history.log();
  expect(first).toMatchObject({ type: "import", id: all.id, summary: "import into /workspace", moreChanges: true });
  expect(last).toMatchObject({ id: one.id, changes: [{ path: "/f0", type: "added" }] });
  expect(last.moreChanges).toBeUndefined();
});

test("an export that a restart cut short, and a check that the bucket failed, hold nothing back", async () => {
  const { ws, restart, bucket, objects } = family();
  await ws.fs.writeFile("a", randomBytes(2 << 20));
  await ws.archive.export();
  const again = await restart();
  bucket.get = () => Promise.reject(new Error("it is down"));
  await expect(again.history.fsck()).rejects.toThrow(/EIO.*the bucket.*it is down/);
  await again.fs.rm("a");
  await again.history.gc(EVERYTHING);
  expect(objects.size).toBe(0);
});

test("an event makes room as a file does, and its large data needs none beside a bucket", async () => {
  const { ws } = family({ maxBytes: 1 << 20 });
  for (let n = 0; n < 12; n++) await ws.fs.writeFile("file", randomBytes(50_000), { exec: `write-${n}` });
  const events = Array.from({ length: 10 }, () => ({ kind: "note", data: "x".repeat(50_000) }));
  await ws.events.appendBatch(events);
  await ws.events.append({ kind: "large", data: randomBytes(3 << 19).toString("hex") });
  await expect(ws.events.appendBatch(events)).rejects.toMatchObject({ code: "ENOSPC" });
});
