import { deepStrictEqual } from "node:assert/strict";
import {
  beginImport,
  collect,
  exportPage,
  fsck,
  importPage,
  lackingChunks,
  ROOT,
  Store,
} from "../../../dofs/src/index.ts";
import { strictSql } from "../../../dofs/test/strict-sql.ts";
import type { Machine } from "./machine.ts";
import type { Random } from "./random.ts";
import { checkRows, marksOf, pastTree, storedTree } from "./trees.ts";

/** What a restore or an undo must bring back: all but inode ids and times. */
const shape = (tree) => Object.entries(tree).map(([path, { mode, nlink, text }]) => [path, mode, nlink, text]);

function finish(steps) {
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

/** Snapshots, restores, undoes, forks and collects under the replicas. Its model is a copy of the tree at each point. */
export class Timeline {
  private readonly snapshots = new Map();
  private readonly commands = [];
  private names = 0;
  private collection;
  private fork;

  constructor(
    private readonly store: Store,
    private readonly machines: Machine[],
    private readonly random: Random,
    private readonly log: string[],
    /** The marks that the tree must still hold at the end. */
    private readonly owed: Set<string>,
  ) {}

  /** Runs an edit at the authority as a command that can be undone. */
  command(mark: string, edit: (origin) => void) {
    const exec = `exec-${++this.names}`;
    const [before, rev] = [this.tree(), this.store.rev];
    edit({ exec });
    if (this.store.rev !== rev) this.commands.push({ exec, mark, before, rev: this.store.rev });
  }

  /** Restores and undos are writes, so they happen only where the authority may write. */
  step(mayWrite: boolean) {
    const roll = this.random.below(100);
    if (roll < 25) this.snapshot();
    else if (roll < 30) this.deleteSnapshot();
    else if (roll < 50 && mayWrite) this.restore();
    else if (roll < 70 && mayWrite) this.undo();
    else if (roll >= 70 && roll < 74) this.forkOnce();
    else this.collectSome();
  }

  check() {
    this.log.push("the past is compared");
    if (this.collection) finish(this.collection);
    finish(collect(this.store, { graceMs: 0, keepCheckpoints: 0 }));
    for (const [name, tree] of this.snapshots) deepStrictEqual(pastTree(this.store, name), tree);
    deepStrictEqual(finish(fsck(this.store)), []);
    if (this.fork) deepStrictEqual(storedTree(this.fork.store, ROOT), this.fork.tree);
  }

  close() {
    this.fork?.store.sql.db.close();
  }

  private tree() {
    return storedTree(this.store, ROOT);
  }

  private someSnapshot() {
    return this.random.pick([...this.snapshots.keys()]);
  }

  private snapshot() {
    const name = `snapshot-${++this.names}`;
    this.log.push(`the authority takes ${name}`);
    this.store.history.snapshot(name);
    this.snapshots.set(name, this.tree());
  }

  private deleteSnapshot() {
    const name = this.someSnapshot();
    if (!this.snapshots.delete(name)) return;
    this.log.push(`the authority deletes ${name}`);
    this.store.history.deleteSnapshot(name);
  }

  /** Runs the job, in one revision or in many, and returns the marks that it took out of the tree. */
  private runJob() {
    const before = marksOf(this.tree());
    const work = this.random.pick([undefined, 12]);
    while (this.store.history.step(work)) checkRows(this.store);
    const after = marksOf(this.tree());
    const removed = [...before].filter((mark) => !after.has(mark));
    for (const mark of removed) this.owed.delete(mark);
    return removed;
  }

  private restore() {
    const name = this.someSnapshot();
    if (!name) return;
    this.log.push(`the authority restores ${name}`);
    this.store.history.startRestore(name);
    this.runJob();
    deepStrictEqual(shape(this.tree()), shape(this.snapshots.get(name)));
  }

  private undo() {
    const [command] = this.commands.splice(this.random.chance(0.5) ? -1 : this.random.below(this.commands.length), 1);
    if (!command || !this.store.checkpoints.get("exec", command.exec)) return;
    this.log.push(`the authority undoes ${command.exec}, which wrote ${command.mark}`);
    const wasLast = command.rev === this.store.rev;
    this.store.history.startUndo({ exec: command.exec });
    const others = this.runJob().filter((mark) => mark !== command.mark);
    deepStrictEqual(others, [], "an undo took back the work of others");
    if (wasLast) deepStrictEqual(shape(this.tree()), shape(command.before));
  }

  private forkOnce() {
    if (this.fork) return;
    const { store } = this;
    const name = this.someSnapshot();
    this.log.push(`the authority forks ${name ?? "now"}`);
    const fork = new Store({ sql: strictSql(), codec: store.codec, now: store.now });
    this.fork = { store: fork, tree: this.snapshots.get(name) ?? this.tree() };
    const pin = store.history.pin(name);
    beginImport(fork);
    for (
      let page = exportPage(store, pin, undefined, 4);
      page;
      page = page.next && exportPage(store, pin, page.next, 4)
    ) {
      for (const hash of lackingChunks(fork, page)) fork.chunks.put(store.chunks.get(hash));
      importPage(fork, page);
    }
    store.history.unpin(pin);
    checkRows(fork);
  }

  /** A few steps at a time, so that commits and uploads land in the middle. It spares what a workspace spares. */
  private collectSome() {
    const { store, machines, random } = this;
    this.log.push("the authority collects");
    this.collection ??= collect(store, {
      graceMs: 0,
      keepCheckpoints: random.pick([1, 100]),
      isPinned: (hash, rev) => machines.some(({ cursor, pinned }) => cursor < rev || pinned.includes(hash)),
    });
    if (random.chance(0.5)) for (const machine of machines) machine.catchUp();
    for (let steps = 1 + random.below(16); steps > 0 && this.collection; steps--) {
      if (this.collection.next().done) this.collection = undefined;
    }
  }
}
