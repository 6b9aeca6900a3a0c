import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { CountingSql } from "../../core/src/storage.ts";
import { Store } from "../../dofs/src/index.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { family } from "./local-family.ts";

const EVERYTHING = { graceMs: 0, keepCheckpoints: 0 };
const lines = ({ changes }) => changes.map(({ type, path }) => `${type} ${path.replace("/workspace/", "")}`);
const storeOf = ({ storages }) => new Store({ sql: new CountingSql(storages.get("main")), codec: nativeCodec });

/** What a driver records of a command that it saw no write of. */
function exitIdle(store, exec) {
  for (const data of [{ phase: "start" }, { phase: "exit", exitCode: 0, changeCount: 0 }])
    store.events.append({ kind: "exec", exec, data: { command: exec, ...data } });
}

test("a diff of a work's own changes obeys every other option, on every page", async () => {
  const { ws } = family();
  await ws.fs.writeFile(".gitignore", "*.log\n");
  for (const path of ["src/a", "src/b", "src/c.log", "src/d.map", "top"]) {
    await ws.as({ label: "turn" }).fs.writeFile(path, "mine\n", { recursive: true });
    await ws.fs.writeFile(`${path}-theirs`, "theirs\n");
  }
  const options = { label: "turn", own: true, path: "src", exclude: "*.map", gitignore: true, patch: true, limit: 1 };
  const pages = [await ws.history.diff(options)];
  await expect(ws.history.diff({ label: "turn", cursor: pages[0].cursor })).rejects.toThrow(/cursor is from another/);
  while (pages.at(-1).cursor) pages.push(await ws.history.diff({ ...options, cursor: pages.at(-1).cursor }));
  expect(pages.flatMap(lines).sort()).toEqual(["added src", "added src/a", "added src/b"]);
  expect(pages.flatMap(({ patch }) => patch.match(/^\+.*/gm) ?? [])).toEqual([
    "+++ b/src/a",
    "+mine",
    "+++ b/src/b",
    "+mine",
  ]);
  expect(lines(await ws.history.diff({ label: "turn" }))).toContain("added src/a-theirs");
});

test("a dry run shows nowhere, and says what the real undo then does", async () => {
  const { ws } = family();
  const names = Array.from({ length: 1100 }, (_, n) => `f${n}`);
  await ws.as({ label: "turn" }).fs.batch(names.map((path) => ({ op: "writeFile", path, data: "" })));
  await ws.fs.writeFile("f7", "theirs");
  const state = () => Promise.all([ws.history.log(), ws.history.checkpoints(), ws.fs.stat("."), ws.fs.stat("f0")]);
  const [before, { rev }] = [await state(), await ws.status()];
  const { changes, changeCount, conflicts, ...preview } = await ws.history.undo({ label: "turn", dryRun: true });
  expect(preview).toEqual({ id: "", rev, dryRun: true, undone: { label: "turn" } });
  expect([changes.length, changeCount, conflicts.length, await state()]).toEqual([1000, 1099, 1, before]);
  expect(await ws.history.undo({ label: "turn" })).toMatchObject({ changes, changeCount, conflicts });
});

test("a bare undo finds the rest of a command after an undo of some of its paths", async () => {
  const { ws } = family();
  await ws.fs.writeFile("earlier", "", { exec: "earlier" });
  for (const path of ["d/a", "d/b", "dd", "e"]) await ws.fs.writeFile(path, "", { exec: "x", recursive: true });
  const some = await ws.history.undo({ paths: ["d/", "/workspace/e"] });
  expect(lines(some)).toEqual(["deleted d", "deleted d/a", "deleted d/b", "deleted e"]);
  expect((await ws.history.log())[0].summary).toBe("undo x --path /workspace/d --path /workspace/e");
  expect(await ws.history.undo()).toMatchObject({ undone: { exec: "x" }, changeCount: 1, conflicts: [] });
  expect((await ws.history.undo()).undone).toEqual({ exec: "earlier" });
});

test("a bare undo goes past a command whose every path has been undone", async () => {
  const { ws } = family();
  await ws.fs.writeFile("earlier", "", { exec: "earlier" });
  for (const path of "ab") await ws.fs.writeFile(path, "", { exec: "x" });
  expect((await ws.history.undo({ paths: ["a"] })).remaining).toBe(true);
  expect((await ws.history.undo({ paths: ["b"] })).remaining).toBeUndefined();
  expect((await ws.history.undo()).undone).toEqual({ exec: "earlier" });
});

