/** Trees that moves have made deeper than the limit, or whose paths are too long for one event. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MAX_DEPTH, newAttributes, S_IFDIR, S_IFREG, WORKSPACE } from "../../dofs/src/index.ts";
import { MAX_MESSAGE_BYTES } from "../../rpc/src/index.ts";
import { Machine } from "../../wsd/test/simulator/machine.ts";
import { family } from "./local-family.ts";

const DIRECTORY = newAttributes(S_IFDIR | 0o755, [0, 0]);
const FILE = newAttributes(S_IFREG | 0o644, [0, 0]);
/** JSON takes six bytes for each of its characters. */
const COSTLY = "\x01".repeat(255);
const DEEP = { what: "a tree of twice the greatest depth", levels: 2 * MAX_DEPTH + 10, name: "d" };
const LONG = { what: "a tree whose one path would fill an event", levels: 1100, name: COSTLY };

function open() {
  const { ws } = family();
  const { store } = ws.lifetime.parts.core;
  /** Moves `top` down, as `mkdir new; mv top new/NAME; mv new top` does. */
  function sink(top, { levels, name }) {
    for (let left = levels; left > 0; ) {
      store.commit({}, (tx) => {
        const root = tx.inode(WORKSPACE);
        for (let i = 0; i < 200 && left > 0; i++, left--) {
          tx.rename(root, top, tx.create(root, "new", DIRECTORY), name);
          tx.rename(root, "new", root, top);
        }
      });
    }
  }
  function mount() {
    const machine = new Machine("box", store, mkdtempSync(join(tmpdir(), "dws-deep-")), () => 0, 10_000);
    onTestFinished(() => machine.stop());
    return machine;
  }
  const conflicts = () => store.sql.query("SELECT data FROM dws_events WHERE kind = 'conflict'");
  return { ws, store, sink, mount, conflicts };
}

test.each([DEEP, LONG])("$what can be edited by a daemon, watched, diffed and deleted", async (shape) => {
  const { ws, sink, mount, conflicts } = open();
  await ws.fs.mkdir("top");
  const machine = mount();
  const bottom = machine.find("top");
  sink("top", shape);
  machine.catchUp();
  await ws.history.snapshot("before");
  const watcher = ws.fs.watch(".");

  for (const name of ["a", "b", "c"]) machine.blocking(() => machine.replica.create(bottom, name, FILE));
  machine.flush();
  expect(conflicts()).toEqual([]);
  const watched = (await watcher.next()).value.changes.map(({ path }) => path.replace(/…\/.*\//, "…/"));
  expect(watched).toEqual(["/workspace/…/a", "/workspace/…/b", "/workspace/…/c"]);
  const { changes } = await ws.history.diff({ from: "before" });
  expect(changes[0]?.path === `/workspace/top/${`${shape.name}/`.repeat(shape.levels)}a`).toBe(true);

  await ws.fs.rm("top", { recursive: true });
  expect(await ws.fs.readdir(".")).toEqual([]);
});

test("directories that lay past the greatest depth come back, in a few steps", async () => {
  const { ws, store, sink } = open();
  const names = Array.from({ length: 30 }, (_, i) => `${i}`).sort();
  for (const name of names) await ws.fs.mkdir(`top/${name}`, { recursive: true });
  sink("top", { levels: MAX_DEPTH, name: "d" });
  const bottom = `top/${"d/".repeat(MAX_DEPTH)}`;
  await ws.history.snapshot("before");
  await ws.fs.rm(bottom, { recursive: true });
  const id = store.history.startRestore("before");
  for (let steps = 0; store.history.step(); steps++) expect(steps).toBeLessThan(10);
  expect([store.history.result(id).conflicts, await ws.fs.readdir(bottom)]).toEqual([[], names]);
});

test("a page of a diff stays small however long its paths are", async () => {
  const { ws, sink } = open();
  await ws.history.snapshot("empty");
  await ws.fs.mkdir("top");
  sink("top", { levels: 300, name: COSTLY });
  const { changes, cursor } = await ws.history.diff({ from: "empty" });
  expect(changes.map(({ path }) => path).join("").length).toBeLessThan(3 * 1024 * 1024);
  expect(cursor).toBeDefined();
});

test("a daemon's commit is applied though others have since made its paths too long together", async () => {
  const { ws, store, sink, mount, conflicts } = open();
  const names = [..."abcde"];
  for (const name of names) await ws.fs.mkdir(name);
  const machine = mount();
  const dirs = names.map((name) => machine.find(name));
  const files = dirs.map((dir) => machine.blocking(() => machine.replica.create(dir, "f", FILE)));
  for (const name of names) sink(name, { levels: 250, name: COSTLY });
  machine.flush();
  expect([conflicts(), files.map(({ id }) => store.inode(id)?.name)]).toEqual([[], Array(5).fill("f")]);
});

test("a daemon's file is kept though the long path to it was deleted, and its commit stays small", async () => {
  const { ws, store, sink, mount } = open();
  await ws.fs.mkdir("top");
  sink("top", LONG);
  const machine = mount();
  const bottom = machine.find(`top/${`${LONG.name}/`.repeat(LONG.levels)}`);
  const { id } = machine.blocking(() => machine.replica.create(bottom, "f", FILE));
  await ws.fs.rm("top", { recursive: true });
  machine.replica.sync.seal();
  expect([...machine.journal.values()][0].json.length).toBeLessThan(MAX_MESSAGE_BYTES / 8);
  machine.flush();
  expect(store.inode(id)?.name).toBe("f");
});
