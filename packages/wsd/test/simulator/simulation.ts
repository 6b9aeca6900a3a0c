import { deepStrictEqual, equal } from "node:assert/strict";
import { join } from "node:path";
import {
  ARCHIVED_REV,
  FsError,
  isDirectory,
  isFile,
  newAttributes,
  ROOT,
  S_IFREG,
  Store,
  WORKSPACE,
} from "../../../dofs/src/index.ts";
import { strictSql } from "../../../dofs/test/strict-sql.ts";
import { nativeCodec } from "../../src/codec.ts";
import { Ledger } from "./ledger.ts";
import { Machine, Stalled } from "./machine.ts";
import { Programs, randomPath } from "./programs.ts";
import { type Random, seeded } from "./random.ts";
import { Space } from "./space.ts";
import { Timeline } from "./timeline.ts";
import { asText, checkRows, marksIn, replicaTree, storedBytes, storedTree } from "./trees.ts";

const STEPS = 120;
/** A chunk here takes some tens of bytes, since most of it is padding. */
const QUOTAS = [Infinity, Infinity, 0, 100, 300, 1500];

/**
 * An authority and a few replicas that edit a small tree at once, over a network that delays, loses and stalls
 * messages, in a workspace that may be nearly full. The `Ledger` says what must hold.
 */
export class Simulation {
  readonly log: string[] = [];
  readonly store: Store;
  readonly ledger: Ledger;
  private readonly sql = strictSql();
  private readonly random: Random;
  readonly space: Space;
  private readonly machines: Machine[];
  /** In some runs only one replica writes, and then nothing may conflict. */
  private readonly writers: Machine[];
  private readonly programs = new Map<Machine, Programs>();
  private readonly timeline: Timeline;
  private clock = 1_000_000;
  private marks = 0;

  constructor(seed: number, folder: string) {
    const random = seeded(seed);
    const now = () => this.clock;
    this.random = random;
    this.store = new Store({ sql: this.sql, codec: nativeCodec, now });
    this.ledger = new Ledger(this.store);
    this.space = new Space(this.store, random.pick(QUOTAS));
    const bulkBytes = random.pick([0, 0, 500, Infinity]);
    this.machines = ["x", "y", "z"].map(
      (name) => new Machine(name, this.store, join(folder, name), now, 2, this.space, bulkBytes),
    );
    this.writers = this.machines.slice(0, random.pick([1, 2, 2, 3]));
    for (const machine of this.machines) {
      machine.onOutcome = (outcome, refused) => this.ledger.served(machine, outcome, refused);
      this.programs.set(machine, new Programs(machine, random, this.ledger, this.log, () => this.nextMark()));
    }
    this.timeline = new Timeline(this.store, this.space, random, this.log, this.ledger.owed);
  }

  run() {
    try {
      for (let step = 0; step < STEPS; step++) {
        const { rowsWritten } = this.sql.counts;
        this.clock += this.random.below(60);
        this.step();
        if (this.sql.counts.rowsWritten !== rowsWritten) checkRows(this.store);
      }
      this.settleAndCheck();
      this.timeline.check();
    } finally {
      this.timeline.close();
      for (const machine of this.machines) machine.stop();
      this.sql.db.close();
    }
  }

  private step() {
    const { random } = this;
    const machine = random.pick(this.machines);
    const roll = random.below(113);
    if (roll >= 112) this.resize();
    else if (roll >= 108) this.stallOrResume(machine);
    else if (roll >= 100) this.timeline.step(this.writers.length > 1);
    else if (roll < 55) this.edit(random.pick(this.writers));
    else if (roll < 60 && this.writers.length > 1) this.editAtAuthority();
    else if (roll < 64) this.act(machine, "reads", () => this.readSomething(machine));
    else if (roll < 66) this.act(machine, "flushes", () => machine.flush());
    else if (roll < 68) this.act(machine, "catches up", () => this.catchUp(machine));
    else if (roll < 69) this.restart(machine, random.chance(0.7));
    else if (roll < 70)
      this.act(machine, "sees the log archived", () => this.store.meta.set(ARCHIVED_REV, this.store.rev));
    else if (roll < 76) this.act(machine, "is poked", () => machine.post({ type: "poke" }));
    else {
      const move = random.pick(["upload", "serve", "serve", "deliver", "deliver", "fetch", "fill"]);
      this.act(machine, move, () => machine[move]());
    }
  }

