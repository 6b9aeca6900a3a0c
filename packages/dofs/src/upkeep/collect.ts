/** Frees what nothing retained needs, in bounded steps and bounded memory. */
import type { CommitRecord } from "../commit-record.ts";
import { archiveEvents } from "../event-log.ts";
import { isImporting } from "../history/fork.ts";
import type { Hash, Revision } from "../model.ts";
import type { Store } from "../store.ts";
import { ARCHIVED_REV } from "../sync/exchange.ts";
import { DEFAULT_GRACE_MS, SLOTS_PER_PREFIX, slotRange } from "../tables/chunks.ts";
import { pruneHistory } from "./prune-history.ts";
import { type Steps, visitReferences, visitWritten } from "./references.ts";
import { repack } from "./repack.ts";

export interface CollectOptions {
  /** Chunks stored less than this long ago stay. An hour by default. */
  graceMs?: number;
  /** For this collection only; by default the store's retention. */
  keepCheckpoints?: number;
  /** Spares a chunk that no inode names: one being uploaded or read, or an event's data. Asked right before deleting. */
  isPinned?: (hash: Hash) => boolean;
  /** Like `isPinned`, for a chunk that a replica may still build on, and will let go of once it has caught up. */
  isAwaited?: (hash: Hash) => boolean;
  /** Drops the log's commit events too, so projections must have folded them. By default, if both options are 0. */
  archiveCommits?: boolean;
  /** The last commit to drop; by default, the head. */
  archiveThrough?: Revision;
  /** How many chunks are marked at once, at nine bytes each. Each round reads every inode row. */
  chunksPerRound?: number;
}

export interface Collected {
  /** Of the database, and the unpacked size of the chunks that `chunks.released` now lists. */
  freedBytes: number;
  /** What the database would also have lost, but for `isAwaited`. */
  awaitedBytes: number;
}

const CHUNKS_PER_ROUND = 2 ** 20;
const ROWS_PER_STEP = 1000;
const BYTES_PER_STEP = 32 * 1024 * 1024;
const COMMITS_PER_STEP = 256;
/** Repacking is dear, so it follows only a collection of everything that freed this share of the database. */
const REPACK_SHARE = 0.05;
/** Long enough for a daemon that was away to send the operations that it had queued. */
const ALIAS_MS = 30 * 24 * 60 * 60 * 1000;

/** When to collect next, about an hour after something may have become garbage. In milliseconds since 1970; undefined if nothing has. */
export function collectionDue(store: Store): number | undefined {
  const expiries = [store.points.nextExpiry(), store.checkpoints.nextExpiry()].filter((time) => time !== undefined);
  const due = Math.min(store.garbage.due ?? Number.POSITIVE_INFINITY, Math.min(...expiries) + DEFAULT_GRACE_MS);
  return Number.isFinite(due) ? due : undefined;
}

/**
 * Call `next()` until it is done; commits may land in between. Only its place is in memory: what a step freed stays
 * freed, and after a restart `collectionDue` still says that one is due.
 */
export function* collect(store: Store, options: CollectOptions = {}): Steps<Collected> {
  const collected = { freedBytes: 0, awaitedBytes: 0 };
  if (isImporting(store)) return collected;
  const steps = collectionSteps(store, options, collected);
  for (;;) {
    const size = store.sql.size();
    const { done } = store.sql.transaction(() => steps.next());
    collected.freedBytes += size - store.sql.size();
    if (done) return { ...collected, freedBytes: Math.max(0, collected.freedBytes) };
    yield;
  }
}

/**
 * For a full workspace: collects, then gives up checkpoints, oldest first, until `bytes` are free or none is left.
 * There is no grace period by default, or checkpoints would go for nothing; `isPinned` must cover uploads under way.
 * Nor does a checkpoint go for room that will come once replicas have caught up.
 */
export function* makeRoom(store: Store, bytes: number, options: CollectOptions = {}): Steps<Collected> {
  let [freedBytes, awaitedBytes] = [0, 0];
  const isShort = (): boolean => store.sql.size() - awaitedBytes + bytes > store.maxBytes;
  for (let count = 0; bytes <= store.maxBytes && isShort(); count = 2 * count || 1) {
    const oldest = store.checkpoints.oldest(Math.min(count, ROWS_PER_STEP));
    // History is not pruned while a job runs, so dropping checkpoints then would free nothing.
    if (count > 0 && (oldest.length === 0 || store.history.busy)) break;
    store.sql.transaction(() => store.checkpoints.expire(oldest));
    const collected = yield* collect(store, { graceMs: 0, ...options });
    freedBytes += collected.freedBytes;
    awaitedBytes = collected.awaitedBytes;
  }
  return { freedBytes, awaitedBytes };
}

