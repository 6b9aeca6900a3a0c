/** The authority's side of sync, under commits and trees that the simulator's replicas never make. */
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { pack } from "../../rpc/src/payload.ts";
import { syncReply, syncRequest } from "../../rpc/src/sync-shapes.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { checkRows } from "../../wsd/test/simulator/trees.ts";
import * as dofs from "../src/index.ts";
import { contentOf, drain, find, finish, listing, openStore } from "./store-fixture.ts";

const { CHUNK_SIZE, EMPTY_CONTENT, IDS_PER_LEASE, S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, WORKSPACE } = dofs;
const TIME = [5, 0];
const NOTHING = { want: { inodes: [], entries: [] }, list: [], rows: 0, held: [] };
const LARGE = "large ".repeat(200);
const DIRECTORY = dofs.newAttributes(S_IFDIR, TIME);
const text = (inline) => ({ size: inline.length, inline, chunks: [] });

/** A store with one replica attached. Each request and reply must be one that the wire carries. */
function attach() {
  const opened = openStore();
  const { store, sql } = opened;
  const { number } = store.replicas.register("key");
  const sync = (fields) => {
    const request = JSON.parse(JSON.stringify({ ...NOTHING, ...fields }));
    expect(syncRequest(request)).toBe(true);
    const reply = dofs.exchange(store, { replica: number, originOf: () => ({}) }, request);
    expect(syncReply(JSON.parse(new TextDecoder().decode(pack(reply, false)[0])))).toBe(true);
    return reply;
  };
  const commitOf = (operations, more = {}) => {
    const sequence = store.replicas.find("key").sequence + 1;
    return { replica: "key", sequence, parts: [{ operations }], whereabouts: [], ...more };
  };
  const commit = (operations, more = {}) => sync({ commit: commitOf(operations, more) }).outcome;
  const conflicts = () =>
    sql.query("SELECT data FROM dws_events WHERE kind = 'conflict'").map(({ data }) => JSON.parse(data));
  return { ...opened, number, sync, commitOf, commit, conflicts };
}

function creating(id, parent, name, content = EMPTY_CONTENT) {
  return { op: "create", time: TIME, id, parent, name, attributes: dofs.newAttributes(S_IFREG, TIME), content };
}

