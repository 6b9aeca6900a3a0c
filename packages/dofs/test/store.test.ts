import { expect, test } from "vitest";
import {
  archiveEvents,
  decodeName,
  encodeName,
  migrate,
  pathOf,
  placesOf,
  queryEvents,
  ROOT,
  STORE_MIGRATIONS,
  WORKSPACE,
} from "../src/index.ts";
import { drain, find, listing, openStore } from "./store-fixture.ts";

test("a new store holds an empty /workspace, and keeps its identity when opened again", () => {
  const { store, sql } = openStore();
  expect(Object.keys(listing(store))).toEqual(["/workspace"]);
  expect(store.rev).toBe(0);
  expect(openStore({ sql }).store.identity).toBe(store.identity);
});

test("a commit that throws, or that changes nothing, writes nothing", () => {
  const { store, edit, sql } = openStore();
  expect(() => edit({}, (fs) => [fs.write("/a", "x"), fs.mkdir("/a")])).toThrow("EEXIST");
  const written = sql.counts.rowsWritten;
  expect(edit({ exec: "idle" }, (fs) => find(fs.tx, "/a"))).toBe(0);
  expect(sql.counts.rowsWritten).toBe(written);
  expect(find(store, "/a")).toBeUndefined();
  expect(store.history.checkpoints()).toEqual([]);
});

test.each([
  ["ENOTEMPTY", (fs) => fs.rm("/d")],
  ["EINVAL", (fs) => fs.mv("/d", "/d/e/d")],
  ["EISDIR", (fs) => fs.mv("/f", "/d")],
  ["ENOTDIR", (fs) => fs.mv("/d", "/f")],
  ["EPERM", (fs) => fs.ln("/d", "/g")],
  ["EBUSY", (fs) => fs.rm("/workspace")],
  ["ENAMETOOLONG", (fs) => fs.mkdir(`/${"n".repeat(256)}`)],
  ["ESTALE", (fs) => fs.tx.setContent(find(fs.tx, "/f"), { size: 600, inline: "", chunks: [[0, "a".repeat(64)]] })],
])("the tree rules refuse with %s and leave the tree alone", (code, work) => {
  const { store, edit } = openStore();
  edit({}, (fs) => [fs.mkdir("/d"), fs.mkdir("/d/e"), fs.write("/f", "x")]);
  const before = listing(store);
  edit({}, (fs) => expect(() => work(fs)).toThrow(code));
  expect(listing(store)).toEqual(before);
});

test("a hard-linked file keeps its first name while that lasts, and then takes another", () => {
  const { store, edit } = openStore();
  edit({}, (fs) => [fs.write("/a", "x"), fs.ln("/a", "/b")]);
  edit({}, (fs) => [fs.ln("/a", "/c"), fs.rm("/b")]);
  const first = find(store, "/c");
  edit({}, (fs) => fs.ln("/a", "/d"));
  expect(find(store, "/d")).toMatchObject({ name: first.name, nlink: 3 });
  edit({}, (fs) => [fs.rm("/a"), fs.rm("/c")]);
  expect(find(store, "/d")).toMatchObject({ id: first.id, parent: ROOT, name: "d", nlink: 1 });
  edit({}, (fs) => fs.rm("/d"));
  expect(store.inode(first.id)).toBeUndefined();
  edit({}, (fs) => fs.write("/a", "x"));
  expect(find(store, "/a").id).toBeGreaterThan(first.id);
});

test("names are bytes, listed in byte order, and times keep their nanoseconds", () => {
  const { store, edit } = openStore();
  const names = ["1", "Z", "a", encodeName("é"), encodeName("😀"), "\xff\xfe"];
  edit({}, (fs) => names.toReversed().map((name) => fs.write(`/workspace/${name}`, "\0\xffx")));
  expect(store.dirents.list(WORKSPACE, "", 10).map(({ name }) => name)).toEqual(names);
  expect(names.map((name) => encodeName(decodeName(name)))).toEqual(names);
  const times = { atime: [-5, 1], mtime: [9_000_000_000, 999_999_999] };
  edit({}, ({ tx }) => tx.setAttributes(find(tx, "/workspace/a"), { ...times, xattr: ["user.\xff", "\0\x80"] }));
  const expected = { ...times, xattrs: [["user.\xff", "\0\x80"]], content: { inline: "\0\xffx" } };
  expect(find(store, "/workspace/a")).toMatchObject(expected);
});

test("a commit's event names its origin and tells each path, whatever moves later", () => {
  const { store, edit } = openStore();
  edit({}, (fs) => [fs.mkdir("/d"), fs.write("/d/f", "x")]);
  const rev = edit({ actor: "agent", exec: "e" }, (fs) => fs.write("/d/f", "xyz"));
  edit({}, (fs) => fs.mv("/d", "/moved"));
  const [event] = queryEvents(store, { exec: "e" }).events;
  expect(event).toMatchObject({ seq: rev, kind: "commit", actor: "agent" });
  const [[id, , , sizeChange]] = event.data.inodes;
  expect([pathOf((at) => placesOf(event.data).get(at), id), sizeChange]).toEqual(["/d/f", 2]);
});

test("migrations run once each, roll back whole, and refuse a newer database", () => {
  const { sql } = openStore();
  const steps = [["CREATE TABLE t (a)"], ["ALTER TABLE t ADD COLUMN b"]];
  migrate(sql, "part", steps.slice(0, 1));
  expect(() => migrate(sql, "part", [...steps, ["NOT SQL"]])).toThrow();
  migrate(sql, "part", steps);
  migrate(sql, "part", steps);
  expect(sql.query("SELECT a, b FROM t")).toEqual([]);
  migrate(sql, "store", [...STORE_MIGRATIONS, []]);
  expect(() => openStore({ sql })).toThrow("upgrade durable-workspace");
});

test("events are found by kind, key, version, time and sequence, both ways", () => {
  const { store, edit, clock } = openStore();
  const append = (key, version) => store.events.append({ kind: "note", key, version, data: { key } });
  const seqs = (query) => queryEvents(store, query).events.map(({ seq }) => seq);
  const [a1, b1] = [append("a", 1), append("b", 1)];
  const commit = edit({}, (fs) => fs.write("/f", ""));
  const since = clock.ms + 1;
  const a2 = append("a", 2);
  expect(seqs({ kind: "note", key: "a" })).toEqual([a1, a2]);
  expect(seqs({ kind: "commit" })).toEqual([commit]);
  expect(seqs({ version: 1, reverse: true })).toEqual([b1, a1]);
  expect(seqs({ key: "a", reverse: true, limit: 1 })).toEqual([a2]);
  expect([seqs({ since }), seqs({ until: since, after: a1, before: commit })]).toEqual([[a2], [b1]]);
  expect(seqs({ after: queryEvents(store, { limit: 3 }).next })).toEqual([a2]);
});

test("archiving keeps the head, spares what it is told to, and says how far commits are gone", () => {
  const { store, edit } = openStore();
  for (const key of ["keep", "drop"]) store.events.append({ kind: "note", key, data: null });
  const rev = edit({}, (fs) => fs.write("/f", ""));
  const { nextId } = store.events.head();
  expect(drain(archiveEvents(store, { through: 99, keep: ({ key }) => key === "keep" }))).toBe(2);
  expect(queryEvents(store).events.map(({ kind, key }) => key ?? kind)).toEqual(["keep", "archive"]);
  expect(store.events.head()).toEqual({ seq: rev + 1, rev, nextId });
  expect(store.meta.get("archived-rev")).toBe(rev);
});
