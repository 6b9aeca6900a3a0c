import { CHUNK_SIZE, chunkIndex, type Errno, FsError, type Hash } from "../../../dofs/src/index.ts";
import type { Cache } from "./cache.ts";
import type { ToLink, ToReplica } from "./messages.ts";
import type { Node } from "./node.ts";
import { isLoadable, MODULES, packageOf } from "./packages.ts";
import { WAIT_FOR_DATA } from "./wait.ts";

/** Misses this close together are one reader going through many files. */
const STREAK_MS = 2000;
const FIRST_PREFETCH_BYTES = 128 * 1024;
const MAX_PREFETCH_BYTES = 32 * 1024 * 1024;
const GROWTH = 4;
/** The misses of a program that loads packages lie far apart, and `Lookahead` has better guesses for them. */
const GROWTH_IN_PACKAGES = 1.25;
const MAX_PREFETCH_FILES = 8192;
const MAX_VISITED_NODES = 32_768;
const MAX_READ_AHEAD = 32;
/** How long a chunk that could not be had keeps failing reads without being asked for again. */
const FAILURE_MS = 1000;

/** Asks for the chunks that reads need, and for those that they are likely to need next. */
export class ChunkFetcher {
  /** Hears of each read of a window that has no unsealed write. */
  onRead: (node: Node, index: number) => void = () => {};
  /** True for a chunk that a read waits for. */
  private readonly asked = new Map<Hash, boolean>();
  private readonly failed = new Map<Hash, { error: Errno; until: number }>();
  private hashes: Hash[] = [];
  private sizes: number[] = [];
  private prefetchBytes = FIRST_PREFETCH_BYTES;
  private lastMiss = -Infinity;
  /** Having read all of a project's own files is no sign that a program will read all of its packages. */
  private missedInPackage = false;

  constructor(
    private readonly cache: Cache,
    private readonly send: (message: ToLink) => void,
    private readonly now: () => number,
  ) {}

  /** Always throws: a `Wait`, or the reason why the chunk cannot be had. */
  demand(node: Node, index: number, hash: Hash): never {
    const failure = this.failed.get(hash);
    if (failure && failure.until > this.now()) throw new FsError(failure.error, `chunk ${hash} cannot be read`);
    this.failed.delete(hash);
    const asked = this.asked.get(hash);
    if (asked) throw WAIT_FOR_DATA;
    this.add(node, index, hash);
    this.asked.set(hash, true);
    this.addFollowingWindows(node, index);
    if (asked === undefined) this.addNeighbours(node);
    this.flush(hash);
    throw WAIT_FOR_DATA;
  }

  /** Keeps ahead of a reader that is going through a large file. */
  readAhead(node: Node, index: number): void {
    // In steps, so that the chunks travel several to a call.
    if (index % 4 !== 0) return;
    this.addFollowingWindows(node, index);
    this.flush();
  }

  receive({ hashes, lengths, bytes }: Extract<ToReplica, { type: "chunks" }>): void {
    let at = 0;
    hashes.forEach((hash, i) => {
      const length = lengths[i] ?? "EIO";
      const awaited = this.asked.get(hash) ?? false;
      this.asked.delete(hash);
      if (typeof length === "number") {
        if (!this.cache.has(hash)) this.cache.add(hash, bytes.subarray(at, at + length), awaited);
        at += length;
      } else if (awaited) this.failed.set(hash, { error: length, until: this.now() + FAILURE_MS });
    });
  }

  get hasMissedLately(): boolean {
    return this.now() - this.lastMiss < STREAK_MS;
  }

  isAsked(hash: Hash): boolean {
    return this.asked.has(hash);
  }

  /** A prefetch that outgrew the cache would push out what the reader is waiting for. */
  get roomBytes(): number {
    return this.cache.maxCleanBytes / 4;
  }

  private addFollowingWindows(node: Node, index: number): void {
    const first = chunkIndex(node.content, index + 1);
    const count = Math.min(MAX_READ_AHEAD, 4 * index + 4, this.roomBytes / CHUNK_SIZE);
    for (const [window, hash] of node.content.chunks.slice(first, first + count)) this.add(node, window, hash);
  }

  private addNeighbours(node: Node): void {
    const isInPackage = packageOf(node) !== undefined;
    const growth = isInPackage && isLoadable(node) ? GROWTH_IN_PACKAGES : GROWTH;
    const isStreak = this.hasMissedLately && (this.missedInPackage || !isInPackage);
    const grown = isStreak ? growth * this.prefetchBytes : FIRST_PREFETCH_BYTES;
    this.missedInPackage = isInPackage;
    this.prefetchBytes = Math.min(grown, MAX_PREFETCH_BYTES, this.roomBytes);
    this.lastMiss = this.now();
    let bytes = 0;
    let files = 0;
    let visited = 0;
    for (const next of nodesAround(node, isInPackage)) {
      const [first] = next.content.chunks;
      const added = first ? this.add(next, ...first) : 0;
      bytes += added;
      files += Math.sign(added);
      if (bytes >= this.prefetchBytes || files >= MAX_PREFETCH_FILES || ++visited >= MAX_VISITED_NODES) break;
    }
  }

  /** Puts a window in the next fetch. Returns its size, or 0 if it is here or on its way. */
  add(node: Node, index: number, hash: Hash): number {
    if (this.asked.has(hash) || this.cache.has(hash)) return 0;
    const size = windowBytes(node, index);
    this.asked.set(hash, false);
    this.hashes.push(hash);
    this.sizes.push(size);
    return size;
  }

  flush(urgent?: Hash): void {
    if (this.hashes.length === 0 && !urgent) return;
    this.send({ type: "fetch", hashes: this.hashes, sizes: this.sizes, urgent });
    this.hashes = [];
    this.sizes = [];
  }
}

const windowBytes = (node: Node, index: number): number => Math.min(CHUNK_SIZE, node.size - index * CHUNK_SIZE);

/**
 * The known nodes, outwards from `start`. In each directory above it come those that a walk reaches next, and then those
 * that it has passed. Installed packages are large and seldom read with the rest of a project, so they can be left out.
 */
function* nodesAround(start: Node, withPackages: boolean): Generator<Node> {
  const seen = new Set<Node>();
  for (let from = start; from.parent?.entries && !seen.has(from); from = from.parent) {
    seen.add(from);
    const { entries } = from.parent;
    const after = entries.indexAfter(entries.byName.get(from.name)?.cookie ?? 0);
    const stack = [
      { entries, next: 0, end: after - 1 },
      { entries, next: after, end: Infinity },
    ];
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const entry = top.next < top.end ? top.entries.inOrder[top.next++] : undefined;
      if (!entry) stack.pop();
      if (!entry?.node || (entry.name === MODULES && !withPackages)) continue;
      yield entry.node;
      if (entry.node.entries) stack.push({ entries: entry.node.entries, next: 0, end: Infinity });
    }
  }
}
