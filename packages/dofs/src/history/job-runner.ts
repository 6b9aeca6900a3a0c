/** Runs restores and undos, one at a time, in steps. A step's commit and the job's progress are one transaction. */
import { FsError } from "../errors.ts";
import type { Name, Origin, Revision } from "../model.ts";
import type { Store } from "../store.ts";
import type { CheckpointKind } from "../tables/checkpoints.ts";
import type { Transaction } from "../transaction.ts";
import { type KeyPosition, walkChangedRows } from "./changed-rows.ts";
import { PastTree } from "./past-tree.ts";
import { type Frame, PathRestore } from "./path-restore.ts";
import { PHASES, Revert, type UndoConflict } from "./revert.ts";

export type Task =
  | { type: "restore"; to: Revision }
  | { type: "path"; to: Revision; path: Name[]; stack: Frame[] }
  /** The spans from `first` up to `end` are still to be searched for the checkpoint's own. */
  | { type: "undo"; kind: CheckpointKind; name: string; first: Revision; end: Revision; partial: boolean };

/** The data of the `restore` or `undo` event that ends a job. */
export interface JobResult {
  /** The exec id of the job's commits: `undo({ exec: id })` takes the job back. */
  id: string;
  rev: Revision;
  /** The first ones, each kept path once. */
  conflicts: UndoConflict[];
  /** Whether there were more conflicts than are listed. */
  moreConflicts: boolean;
  /** Whether earlier work under the undone label or exec had expired, and so stays. */
  partial: boolean;
  /** What was asked for: the work to undo, or `{ to, path? }`. */
  request: unknown;
}

interface Job extends Pick<JobResult, "id" | "request" | "conflicts" | "moreConflicts"> {
  origin: Origin;
  task: Task;
  pinned: Revision;
  /** The revisions whose difference is being taken back. */
  range?: { before: Revision; after: Revision; phase: number; position?: KeyPosition };
}

const MAX_QUEUED = 64;
const MAX_CONFLICTS = 1000;
const MAX_CONFLICT_CHARACTERS = 128 * 1024;
/** In keys visited and rows loaded. */
const STEP_WORK = 4000;
const SPANS_PER_QUERY = 32;

export class JobRunner {
  constructor(private readonly store: Store) {}