function* collectionSteps(store: Store, options: CollectOptions, collected: Collected): Steps {
  const { graceMs = DEFAULT_GRACE_MS, keepCheckpoints = store.checkpoints.retention.keepCheckpoints } = options;
  const everything = options.graceMs === 0 && options.keepCheckpoints === 0;
  const size = store.sql.size();
  store.garbage.begin();
  yield* pruneHistory(store, keepCheckpoints, everything);
  while (store.replicas.dropAliases(store.now() - ALIAS_MS, ROWS_PER_STEP) > 0) yield;
  if (options.archiveCommits ?? everything)
    yield* archiveEvents(store, { kind: "commit", through: options.archiveThrough ?? store.rev });

  const sweep = new Sweep(store, { ...options, graceMs }, collected);
  yield* sweep.run();
  if (everything && store.sql.size() < size * (1 - REPACK_SHARE)) yield* repack(store.sql);
  store.garbage.finish(sweep.sparedUntil);
}

/** The hash prefixes of a run of chunks, each with a mark. Chunks that share a prefix are spared together. */
class MarkedChunks {
  count = 0;
  lastSlot = -1;
  private prefixes = new Float64Array(ROWS_PER_STEP);
  private marked = new Uint8Array(0);

  /** Slots come in rising order, and all before the first `mark`. */
  add(slot: number): void {
    if (this.count === this.prefixes.length) {
      const grown = new Float64Array(2 * this.count);
      grown.set(this.prefixes);
      this.prefixes = grown;
    }
    this.prefixes[this.count++] = slot - (slot % SLOTS_PER_PREFIX);
    this.lastSlot = slot;
  }

  mark(hash: Hash): void {
    if (this.marked.length === 0) this.marked = new Uint8Array(this.count);
    const index = this.indexOf(hash);
    if (index >= 0) this.marked[index] = 1;
  }

  /** False also for a chunk that was stored after the run was listed. */
  isUnmarked(hash: Hash): boolean {
    const index = this.indexOf(hash);
    return index >= 0 && !this.marked[index];
  }

  private indexOf(hash: Hash): number {
    const [prefix] = slotRange(hash);
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.prefixes[middle] ?? prefix) < prefix) low = middle + 1;
      else high = middle;
    }
    return low < this.count && this.prefixes[low] === prefix ? low : -1;
  }
}

/** Marks live in memory, since a mark in a table would cost two rows written for every chunk that stays. */
class Sweep {
  /** When the first unreferenced chunk that was spared can go. */
  sparedUntil: number | undefined;
  /** Every reference that a commit up to this one made is marked. */
  private markedRev: Revision = 0;

  constructor(
    private readonly store: Store,
    private readonly options: CollectOptions & { graceMs: number },
    private readonly collected: Collected,
  ) {}

  *run(): Steps {
    const { chunksPerRound = CHUNKS_PER_ROUND } = this.options;
    for (let after = -1; ; ) {
      const marks = new MarkedChunks();
      for (let slot = after; marks.count < chunksPerRound; slot = marks.lastSlot) {
        const chunks = this.store.chunks.list(slot, Math.min(ROWS_PER_STEP, chunksPerRound - marks.count));
        if (chunks.length === 0) break;
        for (const chunk of chunks) marks.add(chunk.slot);
        yield;
      }
      if (marks.count === 0) return;
      this.markedRev = this.store.rev;
      yield* visitReferences(this.store.sql, (_id, hash) => marks.mark(hash));
      if (yield* this.sweep(marks, after)) after = marks.lastSlot;
    }
  }

  /** Returns false if the round must be marked again. */
  private *sweep(marks: MarkedChunks, start: number): Steps<boolean> {
    const { store } = this;
    const { graceMs, isPinned, isAwaited } = this.options;
    for (let after = start; after < marks.lastSlot; yield) {
      if (!(yield* this.catchUp(marks))) return false;
      const chunks = store.chunks.list(after, ROWS_PER_STEP);
      if (chunks.length === 0) break;
      let bytes = 0;
      for (const chunk of chunks) {
        if (bytes > BYTES_PER_STEP) break;
        after = chunk.slot;
        if (!marks.isUnmarked(chunk.hash)) continue;
        if (graceMs > 0 && chunk.created + graceMs > store.now()) {
          this.sparedUntil = Math.min(this.sparedUntil ?? Number.POSITIVE_INFINITY, store.now() + graceMs);
          continue;
        }
        if (isPinned?.(chunk.hash)) continue;
        if (isAwaited?.(chunk.hash)) this.collected.awaitedBytes += chunk.stored ?? 0;
        else {
          store.chunks.delete(chunk);
          bytes += chunk.stored ?? 0;
          if (chunk.stored === null) this.collected.freedBytes += chunk.size;
        }
      }
    }
    return true;
  }

  /** Marks what commits wrote since marking began. It returns in a step that has seen the head, so deleting is safe. */
  private *catchUp(marks: MarkedChunks): Steps<boolean> {
    const { store } = this;
    for (let work = 0; this.markedRev < store.rev; ) {
      const commit = store.events.nextCommit<CommitRecord>(this.markedRev);
      if (!commit?.data || this.markedRev < (store.meta.get<number>(ARCHIVED_REV) ?? 0)) return false;
      const ids = commit.data.inodes.map(([id]) => id);
      yield* visitWritten(store.sql, ids, commit.rev, (_id, hash) => marks.mark(hash));
      this.markedRev = commit.rev;
      work += 1 / COMMITS_PER_STEP + ids.length / (4 * ROWS_PER_STEP);
      if (work < 1) continue;
      work = 0;
      yield;
    }
    return true;
  }
}