  private act(machine: Machine, what: string, work: () => void) {
    this.log.push(`${machine.name} ${what}`);
    try {
      work();
    } catch (error) {
      if (!(error instanceof Stalled)) throw error;
    }
    machine.replica.advance();
  }

  private nextMark() {
    return `[${++this.marks}]`;
  }

  private edit(machine: Machine) {
    this.act(machine, "runs a program", () => this.programs.get(machine).step());
  }

  private stallOrResume(machine: Machine) {
    machine.stalled = !machine.stalled && this.random.chance(0.6);
    this.log.push(`${machine.name} ${machine.stalled ? "is stalled" : "is not stalled"}`);
  }

  /** Stands for another writer that fills the workspace, or frees it. */
  private resize() {
    if (this.space.quota !== Infinity) this.space.quota = this.random.pick(QUOTAS.filter(Number.isFinite));
    this.log.push(`the quota is ${this.space.quota}`);
  }

  private editAtAuthority() {
    const mark = this.nextMark();
    this.timeline.command(mark, (origin) => this.commitAtAuthority(origin, mark));
  }

  private commitAtAuthority(origin, mark: string) {
    const { random, store } = this;
    const names = randomPath(this.random).split("/");
    const roll = random.below(100);
    this.log.push(`the authority does ${roll} at ${names.join("/")} with ${mark}`);
    try {
      store.commit(origin, (tx) => {
        let dir = tx.inode(WORKSPACE);
        while (names.length > 1 && isDirectory(tx.child(dir, names[0]) ?? { mode: 0 }))
          dir = tx.child(dir, names.shift());
        const [name] = names;
        const node = tx.child(dir, name);
        const destroyed = node ? marksIn(asText(storedBytes(store, node))) : [];
        const content = { size: mark.length, inline: mark, chunks: [] };
        if (roll < 15) {
          // Out of the replicas' sight, or back into it.
          if (node) tx.rename(dir, name, tx.inode(ROOT), tx.child(tx.inode(ROOT), "out") ? mark : "out");
          else tx.rename(tx.inode(ROOT), "out", dir, name);
          return;
        }
        if (roll < 50) tx.unlink(dir, name);
        else if (node) tx.setContent(node, content);
        else tx.create(dir, name, newAttributes(S_IFREG | 0o644, tx.time), content);
        for (const gone of destroyed) this.ledger.owed.delete(gone);
        if (roll >= 50) this.ledger.owed.add(mark);
      });
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
    }
  }

  private readSomething(machine: Machine) {
    const node = machine.find(randomPath(this.random));
    if (node && isFile(node)) machine.attempt(() => machine.replica.data.read(node, 0, Buffer.alloc(node.size)));
  }

  /** A replica with nothing of its own on the way shows exactly the authority's tree once it has caught up. */
  private catchUp(machine: Machine) {
    const idle = machine.replica.pendingBytes === 0;
    machine.catchUp();
    if (idle && this.random.chance(0.5)) deepStrictEqual(replicaTree(machine), storedTree(this.store));
  }

  private restart(machine: Machine, keepCache: boolean) {
    const { replica } = machine;
    this.ledger.killed(machine, keepCache ? replica.queue.batch - 1 : replica.view.acknowledged);
    this.programs.get(machine).killed();
    this.act(machine, keepCache ? "restarts on its cache" : "restarts blank", () => machine.restart(keepCache));
  }

  private settleAndCheck() {
    for (const machine of this.machines) machine.stalled = false;
    const [only, second] = this.writers;
    const isPlain = !second && this.space.quota === Infinity;
    if (isPlain) only.catchUp();
    const intended = isPlain ? replicaTree(only) : undefined;
    this.log.push("all settle");
    for (const machine of this.machines) machine.flush();
    checkRows(this.store);
    const tree = storedTree(this.store);
    for (const machine of this.machines) {
      this.log.push(`${machine.name} is compared`);
      machine.catchUp();
      deepStrictEqual(replicaTree(machine), tree);
      for (let steps = 0; machine.step(); steps++) if (steps > 100) throw new Error(`${machine.name} never goes quiet`);
      equal(machine.replica.pendingBytes, 0);
      if (!this.writers.includes(machine)) equal(machine.commitsSent, 0, "a remote change went back up");
    }
    this.ledger.check();
    if (!intended) return;
    deepStrictEqual(tree, intended);
    deepStrictEqual(this.store.sql.query("SELECT data FROM dws_events WHERE kind = 'conflict'"), []);
  }
}
