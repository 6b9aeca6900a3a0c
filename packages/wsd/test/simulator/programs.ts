import { deepStrictEqual, ok } from "node:assert/strict";
import { CHUNK_SIZE, isFile, newAttributes, S_IFDIR, S_IFREG } from "../../../dofs/src/index.ts";
import type { Ledger } from "./ledger.ts";
import type { Machine } from "./machine.ts";
import type { Random } from "./random.ts";
import { asText, marksIn } from "./trees.ts";

const NAMES = ["a", "b", "c"];

export const randomPath = (random: Random) =>
  Array.from({ length: 1 + random.below(3) }, () => random.pick(NAMES)).join("/");

/** What runs on one machine: two commands and a person, who take turns, and commands that move a file by copying it. */
export class Programs {
  /** Nodes that some process holds open. */
  private held = [];
  /** The last step of each move whose copy has been written. */
  private unfinished = [];

  constructor(
    private readonly machine: Machine,
    private readonly random: Random,
    private readonly ledger: Ledger,
    private readonly log: string[],
    private readonly nextMark: () => string,
  ) {}

  killed() {
    this.held = [];
    this.unfinished = [];
  }

  step() {
    const { random, machine } = this;
    if (this.unfinished.length > 0 && random.chance(0.25)) {
      // It may have slept for long enough that the mount has heard what became of its copy.
      if (random.chance(0.5)) machine.flush();
      this.unfinished.shift()();
      return;
    }
    const { replica } = machine;
    const { dir, name, node, path } = this.place();
    const author = random.pick([undefined, `${machine.name}-first`, `${machine.name}-second`]);
    const does = (what, work) => this.does(author, what, work);
    const roll = random.below(100);
    if (node && isFile(node) && node.size > 500 && random.chance(0.4)) this.overwrite(author, node, path);
    else if (!node && roll < 35)
      does(`mkdir ${path}`, () => replica.create(dir, name, this.attributes(S_IFDIR | 0o755)));
    else if (!node) {
      const file = does(`creates ${path}`, () => replica.create(dir, name, this.attributes(S_IFREG | 0o644)));
      if (file && roll < 90) does(`writes ${path}`, () => this.append(file));
    } else if (isFile(node) && random.chance(0.2)) this.move(dir, name, node, path);
    // Growing a file keeps its chunks, which the replica may never have fetched.
    else if (isFile(node) && random.chance(0.15)) does(`grows ${path}`, () => replica.truncate(node, node.size + 1));
    else if (roll < 35 && isFile(node)) {
      if (roll < 15) does(`empties ${path}`, () => this.destroying(node, () => replica.truncate(node, 0)));
      does(`writes ${path}`, () => this.append(node));
    } else if (roll < 42) {
      const open = random.pick(this.held);
      if (open) does(`appends through a descriptor on ${open.path}`, () => this.append(open));
      else if (isFile(node)) this.held.push(Object.assign(node, { handle: 1 }));
    } else if (roll < 50) does(`chmod ${path}`, () => replica.setAttributes(node, { mode: 0o700 + random.below(64) }));
    else if (roll < 54) does(`touch ${path}`, () => replica.setAttributes(node, { mtime: [random.below(99), 7] }));
    else if (roll < 70) {
      does(`removes ${path}`, () => this.destroying(replica.lookup(dir, name), () => replica.unlink(dir, name)));
    } else {
      const to = this.place();
      const how = roll < 76 ? "link" : roll < 81 ? "exchange" : "replace";
      does(`${how} ${path} to ${to.path}`, () => {
        const displaced = how === "replace" ? replica.lookup(to.dir, to.name) : undefined;
        if (how === "link") replica.link(to.dir, to.name, node);
        else this.destroying(displaced, () => replica.rename(dir, name, to.dir, to.name, how));
      });
    }
    if (author && random.chance(0.15)) this.waitForOwn(author);
  }

  /** As a command's result does, which others' writes need not hold up. */
  private waitForOwn(author: string) {
    this.log.push(`${author} ends`);
    this.machine.flush(author);
    const own = this.machine.unsent.filter(({ exec }) => exec === author);
    deepStrictEqual(own, [], "a command ended before its own writes had arrived");
  }

