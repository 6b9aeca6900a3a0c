/** Runs restores, undos and merges, one at a time, in steps. A step's commits and the job's progress are one transaction. */
import { FsError } from "../errors.ts";
import { changedIn, markRevision, rollBackMerges } from "../merge/standing.ts";
import type { Origin } from "../model.ts";
import type { Run } from "../tables/checkpoints.ts";
import { byPath } from "./diff.ts";
import type { HistoryStore } from "./history-store.ts";
import type { Job, JobResult, Task } from "./job.ts";
import { STEP_WORK, Step } from "./job-step.ts";
import { endOf } from "./point.ts";
import { advanceReview, beginReview } from "./review.ts";

/** An application may already have events of its own that are called "merge". */
export const MERGE_EVENT = "dws.merge";
const EVENT_KINDS = { restore: "restore", path: "restore", undo: "undo", merge: MERGE_EVENT };
const MAX_QUEUED = 64;
/** A preview cannot pause, and an object gets 30 seconds of processor time. 20,000 files take about 90 steps. */
const MAX_PREVIEW_STEPS = 400;

/** Carries a preview's result out of the transaction that it rolls back. */
class Rollback extends Error {
  constructor(readonly result: JobResult) {
    super("a preview is rolled back");
  }
}

export class JobRunner {
  constructor(private readonly store: HistoryStore) {}

  add(task: Task, request: unknown, origin: Origin): string {
    const { store } = this;
    if (store.jobs.count >= MAX_QUEUED) throw new FsError("EBUSY", `${MAX_QUEUED} restores and undos are waiting`);
    const id = `${task.type === "path" ? "restore" : task.type}-${crypto.randomUUID().slice(0, 13)}`;
    const pinned = store.rev;
    const job: Job = {
      id,
      origin: { ...origin, exec: id },
      task,
      request,
      pinned,
      conflicts: [],
      moreConflicts: false,
      runs: [],
    };
    // Collection leaves history alone while there is a job, and this pin makes commits keep what they overwrite.
    store.sql.transaction(() => {
      store.points.pin(pinned, id);
      store.jobs.add(job);
    });
    return id;
  }

  step(work = STEP_WORK): boolean {
    try {
      return this.store.sql.transaction(() => this.tryStep(work));
    } catch (error) {
      // Long names in a deep tree can make a step's event too large.
      if (!(error instanceof FsError && error.code === "E2BIG")) throw error;
      return work > 1 ? this.step(Math.ceil(work / 4)) : this.store.sql.transaction(() => this.giveUp(error));
    }
  }

  /** It is the real job, so the two cannot disagree, and SQLite holds its writes, so memory does not bound its size. */
  preview(start: () => string): JobResult {
    const { store } = this;
    if (store.jobs.count > 0)
      throw new FsError("EBUSY", "a restore, undo or merge is under way; preview when it is over");
    const { rev } = store;
    try {
      return store.sql.transaction(() => {
        const id = start();
        for (let steps = 0; steps < MAX_PREVIEW_STEPS; steps++) {
          const result = this.step() ? undefined : this.result(id);
          if (result) throw new Rollback(result);
        }
        throw new FsError("E2BIG", "this is too much work for a dry run; see it with a diff, or preview fewer paths");
      });
    } catch (error) {
      if (error instanceof Rollback) return { ...error.result, rev };
      throw error;
    }
  }

  /** The conflicts that a job has met so far. */
  conflictsOf(id: string): JobResult["conflicts"] {
    const job = this.store.jobs.first<Job>()?.state;
    return (job?.id === id ? job : this.result(id))?.conflicts ?? [];
  }

  result(id: string): JobResult | undefined {
    const [row] = this.store.sql.query<{ data: string }>(
      "SELECT data FROM dws_events WHERE exec = ? AND +kind IN ('restore', 'undo', ?) ORDER BY seq DESC LIMIT 1",
      id,
      MERGE_EVENT,
    );
    return row && JSON.parse(row.data);
  }

  private tryStep(work: number): boolean {
    const { store } = this;
    const first = store.jobs.first<Job>();
    if (!first) return false;
    const job = first.state;
    const runs = this.runsOf(job);
    if (!job.review && this.takeBack(job, runs, work)) job.review = beginReview(runs, store.now());
    if (job.review && advanceReview(store, job.origin, runs, job.review, work)) return this.end(first.number, job);
    store.jobs.update(first.number, job);
    return true;
  }

  /** A job that an earlier release began has only its checkpoint to say what it has committed. */
  private runsOf(job: Job): Run[] {
    if (job.runs) return job.runs;
    const { store } = this;
    const checkpoint = store.checkpoints.get("exec", job.id);
    job.runs = checkpoint ? store.checkpoints.runsOf(checkpoint, endOf(store, checkpoint)) : [];
    store.points.pin(store.rev, job.id);
    return job.runs;
  }

  /** Returns whether all is taken back. */
  private takeBack(job: Job, runs: Run[], work: number): boolean {
    const { store } = this;
    const head = store.rev;
    const last = runs.at(-1);
    // A step that follows the job's own needs no copy of what that one wrote.
    if (last?.after === head) store.points.unpin(head, job.id);
    else store.points.pin(head, job.id);
    // A job begins with its first step, so a restore also takes back the jobs that ran before it.
    if (!job.range && !last) job.pinned = head;
    if (job.task.type === "restore") job.range ??= { before: job.task.to, after: head, phase: 0 };
    const { tx, done } = store.commit(job.origin, (tx) => ({ tx, done: new Step(store, tx, job, work).run() })).value;
    const ownRevision = (): number => (store.rev === head ? store.commit(job.origin, markRevision).rev : store.rev);
    rollBackMerges(store, job, ownRevision, () => changedIn(store, tx), done);
    const { rev } = store;
    store.points.pin(rev, job.id);
    if (last?.after === head) last.after = rev;
    else if (rev !== head) runs.push({ before: head, after: rev });
    return done;
  }

  /** A job that can never go on would hold up every later one, and collection too. */
  private giveUp({ detail }: FsError): boolean {
    const { store } = this;
    const first = store.jobs.first<Job>();
    if (!first) return false;
    const job = first.state;
    job.conflicts.push({ path: "/", kept: "/", reason: `stopped halfway, since ${detail}` });
    if (job.review) return this.end(first.number, job);
    job.review = beginReview(this.runsOf(job), store.now());
    store.jobs.update(first.number, job);
    return true;
  }

  /** Returns whether another job waits. */
  private end(number: number, job: Job): boolean {
    const { store } = this;
    const { id, conflicts, moreConflicts, task, request, review } = job;
    const result: JobResult = {
      id,
      rev: store.rev,
      changes: review?.changes.sort(byPath),
      changeCount: review?.count,
      conflicts,
      moreConflicts,
      ...(task.type === "undo" && { through: task.through, partial: task.partial, remaining: job.remaining }),
      request,
    };
    store.events.append({ ...job.origin, kind: EVENT_KINDS[task.type], data: result });
    store.jobs.delete(number);
    store.points.unpinAll(id);
    store.garbage.raise();
    return store.jobs.count > 0;
  }
}

export const isUndoId = (id: string): boolean => /^undo-[0-9a-f]{8}-[0-9a-f]{4}$/.test(id);
