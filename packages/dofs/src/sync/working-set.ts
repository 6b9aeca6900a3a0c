/** What the last daemons listed and read, so that the next one can fetch it before it is asked. It is only a hint. */
import type { Store } from "../store.ts";
import { MAX_USED_DIRECTORIES, MAX_USED_WINDOWS, type WorkingSet } from "./messages.ts";

/** The meta key for the replicas that are remembered, the latest first. Each has a row under a key of its own. */
const REPLICAS = "working-sets";
const KEPT_REPLICAS = 3;
/** A hint must not take the room that a write needs. */
const LEAST_FREE_BYTES = 4 * 1024 * 1024;

const keyOf = (replica: number): string => `working-set:${replica}`;

/** Writes one row, and three for a replica's first report. */
export function rememberUse({ sql, meta, freeBytes }: Store, replica: number, used: WorkingSet): void {
  if (freeBytes < LEAST_FREE_BYTES) return;
  sql.transaction(() => {
    const replicas = meta.get<number[]>(REPLICAS) ?? [];
    if (!replicas.includes(replica)) {
      for (const oldest of replicas.splice(KEPT_REPLICAS - 1)) meta.delete(keyOf(oldest));
      meta.set(REPLICAS, [replica, ...replicas]);
    }
    meta.set(keyOf(replica), union([meta.get<WorkingSet>(keyOf(replica)), used]));
  });
}

export function recallUse({ meta }: Store): WorkingSet {
  return union((meta.get<number[]>(REPLICAS) ?? []).map((replica) => meta.get<WorkingSet>(keyOf(replica))));
}

/** It keeps the order, in which a directory follows its parent, and so drops from the end. */
function union(sets: (WorkingSet | undefined)[]): WorkingSet {
  const directories = new Map(sets.flatMap((set) => set?.directories ?? []));
  const windows = new Map(sets.flatMap((set) => set?.windows ?? []).map((window) => [window.join(), window]));
  return {
    directories: [...directories].slice(0, MAX_USED_DIRECTORIES),
    windows: [...windows.values()].slice(0, MAX_USED_WINDOWS),
  };
}
