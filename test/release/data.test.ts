/** Opens the data that the release wrote. write-data.mjs says what is in it. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startDaemon, TestDaemon } from "../harness/daemon.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { TestServer } from "../harness/server.ts";
import { DETAILS, listFolder, listWorkspace } from "./listing.mjs";

// With `import`, Vitest would spend seconds transforming the built library.
const { Workspace } = createRequire(import.meta.url)("durable-workspace/node");

const data = realpathSync(mkdtempSync(join(tmpdir(), "dws-release-data-")));
afterAll(() => rmSync(data, { recursive: true }));
const packed = readFileSync(new URL("data.tar.br", import.meta.url));
execFileSync("tar", ["-xmf", "-", "-C", data], { input: brotliDecompressSync(packed) });
const expected = JSON.parse(readFileSync(join(data, "expected.json"), "utf8"));

const CLEAN = { problems: [] };

/** Opens a copy. The data is older than the seven days that checkpoints last by default. */
function open(name: string) {
  const file = join(mkdtempSync(join(data, "copy-")), name);
  cpSync(join(data, name), file);
  const ws = new Workspace({ file, checkpoints: { maxAgeMs: 100 * 365 * 24 * 60 * 60 * 1000 } });
  onTestFinished(() => ws.close());
  return ws;
}

describe("the release's database", () => {
  test("holds its tree and its snapshot, before and after a full collection", async () => {
    const ws = open("library.db");
    const state = async () => [await listWorkspace(ws), await listWorkspace(ws, "imported"), await ws.history.fsck()];
    expect(await state()).toEqual([expected.library, expected.imported, CLEAN]);
    await ws.history.gc({ graceMs: 0, keepCheckpoints: 0 });
    expect(await state()).toEqual([expected.library, expected.imported, CLEAN]);
    await ws.history.restore("imported");
    expect(await state()).toEqual([expected.imported, expected.imported, CLEAN]);
  });

  test.each([
    { what: "a command", work: { exec: "command" }, tree: "command" },
    { what: "the last command by default", work: undefined, tree: "command" },
    { what: "a label, sparing what others wrote", work: { label: "turn" }, tree: "turn" },
  ])("undoes $what", async ({ work, tree }) => {
    const ws = open("library.db");
    const result = await ws.history.undo(work);
    expect(result.conflicts).toEqual([]);
    expect(await listWorkspace(ws)).toEqual(expected.without[tree]);
    await ws.history.undo({ exec: result.id });
    expect([await listWorkspace(ws), await ws.history.fsck()]).toEqual([expected.library, CLEAN]);
  });

  test("refuses to undo a label whose first part had expired, and changes nothing", async () => {
    const ws = open("library.db");
    await expect(ws.history.undo({ label: "long" })).rejects.toMatchObject({ code: "ESTALE" });
    expect(await listWorkspace(ws)).toEqual(expected.library);
  });

  test("holds its events, its log and a command's output", async () => {
    const ws = open("library.db");
    expect((await ws.events.query({ limit: 1000 })).events).toMatchObject(expected.events);
    expect((await ws.events.latest({ kind: "message" })).data.text).toBe("large ".repeat(20_000));
    expect(await ws.history.log()).toMatchObject(expected.log);
    const run = await ws.shell.get("command", { encoding: "utf8" });
    expect(await run.result()).toMatchObject({ exitCode: 0, stdout: "done\n" });
  });

  test("holds its memory and projections, which go on from there", async () => {
    const ws = open("library.db");
    expect(await ws.memory.introspect()).toMatchObject(expected.memory);
    expect((await ws.memory.recall({ query: "pars" })).facts).toContainEqual(
      expect.objectContaining({ subject: "Ada", relation: "maintains", object: "the parser" }),
    );
    for (const [name, value] of Object.entries(expected.projections)) {
      expect(await ws.projections.get(name), name).toMatchObject({ value });
    }
    await ws.events.append({ kind: "message" });
    expect((await ws.projections.get("messages")).value).toBe(3);
  });

  test("finishes the undo that it was closed in", async () => {
    const ws = open("unfinished.db");
    await expect.poll(() => ws.events.latest({ kind: "undo" })).toMatchObject({ data: { conflicts: [] } });
    const names = Array.from({ length: expected.many }, (_, i) => String(i)).sort();
    expect(await ws.fs.readdir("many")).toEqual(names);
    expect(await Promise.all(names.map((name) => ws.fs.readFile(`many/${name}`, "utf8")))).toEqual(names);
    expect(await ws.history.fsck()).toEqual(CLEAN);
  });
});

