/** Frees what nothing retained needs, in bounded steps and bounded memory. */
import { archiveEvents } from "../event-log.ts";
import { isImporting } from "../history/fork.ts";
import type { Revision } from "../model.ts";
import type { Store } from "../store.ts";
import { DEFAULT_GRACE_MS } from "../tables/chunks.ts";
import { pruneHistory } from "./prune-history.ts";
import type { Steps } from "./references.ts";
import { repack } from "./repack.ts";
import { type BucketAccess, Rewriter } from "./rewrite.ts";
import { Sweep, type SweepOptions } from "./sweep.ts";
import type { Collected, Tally } from "./tally.ts";

export type { BucketAccess, Collected };

export interface CollectOptions extends Partial<SweepOptions> {
  /** For this collection only; by default the store's retention. */
  keepCheckpoints?: number;
  /** Drops the log's commit events too, so projections must have folded them. By default, if both options are 0. */
  archiveCommits?: boolean;
  /** The last commit to drop; by default, the head. */
  archiveThrough?: Revision;
  /** Without it, packs and bases that live in a bucket are deleted when they are dead, but never rewritten. */
  bucket?: BucketAccess;
}

const ROWS_PER_STEP = 1000;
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
  const tally: Tally = { freedBytes: 0, awaitedBytes: 0 };
  if (isImporting(store)) return tally;
  const steps = collectionSteps(store, options, tally);
  for (;;) {
    const size = store.sql.size();
    const { done } = store.sql.transaction(() => steps.next());
    tally.freedBytes += size - store.sql.size();
    if (done) return { freedBytes: Math.max(0, tally.freedBytes), awaitedBytes: tally.awaitedBytes };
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

function* collectionSteps(store: Store, options: CollectOptions, tally: Tally): Steps {
  const { graceMs = DEFAULT_GRACE_MS, keepCheckpoints = store.checkpoints.retention.keepCheckpoints } = options;
  const everything = options.graceMs === 0 && options.keepCheckpoints === 0;
  const size = store.sql.size();
  store.garbage.begin();
  yield* pruneHistory(store, keepCheckpoints, everything);
  // An image can be built again, so it goes when room is wanted at once.
  store.images.dropUnless(({ rev }) => graceMs > 0 && (rev === store.rev || store.points.retains(rev)));
  if (!store.history.busy) store.stages.dropAbandoned();
  while (store.replicas.dropAliases(store.now() - ALIAS_MS, ROWS_PER_STEP) > 0) yield;
  if (options.archiveCommits ?? everything)
    yield* archiveEvents(store, { kind: "commit", through: options.archiveThrough ?? store.rev });

  const rewriter = new Rewriter(store, tally, options.bucket);
  yield* new Sweep(store, { ...options, graceMs }, tally, rewriter).run();
  // With no grace period the caller wants room now, so even a few dead bytes in the database are worth a rewrite.
  yield* rewriter.rewritePacks({ inDatabase: graceMs === 0, inBucket: everything });
  yield* store.chunks.packs.pruneIndex();
  if (everything && store.sql.size() < size * (1 - REPACK_SHARE)) yield* repack(store.sql);
  store.garbage.finish(tally.nextDue);
}
