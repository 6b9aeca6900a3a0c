import { expect, test } from "vitest";
import { beginImport, collect, exportPage, fsck, importPage } from "../src/index.ts";
import { allChanges, drain, find, finish, fork, listing, openStore } from "./store-fixture.ts";

const texts = (store) =>
  Object.fromEntries(Object.entries(listing(store)).flatMap(([path, { data }]) => (data ? [[path, data]] : [])));
const summary = (history, options) =>
  allChanges(history, options)
    .map(({ type, path, from }) => `${type} ${from ? `${from} ` : ""}${path}`)
    .sort();
const undo = (history, work) => finish(history, history.startUndo(work));
const failure = (work) => {
  try {
    work();
  } catch ({ code, reason }) {
    return [code, reason];
  }
};

test("rm -rf of 10,000 files is undone to the same listing, though the store restarts at every step", () => {
  const { store, history, edit, sql } = openStore();
  for (let d = 0; d < 20; d++) {
    edit({}, (fs) => {
      fs.mkdir(`/workspace/d${d}`);
      for (let f = 0; f < 500; f++) fs.write(`/workspace/d${d}/f${f}`, `${d} ${f}`);
      fs.ln("/workspace/d0/f0", `/workspace/d${d}/link`);
    });
  }
  const before = listing(store);
  const paths = Object.keys(before).slice(1).reverse();
  while (paths.length > 0) edit({ exec: "rm" }, (fs) => paths.splice(0, 1500).map(fs.rm));
  const id = history.startUndo({ exec: "rm" });
  let steps = 0;
  while (openStore({ sql }).history.step()) steps++;
  expect(steps).toBeGreaterThan(5);
  expect(history.result(id).conflicts).toEqual([]);
  expect(listing(store)).toEqual(before);
});

test("undoing a command that filled a new directory reads a few rows for each file", () => {
  const { store, history, edit, sql } = openStore();
  edit({ exec: "install" }, (fs) => {
    fs.mkdir("/workspace/d");
    for (let f = 0; f < 500; f++) fs.write(`/workspace/d/f${f}`, "");
  });
  const read = sql.counts.rowsReturned;
  undo(history, { exec: "install" });
  expect(sql.counts.rowsReturned - read).toBeLessThan(20 * 500);
  expect(Object.keys(listing(store))).toEqual(["/workspace"]);
});

test("an undo that no commit can hold stops with a conflict, and does not block the next", () => {
  const { store, history, edit } = openStore();
  // JSON takes six bytes for each of these. The deepest directory is the oldest, so all come back in one step.
  const name = "\x01".repeat(255);
  const chain = [];
  edit({}, (fs) => chain.push(fs.mkdir("/top").id));
  for (let half = 0; half < 2; half++) {
    edit({}, (fs) => {
      for (let n = 0; n < 700; n++) {
        chain.push(fs.mkdir("/new").id);
        fs.mv("/top", `/new/${name}`);
        fs.mv("/new", "/top");
      }
    });
  }
  while (chain.length > 0) {
    edit({ exec: "deep" }, ({ tx }) => {
      for (const dir of chain.splice(0, 700).map((id) => tx.inode(id))) tx.unlink(tx.parentOf(dir), dir.name);
    });
  }
  edit({ exec: "next" }, (fs) => fs.write("/a", "a"));
  expect(undo(history, { exec: "deep" }).conflicts).toEqual([
    { path: "/", kept: "/", reason: expect.stringMatching(/stopped halfway.*at most/) },
  ]);
  undo(history, { exec: "next" });
  expect(find(store, "/a")).toBeUndefined();
});

test("undoing the middle of three commands keeps the other two, and what others wrote while it ran", () => {
  const { store, history, edit } = openStore();
  edit({ exec: "1" }, (fs) => [fs.write("/one", "1"), fs.write("/shared", "1")]);
  edit({ exec: "2" }, (fs) => [fs.mkdir("/out"), fs.write("/out/two", "2")]);
  edit({}, (fs) => fs.write("/out/api", "api"));
  edit({ exec: "server" }, (fs) => fs.write("/log", "log"));
  edit({ exec: "2" }, (fs) => [fs.write("/shared", "2"), fs.write("/out/two", "22")]);
  edit({ exec: "3" }, (fs) => fs.write("/three", "3"));
  expect(undo(history, { exec: "2" }).conflicts).toEqual([]);
  expect(texts(store)).toEqual({ "/one": "1", "/shared": "1", "/out/api": "api", "/log": "log", "/three": "3" });
  const { rev } = store;
  expect(undo(history, { exec: "2" })).toMatchObject({ rev, conflicts: [] });
});