test("the release's export imports whole, with its memory", async () => {
  const ws = new Workspace({ file: ":memory:" });
  onTestFinished(() => ws.close());
  await ws.archive.import(readFileSync(join(data, "export.tar.gz")));
  expect([await listWorkspace(ws), await ws.history.fsck()]).toEqual([expected.exported, CLEAN]);
  expect((await ws.memory.recall({ query: "Ada" })).facts).toMatchObject([{ object: "the parser" }]);
});

// These tests are steps in the life of one data folder, so each needs those before it.
describe.runIf(needs(hasFuse, "FUSE"))("the data folder of the release's `dws serve --r2`", () => {
  const server = new TestServer(join(data, "server"));
  const [parent, child] = [server.workspace("parent"), server.workspace("child")];
  const objects = () => readdirSync(join(server.data, "bucket/chunks/blobs"));
  beforeAll(() => server.start());
  afterAll(() => server.stop());

  test("takes the journal in the release's cache folder, and restores a snapshot from the bucket", async () => {
    const folder = mkdtempSync(join(data, "daemon-"));
    const daemon = new TestDaemon(folder, parent, {});
    cpSync(join(data, "cache"), daemon.cache, { recursive: true });
    mkdirSync(daemon.mount);
    onTestFinished(() => daemon.stop());
    await daemon.start();
    await daemon.bash("sync .");
    expect(await parent.read("notes.txt")).toBe("hello world\nmore\n");
    expect(await listFolder(daemon.mount)).toEqual(expected.withJournal);
    expect(await parent.json("/status")).toMatchObject({ conflicts: [] });

    await parent.json("/restore", { to: "first" });
    await expect.poll(() => listFolder(daemon.mount)).toEqual(expected.snapshot);
    expect(await parent.json("/fsck")).toEqual(CLEAN);
  });

  test("refuses to merge the release's fork, and can merge a new fork of it", async () => {
    for (const [ws, from] of [
      [parent, "child"],
      [child, "parent"],
    ]) {
      await expect(ws.json("/merge", { from })).rejects.toThrow(/400 .*no common base.*release without merges/);
    }
    const fork = server.workspace("grandchild");
    await child.json("/fork", { name: fork.name });
    await fork.write("new", "new");
    expect(await child.json("/merge", { from: fork.name, dryRun: true })).toMatchObject({ changeCount: 1 });
    await fork.json("/gc", { graceMs: 0, keepCheckpoints: 0 });
    expect(await fork.json("/fsck")).toEqual(CLEAN);
    expect((await fork.fetch("", { method: "DELETE" })).ok).toBe(true);
  });

  test("keeps a fork whole when its parent is destroyed, and empties the bucket after the last of them", async () => {
    expect(await (await parent.fetch("", { method: "DELETE" })).json()).toEqual({ destroyed: true });
    const daemon = await startDaemon(child);
    try {
      expect(await listFolder(daemon.mount)).toEqual(expected.served);
      expect(await daemon.bash(DETAILS)).toBe(expected.details);
    } finally {
      await daemon.stop();
    }
    expect(await child.json("/fsck")).toEqual(CLEAN);

    expect(objects()).not.toEqual([]);
    expect(await (await child.fetch("", { method: "DELETE" })).json()).toEqual({ destroyed: true });
    await expect.poll(objects).toEqual([]);
  });
});