  /** Writes a mark over some padding, often of a file that is not in the cache: alone, or as part of all its bytes. */
  private overwrite(author: string | undefined, node, path: string) {
    const { random, machine } = this;
    const { replica } = machine;
    const [cold, whole, cut] = [random.chance(0.7), random.chance(0.25), random.chance(0.2)];
    const expected = this.does(author, `overwrites ${path}`, () => {
      const bytes = Buffer.alloc(node.size);
      replica.data.read(node, 0, bytes);
      const mark = this.nextMark();
      const at = bytes.indexOf(".".repeat(mark.length), random.below(400));
      if (at < 0 || node.nlink === 0) return undefined;
      if (cold) machine.dropCache();
      bytes.write(mark, at);
      replica.write(node, at, bytes.subarray(at, at + mark.length));
      this.log.push(`  ${mark} in ${node.id}`);
      this.ledger.wrote(machine, node, mark);
      if (whole)
        for (const [from, to] of [[at + mark.length], [0, at]]) replica.write(node, from, bytes.subarray(from, to));
      if (!cut) return bytes;
      replica.truncate(node, bytes.lastIndexOf("]") + 1);
      return bytes.subarray(0, node.size);
    });
    if (!expected || random.chance(0.7)) return;
    const got = machine.attempt(() => machine.read(node));
    // Once the authority has ruled on the write, the file may hold another's bytes.
    ok(
      !got || replica.view.acknowledged >= node.contentBatch || got.equals(expected),
      "an overwritten file reads wrong",
    );
  }

  /** As `gzip`, log rotation and a save by rename do. The file's marks stay owed, since the program has a copy. */
  private move(dir, name: string, node, path: string) {
    const { random, machine } = this;
    const { replica } = machine;
    const copyName = `copy${this.nextMark().slice(1, -1)}`;
    const does = (what, work) => this.does(`${machine.name}-${copyName}`, what, work);
    const read = () => {
      const bytes = Buffer.alloc(node.size);
      replica.data.read(node, 0, bytes);
      return bytes;
    };
    const bytes = does(`reads ${path}`, read);
    const copy = bytes && does(`creates ${copyName}`, () => replica.create(dir, copyName, this.attributes(node.mode)));
    if (!copy) return;
    const marks = marksIn(asText(bytes));
    const shares = random.chance(0.3) && bytes.length < CHUNK_SIZE;
    const written = does(`copies ${path} to ${copyName}`, () => {
      // Sharing chunks takes the file as it is now, which a wait may have changed.
      if (shares && read().equals(bytes)) replica.copy(node, 0, copy, 0, bytes.length);
      else replica.write(copy, 0, bytes);
      return true;
    });
    if (!written) return;
    this.ledger.copied(machine, copy, marks);
    if (!does(`adds to ${copyName}`, () => this.append(copy, true))) return;
    const how = random.pick(["removes", "empties", "replaces"]);
    const last = () =>
      does(`${how} ${path}, which ${copyName} has`, () => {
        const [original, saved] = [replica.lookup(dir, name), replica.lookup(dir, copyName)];
        if (original !== node || (how === "replaces" && saved !== copy)) return;
        const destroy = {
          removes: () => replica.unlink(dir, name),
          empties: () => replica.truncate(node, 0),
          replaces: () => replica.rename(dir, copyName, dir, name),
        }[how];
        this.destroying(node, destroy, marks);
      });
    if (random.chance(0.5)) last();
    else this.unfinished.push(last);
  }

  /** What the call returns, or undefined if it failed. */
  private does(author: string | undefined, what: string, work) {
    this.log.push(`${author ?? this.machine.name} ${what}`);
    return this.machine.attempt(() => {
      this.machine.replica.queue.author = author;
      return work();
    });
  }

  private attributes(mode: number) {
    return newAttributes(mode, this.machine.replica.time());
  }

  /** A directory and a name in it, as a program would reach them. Names of copies are among them. */
  private place() {
    const { machine, random } = this;
    const names = randomPath(random).split("/");
    let dir = machine.replica.root;
    for (; names.length > 1; names.shift()) {
      const next = machine.find(`${dir.path}/${names[0]}`);
      if (!next?.entries) break;
      dir = next;
    }
    const listed = random.chance(0.15) ? machine.blocking(() => machine.replica.list(dir)).inOrder : [];
    const name = random.pick(listed)?.name ?? names[0];
    return { dir, name, node: machine.blocking(() => machine.replica.lookup(dir, name)), path: `${dir.path}/${name}` };
  }

  private append(node, large = this.random.chance(0.3)) {
    const mark = this.nextMark();
    const gap = node.size < CHUNK_SIZE && this.random.chance(0.02) ? CHUNK_SIZE : 0;
    this.machine.replica.write(node, node.size + gap, Buffer.from(mark.padEnd(large ? 600 : 0, ".")));
    this.log.push(`  ${mark} in ${node.id}`);
    // What is written to a file that this machine has unlinked goes nowhere, as on a disk.
    if (node.nlink > 0 || node.lost) this.ledger.wrote(this.machine, node, mark);
    return true;
  }

  /** Whoever destroys a file has seen what it held, so none of that is owed any more, but for what they have copied. */
  private destroying(node, work: () => void, copied: string[] = []) {
    const bytes = Buffer.alloc(node?.size ?? 0);
    if (node) this.machine.replica.data.read(node, 0, bytes);
    work();
    for (const mark of marksIn(asText(bytes))) if (!copied.includes(mark)) this.ledger.owed.delete(mark);
  }
}
