import { deepStrictEqual, equal } from "node:assert/strict";
import { join } from "node:path";
import {
  ARCHIVED_REV,
  CHUNK_SIZE,
  FsError,
  isDirectory,
  isFile,
  newAttributes,
  ROOT,
  S_IFDIR,
  S_IFREG,
  Store,
  WORKSPACE,
} from "../../../dofs/src/index.ts";
import { strictSql } from "../../../dofs/test/strict-sql.ts";
import { nativeCodec } from "../../src/codec.ts";
import { Machine } from "./machine.ts";
import { type Random, seeded } from "./random.ts";
import { Timeline } from "./timeline.ts";
import { asText, checkRows, marksIn, marksOf, replicaTree, storedBytes, storedTree } from "./trees.ts";

const NAMES = ["a", "b", "c"];
const STEPS = 120;

/**
 * An authority and a few replicas that edit a small tree at once, over a network that delays and loses messages.
 * Each write holds a mark of its own. A mark may vanish only if someone who had seen it overwrote or deleted it,
 * or if its daemon was killed before the write was safe.
 */
export class Simulation {
  readonly log: string[] = [];
  readonly store: Store;
  private readonly sql = strictSql();
  private readonly random: Random;
  private readonly machines: Machine[];
  /** In some runs only one replica writes, and then nothing may conflict. */
  private readonly writers: Machine[];
  private readonly owed = new Set<string>();
  /** Each machine's marks that are not yet acknowledged, with their batch. */
  private readonly unsafe = new Map<Machine, Map<string, number>>();
  /** Nodes that some process on each machine holds open. */
  private readonly held = new Map<Machine, unknown[]>();
  private readonly timeline: Timeline;
  private clock = 1_000_000;
  private marks = 0;

