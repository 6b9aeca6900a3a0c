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
/** Nothing says when a command's last background job has ended, so only the latest writers are remembered. */
const MAX_HOLDS = 256;

interface Refusal {
  error: Errno;
  /** False if only a delete or a rename of the node was refused. */
  content: boolean;
}

interface Hold {
  /** What was refused, and the writer has not been told of. */
  untold: Map<Node, Refusal>;
  /** When a delete, rename or overwrite was first refused since the last refused write. */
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
  /** What nobody has been told of. */
  private readonly unreported = new Map<Node, Refusal>();
  private readonly holds = new Map<KnownAuthor, Hold>();
  /** When a process that is no command's last asked to destroy something, and when the call that now waits did. */
  private destroyedAt = 0;
  private waitingSince: number | undefined;

  constructor(
    private readonly acknowledged: () => number,
    private readonly now: () => number,
  ) {}

  get any(): boolean {
    return this.unreported.size > 0;
  }

  /** Whether the node's content was refused. */
  has(node: Node): boolean {
    return this.unreported.get(node)?.content ?? false;
  }

  hear(sequence: number, lastBatch: number): void {
    this.heard = sequence;
    this.settlesWith = lastBatch;
  }

  add(node: Node, writer: KnownAuthor, refusal: Refusal): void {
    const hold: Hold = this.holds.get(writer) ?? { untold: new Map() };
    this.holds.set(writer, hold);
    for (const nodes of [this.unreported, hold.untold])
      if (refusal.content || !nodes.has(node)) nodes.set(node, refusal);
    hold.refusingSince = refusal.content ? undefined : (hold.refusingSince ?? this.now());
    const [oldest] = this.holds.keys();
    if (this.holds.size > MAX_HOLDS) this.holds.delete(oldest);
  }

  /**
   * Fails for what was refused of this node or, with none given, of any. Each refusal fails one call by anyone, and
   * one by its own writer, which alone ends that writer's hold.
   */
  tell(writer: KnownAuthor, node?: Node): void {
    const all = [...this.unreported, ...(this.holds.get(writer)?.untold ?? [])];
    const told = all.filter(([refused]) => node === undefined || refused === node);
    for (const [refused] of told) this.forget(writer, refused);
    const [first] = told;
    if (first) throw new FsError(first[1].error, `the workspace refused a change to ${first[0].path}`);
  }

  /** Returns the nodes whose content was refused, for a driver that still has it and will write it again. */
  takeContent(): Node[] {
    const nodes = [...this.unreported.keys()].filter((node) => this.has(node));
    this.unreported.clear();
    this.holds.clear();
    return nodes;
  }

  /** Call before a change to a node's bytes. A write that went on from refused bytes would leave a gap in the file. */
  checkWrite(node: Node, writer: KnownAuthor, startsOver: boolean): void {
    if (this.holds.size + this.unreported.size === 0) return;
    const isOwn = this.holds.get(writer)?.untold.get(node)?.content;
    if (!isOwn && !this.has(node)) return;
    if (this.acknowledged() < this.settlesWith) throw WAIT_FOR_ROOM;
    if (startsOver) this.forget(writer, node);
    else if (isOwn) this.tell(writer, node);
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
    const hold = this.holds.get(writer);
    // Giving up the one file that was refused is what a program does about a failed write.
    if (victim && !moved && hold?.untold.size === 1 && hold.untold.get(victim)?.content) this.forget(writer, victim);
    else if (hold) {
      const [refusal] = hold.untold.values();
      hold.refusingSince ??= now;
      throw new HeldError(refusal?.error ?? "EIO", "an earlier write was refused");
    }
    if (victim && moved && this.has(moved)) this.tell(writer, moved);
  }

  /** A person has no result to hear it from. So the first program that would destroy something fails, and not the next. */
  private endAfterPause(pause: number, now: number): void {
    const since = this.holds.get(undefined)?.refusingSince;
    if (since !== undefined && (pause >= PAUSE_MS || now - since >= LONGEST_HOLD_MS)) this.holds.delete(undefined);
  }

  private forget(writer: KnownAuthor, node: Node): void {
    this.unreported.delete(node);
    const untold = this.holds.get(writer)?.untold;
    if (untold?.delete(node) && untold.size === 0) this.holds.delete(writer);
  }
}
