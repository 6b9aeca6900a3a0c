/** Orders of events that once went wrong, each played step by step between a replica and the store. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ARCHIVED_REV, collect, exchange, WORKSPACE } from "../../dofs/src/index.ts";
import { drain, find, openStore } from "../../dofs/test/store-fixture.ts";
import { nativeCodec } from "../src/codec.ts";
import { Replica } from "../src/replica/replica.ts";

/** A store that holds these files, and `there`, which edits it as another writer would. */
function storeWith(files) {
  const { store, edit } = openStore();
  const there = (work) => edit({}, work);
  for (const [name, text] of Object.entries(files)) there(({ write }) => write(`/workspace/${name}`, text));
  return { store, there };
}

/** A replica whose clock stands still, and whose calls wait until the test lets them go. It sends no chunks. */
class Driven {
  replica;
  /** How many sync calls it has made. */
  calls = 0;
  barriersEnded = 0;
  private call;
  private commits = new Map();
  private uploads = [];

  constructor(
    private store,
    { key = "box", firstRows = 100 } = {},
  ) {
    const folder = mkdtempSync(join(tmpdir(), "dws-races-"));
    const lease = store.replicas.register(key).number;
    this.ask = (request) => structuredClone(exchange(store, { replica: lease, originOf: () => ({}) }, request));
    const want = { inodes: [WORKSPACE], entries: [] };
    const first = this.ask({ want, list: [[WORKSPACE, ""]], rows: firstRows, held: [] });
    const setup = { key, lease, first, folder, maxCacheBytes: 1 << 22, maxPendingBytes: 1 << 22 };
    const send = (message) => this.receive(message);
    this.replica = new Replica(setup, send, nativeCodec.hash, () => 0);
    onTestFinished(() => {
      this.replica.close();
      rmSync(folder, { recursive: true });
    });
  }

  node(name) {
    return this.replica.lookup(this.replica.root, name);
  }

  text(name) {
    const bytes = Buffer.alloc(this.node(name).size);
    this.replica.data.read(this.node(name), 0, bytes);
    return bytes.toString();
  }

  /** Writes over the start of a file, as a commit of its own. */
  write(node, text) {
    this.replica.write(node, 0, Buffer.from(text));
    this.replica.startSync();
  }

  post(message) {
    this.replica.receive(message);
    this.replica.advance();
  }

  /** The store runs the next call, if there is one. Returns the step that hands the reply to the replica. */
  serve() {
    for (const sequence of this.uploads.splice(0)) this.post({ type: "uploaded", sequence });
    if (!this.call) return undefined;
    const { request, ticket } = this.call;
    this.call = undefined;
    const reply = this.ask({ ...request, commit: ticket && { ...this.commits.get(ticket.sequence), ...ticket } });
    return () => this.post({ type: "reply", reply });
  }

  /** Lets calls go until the replica has no more to make. */
  settle() {
    for (let deliver = this.serve(); deliver; deliver = this.serve()) deliver();
  }

  catchUp() {
    this.post({ type: "catchUp", token: 1, rev: this.store.rev });
    this.settle();
  }

  private receive(message) {
    if (message.type === "commit") this.commits.set(message.sequence, JSON.parse(message.json));
    if (message.type === "commit" || message.type === "upload") this.uploads.push(message.sequence);
    if (message.type === "done") this.barriersEnded++;
    if (message.type !== "sync") return;
    this.call = message;
    this.calls++;
  }
}

test("a catch-up makes no call of its own when the call in flight brings its revision", () => {
  const { store, there } = storeWith({});
  const box = new Driven(store);
  there(({ write }) => write("/workspace/f", "new"));
  box.post({ type: "poke" });
  box.catchUp();
  expect(box).toMatchObject({ calls: 1, barriersEnded: 1 });
  expect(box.text("f")).toBe("new");
});