test("a restore with ifRev is refused once the tree has changed, by a write or by a job that was waiting", async () => {
  const { ws } = family();
  await ws.history.snapshot("empty");
  await ws.fs.writeFile("a", "");
  const preview = () => ws.history.restore("empty", { dryRun: true });
  const first = await preview();
  expect(lines(first)).toEqual(["deleted a"]);
  await ws.as({ label: "big" }).fs.batch(Array.from({ length: 900 }, (_, n) => ({ op: "mkdir", path: `d${n}` })));
  await expect(ws.history.restore("empty", { ifRev: first.rev })).rejects.toMatchObject({ code: "ESTALE" });
  const undoing = ws.history.undo({ label: "big" });
  const halfway = ws.history.restore({ to: "empty", ifRev: (await ws.status()).rev });
  await expect(halfway).rejects.toThrow(/ESTALE.*ifRev/);
  await undoing;
  expect(lines(await ws.history.restore("empty", { ifRev: (await preview()).rev }))).toEqual(["deleted a"]);
});

test("an undo that took nothing back says so, and can be tried again", async () => {
  const { ws } = family();
  await ws.fs.writeFile("earlier", "", { exec: "earlier" });
  await ws.fs.writeFile("a", "mine", { exec: "x" });
  const { rev } = await ws.as({ label: "theirs" }).fs.writeFile("a", "theirs");
  const nothing = { undone: { exec: "x" }, rev, changes: [], changeCount: 0, conflicts: [{ path: "/workspace/a" }] };
  for (const work of [{ exec: "x" }, undefined, undefined]) expect(await ws.history.undo(work)).toMatchObject(nothing);
  expect((await ws.history.log())[0]).toMatchObject({ summary: "undo x (took nothing back)", changeCount: 0 });
  await ws.history.undo({ label: "theirs" });
  expect(lines(await ws.history.undo())).toEqual(["deleted a"]);
});

test("five turns of 60 calls each stay undoable", async () => {
  const { ws } = family();
  for (let n = 0; n < 300; n++) {
    await ws.as({ label: `turn-${Math.floor(n / 60)}` }).fs.writeFile(`f${n}`, "", { exec: `write-${n}` });
  }
  await ws.history.gc();
  expect(await ws.history.undo({ label: "turn-0" })).toMatchObject({ changeCount: 60, conflicts: [] });
  await expect(ws.history.undo({ exec: "write-100" })).rejects.toMatchObject({ code: "ESTALE" });
});

test("a label with no writes has no changes, and one with writes never passes for it", async () => {
  const world = family();
  const { history } = world.ws;
  expect(await history.undo({ label: "idle" })).toMatchObject({ changes: [], conflicts: [] });
  for (const own of [false, true]) expect(await history.diff({ label: "idle", own })).toEqual({ changes: [] });

  const unkept = family({ checkpoints: { keep: 0 } }).ws;
  for (const ws of [world.ws, unkept]) await ws.as({ label: "busy" }).fs.writeFile("a", "");
  const { checkpoints, rev } = storeOf(world);
  checkpoints.expire(
    Array.from({ length: 1200 }, (_, n) => ({ kind: n % 2 ? "exec" : "label", name: `${n}`, last: rev })),
  );
  checkpoints.expire(Array.from({ length: 1200 }, (_, n) => ({ kind: "exec", name: `more ${n}`, last: rev })));
  for (const ws of [world.ws, unkept]) {
    await ws.history.gc(EVERYTHING);
    await expect(ws.history.undo({ label: "busy" })).rejects.toMatchObject({ code: "ESTALE" });
    await expect(ws.history.diff({ label: "busy" })).rejects.toMatchObject({ code: "ESTALE" });
  }
});

test("work whose checkpoint expired for lack of space while it went on is refused", async () => {
  const { ws } = family({ bucket: undefined, maxBytes: 4 << 20 });
  await ws.fs.writeFile("big", randomBytes(5 << 19));
  await ws.fs.writeFile("big", "", { exec: "x" });
  await ws.fs.writeFile("other", randomBytes(5 << 19), { exec: "x" });
  await ws.fs.writeFile("small", "", { exec: "x" });
  const { history } = ws;
  const uses = [
    history.undo({ exec: "x" }),
    history.undo(),
    history.diff({ exec: "x", own: true }),
    history.restore("before:x"),
  ];
  await Promise.all(uses.map((use) => expect(use).rejects.toThrow(/ESTALE.*no longer whole/)));
  expect(await ws.fs.readdir(".")).toEqual(["big", "other", "small"]);
});

