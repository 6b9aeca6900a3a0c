import {
  type InodeId,
  MAX_LISTED_ROWS,
  MAX_WANTED_KEYS,
  MAX_WANTED_LISTINGS,
  type Name,
  type SyncReply,
  type SyncRequest,
} from "../../../dofs/src/index.ts";
import type { Node } from "./node.ts";

const FIRST_ROWS = 64;
/** Misses this close together are one program walking the tree. */
const STREAK_MS = 1000;
/** Once a walk has missed this often, the rest of the tree is listed in the background. */
const FILL_AFTER_MISSES = 4;
const RELISTED_ROWS = 2048;
/** A demand may wait behind a reply of guesses. So one should take about this long, or a few round trips on a long link. */
const GUESSING_MS = 50;
const GUESSING_ROUND_TRIPS = 4;
const LEAST_GUESSED_ROWS = 1024;

type IsMasked = (item: { batch: number } | undefined) => boolean;

/** The rows that the replica needs from the authority: those that it lacks, and those that it doubts. */
export class Wants {
  readonly nodes = new Set<Node>();
  /** Directories that are known and not yet listed; the last is the likeliest to be needed. */
  unlisted: Node[] = [];
  private readonly entries = new Map<Node, Set<Name>>();
  private readonly canWait = new Set<Node>();
  private readonly demanded = new Set<Node>();
  private readonly relisting = new Set<Node>();
  /** Directories that will likely be needed, each with the entries that it is thought to have. */
  private readonly guesses = new Map<InodeId, number>();
  private guessedRows = 2 * LEAST_GUESSED_ROWS;
  /** The last request did not settle its guesses, so their counts of entries are too low. */
  private isGuessingOn = false;
  private roundTripMs = Infinity;
  private misses = 0;
  private lastMiss = -Infinity;
  private filling = false;

  constructor(private readonly nodeOf: (id: InodeId) => Node | undefined) {}

  /** @param canWait No command needs to see the row, so a catch-up does not wait for it while it is masked. */
  node(node: Node, canWait = false): void {
    if (!canWait) this.canWait.delete(node);
    else if (!this.nodes.has(node)) this.canWait.add(node);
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

  /** Its parent must be known, or guessed before it. With no count of `entries`, all below it is wanted too. */
  guess(id: InodeId, entries = Infinity): void {
    this.guesses.set(id, entries);
  }

  get hasGuesses(): boolean {
    return this.guesses.size > 0;
  }

  hasMissedLately(now: number): boolean {
    return now - this.lastMiss < STREAK_MS;
  }

  /** Call it once the reply is applied. It took `ms` to come. */
  heard({ listings, gone, inodes }: SyncReply, ms: number): void {
    for (const { dir } of listings) if (this.nodeOf(dir)?.entries?.complete !== false) this.guesses.delete(dir);
    for (const id of gone) this.guesses.delete(id);
    this.isGuessingOn &&= this.hasGuesses;
    this.roundTripMs = Math.min(this.roundTripMs, ms);
    if (inodes.length < LEAST_GUESSED_ROWS) return;
    const rows =
      (inodes.length * (GUESSING_MS + GUESSING_ROUND_TRIPS * this.roundTripMs)) / Math.max(1, ms - this.roundTripMs);
    this.guessedRows = Math.round(Math.min(MAX_LISTED_ROWS, Math.max(LEAST_GUESSED_ROWS, rows)));
  }

  relist(dir: Node): void {
    if (dir.entries) dir.entries.relistFrom = "";
    this.relisting.add(dir);
  }

  get doubtsAny(): boolean {
    return this.nodes.size > this.canWait.size || this.entries.size > 0 || this.relisting.size > 0;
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
    for (const id of this.guesses.keys()) if (!mayFill || this.nodeOf(id)?.entries?.complete) this.guesses.delete(id);
    return this.demanded.size > 0 || this.filling || this.hasGuesses;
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
      this.canWait.delete(node);
    }
    return { want, asked, ...this.takeListings(now) };
  }

  private takeListings(now: number): Pick<SyncRequest, "list" | "rows"> {
    const list: SyncRequest["list"] = [];
    let rows = 0;
    if (this.demanded.size > 0) {
      this.misses = this.hasMissedLately(now) ? this.misses + 1 : 1;
      this.lastMiss = now;
      this.filling ||= this.misses >= FILL_AFTER_MISSES;
      rows = Math.min(MAX_LISTED_ROWS, FIRST_ROWS * 4 ** (this.misses - 1));
    }
    for (const dir of this.demanded) list.push([dir.id, dir.entries?.listedTo ?? ""]);
    this.demanded.clear();
    for (const { id, entries } of this.relisting) {
      if (entries?.relistFrom === undefined || list.length >= MAX_WANTED_LISTINGS) continue;
      list.push([id, entries.relistFrom]);
      rows = Math.max(rows, RELISTED_ROWS);
    }
    let guessed = 0;
    for (const [id, entries] of this.guesses) {
      if (list.length >= MAX_WANTED_LISTINGS) break;
      list.push([id, this.nodeOf(id)?.entries?.listedTo ?? ""]);
      guessed += this.isGuessingOn ? Infinity : entries + 1;
    }
    this.isGuessingOn = guessed > 0;
    if (guessed > 0) rows = Math.min(MAX_LISTED_ROWS, rows + Math.min(this.guessedRows, guessed + FIRST_ROWS));
    else if (this.filling) {
      rows = Math.max(rows, this.guessedRows);
      this.unlisted = this.unlisted.filter((dir) => dir.nlink > 0 && !dir.entries?.complete);
      for (const dir of this.unlisted.slice(-rows / 8).reverse()) list.push([dir.id, dir.entries?.listedTo ?? ""]);
    }
    return { list: list.slice(0, MAX_WANTED_LISTINGS), rows };
  }
}