describe("arbitrary commits", () => {
  const mostly = (usual, odd) =>
    fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...usual) }, { weight: 1, arbitrary: fc.constantFrom(...odd) });
  const leased = Array.from({ length: 5 }, (_, i) => IDS_PER_LEASE + i);
  const oddIds = [dofs.ROOT, WORKSPACE, 9, 10, 11, 99, 2 * IDS_PER_LEASE, Number.MAX_SAFE_INTEGER];
  const id = mostly([3, 4, 5, 6, 7, 8, ...leased], oddIds);
  const parent = mostly([WORKSPACE, WORKSPACE, 3, 4, leased[0], leased[1]], [5, 8, ...oddIds]);
  const name = mostly(["a", "b", "c"], ["", ".", "..", "a/b", "\0", "a.conflict-4", "\xff".repeat(255)]);
  const mode = mostly([S_IFREG | 0o644, S_IFDIR | 0o755], [S_IFLNK | 0o777, S_IFIFO]);
  const stored = contentOf(openStore().store, LARGE);
  const [[, hash]] = stored.chunks;
  const content = mostly(
    [EMPTY_CONTENT, EMPTY_CONTENT, text("one"), text("two"), stored, { ...stored, chunks: [[0, "f".repeat(64)]] }],
    [
      { ...stored, size: 1 },
      { ...stored, inline: "x" },
      { size: 2 * CHUNK_SIZE, inline: "", chunks: [1, 0].map((window) => [window, hash]) },
      { size: 2 ** 50, inline: "", chunks: [] },
      text("\0"),
    ],
  );
  const tag = content.map((content) => dofs.contentTag(content, nativeCodec.hash));
  const shape = (op, fields) => fc.record({ op: fc.constant(op), time: fc.constant(TIME), id, ...fields });
  const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
  const attributes = mode.map((mode) => dofs.newAttributes(mode, TIME));
  const operation = fc.oneof(
    shape("create", { id: mostly(leased, oddIds), parent, name, attributes, content }),
    shape("link", { parent, name }),
    shape("unlink", { parent, name, tag }),
    shape("rename", {
      ...{ parent, name, toParent: parent, toName: name },
      ...{ displaced: maybe(fc.record({ id, tag })), exchange: mostly([false], [true]) },
    }),
    shape("attributes", { change: fc.record({ mode, xattr: maybe(fc.tuple(mostly(["user.a"], ["\0"]), name)) }) }),
    shape("write", { base: tag, content, mtime: fc.constant(TIME) }),
  );
  const round = fc.record({
    operations: fc.oneof(fc.tuple(operation), fc.array(operation, { minLength: 1, maxLength: 8 })),
    /** Which operations get the true place and content of their inode, so that they get past the guards. */
    informed: fc.nat(255),
    whereabouts: fc.array(fc.tuple(id, parent, name, mode, fc.constant(0), fc.constant(0)), { maxLength: 8 }),
    giveUp: maybe(fc.constant("ESTALE")),
  });

  function inform(store, operation) {
    const inode = store.inode(operation.id);
    if (!inode) return operation;
    if (operation.op === "write") return { ...operation, base: store.tagOf(inode) };
    if (operation.op !== "unlink" && operation.op !== "rename") return operation;
    return { ...operation, parent: inode.parent || WORKSPACE, name: inode.name, tag: store.tagOf(inode) };
  }

  /** Whether the tree shows what the operation asked for. A name that a replica cannot see counts as absent. */
  function shows({ store, number }, operation) {
    const inside = new Set(Object.entries(listing(store)).flatMap(([path, { id }]) => (isInside(path) ? [id] : [])));
    const meant = (id) =>
      [id, store.replicas.alias(number, id)].filter((id) => inside.has(id)).map((id) => store.inode(id));
    const at = (parent, name) => {
      const [dir = store.inode(WORKSPACE)] = meant(parent);
      return store.child(dir, name);
    };
    const [inode] = meant(operation.id);
    const holds = (found, content) => found !== undefined && dofs.sameContent(found.content, content);
    switch (operation.op) {
      case "create":
        return holds(inode, operation.content) && store.child(store.inode(inode.parent), inode.name).id === inode.id;
      case "link":
        return holds(at(operation.parent, operation.name), inode.content);
      case "unlink":
        return meant(operation.parent).length === 0 || !inode || at(operation.parent, operation.name)?.id !== inode.id;
      case "rename":
        return at(operation.toParent, operation.toName)?.id === inode.id;
      case "write":
        return meant(operation.id).some((found) => holds(found, operation.content));
      default:
        return !inode || (inode.mode & 0o777) === (operation.change.mode & 0o777);
    }
  }

  const isInside = (path) => /^\/workspace(\/|$)/.test(path);
  const outside = (store) => Object.entries(listing(store)).filter(([path]) => !isInside(path));
  const contents = (store) => Object.entries(listing(store)).map(([path, { mode, data }]) => [path, mode, data]);

  test("are each applied, reported or refused, leave the store sound, and can be taken back", () => {
    const seen = new Set();
    const property = fc.property(fc.array(round, { minLength: 4, maxLength: 12 }), (rounds) => {
      const world = attach();
      const { store, history, edit, sync, commitOf, conflicts } = world;
      edit({}, (fs) => {
        for (const path of ["a", "a/b"]) fs.mkdir(`/workspace/${path}`);
        for (const [path, data] of Object.entries({ b: "one", "a/a": "two", "a/b/c": LARGE, c: "" })) {
          fs.write(`/workspace/${path}`, data);
        }
        fs.ln("/workspace/b", "/workspace/a/c");
        fs.mkdir("/private");
        fs.write("/private/a", "one");
        fs.write("/a", "two");
      });
      edit({}, (fs) => fs.rm("/workspace/c"));
      history.snapshot("start");
      const [start, hidden] = [contents(store), outside(store)];
      for (const { operations: raw, informed, ...more } of rounds) {
        const operations = raw.map((operation, i) => (informed & (1 << i) ? inform(store, operation) : operation));
        const commit = commitOf(operations, more);
        const [before, reported] = [store.events.head(), conflicts().length];
        const { outcome, inodes } = sync({ commit, cursor: before.rev });
        const after = store.events.head();
        checkRows(store);
        expect(outside(store)).toEqual(hidden);
        expect(inodes.filter(({ id }) => hidden.some(([, row]) => row.id === id))).toEqual([]);
        expect([sync({ commit }).outcome, store.events.head()]).toEqual([outcome, after]);
        const last = operations.at(-1);
        if (outcome.status === "lacking") {
          seen.add("lacking");
          expect([after, more.giveUp]).toEqual([before, undefined]);
        } else if (conflicts().length > reported) {
          seen.add(outcome.refused.length > 0 ? "refused" : "reported");
          expect(outcome.exact).toBe(false);
        } else {
          if (after.rev > before.rev) seen.add(last.op);
          expect([shows(world, last), outcome.refused]).toEqual([true, []]);
        }
      }
      expect(drain(dofs.fsck(store))).toEqual([]);
      finish(history, history.startRestore("start"));
      expect(contents(store)).toEqual(start);
      checkRows(store);
      world.sql.db.close();
    });
    fc.assert(property, { seed: 1, numRuns: 70 });
    expect([...seen].sort().join(" ")).toBe("attributes create lacking link refused rename reported unlink write");
  });
});

