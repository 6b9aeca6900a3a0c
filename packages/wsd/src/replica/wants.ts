import {
  MAX_LISTED_ROWS,
  MAX_WANTED_KEYS,
  MAX_WANTED_LISTINGS,
  type Name,
  type SyncRequest,
} from "../../../dofs/src/index.ts";
import type { Node } from "./node.ts";

const FIRST_ROWS = 64;
/** Misses this close together are one program walking the tree. */
const STREAK_MS = 1000;
/** Once a walk has missed this often, the rest of the tree is listed in the background. */
const FILL_AFTER_MISSES = 4;
/** Small enough that a demand behind it does not wait long. */
const FILL_ROWS = 2048;

type IsMasked = (item: { batch: number } | undefined) => boolean;

/** The rows that the replica needs from the authority: those that it lacks, and those that it doubts. */
export class Wants {
  readonly nodes = new Set<Node>();
  /** Directories that are known and not yet listed; the last is the likeliest to be needed. */
  unlisted: Node[] = [];
  private readonly entries = new Map<Node, Set<Name>>();
  private readonly demanded = new Set<Node>();
  private readonly relisting = new Set<Node>();
  private misses = 0;
  private lastMiss = 0;
  private filling = false;

  node(node: Node): void {
    this.nodes.add(node);
  }

  entry(dir: Node, name: Name): void {
    const names = this.entries.get(dir);
    if (names) names.add(name);
    else this.entries.set(dir, new Set([name]));
  }

  /** Something waits for this directory's entries. */
  listing(dir: Node): void {
    this.demanded.add(dir);
  }

  relist(dir: Node): void {
    if (dir.entries) dir.entries.relistFrom = "";
    this.relisting.add(dir);
  }

  get doubtsAny(): boolean {
    return this.nodes.size > 0 || this.entries.size > 0 || this.relisting.size > 0;
  }

  /** Whether a doubt could be settled now. A masked row has to wait for its commit. */
  doubtsUnmasked(isMasked: IsMasked): boolean {
    for (const dir of this.relisting) {
      if (dir.entries?.relistFrom !== undefined) return true;
      this.relisting.delete(dir);
    }
    for (const node of this.nodes) if (!isMasked(node)) return true;
    for (const [dir, names] of this.entries) {
      for (const name of names) if (!isMasked(dir.entries?.byName.get(name))) return true;
    }
    return false;
  }

  needsListings(mayFill: boolean): boolean {
    this.filling &&= mayFill && this.unlisted.length > 0;
    for (const dir of this.demanded) if (dir.entries?.complete) this.demanded.delete(dir);
    return this.demanded.size > 0 || this.filling;
  }

  /** Moves what fits into a request. `isMasked` tells what will still be masked when the reply comes. */
  take(isMasked: IsMasked, now: number): Pick<SyncRequest, "want" | "list" | "rows"> & { asked: Map<Node, Set<Name>> } {
    const want: SyncRequest["want"] = { inodes: [], entries: [] };
    const asked = new Map<Node, Set<Name>>();
    for (const [dir, names] of this.entries) {
      const taken = new Set<Name>();
      for (const name of names) {
        if (want.entries.length >= MAX_WANTED_KEYS || isMasked(dir.entries?.byName.get(name))) continue;
        want.entries.push([dir.id, name]);
        taken.add(name);
        names.delete(name);
      }
      if (names.size === 0) this.entries.delete(dir);
      if (taken.size === 0) continue;
      asked.set(dir, taken);
      // Only the directory's own row tells that it is gone.
      want.inodes.push(dir.id);
    }
    for (const node of this.nodes) {
      if (want.inodes.length >= MAX_WANTED_KEYS) break;
      if (isMasked(node)) continue;
      want.inodes.push(node.id);
      this.nodes.delete(node);
    }
    return { want, asked, ...this.takeListings(now) };
  }

  private takeListings(now: number): Pick<SyncRequest, "list" | "rows"> {
    const list: SyncRequest["list"] = [];
    let rows = this.filling ? FILL_ROWS : 0;
    if (this.demanded.size > 0) {
      this.misses = now - this.lastMiss < STREAK_MS ? this.misses + 1 : 1;
      this.lastMiss = now;
      this.filling ||= this.misses >= FILL_AFTER_MISSES;
      rows = Math.min(MAX_LISTED_ROWS, FIRST_ROWS * 4 ** (this.misses - 1));
    }
    for (const dir of this.demanded) list.push([dir.id, dir.entries?.listedTo ?? ""]);
    this.demanded.clear();
    for (const { id, entries } of this.relisting) {
      if (entries?.relistFrom === undefined || list.length >= MAX_WANTED_LISTINGS) continue;
      list.push([id, entries.relistFrom]);
      rows = Math.max(rows, FILL_ROWS);
    }
    if (this.filling) {
      this.unlisted = this.unlisted.filter((dir) => dir.nlink > 0 && !dir.entries?.complete);
      for (const dir of this.unlisted.slice(-rows / 8).reverse()) list.push([dir.id, dir.entries?.listedTo ?? ""]);
    }
    return { list: list.slice(0, MAX_WANTED_LISTINGS), rows };
  }
}
