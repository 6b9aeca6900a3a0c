import { mkdirSync, rmSync } from "node:fs";
import { exchange, FsError, type Store, WORKSPACE } from "../../../dofs/src/index.ts";
import { nativeCodec } from "../../src/codec.ts";
import { numberOf } from "../../src/replica/outbox.ts";
import { Replica } from "../../src/replica/replica.ts";
import { Wait } from "../../src/replica/wait.ts";
import { hasGaps } from "../../src/sync/gap-filler.ts";
import { Space } from "./space.ts";
import { fillGaps, putChunks, storedChunk } from "./uploads.ts";

const NOTHING = { want: { inodes: [], entries: [] }, list: [], rows: 0, held: [] };
const overTheWire = (value) => JSON.parse(JSON.stringify(value));

/** A call had to wait while the link was stalled, so its program gave up. */
export class Stalled extends Error {}

/** A real replica, whose link moves one message at a time when it is told to. */
export class Machine {
  replica: Replica;
  /** Commits that the authority has not been seen to apply: what the journal would hold. */
  journal = new Map();
  /** Commits whose gaps have to be filled before their upload. */
  fills = [];
  uploads = [];
  fetches = [];
  /** The sync call in flight. It has a `reply` once the authority has run it. */
  call;
  commitsSent = 0;
  /** What the authority knows of this replica: the last revision that it has settled, and the chunks to spare. */
  settled = 0;
  pinned = [];
  arriving = new Set();
  /** No message moves. */
  stalled = false;
  /** Hears each outcome, with the nodes that it refuses. */
  onOutcome = (_outcome, _refused) => {};
  lease = 0;
  private runs = 0;
  private done = new Set();
  private tokens = 0;

  constructor(
    readonly name: string,
    private readonly store: Store,
    private readonly folder: string,
    private readonly now: () => number,
    private readonly firstRows = 2,
    private readonly space = new Space(store),
    private readonly bulkBytes?: number,
  ) {
    space.machines.push(this);
    this.start();
  }

  /** Kills the daemon and starts another. With `keepCache`, the new one sends the journal first. */
  restart(keepCache: boolean) {
    for (const entry of keepCache ? this.journal.values() : []) {
      fillGaps(this.store, this.folder, entry);
      const { json, chunks } = entry;
      const noRoom = this.put({ chunks });
      const send = (giveUp) => this.exchange({ ...NOTHING, commit: { ...JSON.parse(json), giveUp } }).outcome;
      if (send(noRoom).status === "lacking") send("ESTALE");
    }
    this.stop();
    this.start();
  }

  stop() {
    this.replica.close();
    rmSync(this.folder, { recursive: true });
  }

  post(message) {
    this.replica.receive(message);
    this.replica.advance();
  }

  /** Forgets every chunk that the authority has, as a cache that is too small does. */
  dropCache() {
    const { cache } = this.replica;
    cache.active = undefined;
    cache.evict(0);
    cache.checked.clear();
    for (const [hash, { pins }] of cache.chunks)
      if (pins === 0 && this.store.chunks.sizeOf(hash)) cache.chunks.delete(hash);
  }

  fill() {
    const commit = !this.stalled && this.fills.shift();
    if (!commit) return false;
    const windows = fillGaps(this.store, this.folder, commit);
    this.space.counts.filled += windows.size;
    this.uploads.push(commit);
    this.post({ type: "filled", windows: [...windows] });
    return true;
  }

  upload() {
    const urgent = this.replica.outbox.commits.filter((commit) => commit.urgent).map(({ ticket }) => ticket.sequence);
    const next = Math.max(
      0,
      this.uploads.findIndex(({ sequence }) => urgent.includes(sequence)),
    );
    const [message] = this.stalled ? [] : this.uploads.splice(next, 1);
    if (!message) return false;
    this.post({ type: "uploaded", sequence: message.sequence, giveUp: this.put(message) });
    return true;
  }

  fetch() {
    const hashes = !this.stalled && this.fetches.shift();
    if (!hashes) return false;
    const chunks = hashes.map((hash) => storedChunk(this.store, hash));
    const lengths = chunks.map((bytes) => bytes?.length ?? "ESTALE");
    this.post({ type: "chunks", hashes, lengths, bytes: Buffer.concat(chunks.filter(Boolean)) });
    return true;
  }

  /** The authority runs the call in flight. Doing so again stands for a lost reply and a resend. */
  serve() {
    if (!this.call || this.stalled) return false;
    const { request, ticket } = this.call;
    const { echo, giveUp, overtaken } = ticket ?? {};
    const commit = ticket && { ...JSON.parse(this.journal.get(ticket.sequence).json), echo, giveUp, overtaken };
    const applied = this.call.reply?.outcome?.status === "applied";
    const seq = this.store.events.head().seq;
    this.call.reply = this.exchange({ ...request, commit }, ({ outcome }) => {
      const isRepeat = outcome?.status === "applied" && this.store.events.head().seq === seq;
      if (applied && !isRepeat) throw new Error("a resent commit was applied again");
    });
    return true;
  }

  deliver() {
    const { reply, ticket } = this.call ?? {};
    if (!reply || this.stalled) return false;
    this.call = undefined;
    if (reply.outcome?.status === "applied") this.journal.delete(ticket.sequence);
    this.post({ type: "reply", reply });
    return true;
  }

