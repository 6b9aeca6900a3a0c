/** History's promises, each at a size that the caller picks: small in `npm test`, full in `npm run test:slow`. */
import { createHash, randomBytes } from "node:crypto";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { startDaemon } from "./harness/daemon.ts";
import { NO_COMMIT_TIMER } from "./mount/rig.ts";

export const EVERYTHING = { graceMs: 0, keepCheckpoints: 0 };
const LISTING =
  "find . -printf '%p %y %m %l\\n' | sort | sha256sum; find . -type f -exec sha256sum {} + | sort | sha256sum";
const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");

export async function makeFiles(ws, count: number, text = (n) => `file ${n}\n`.repeat(n % 4 ? 1 : 100)) {
  for (let first = 0; first < count; first += 500) {
    const dir = `tree/${first}`;
    const files = Array.from({ length: Math.min(500, count - first) }, (_, n) => {
      return { op: "writeFile", path: `${dir}/${n}`, data: text(first + n) };
    });
    await ws.json("/batch", { operations: [{ op: "mkdir", path: dir, recursive: true }, ...files] });
  }
}

export async function undoesRemoval(server, files: number) {
  const ws = server.workspace();
  await makeFiles(ws, files);
  const daemon = await startDaemon(ws, { backend: "box" });
  try {
    const before = await daemon.bash(LISTING);
    expect(await ws.exec("rm -rf tree", { backend: "box" })).toMatchObject({ exitCode: 0 });
    expect(await daemon.bash("ls")).toBe("");
    const started = performance.now();
    expect(await ws.dws(["undo"])).toMatchObject({ code: 0, stderr: "" });
    const undoMs = Math.round(performance.now() - started);
    expect(await daemon.bash(LISTING)).toBe(before);
    await daemon.kill("SIGTERM");
    await server.restart();
    await daemon.restart();
    expect(await daemon.bash(LISTING)).toBe(before);
    expect(await ws.json("/fsck")).toEqual({ problems: [] });
    return { files, undoMs };
  } finally {
    await daemon.stop();
  }
}

/** miniflare keeps each object in a file of its own, and deletes it a moment after the key. */
export async function bucketFiles(server) {
  const entries = await readdir(join(server.data, "bucket"), { recursive: true });
  return entries.filter((path) => path.includes("/blobs/")).sort();
}

/** Needs a server with `--r2` and an empty bucket. */
export async function forksShareChunks(server, mebibytes: number) {
  const [parent, fork] = [server.workspace(), server.workspace()];
  const each = Math.min(mebibytes, 32);
  const digests = [];
  while (digests.length * each < mebibytes) {
    const bytes = randomBytes(each << 20);
    await parent.write(`big/${digests.length}`, bytes);
    digests.push(digest(bytes));
  }
  await parent.write("note", "first");
  const objects = await bucketFiles(server);
  expect(objects).toHaveLength(2 * mebibytes);

  const started = performance.now();
  await parent.json("/fork", { name: fork.name });
  const forkMs = Math.round(performance.now() - started);
  expect(await bucketFiles(server)).toEqual(objects);

  await fork.write("note", "the fork's");
  await parent.write("own", randomBytes(1 << 20));
  expect(await parent.read("note")).toBe("first");
  expect((await fork.fetch("/file/workspace/own")).status).toBe(404);

  await parent.exec("rm -rf big own note");
  await parent.json("/gc", EVERYTHING);
  await vi.waitFor(async () => expect(await bucketFiles(server)).toEqual(objects), 20_000);
  expect((await parent.fetch("", { method: "DELETE" })).ok).toBe(true);
  for (const [n, expected] of digests.entries()) expect(digest(await fork.bytes(`big/${n}`))).toBe(expected);
  expect(await fork.read("note")).toBe("the fork's");
  expect(await fork.json("/fsck")).toEqual({ problems: [] });

  expect((await fork.fetch("", { method: "DELETE" })).ok).toBe(true);
  await vi.waitFor(async () => expect(await bucketFiles(server)).toEqual([]), 20_000);
  return { mebibytes, objects: objects.length, forkMs };
}

export async function storageComesBack(server, files: number) {
  const ws = server.workspace();
  const size = async () => (await ws.json("/status")).databaseBytes;
  await makeFiles(ws, files, () => randomBytes(2000).toString("base64"));
  await ws.json("/gc", EVERYTHING);
  const live = await size();
  // Each commit ends a pack, and a short one stays in the database, so the timer would decide the size.
  const daemon = await startDaemon(ws, { backend: "box", args: NO_COMMIT_TIMER });
  try {
    for (const name of ["one", "two"]) {
      const rewrite = `python3 -c 'import base64, glob, os
for path in glob.glob("tree/*/*"): open(path, "wb").write(base64.b64encode(os.urandom(2000)))'`;
      await ws.json("/snapshots", { name });
      const script = `${rewrite} && head -c 500000 /dev/urandom | base64`;
      expect(await ws.exec(script, { backend: "box" })).toMatchObject({ exitCode: 0, changeCount: files });
    }
    const peak = await size();
    expect(peak).toBeGreaterThan(2 * live);
    for (const name of ["one", "two"]) await ws.fetch(`/snapshots/${name}`, { method: "DELETE" });
    const { freedBytes } = await ws.json("/gc", EVERYTHING);
    const after = await size();
    expect(after).toBeLessThan(1.1 * live);
    expect(freedBytes).toBeGreaterThan(live);
    expect(await ws.json("/fsck")).toEqual({ problems: [] });
    return { live, peak, after };
  } finally {
    await daemon.stop();
  }
}

export async function costsFollowTheChange(server, files: number) {
  const ws = server.workspace();
  const cost = async (route, body?) => {
    const before = await ws.json("/status");
    await ws.json(route, body);
    const after = await ws.json("/status");
    return { read: after.rowsRead - before.rowsRead, written: after.rowsWritten - before.rowsWritten };
  };
  await makeFiles(ws, files, String);
  const snapshot = await cost("/snapshots", { name: "base" });
  for (let n = 0; n < 10; n++) await ws.write(`tree/0/${n}`, "changed");
  const diff = await cost("/diff?from=base&patch=1");
  const restore = await cost("/restore", { to: "base" });
  expect(snapshot.written).toBeLessThanOrEqual(10);
  expect(Math.max(diff.read, restore.read)).toBeLessThanOrEqual(1000);
  expect(await ws.read("tree/0/9")).toBe("9");
  return { files, snapshot, diff, restore };
}