  add(task: Task, request: unknown, origin: Origin): string {
    const { store } = this;
    if (store.jobs.count >= MAX_QUEUED) throw new FsError("EBUSY", `${MAX_QUEUED} restores and undos are waiting`);
    const id = `${eventKind(task)}-${crypto.randomUUID().slice(0, 13)}`;
    const pinned = store.rev;
    const job: Job = {
      id,
      origin: { ...origin, exec: id },
      task,
      request,
      pinned,
      conflicts: [],
      moreConflicts: false,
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

  result(id: string): JobResult | undefined {
    const [row] = this.store.sql.query<{ data: string }>(
      "SELECT data FROM dws_events WHERE exec = ? AND +kind IN ('restore', 'undo') ORDER BY seq DESC LIMIT 1",
      id,
    );
    return row && JSON.parse(row.data);
  }

  private tryStep(work: number): boolean {
    const { store } = this;
    const first = store.jobs.first<Job>();
    if (!first) return false;
    const job = first.state;
    if (job.task.type === "restore" && !job.range) {
      // It takes back all up to its own start, the jobs that ran before it included.
      store.points.unpin(job.pinned, job.id);
      job.pinned = store.rev;
      store.points.pin(job.pinned, job.id);
      job.range = { before: job.task.to, after: job.pinned, phase: 0 };
    }
    const { value: done } = store.commit(job.origin, (tx) => new Step(store, tx, job, work).run());
    if (!done) {
      store.jobs.update(first.number, job);
      return true;
    }
    return this.end(first.number, job);
  }

  /** A job that can never go on would hold up every later one, and collection too. */
  private giveUp({ detail }: FsError): boolean {
    const first = this.store.jobs.first<Job>();
    if (!first) return false;
    first.state.conflicts.push({ path: "/", kept: "/", reason: `stopped halfway, since ${detail}` });
    return this.end(first.number, first.state);
  }

  /** Returns whether another job waits. */
  private end(number: number, job: Job): boolean {
    const { store } = this;
    const { id, conflicts, moreConflicts, task, request } = job;
    const partial = task.type === "undo" && task.partial;
    const result: JobResult = { id, rev: store.rev, conflicts, moreConflicts, partial, request };
    store.events.append({ ...job.origin, kind: eventKind(task), data: result });
    store.jobs.delete(number);
    store.points.unpin(job.pinned, id);
    store.garbage.raise();
    return store.jobs.count > 0;
  }
}

const eventKind = (task: Task): string => (task.type === "undo" ? "undo" : "restore");

export const isUndoId = (id: string): boolean => /^undo-[0-9a-f]{8}-[0-9a-f]{4}$/.test(id);

class Step {
  private spent = 0;
  /** What the first row that loaded anything cost. */
  private allowance = 0;
  private readonly trees: PastTree[] = [];
  private readonly reported: Set<string>;
  private characters: number;

  constructor(
    private readonly store: Store,
    private readonly tx: Transaction,
    private readonly job: Job,
    private readonly work: number,
  ) {
    tx.anyDepth = true;
    this.reported = new Set(job.conflicts.map(({ kept }) => kept));
    this.characters = job.conflicts.reduce((sum, { path, kept }) => sum + path.length + kept.length, 0);
  }

  /** Returns whether the job is finished. */
  run(): boolean {
    const { job } = this;
    const { task } = job;
    if (task.type === "path") {
      const restore = new PathRestore(this.store, this.tx, this.tree(task.to), task.path, task.stack, this.report);
      while (this.proceed()) if (!restore.advance()) return true;
      return false;
    }
    do {
      if (job.range && !this.revert(job.range)) return false;
      job.range = undefined;
      if (task.type === "restore" || task.end <= task.first) return true;
      job.range = this.previousRange(task);
    } while (job.range ? this.hasRoom() : this.proceed());
    return false;
  }

  /** The latest run of the checkpoint's spans that is still to be undone, if the next few spans hold one. */
  private previousRange(task: Extract<Task, { type: "undo" }>): Job["range"] {
    let after: Revision | undefined;
    const spans = this.store.checkpoints.spansBefore(task.end, SPANS_PER_QUERY);
    this.spent += spans.length;
    if (spans.length === 0) task.end = task.first;
    for (const span of spans) {
      if (span.rev < task.first) break;
      if (span[task.kind] === task.name) after ??= task.end;
      else if (after !== undefined) break;
      task.end = span.rev;
    }
    return after === undefined ? undefined : { before: task.end, after, phase: 0 };
  }

  private revert(range: NonNullable<Job["range"]>): boolean {
    const { id, pinned, task } = this.job;
    const [before, after] = [this.tree(range.before), this.tree(range.after)];
    const revert = new Revert(this.tx, before, after, {
      id,
      began: pinned,
      start: task.type === "undo" && task.first !== before.rev ? this.tree(task.first) : before,
      report: this.report,
      isReported: (path) => this.reported.has(path),
    });
    for (const phase of PHASES.slice(range.phase)) {
      const visitor = { ...revert.visitor(phase), proceed: () => this.proceed() };
      range.position = walkChangedRows(this.store.changes, before, after, range.position, visitor);
      if (range.position) return false;
      range.phase++;
    }
    return true;
  }

  private tree(rev: Revision): PastTree {
    const tree = new PastTree(this.store.past, rev);
    this.trees.push(tree);
    return tree;
  }

  private hasRoom(): boolean {
    const loaded = this.trees.reduce((sum, tree) => sum + tree.work, this.tx.loadedWeight);
    // In a deep tree the first row's ancestors would use up every step. One that was cut down gets no more.
    if (this.work >= STEP_WORK) this.allowance ||= loaded;
    return this.spent + loaded < this.work + this.allowance;
  }

  private proceed(): boolean {
    const room = this.hasRoom();
    this.spent++;
    return room;
  }

  private readonly report = (conflict: UndoConflict): void => {
    if (this.reported.has(conflict.kept)) return;
    this.characters += conflict.path.length + conflict.kept.length;
    if (this.reported.size >= MAX_CONFLICTS || this.characters > MAX_CONFLICT_CHARACTERS) {
      this.job.moreConflicts = true;
      return;
    }
    this.reported.add(conflict.kept);
    this.job.conflicts.push(conflict);
  };
}
