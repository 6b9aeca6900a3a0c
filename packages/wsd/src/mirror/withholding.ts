import { type Author, suspectsOf } from "../replica/author.ts";
import type { Item } from "./shadow.ts";

/** A step that was left for a later scan, since it would destroy what may be the workspace's only good copy. */
export class Withheld extends Error {}

/**
 * The folder takes every write, so a program goes on to delete the original of a file that the workspace has no room
 * for. Such deletes and overwrites stay out of the workspace for as long as that file does. Those of others go
 * through, since they are how room is made.
 */
export class Withholding {
  /** With who made the change, which the folder will no longer tell once it goes through. */
  private readonly items = new Map<Item, Author>();
  private readonly blamed = new Set<string | undefined>();
  /** Each file that found no room, by its state then. */
  private known = new Set<string>();
  private unsent = new Set<string>();

  /** A scan begins, which tries each of those files again. */
  begin(): void {
    this.known = this.unsent;
    this.unsent = new Set();
    // A person gets no result that says when to stop, so only what came together with the write is withheld.
    this.blamed.delete(undefined);
  }

  noRoomFor(state: string, author: Author): void {
    this.unsent.add(state);
    if (!this.known.has(state)) for (const suspect of suspectsOf(author)) this.blamed.add(suspect);
  }

  /** Call before a step that destroys the item's content. Returns whose change that is. */
  check(item: Item, author: Author): Author {
    const maker = this.items.has(item) ? this.items.get(item) : author;
    const isSuspect = this.items.has(item) || suspectsOf(author).some((suspect) => this.blamed.has(suspect));
    if (this.unsent.size > 0 && isSuspect) this.withhold(item, maker);
    this.items.delete(item);
    return maker;
  }

  withhold(item: Item, author: Author): never {
    this.items.set(item, author);
    throw new Withheld();
  }

  end(): void {
    if (this.unsent.size === 0) this.blamed.clear();
  }
}