describe("a commit", () => {
  test("cannot make an inode inside a deleted directory of the same id", () => {
    const { store, commit } = attach();
    const id = IDS_PER_LEASE;
    const outcome = commit([creating(id, id, "f")], { whereabouts: [[id, WORKSPACE, "d", S_IFDIR, 0, 0]] });
    checkRows(store);
    expect(outcome.refused).toEqual([[id, "EINVAL"]]);
  });

  test.each([
    ["says that it was a directory", (id) => [creating(id + 1, id, "inner")]],
    ["makes a directory with its id", (id) => [{ ...creating(id, WORKSPACE, "f"), attributes: DIRECTORY }]],
  ])("cannot keep a deleted file from being restored, though it %s", (_, operationsOn) => {
    const { store, history, edit, commit } = attach();
    const id = IDS_PER_LEASE;
    commit([creating(id, WORKSPACE, "f", text("precious"))]);
    history.snapshot("before");
    edit({}, (fs) => fs.rm("/workspace/f"));
    commit(operationsOn(id), { whereabouts: [[id, WORKSPACE, "f", S_IFDIR, 0, 0]] });
    finish(history, history.startRestore("before"));
    expect(find(store, "/workspace/f").content).toEqual(text("precious"));
  });

  test("reports no conflict for a file that only follows a refused one", () => {
    const { store, edit, commit, conflicts } = attach();
    edit({}, (fs) => fs.mkdir("/workspace/d"));
    const { id } = find(store, "/workspace/d");
    edit({}, (fs) => fs.rm("/workspace/d"));
    const unsent = { size: 9000, inline: "", chunks: [[0, "f".repeat(64)]] };
    commit([creating(IDS_PER_LEASE, id, "refused", unsent), creating(IDS_PER_LEASE + 1, WORKSPACE, "fine")], {
      whereabouts: [[id, WORKSPACE, "d", S_IFDIR, 0, 0]],
      giveUp: "ENOSPC",
    });
    expect(conflicts()).toMatchObject([{ path: "/workspace/d/refused", error: "ENOSPC" }]);
  });

  test("is applied though its conflict lies at the end of a path that is too long to log twice", () => {
    const { store, commit, conflicts } = attach();
    const { value: dir } = store.commit({}, (tx) => {
      let dir = tx.inode(WORKSPACE);
      for (let i = 0; i < 600; i++) dir = tx.create(dir, "\x01".repeat(255), DIRECTORY);
      tx.create(dir, "f", dofs.newAttributes(S_IFREG, TIME));
      return dir;
    });
    expect(commit([creating(IDS_PER_LEASE, dir.id, "f", text("mine"))])).toMatchObject({ refused: [] });
    const [{ path, kept }] = conflicts();
    expect(path).toMatch(/^….*\/f$/);
    expect(store.child(dir, kept.split("/").at(-1)).content.inline).toBe("mine");
  });

  test("holds only a few of the largest files in memory at once", () => {
    const { store, commit } = attach();
    const [[, hash]] = contentOf(store, LARGE).chunks;
    const chunks = Array.from({ length: dofs.MAX_FILE_CHUNKS / 8 }, (_, window) => [window, hash]);
    const ids = Array.from({ length: 20 }, (_, i) => {
      const content = { size: chunks.length * CHUNK_SIZE, inline: "", chunks };
      const attributes = dofs.newAttributes(S_IFREG, TIME);
      return store.commit({}, (tx) => tx.create(tx.inode(WORKSPACE), `f${i}`, attributes, content)).value.id;
    });
    const { rev } = store;
    const outcome = commit(ids.map((id) => ({ op: "attributes", time: TIME, id, change: { uid: 7 } })));
    expect(outcome).toMatchObject({ exact: true, rev: store.rev });
    expect(store.sql.query("SELECT id FROM dws_inodes WHERE uid = 7")).toHaveLength(ids.length);
    const perRevision = store.sql
      .query("SELECT data FROM dws_events WHERE seq > ?", rev)
      .map(({ data }) => JSON.parse(data).inodes.length * chunks.length);
    expect(Math.max(...perRevision)).toBeLessThanOrEqual(2 * dofs.MAX_FILE_CHUNKS);
  });
});

describe.each([
  ["small binary files", 2800, S_IFREG, (i) => [`f${i}`, text("\x01".repeat(512))]],
  ["long symlinks", 1100, S_IFLNK, (i) => [`l${i}`, text("\xe9".repeat(4095))]],
  ["names of control characters", 5600, S_IFREG, (i) => [`${i}`.padEnd(255, "\x01"), EMPTY_CONTENT]],
])("replies about a directory of %s", (_, count, type, entryOf) => {
  test("each fit in a message, and together hold every entry", () => {
    const { store, sync } = attach();
    for (let first = 0; first < count; first += 100) {
      store.commit({}, (tx) => {
        for (let i = first; i < first + 100; i++) {
          const [name, content] = entryOf(i);
          tx.create(tx.inode(WORKSPACE), name, dofs.newAttributes(type, TIME), content);
        }
      });
    }
    const listed = [];
    for (let done = false; !done; ) {
      const [page] = sync({ list: [[WORKSPACE, listed.at(-1)?.[0] ?? ""]], rows: dofs.MAX_LISTED_ROWS }).listings;
      listed.push(...page.entries);
      done = page.done;
    }
    const fed = [];
    for (let reply = { cursor: 0, deferred: NOTHING.want }; reply.cursor < store.rev || reply.deferred.entries[0]; ) {
      reply = sync({ cursor: reply.cursor, want: reply.deferred });
      fed.push(...reply.entries);
    }
    expect([listed.length, fed.length]).toEqual([count, count]);
  });
});