test("a bare undo does not pass over a command whose checkpoint has expired", async () => {
  const world = family({ checkpoints: { maxAgeMs: 1000 } });
  const { ws } = world;
  await ws.fs.writeFile("a", "", { exec: "long" });
  world.time += 600;
  await ws.fs.writeFile("b", "", { exec: "short" });
  await ws.fs.writeFile("c", "", { exec: "long" });
  world.time += 600;
  await ws.history.gc();
  await expect(ws.history.undo()).rejects.toThrow(/"long" has expired/);
});

test("writes that come after a command's end, or after its undo, are in the log and are undone", async () => {
  const world = family();
  const { ws } = world;
  await ws.fs.writeFile("earlier", "", { exec: "earlier" });
  exitIdle(storeOf(world), "server");
  for (const path of ["late", "later"]) {
    await ws.fs.writeFile(path, "", { exec: "server" });
    const entry = (await ws.history.log()).find(({ id }) => id === "server");
    expect(lines(entry)).toContain(`added ${path}`);
    expect(entry.changeCount).toBe(entry.changes.length);
    expect(await ws.history.undo()).toMatchObject({ undone: { exec: "server" }, changeCount: 1, conflicts: [] });
  }
  expect(await ws.fs.readdir(".")).toEqual(["earlier"]);
});

test("work that a driver could not attribute is refused, and the point before it can be restored", async () => {
  const world = family();
  const { ws } = world;
  const store = storeOf(world);
  await ws.fs.writeFile("earlier", "", { exec: "earlier" });
  exitIdle(store, "x");
  await ws.fs.writeFile("whose", "");
  store.checkpoints.doubt({ exec: "x", label: "turn" }, store.rev);
  await ws.history.gc({ graceMs: 0 });
  const { history } = ws;
  const uses = [history.undo(), history.undo({ label: "turn" }), history.diff({ exec: "x", own: true })];
  await Promise.all(uses.map((use) => expect(use).rejects.toThrow(/ENOTSUP.*cannot be told from/)));
  expect(lines(await history.restore("before:x"))).toEqual(["deleted whose"]);
});

test.each([
  ["undo", [{ label: "turn", path: "a" }], '"path"'],
  ["undo", [{ label: "turn", force: true }], '"force"'],
  ["undo", [{ label: "turn", dryRun: "no" }], "dryRun"],
  ["undo", [{ label: "turn", paths: "a" }], "paths"],
  ["undo", [{ label: "turn", paths: [] }], "paths"],
  ["undo", [{ label: "turn" }, { dryRun: true }], '"dryRun"'],
  ["undo", [{ exec: undefined }], "exec"],
  ["undo", ["x"], "must be an object"],
  ["restore", ["s", { paths: ["a"] }], '"paths"'],
  ["restore", [{ to: "s", force: true }], '"force"'],
  ["restore", [{ to: "s", path: "a" }, { path: "b" }], '"path" is given twice'],
  ["restore", [{ before: { label: "turn" }, dryRun: true }], "dryRun"],
  ["restore", ["s", { ifRev: "1" }], "ifRev"],
  ["diff", [{ from: "s", own: true }], "`own`"],
  ["diff", [{ from: "s", paths: ["a"] }], '"paths"'],
  ["diff", [{ from: "s", patch: "false" }], "patch"],
  ["snapshot", ["t", { force: true }], '"force"'],
  ["delete", ["s", { dryRun: true }], '"dryRun"'],
  ["list", [{ prefix: "s" }], '"prefix"'],
  ["checkpoints", [{ after: "x" }], '"after"'],
  ["log", [{ label: "turn" }], '"label"'],
  ["fork", ["f", { path: "a" }], '"path"'],
  ["fork", [{ name: "f", from: "s" }], '"from"'],
  ["gc", [{ dryRun: true }], '"dryRun"'],
  ["fsck", [{ repair: true }], '"repair"'],
])("%s refuses %j, names the option, and changes nothing", async (call, values, named) => {
  const { ws } = family();
  await ws.history.snapshot("s");
  await ws.as({ label: "turn" }).fs.writeFile("a", "", { exec: "x" });
  const log = await ws.history.log();
  const refusal = { name: "WorkspaceError", code: "EINVAL", message: expect.stringContaining(named) };
  await expect(ws.history[call](...values)).rejects.toMatchObject(refusal);
  expect([await ws.history.log(), await ws.fs.readdir(".")]).toEqual([log, ["a"]]);
});
