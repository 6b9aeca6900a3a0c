import type { Name } from "../../../dofs/src/index.ts";

export interface Entry<Node> {
  readonly name: Name;
  /** Undefined when the name is known to be missing. */
  node: Node | undefined;
  /** A position in listings that no other change moves, or 0 while the entry has none. */
  cookie: number;
  /** The last local batch that changed the entry. */
  batch: number;
}

/** Cookies 1 and 2 belong to "." and "..". */
export const FIRST_COOKIE = 3;

/** What a replica knows of one directory's entries. */
export class Directory<Node> {
  readonly byName = new Map<Name, Entry<Node>>();
  /** By rising cookie. Entries with no node linger until there are enough of them to sweep. */
  inOrder: Entry<Node>[] = [];
  /** How many entries have a node. */
  count = 0;
  complete = false;
  /** Every name up to this one is known. */
  listedTo: Name = "";
  /** Set while names after this one are in doubt and are being listed again. */
  relistFrom: Name | undefined = undefined;
  /** The authority said that the directory is gone, so the feed has not kept its entries right. */
  wasGone = false;
  /** The last local batch that moved the directory, or added or removed a subdirectory. */
  reshapedBatch = 0;
  private nextCookie = FIRST_COOKIE;

  knows(name: Name): boolean {
    return this.complete || name <= this.listedTo || this.byName.has(name);
  }

  set(name: Name, node: Node | undefined): Entry<Node> {
    let entry = this.byName.get(name);
    if (!entry) {
      entry = { name, node: undefined, cookie: 0, batch: 0 };
      this.byName.set(name, entry);
    }
    this.count += Number(node !== undefined) - Number(entry.node !== undefined);
    entry.node = node;
    if (node && entry.cookie === 0) {
      entry.cookie = this.nextCookie++;
      this.inOrder.push(entry);
    }
    if (this.inOrder.length > 2 * this.count + 32) this.sweep();
    return entry;
  }

  /** Forgets a missing name that the listing already accounts for. The caller knows that it is not pending. */
  prune(entry: Entry<Node>): void {
    const covered = this.complete || entry.name <= this.listedTo;
    if (covered && !entry.node && this.byName.get(entry.name) === entry) this.byName.delete(entry.name);
  }

  /** The position in `inOrder` of the first entry after `cookie`. */
  indexAfter(cookie: number): number {
    let low = 0;
    let high = this.inOrder.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.inOrder[middle]?.cookie ?? cookie) <= cookie) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private sweep(): void {
    for (const entry of this.inOrder) if (!entry.node) entry.cookie = 0;
    this.inOrder = this.inOrder.filter((entry) => entry.node);
  }
}