test("a catch-up asks again when the call in flight was answered before its revision", () => {
  const { store, there } = storeWith({ f: "old" });
  const box = new Driven(store);
  box.post({ type: "poke" });
  const deliver = box.serve();
  box.post({ type: "catchUp", token: 1, rev: there(({ write }) => write("/workspace/f", "new")) });
  deliver();
  expect(box.barriersEnded).toBe(0);
  box.settle();
  expect(box).toMatchObject({ calls: 2, barriersEnded: 1 });
  expect(box.text("f")).toBe("new");
});

test("a write through the outdated node of a file that was deleted and came back shows under its present name", () => {
  const { store, there } = storeWith({ f: "old" });
  const [box, other] = [new Driven(store), new Driven(store, { key: "other" })];
  const outdated = box.node("f");
  there(({ rm }) => rm("/workspace/f"));
  box.catchUp();
  // The same bytes, so that the later write meets no conflict and is not echoed.
  other.write(other.node("f"), "old");
  other.settle();
  box.catchUp();
  expect(box.node("f")).not.toBe(outdated);
  expect(box.node("f").id).toBe(outdated.id);

  box.write(outdated, "new");
  box.settle();
  expect([find(store, "/workspace/f").content.inline, box.text("f")]).toEqual(["new", "new"]);
});

test("a file that is deleted at any step of a collection can be edited by a replica that has yet to hear", () => {
  for (let steps = 0, over = false; !over; steps++) {
    const { store, there } = storeWith({ f: "a chunk's worth ".repeat(100) });
    const box = new Driven(store);
    const [[, hash]] = box.node("f").content.chunks;
    const isAwaited = (chunk) => store.drops.isUnknownTo(store.replicas.lastLease, box.replica.sync.cursor, chunk);
    const collection = collect(store, { graceMs: 0, keepCheckpoints: 0, archiveCommits: false, isAwaited });
    for (let step = 0; step < steps; step++) over = collection.next().done;
    there(({ rm }) => rm("/workspace/f"));
    drain(collection);

    // Growing the file keeps its chunk, which the replica has never fetched.
    box.replica.truncate(box.node("f"), 1_000_000);
    box.replica.startSync();
    box.settle();
    expect(find(store, "/workspace/f")?.content, `after ${steps} steps`).toMatchObject({
      size: 1_000_000,
      chunks: [[0, hash]],
    });
  }
});

test("a node that follows a second conflict copy leaves the first one's name", () => {
  const { store, there } = storeWith({ f: "old" });
  const box = new Driven(store);
  const copies = () => store.dirents.listInodes(WORKSPACE, "f", 10).entries.map(({ name }) => name);
  box.write(box.node("f"), "mine 1");
  box.write(box.node("f"), "mine 2");
  there(({ write }) => write("/workspace/f", "theirs"));
  box.serve()();
  const [first] = copies();
  there(({ write }) => write(`/workspace/${first}`, "theirs in the copy"));
  box.catchUp();

  const second = copies().find((name) => name !== first);
  expect(["f", first, second].map((name) => box.text(name))).toEqual(["theirs", "theirs in the copy", "mine 2"]);
});

test("a partly listed directory that was emptied is listed again once the log is archived", () => {
  const { store, there } = storeWith({ b: "", c: "", y: "", z: "" });
  const box = new Driven(store, { firstRows: 1 });
  there(({ rm }) => ["b", "c"].map((name) => rm(`/workspace/${name}`)));
  box.catchUp();
  expect(box.replica.root.entries).toMatchObject({ listedTo: "c", complete: false, byName: new Map() });

  const rev = there(({ write }) => write("/workspace/a", "new"));
  store.meta.set(ARCHIVED_REV, rev);
  box.catchUp();
  expect(box.node("a")?.size).toBe(3);
});

test("removing a name that arrived for an unlinked file leaves its link count at zero", () => {
  const { store, there } = storeWith({ f: "old" });
  const box = new Driven(store);
  const [{ root }, file] = [box.replica, box.node("f")];
  box.replica.unlink(root, "f");
  there(({ ln }) => ln("/workspace/f", "/workspace/g"));
  box.post({ type: "poke" });
  box.settle();
  expect(box.node("g")).toBe(file);

  box.replica.unlink(root, "g");
  expect(file.nlink).toBe(0);
});
