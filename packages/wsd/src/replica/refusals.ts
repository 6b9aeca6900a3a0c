import { type Errno, FsError } from "../../../dofs/src/index.ts";
import type { Node } from "./node.ts";
import { WAIT_FOR_ROOM } from "./wait.ts";

/** A command's id, or undefined for every process that is no command's. */
export type KnownAuthor = string | undefined;

/** A delete, rename or overwrite that is refused for the sake of an earlier write. */
export class HeldError extends FsError {}

/** Deletes this close together are taken for one program, such as `rm -r`. */
const PAUSE_MS = 1000;
/** A program that deletes with no pause, as a build server may, must not keep the others from it for ever. */
const LONGEST_HOLD_MS = 30_000;

interface Refusal {
  error: Errno;
  writer: KnownAuthor;
  /** False if only a delete or a rename of the node was refused. */
  content: boolean;
}

interface Hold {
  error: Errno;
  /** What was refused, and the writer has not been told of. */
  untold: Set<Node>;
  /** When a delete, rename or overwrite was first refused under it. */
  refusingSince?: number;
}

/**
 * What the authority refused after the program had been told that it worked. The authority keeps the operations
 * that were already on their way from destroying anything. This does so for later ones, until the writer is told.
 */
export class Refusals {
  /** The last commit that had something refused. */
  heard = 0;
  /** The last batch that was made before that was heard. Until it is acknowledged, refused bytes may still show. */
  private settlesWith = 0;
  private readonly nodes = new Map<Node, Refusal>();
  private readonly holds = new Map<KnownAuthor, Hold>();
  /** When a process that is no command's last asked to destroy something, and when the call that now waits did. */
  private destroyedAt = 0;
  private waitingSince: number | undefined;

  constructor(
    private readonly acknowledged: () => number,
    private readonly now: () => number,
  ) {}

  get any(): boolean {
    return this.nodes.size > 0;
  }

  /** Whether the node's content was refused. */
  has(node: Node): boolean {
    return this.nodes.get(node)?.content ?? false;
  }

  hear(sequence: number, lastBatch: number): void {
    this.heard = sequence;
    this.settlesWith = lastBatch;
  }

  add(node: Node, refusal: Refusal): void {
    const { error, writer, content } = refusal;
    if (content || !this.nodes.has(node)) this.nodes.set(node, refusal);
    const hold: Hold = this.holds.get(writer) ?? { error, untold: new Set() };
    this.holds.set(writer, hold);
    hold.untold.add(node);
    if (!content) hold.refusingSince ??= this.now();
  }

  /** Fails once for what was refused of this node or, with none given, of any. */
  tell(node?: Node): void {
    const told = [...this.nodes].filter(([refused]) => node === undefined || refused === node);
    for (const [refused] of told) this.forget(refused);
    const [first] = told;
    if (first) throw new FsError(first[1].error, `the workspace refused a change to ${first[0].path}`);
  }

  /** Returns the nodes whose content was refused, for a driver that still has it and will write it again. */
  takeContent(): Node[] {
    const nodes = [...this.nodes.keys()].filter((node) => this.has(node));
    this.nodes.clear();
    this.holds.clear();
    return nodes;
  }

  /** Call before a change to a node's bytes. A write that went on from refused bytes would leave a gap in the file. */
  checkWrite(node: Node, writer: KnownAuthor, startsOver: boolean): void {
    const refusal = this.nodes.size > 0 ? this.nodes.get(node) : undefined;
    if (!refusal?.content) return;
    if (this.acknowledged() < this.settlesWith) throw WAIT_FOR_ROOM;
    if (refusal.writer !== writer) {
      if (startsOver) this.nodes.delete(node);
    } else if (startsOver) this.forget(node);
    else this.tell(node);
  }

  /** Call before a delete, rename or overwrite. `victim` is what it gives up, and `moved` what it puts in its place. */
  checkDestroy(writer: KnownAuthor, victim: Node | undefined, moved?: Node): void {
    const now = this.now();
    if (this.acknowledged() < this.settlesWith) {
      if (writer === undefined) this.waitingSince ??= now;
      throw WAIT_FOR_ROOM;
    }
    if (writer === undefined) {
      this.endAfterPause((this.waitingSince ?? now) - this.destroyedAt, now);
      this.waitingSince = undefined;
      this.destroyedAt = now;
    }
    if (this.holds.size + this.nodes.size === 0) return;
    const hold = this.holds.get(writer);
    // Giving up the one file that was refused is what a program does about a failed write.
    if (victim && !moved && hold?.untold.size === 1 && hold.untold.has(victim) && this.has(victim)) this.forget(victim);
    else if (hold) {
      hold.refusingSince ??= now;
      throw new HeldError(hold.error, "an earlier write was refused");
    }
    if (victim && moved && this.has(moved)) this.tell(moved);
  }

  /** A person has no result to hear it from. So the first program that would destroy something fails, and not the next. */
  private endAfterPause(pause: number, now: number): void {
    const since = this.holds.get(undefined)?.refusingSince;
    if (since !== undefined && (pause >= PAUSE_MS || now - since >= LONGEST_HOLD_MS)) this.holds.delete(undefined);
  }

  private forget(node: Node): void {
    this.nodes.delete(node);
    for (const [writer, { untold }] of this.holds) {
      if (untold.delete(node) && untold.size === 0) this.holds.delete(writer);
    }
  }
}