  constructor(seed: number, folder: string) {
    this.random = seeded(seed);
    const now = () => this.clock;
    this.store = new Store({ sql: this.sql, codec: nativeCodec, now });
    this.machines = ["x", "y", "z"].map((name) => new Machine(name, this.store, join(folder, name), now));
    this.writers = this.machines.slice(0, this.random.pick([1, 2, 2, 3]));
    for (const machine of this.machines) this.forget(machine);
    this.timeline = new Timeline(this.store, this.machines, this.random, this.log, this.owed);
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
    const roll = random.below(108);
    if (roll >= 100) this.timeline.step(this.writers.length > 1);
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
      const move = random.pick(["upload", "serve", "serve", "deliver", "deliver", "fetch"]);
      this.act(machine, move, () => machine[move]());
    }
  }

  private act(machine: Machine, what: string, work: () => void) {
    this.log.push(`${machine.name} ${what}`);
    work();
    machine.replica.advance();
  }

  private path(deepest = 3) {
    return Array.from({ length: 1 + this.random.below(deepest) }, () => this.random.pick(NAMES)).join("/");
  }

  /** A directory and a name in it, as a program would reach them. Names of conflict copies are among them. */
  private place(machine: Machine) {
    const names = this.path().split("/");
    let dir = machine.replica.root;
    for (; names.length > 1; names.shift()) {
      const next = machine.find(`${dir.path}/${names[0]}`);
      if (!next?.entries) break;
      dir = next;
    }
    const listed = this.random.chance(0.15) ? machine.blocking(() => machine.replica.list(dir)).inOrder : [];
    const name = this.random.pick(listed)?.name ?? names[0];
    return { dir, name, node: machine.blocking(() => machine.replica.lookup(dir, name)), path: `${dir.path}/${name}` };
  }

  private edit(machine: Machine) {
    const { random } = this;
    const { replica } = machine;
    const { dir, name, node, path } = this.place(machine);
    const make = (mode) => newAttributes(mode, replica.time());
    const roll = random.below(100);
    const does = (what, work) => this.act(machine, what, () => machine.attempt(work));
    if (!node && roll < 35) does(`mkdir ${path}`, () => replica.create(dir, name, make(S_IFDIR | 0o755)));
    else if (!node) {
      does(`creates ${path}`, () => {
        const file = replica.create(dir, name, make(S_IFREG | 0o644));
        if (roll < 90) this.append(machine, file);
      });
    } else if (roll < 35 && isFile(node)) {
      does(`writes ${path}`, () => {
        if (roll < 15) this.destroying(machine, node, () => replica.truncate(node, 0));
        this.append(machine, node);
      });
    } else if (roll < 42) {
      const open = random.pick(this.held.get(machine));
      if (open) does(`appends through a descriptor on ${open.path}`, () => this.append(machine, open));
      else if (isFile(node)) this.hold(machine, node);
    } else if (roll < 50) does(`chmod ${path}`, () => replica.setAttributes(node, { mode: 0o700 + random.below(64) }));
    else if (roll < 54) does(`touch ${path}`, () => replica.setAttributes(node, { mtime: [random.below(99), 7] }));
    else if (roll < 70) {
      does(`removes ${path}`, () =>
        this.destroying(machine, replica.lookup(dir, name), () => replica.unlink(dir, name)),
      );
    } else {
      const to = this.place(machine);
      const how = roll < 76 ? "link" : roll < 81 ? "exchange" : "replace";
      does(`${how} ${path} to ${to.path}`, () => {
        const displaced = how === "replace" ? replica.lookup(to.dir, to.name) : undefined;
        if (how === "link") replica.link(to.dir, to.name, node);
        else this.destroying(machine, displaced, () => replica.rename(dir, name, to.dir, to.name, how));
      });
    }
  }

  private hold(machine: Machine, node) {
    node.handle = 1;
    this.held.get(machine).push(node);
  }

  private append(machine: Machine, node) {
    const mark = `[${++this.marks}]`;
    const bytes = Buffer.from(mark.padEnd(this.random.chance(0.3) ? 600 : 0, "."));
    const gap = node.size < CHUNK_SIZE && this.random.chance(0.02) ? CHUNK_SIZE : 0;
    machine.replica.write(node, node.size + gap, bytes);
    this.log.push(`  ${mark} in ${node.id}`);
    // What is written to a file that this machine has unlinked goes nowhere, as on a disk.
    if (node.nlink === 0 && !node.lost) return;
    this.owed.add(mark);
    this.unsafe.get(machine).set(mark, machine.replica.queue.batch);
  }

  /** Whoever destroys a file has seen what it held, so none of that is owed any more. */
  private destroying(machine: Machine, node, work: () => void) {
    const bytes = Buffer.alloc(node?.size ?? 0);
    if (node) machine.replica.data.read(node, 0, bytes);
    work();
    for (const mark of marksIn(asText(bytes))) this.owed.delete(mark);
  }

  private editAtAuthority() {
    const mark = `[${++this.marks}]`;
    this.timeline.command(mark, (origin) => this.commitAtAuthority(origin, mark));
  }

  private commitAtAuthority(origin, mark: string) {
    const { random, store } = this;
    const names = this.path().split("/");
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
        for (const gone of destroyed) this.owed.delete(gone);
        if (roll >= 50) this.owed.add(mark);
      });
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
    }
  }

  private readSomething(machine: Machine) {
    const node = machine.find(this.path());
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
    const safe = keepCache ? replica.queue.batch - 1 : replica.view.acknowledged;
    for (const [mark, batch] of this.unsafe.get(machine)) if (batch > safe) this.owed.delete(mark);
    this.forget(machine);
    this.act(machine, keepCache ? "restarts on its cache" : "restarts blank", () => machine.restart(keepCache));
  }

  private forget(machine: Machine) {
    this.unsafe.set(machine, new Map());
    this.held.set(machine, []);
  }

  private settleAndCheck() {
    const [only, second] = this.writers;
    if (!second) only.catchUp();
    const intended = second ? undefined : replicaTree(only);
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
    const kept = marksOf(storedTree(this.store, ROOT));
    deepStrictEqual(
      [...this.owed].filter((mark) => !kept.has(mark)),
      [],
      "writes were lost",
    );
    if (!intended) return;
    deepStrictEqual(tree, intended);
    deepStrictEqual(this.store.sql.query("SELECT data FROM dws_events WHERE kind = 'conflict'"), []);
  }
}
