/** Applies a replica's commit exactly once. */
import { FsError } from "../errors.ts";
import { compareTimes, type Hash, type InodeId, type Origin } from "../model.ts";
import type { Store } from "../store.ts";
import type { ReplicaRecord } from "../tables/replicas.ts";
import { MissingChunksError, type Transaction } from "../transaction.ts";
import { Holding } from "./hold.ts";
import { InodeFinder } from "./inode-finder.ts";
import { Merge } from "./merge.ts";
import type { Applied, Commit, Outcome } from "./messages.ts";

const MAX_LACKING = 8192;
/** A transaction holds every inode that it touches, and a small operation can name a file with a huge chunk list. */
const MAX_LOADED_WEIGHT = 4096;

type OriginOf = (exec: string | undefined) => Origin;

export function applyCommit(store: Store, commit: Commit, originOf: OriginOf): Outcome {
  const replica = store.replicas.find(commit.replica);
  if (!replica) throw new FsError("ESTALE", "the commit comes from a replica that this workspace does not know");
  if (commit.sequence <= replica.sequence) {
    const last = commit.sequence === replica.sequence ? store.replicas.lastOutcome(replica.number) : undefined;
    return last ?? { status: "applied", rev: store.rev, exact: false, aliases: [], refused: [] };
  }
  try {
    return applyNew(store, commit, replica, originOf, Infinity);
  } catch (error) {
    if (!(error instanceof FsError && error.code === "E2BIG")) throw error;
    // The replica cannot know how long its paths are here, and would send the same commit for ever.
    return applyNew(store, commit, replica, originOf, 1);
  }
}

function keepLaterTimes(tx: Transaction, directories: ReadonlySet<InodeId>): void {
  for (const [inode, before] of tx.originals) {
    if (before && directories.has(inode.id) && compareTimes(before.mtime, inode.mtime) > 0) inode.mtime = before.mtime;
  }
}

function applyNew(
  store: Store,
  commit: Commit,
  record: ReplicaRecord,
  originOf: OriginOf,
  operationsPerRevision: number,
): Outcome {
  const replica = { ...record };
  try {
    return store.sql.transaction(() => {
      const outcome: Applied = { status: "applied", rev: store.rev, exact: !commit.echo, aliases: [], refused: [] };
      const whereabouts = new Map(commit.whereabouts.map((place) => [place[0], place]));
      const lacking = new Set<Hash>();
      const holding = new Holding(store, commit, replica.hold);
      for (const part of commit.parts) {
        const origin = originOf(part.exec);
        const created = part.operations.flatMap((each) => (each.op === "create" ? each.content.chunks : []));
        const storedSizes = store.chunks.sizesOf(created.map(([, hash]) => hash));
        for (let done = 0; done < part.operations.length; ) {
          const { rev, value: events } = store.commit(origin, (tx) => {
            tx.storedSizes = storedSizes;
            tx.author = replica.number;
            const finder = new InodeFinder(store, tx, replica, whereabouts, outcome);
            const merge = new Merge(store, tx, finder, holding, outcome);
            let ancestors: number | undefined;
            for (const operation of part.operations.slice(done, done + operationsPerRevision)) {
              for (const hash of merge.apply(operation, commit.giveUp)) lacking.add(hash);
              done++;
              // The first loads its ancestors, which in a deep tree would leave no room for a second.
              ancestors ??= tx.loadedCount;
              if (tx.loadedWeight - ancestors >= MAX_LOADED_WEIGHT) break;
            }
            if (commit.overtaken) keepLaterTimes(tx, new Set(commit.overtaken));
            if (outcome.exact) tx.knownBy = replica.number;
            return merge.events;
          });
          outcome.rev = rev;
          for (const event of events) store.events.append({ ...origin, ...event });
        }
      }
      if (lacking.size > 0) throw new MissingChunksError([...lacking]);
      store.replicas.recordCommit({ ...replica, sequence: commit.sequence, hold: holding.hold }, outcome);
      return outcome;
    });
  } catch (error) {
    if (error instanceof MissingChunksError) return { status: "lacking", hashes: error.hashes.slice(0, MAX_LACKING) };
    throw error;
  }
}
