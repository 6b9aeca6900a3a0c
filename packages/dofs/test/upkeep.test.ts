import { expect, test } from "vitest";
import { CHUNK_SIZE, collect, collectionDue, DEFAULT_GRACE_MS, fsck, makeRoom } from "../src/index.ts";
import { contentOf, drain, find, openStore } from "./store-fixture.ts";

const big = (text) => text.padEnd(600, ".");
const upload = (store, text) => contentOf(store, big(text)).chunks[0][1];
const isStored = (store, hash) => store.chunks.sizeOf(hash) !== undefined;

test("collection spares young, pinned and uploaded-again chunks, and is due only when it may free something", () => {
  const { store, edit, clock } = openStore();
  const [young, pinned, again] = ["young", "pinned", "again"].map((text) => upload(store, text));
  edit({}, (fs) => fs.write("/f", big("young")));
  expect(collectionDue(store)).toBeUndefined();
  edit({}, (fs) => fs.rm("/f"));
  expect(collectionDue(store)).toBeLessThanOrEqual(clock.ms + DEFAULT_GRACE_MS);
  drain(collect(store));
  expect(isStored(store, young)).toBe(true);
  expect(collectionDue(store)).toBeGreaterThan(clock.ms + DEFAULT_GRACE_MS / 2);
  clock.ms = collectionDue(store);
  upload(store, "again");
  drain(collect(store, { isPinned: (hash) => hash === pinned }));
  expect([young, pinned, again].map((hash) => isStored(store, hash))).toEqual([false, true, true]);
});

test.each([1, 200])("garbage that a commit takes up at any step of a collection stays, in %i windows", (windows) => {
  let taken = 0;
  for (let at = 0, steps = 1; at < steps; at++) {
    const { store, edit, history } = openStore();
    edit({}, (fs) => fs.write("/f", big("first")));
    const hash = upload(store, "garbage");
    const content = {
      size: windows * CHUNK_SIZE,
      inline: "",
      chunks: Array.from({ length: windows }, (_, i) => [i, hash]),
    };
    steps = 0;
    drain(collect(store, { graceMs: 0 }), () => {
      if (steps++ !== at || !isStored(store, hash)) return;
      edit({}, ({ tx }) => tx.setContent(find(tx, "/f"), content));
      history.snapshot("only here");
      edit({}, (fs) => fs.rm("/f"));
      taken++;
    });
    expect(drain(fsck(store))).toEqual([]);
  }
  expect(taken).toBeGreaterThan(2);
});

test("a collected chunk that lives in a bucket stays listed until the caller has deleted it", () => {
  const { store, sql } = openStore();
  const chunk = { hash: "ab".repeat(32), size: 70_000, data: null };
  store.chunks.put(chunk);
  expect(store.chunks.rows.find(chunk.hash)).toEqual(chunk);
  expect(() => store.chunks.get(chunk.hash)).toThrow("lives in a bucket");
  const heard = [];
  expect([drain(fsck(store, { inBucket: (hash) => void heard.push(hash) })), heard]).toEqual([[], [chunk.hash]]);
  expect(drain(collect(store, { graceMs: 0 })).freedBytes).toBe(chunk.size);
  expect(openStore({ sql }).store.chunks.released.list(10)).toEqual([chunk.hash]);
  store.chunks.released.forget([chunk.hash]);
  expect(store.chunks.released.list(10)).toEqual([]);
});

test("old aliases go, and recent ones stay", () => {
  const { store, clock } = openStore();
  store.replicas.setAlias(1, 10, 11);
  clock.ms += 31 * 24 * 60 * 60 * 1000;
  store.replicas.setAlias(1, 12, 13);
  drain(collect(store));
  expect([store.replicas.alias(1, 10), store.replicas.alias(1, 12)]).toEqual([undefined, 13]);
});

test("a full workspace gives up its oldest checkpoints first", () => {
  const { store, history, edit } = openStore();
  const noise = (seed) =>
    Array.from({ length: 3000 }, (_, i) => store.codec.hash(Buffer.from(`${seed} ${i}`))).join("");
  for (const exec of ["1", "2", "3", "4", "5", "6"]) edit({ exec }, (fs) => fs.write("/f", noise(exec)));
  const wanted = store.freeBytes + 150_000;
  drain(makeRoom(store, wanted));
  expect(store.freeBytes).toBeGreaterThanOrEqual(wanted);
  expect(history.checkpoints().map(({ name }) => name)).toEqual(["6", "5", "4"]);
});

test.each([
  ["missing-chunk", ["DELETE FROM dws_chunks"]],
  ["damaged-chunk", ["UPDATE dws_chunks SET data = x'0102'"]],
  ["link-count", ["UPDATE dws_inodes SET nlink = 2 WHERE name = 'f'"]],
  ["link-count", ["UPDATE dws_inodes SET nlink = 2 WHERE name = 'a'"]],
  ["unreachable", ["DELETE FROM dws_dirents WHERE name = 'f'"]],
  ["bad-entry", ["DELETE FROM dws_inodes WHERE name = 'f'"]],
  ["cycle", ["UPDATE dws_inodes SET parent = 4 WHERE id = 3", "UPDATE dws_dirents SET parent = 4 WHERE child = 3"]],
  ["cycle", ["INSERT INTO dws_dirents VALUES (4, 'loop', 3, 1, 0)"]],
])("fsck reports a planted %s: %s", (kind, statements) => {
  const { store, edit, sql } = openStore();
  edit({}, (fs) => [fs.mkdir("/a"), fs.mkdir("/a/b"), fs.write("/a/b/f", big("f"))]);
  expect(drain(fsck(store))).toEqual([]);
  for (const statement of statements) sql.query(statement);
  expect(drain(fsck(store)).map((problem) => problem.kind)).toContain(kind);
});

test("fsck finds no problem when a large directory changes between its steps", () => {
  const { store, edit } = openStore();
  edit({}, (fs) => Array.from({ length: 2500 }, (_, i) => fs.mkdir(`/d${i}`)));
  let moves = 0;
  const move = () => edit({}, (fs) => [fs.mv(`/d${2499 - moves}`, `/d${moves}/moved`), fs.mkdir(`/a${moves++}`)]);
  expect(drain(fsck(store), move)).toEqual([]);
  expect(moves).toBeGreaterThan(3);
});