  /** Moves some message. Returns false if there is none. */
  step() {
    return this.deliver() || this.serve() || this.fill() || this.upload() || this.fetch();
  }

  /** Makes a call as a driver does: again after each `step`, for as long as it waits. */
  blocking<T>(call: () => T, step = () => this.step()): T {
    for (let steps = 0; steps < 10_000; steps++) {
      try {
        return call();
      } catch (error) {
        if (!(error instanceof Wait)) throw error;
      } finally {
        this.replica.advance();
      }
      if (this.stalled) throw new Stalled();
      if (!step()) throw new Error(`${this.name} waits, and has asked for nothing`);
    }
    throw new Error(`${this.name} never stops waiting`);
  }

  /** With `exec`, it waits as that command's result does. */
  flush(exec?: string) {
    this.barrier({ type: "flush", exec });
  }

  /** The parts of the commits that the authority has not been seen to apply. */
  get unsent() {
    return [...this.journal.values()].flatMap(({ json }) => JSON.parse(json).parts);
  }

  catchUp() {
    this.barrier({ type: "catchUp", rev: this.store.rev });
  }

  /** What the authority asks of a mount before it collects. */
  settle() {
    const { rev } = this.store;
    this.catchUp();
    this.flush();
    this.settled = rev;
  }

  /** The node at a path under /workspace, or undefined. */
  find(path: string) {
    let node = this.replica.root;
    for (const name of path.split("/").filter(Boolean)) {
      if (!node?.entries) return undefined;
      const dir = node;
      node = this.blocking(() => this.replica.lookup(dir, name));
    }
    return node;
  }

  read(node) {
    return this.blocking(() => {
      const bytes = Buffer.alloc(node.size);
      this.replica.data.read(node, 0, bytes);
      return bytes;
    });
  }

  /** Like `blocking`, where a refusal is as good an outcome as any. */
  attempt<T>(call: () => T): T | undefined {
    try {
      return this.blocking(call);
    } catch (error) {
      if (!(error instanceof FsError || error instanceof Stalled)) throw error;
    }
  }

  private barrier(message) {
    if (this.stalled) throw new Stalled();
    const token = ++this.tokens;
    this.post({ ...message, token });
    for (let steps = 0; !this.done.delete(token); steps++) {
      if (steps > 10_000 || !this.step()) throw new Error(`${this.name} never finishes its ${message.type}`);
    }
  }

  private start() {
    mkdirSync(this.folder, { recursive: true });
    const key = `${this.name}-${++this.runs}`;
    this.lease = this.store.replicas.register(key).number;
    Object.assign(this, {
      journal: new Map(),
      fills: [],
      uploads: [],
      fetches: [],
      call: undefined,
      arriving: new Set(),
      stalled: false,
    });
    const want = { inodes: [WORKSPACE], entries: [] };
    const first = this.exchange({ ...NOTHING, want, list: [[WORKSPACE, ""]], rows: this.firstRows, recall: true });
    this.settled = first.head;
    const setup = {
      key,
      lease: this.lease,
      first,
      folder: this.folder,
      maxCacheBytes: 4 << 20,
      maxPendingBytes: 1 << 30,
      bulkBytes: this.bulkBytes,
    };
    this.replica = new Replica(setup, (message) => this.receive(overTheWire(message)), nativeCodec.hash, this.now);
  }

  private receive(message) {
    if (message.type === "done") this.done.add(message.token);
    else if (message.type === "fetch") this.fetches.push(message.hashes);
    else if (message.type === "sync") {
      if (this.call) throw new Error("two sync calls are in flight");
      this.call = message;
      if (message.ticket?.sendAs) this.moveToFront(message.ticket);
    } else {
      if (message.type === "commit") {
        this.journal.set(message.sequence, message);
        this.commitsSent++;
      }
      (message.chunks.some(hasGaps) ? this.fills : this.uploads).push(message);
    }
  }

  private moveToFront({ sequence, sendAs }) {
    const entry = this.journal.get(sequence);
    entry.json = JSON.stringify({ ...JSON.parse(entry.json), sequence: sendAs });
    this.journal = new Map([[sequence, entry], ...this.journal]);
    this.space.counts.passed++;
  }

  private put(message) {
    return putChunks(this.store, this.space, this.folder, message, this.arriving);
  }

  private exchange(request, check = (_reply) => {}) {
    const peer = { replica: this.lease, originOf: (exec) => ({ actor: this.name, exec }) };
    const { commit } = request;
    const reply = overTheWire(exchange(this.store, peer, request));
    check(reply);
    this.pinned = request.held;
    const refused = new Set(reply.outcome?.refused?.map(([id]) => id));
    const { changes = [] } = this.replica?.outbox.commits.find((each) => numberOf(each) === commit?.sequence) ?? {};
    this.onOutcome(
      reply.outcome,
      changes.filter(({ id }) => refused.has(id)).map(({ node }) => node),
    );
    for (const { content } of reply.outcome?.status === "applied"
      ? commit.parts.flatMap((part) => part.operations)
      : []) {
      for (const [, hash] of content?.chunks ?? []) this.arriving.delete(hash);
    }
    return { ...reply, freeBytes: this.space.freeBytes };
  }
}