test.each([
  ["edited, then edited", (fs) => fs.write("/f", "mine"), (fs) => fs.write("/f", "theirs"), "/f"],
  ["made, then edited", (fs) => fs.write("/g", "mine"), (fs) => fs.write("/g", "theirs"), "/g"],
  ["made, then saved over", (fs) => fs.write("/g", "mine"), (fs) => [fs.write("/t", "x"), fs.mv("/t", "/g")], "/g"],
  ["edited, then saved over", (fs) => fs.write("/f", "mine"), (fs) => [fs.write("/t", "x"), fs.mv("/t", "/f")], "/f"],
  ["edited, then deleted", (fs) => fs.write("/f", "mine"), (fs) => fs.rm("/f"), "/f"],
  ["deleted, then made again", (fs) => fs.rm("/f"), (fs) => fs.write("/f", "theirs"), "/f"],
  ["moved, then edited", (fs) => fs.mv("/f", "/g"), (fs) => fs.write("/g", "theirs"), "/g"],
  ["moved, then its old name taken", (fs) => fs.mv("/f", "/g"), (fs) => fs.write("/f", "theirs"), "/g"],
  ["saved over, then deleted", (fs) => [fs.write("/t", "x"), fs.mv("/t", "/f")], (fs) => fs.rm("/f"), "/f"],
])("a file %s by another is left, and reported once", (_, mine, theirs, kept) => {
  const { store, history, edit } = openStore();
  edit({}, (fs) => fs.write("/f", "base"));
  edit({ label: "turn" }, mine);
  edit({}, theirs);
  const before = texts(store);
  expect(undo(history, { label: "turn" }).conflicts).toMatchObject([{ kept }]);
  expect(texts(store)).toEqual(before);
});

test("a directory that was made again, and holds another's file, takes its old entries back", () => {
  const { store, history, edit } = openStore();
  edit({}, (fs) => [fs.mkdir("/dist"), fs.write("/dist/a", "old")]);
  edit({ exec: "build" }, (fs) => [fs.rm("/dist/a"), fs.rm("/dist"), fs.mkdir("/dist"), fs.write("/dist/a", "new")]);
  edit({}, (fs) => fs.write("/dist/note", "theirs"));
  expect(undo(history, { exec: "build" }).conflicts).toEqual([]);
  expect(texts(store)).toEqual({ "/dist/a": "old", "/dist/note": "theirs" });
});

test("restoring one path brings back its parents and its ids, and touches nothing else", () => {
  const { store, history, edit } = openStore();
  edit({}, (fs) => [fs.mkdir("/a"), fs.mkdir("/a/b"), fs.write("/a/b/f", "f"), fs.write("/a/g", "g")]);
  const before = listing(store);
  history.snapshot("s");
  edit({}, (fs) => [["/a/b/f", "/a/b", "/a/g", "/a"].map(fs.rm), fs.write("/new", "new")]);
  finish(history, history.startRestore("s", {}, ["a", "b"]));
  expect(texts(store)).toEqual({ "/a/b/f": "f", "/new": "new" });
  for (const path of ["/a/b", "/a/b/f"]) expect(listing(store)[path]).toEqual(before[path]);
  expect(() => history.startRestore("s", {}, ["typo"])).toThrow("/typo exists neither");
});

test("a diff is net, follows renames, and leaves out excluded subtrees", () => {
  const { history, edit } = openStore();
  const install = (fs) => [fs.mkdir("/deps"), fs.write("/deps/same", "same")];
  edit({}, (fs) => [
    install(fs),
    fs.mkdir("/src"),
    fs.write("/src/a", "a"),
    fs.write("/src/b", "b"),
    fs.write("/c", "c"),
  ]);
  history.snapshot("s");
  edit({}, (fs) => [fs.mv("/src", "/lib"), fs.write("/lib/a", "A"), fs.write("/tmp", "t"), fs.write("/lib/b", "B")]);
  edit({}, (fs) => [fs.mv("/tmp", "/c"), fs.write("/lib/b", "b"), fs.rm("/deps/same"), fs.rm("/deps"), install(fs)]);
  edit({}, (fs) => fs.write("/deps/new", "new"));
  const changes = ["added /deps/new", "modified /c", "modified /lib/a", "renamed /src /lib"];
  expect(summary(history, { from: "s" })).toEqual(changes);
  expect(summary(history, { from: "s", exclude: (path) => path === "/deps" })).toEqual(changes.slice(1));
  const versions = { path: "/c", before: { content: { inline: "c" } }, after: { content: { inline: "t" } } };
  expect(history.diff({ from: "s" }).changes[0]).toMatchObject(versions);
});

