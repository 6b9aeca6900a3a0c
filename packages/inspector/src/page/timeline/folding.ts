/** Folds each run of commits into one event of the window, so that a busy writer cannot push everything else out. */
import type { Folded, Folding } from "../../client/event-window.ts";
import type { LiveEvent } from "../../client/live.ts";
import type { Change, Commit } from "../ui/paths.tsx";

/** Only the workspace appends kinds that start so, and it has no such kind. */
const RUN = "dws.page.run";
const MAX_WRITERS = 32;
const MAX_CHANGES = 100;
/** Commits that are further apart are separate rows. */
const MAX_GAP_MS = 60_000;

/** One writer's commits in a run. `changes` has the latest last, and `changeCount` is infinite once it is not known. */
export interface Writes extends Commit {
  commits: number;
  /** The first commit's. The event has the last one's. */
  firstSeq: number;
}

interface Run {
  writers: LiveEvent<Writes>[];
  firstTime: number;
}

/** A commit for each writer of a run, oldest first. Undefined for any other event. */
export const writersOf = ({ kind, data }: LiveEvent): LiveEvent<Writes>[] | undefined =>
  kind === RUN ? (data as Run).writers : undefined;

/** A command's start has no row, so it counts as a run with no writer. */
function asRun(event: Folded): (Folded & { data: Run }) | undefined {
  const { kind, seq, time, data } = event;
  if (kind === RUN) return event as Folded & { data: Run };
  if (kind !== "commit" && !(kind === "exec" && (data as { phase: string }).phase === "start")) return undefined;
  const isWrite = kind === "commit" && (data as Commit).changeCount > 0;
  const writers = isWrite ? [{ ...event, data: { ...(data as Commit), commits: 1, firstSeq: seq } }] : [];
  return { kind: RUN, since: seq, seq, time, data: { writers, firstTime: time } };
}

function joinWrites(earlier: Writes, later: Writes): Writes {
  const byPath = new Map<string, Change>();
  for (const change of [...earlier.changes, ...later.changes]) {
    const before = byPath.get(change.path);
    byPath.delete(change.path);
    byPath.set(change.path, change.type === "modified" && before && before.type !== "deleted" ? before : change);
  }
  const isCounted = [earlier, later].every(({ changes, changeCount }) => changes.length === changeCount);
  return {
    changes: [...byPath.values()].slice(-MAX_CHANGES),
    changeCount: isCounted ? byPath.size : Number.POSITIVE_INFINITY,
    commits: earlier.commits + later.commits,
    firstSeq: earlier.firstSeq,
  };
}

function joinWriters(earlier: Run, later: Run): LiveEvent<Writes>[] {
  const writers = [...earlier.writers];
  for (const writer of later.writers) {
    const { actor, label, exec, data } = writer;
    const at = writers.findIndex((other) => other.actor === actor && other.label === label && other.exec === exec);
    const [same] = at < 0 ? [] : writers.splice(at, 1);
    writers.push(same ? { ...writer, data: joinWrites(same.data, data) } : writer);
  }
  return writers;
}

export const FOLD_COMMITS: Folding = {
  fold(events) {
    const folded: Folded[] = [];
    for (const event of events) {
      const [run, previous] = [asRun(event), folded.at(-1)];
      const last = previous && asRun(previous);
      const writers = run && last && run.data.firstTime - last.time <= MAX_GAP_MS && joinWriters(last.data, run.data);
      if (writers && writers.length <= MAX_WRITERS) {
        folded.splice(-1, 1, { ...run, since: last.since, data: { ...last.data, writers } });
      } else folded.push(run ?? event);
    }
    return folded;
  },
  weigh: (event) => writersOf(event)?.length || 1,
};
