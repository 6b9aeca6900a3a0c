import { FsError } from "../../../dofs/src/index.ts";
import { type Author, suspectsOf } from "../replica/author.ts";
import type { Item } from "./shadow.ts";

/** A step that was left for a later scan, since it would destroy what may be the workspace's only good copy. */
export class Withheld extends FsError {
  constructor() {
    super("ENOSPC", "this change waits until an earlier file fits in the workspace, or is removed");
  }
}

/**
 * The folder takes every write, so a program goes on to delete the original of a file that the workspace has no room
 * for. Such deletes and overwrites stay out of the workspace for as long as that file does. Those of others go
 * through, since they are how room is made.
 */
export class Withholding {
  /** With who made the change, which the folder will no longer tell once it goes through. */
  private readonly items = new Map<Item, Author>();
  private readonly blamed = new Set<string | undefined>();
  /** The state of each file that this scan, and the one before, could not send. */
  private unsent = new Set<string>();
  private known = new Set<string>();
  private isFull = false;

  /** A scan begins, which tries each of those files again. */
  begin(): void {
    this.known = this.unsent;
    this.unsent = new Set();
    this.isFull = false;
    // A person gets no result that says when to stop, so only what came together with the write is withheld.
    this.blamed.delete(undefined);
  }

  /** Whether this scan has met a file that does not fit. */
  get foundNoRoom(): boolean {
    return this.isFull;
  }

  notSent(state: string, author: Author, error: unknown): void {
    this.unsent.add(state);
    if (error instanceof Withheld) return;
    this.isFull = true;
    if (!this.known.has(state)) for (const suspect of suspectsOf(author)) this.blamed.add(suspect);
  }

  has(item: Item | undefined): boolean {
    return item !== undefined && this.items.has(item);
  }

  /** Call before a step that destroys the item's content. Returns whose change that is. */
  check(item: Item, author: Author): Author {
    const maker = this.items.has(item) ? this.items.get(item) : author;
    const isSuspect = this.items.has(item) || suspectsOf(author).some((suspect) => this.blamed.has(suspect));
    if (this.isFull && isSuspect) this.withhold(item, maker);
    this.items.delete(item);
    return maker;
  }

  withhold(item: Item, author: Author): never {
    this.items.set(item, author);
    throw new Withheld();
  }

  end(): void {
    if (!this.isFull) this.blamed.clear();
  }
}