test("unknown and expired points give distinct errors, and change nothing", () => {
  const { store, history, edit } = openStore({ retention: { keepCheckpoints: 2 } });
  for (const exec of ["1", "2", "3"]) edit({ exec }, (fs) => fs.write(`/${exec}`, exec));
  history.snapshot("s");
  const { cursor } = history.diff({ from: { before: { exec: "2" } }, limit: 1 });
  const head = store.events.head();
  expect(history.checkpoints().map(({ name }) => name)).toEqual(["3", "2"]);
  expect(failure(() => history.startRestore("nope"))).toEqual(["ENOENT", "unknown-snapshot"]);
  expect(failure(() => history.startUndo({ label: "1" }))).toEqual(["ENOENT", "unknown-checkpoint"]);
  expect(failure(() => history.startUndo({ exec: "1" }))).toEqual(["ESTALE", "expired-checkpoint"]);
  expect(() => history.snapshot("s")).toThrow("EEXIST");
  for (const name of ["", "now", "a\nb"]) expect(() => history.snapshot(name)).toThrow("EINVAL");
  expect(() => history.diff({ from: "s", cursor: "junk" })).toThrow("EINVAL");
  expect([store.events.head(), history.busy]).toEqual([head, false]);
  drain(collect(store, { graceMs: 0, keepCheckpoints: 0 }));
  expect(failure(() => history.diff({ from: "s", cursor }))).toEqual(["ESTALE", "expired-cursor"]);
});

test("a label used again after it expired is refused, since it is no longer whole", () => {
  const { store, history, edit, clock } = openStore({ retention: { checkpointMs: 1000 } });
  edit({ label: "l" }, (fs) => fs.write("/a", "a"));
  clock.ms += 1000;
  drain(collect(store));
  edit({ label: "l" }, (fs) => fs.write("/b", "b"));
  const work = { label: "l" };
  for (const use of [() => undo(history, work), () => history.diff({ own: work }), () => history.at({ before: work })])
    expect(use).toThrow(/ESTALE.*no longer whole/);
  expect(texts(store)).toEqual({ "/a": "a", "/b": "b" });
});

test("a row is copied only if a retained revision can see it", () => {
  const { history, edit, sql } = openStore();
  const copies = () => sql.query("SELECT 1 FROM dws_past_inodes").length;
  const rewrite = () => ["1", "2", "3"].map((text) => edit({}, (fs) => fs.write("/f", text)));
  rewrite();
  expect(copies()).toBe(0);
  history.snapshot("s");
  rewrite();
  expect(copies()).toBe(1);
});

test("a fork has its own identity, reuses no id or lease, and needs an unused store", () => {
  const { store, history, edit } = openStore();
  edit({}, (fs) => [fs.write("/kept", "k".repeat(999)), fs.write("/gone", "g")]);
  const gone = find(store, "/gone").id;
  edit({}, (fs) => fs.rm("/gone"));
  const lease = store.replicas.register("daemon").number;
  const child = fork(store, "now");
  child.edit({}, (fs) => fs.write("/new", "n"));
  expect(find(child.store, "/new").id).toBeGreaterThan(gone);
  expect(child.store.replicas.register("daemon").number).toBeGreaterThan(lease);
  expect(child.store.identity).not.toBe(store.identity);
  expect(drain(fsck(child.store))).toEqual([]);
  expect(() => beginImport(child.store)).toThrow("EEXIST");

  const half = openStore();
  beginImport(half.store);
  expect(() => half.edit({}, (fs) => fs.mkdir("/d"))).toThrow("EBUSY");
  expect(() => importPage(half.store, exportPage(store, history.pin()))).toThrow("is not stored");
  expect(() => importPage(half.store, exportPage(store, history.pin(), { inode: 2 }))).toThrow("EINVAL");
});
