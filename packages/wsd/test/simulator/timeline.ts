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
import type { Random } from "./random.ts";
import { finish, type Space } from "./space.ts";
import { checkRows, marksIn, marksOf, pastTree, storedTree } from "./trees.ts";

/** What a restore or an undo must bring back: all but inode ids and times. */
const shape = (tree) => Object.entries(tree).map(([path, { mode, nlink, text }]) => [path, mode, nlink, text]);

/** Snapshots, restores, undoes, forks and collects under the replicas. Its model is a copy of the tree at each point. */
export class Timeline {
  private readonly snapshots = new Map();
  private readonly commands = [];
  private names = 0;
  private fork;

  constructor(
    private readonly store: Store,
    private readonly space: Space,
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
    if (this.space.collection) finish(this.space.collection);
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
    const copies = (mark, tree) => Object.values(tree).filter(({ text }) => marksIn(text).includes(mark)).length;
    const before = this.tree();
    const work = this.random.pick([undefined, 12]);
    while (this.store.history.step(work)) checkRows(this.store);
    const after = this.tree();
    // A program that made the copy which is gone may yet delete the original.
    for (const mark of marksOf(before)) if (copies(mark, after) < copies(mark, before)) this.owed.delete(mark);
    const removed = [...marksOf(before)].filter((mark) => copies(mark, after) === 0);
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

  /** A few steps at a time, so that commits and uploads land in the middle. */
  private collectSome() {
    const { space, random } = this;
    this.log.push("the authority collects");
    space.collection ??= space.start(random.pick([0, 1, 100]));
    if (random.chance(0.5)) for (const machine of space.machines) if (!machine.stalled) machine.settle();
    for (let steps = 1 + random.below(32); steps > 0 && space.collection; steps--) {
      if (space.collection.next().done) space.collection = undefined;
    }
  }
}
