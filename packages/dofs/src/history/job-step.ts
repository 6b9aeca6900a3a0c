/** One bounded step of a restore, an undo or a merge, within one commit. */

import { weightOf } from "../inode-state.ts";
import { type Skipped, StepApplier } from "../merge/apply.ts";
import { IdSet } from "../merge/id-set.ts";
import { markRevision } from "../merge/standing.ts";
import type { MergeStep, StagePlace } from "../merge/steps.ts";
import type { Revision } from "../model.ts";
import type { Transaction } from "../transaction.ts";
import { type ChangedRows, rowsBetween, walkChangedRows } from "./changed-rows.ts";
import type { HistoryStore } from "./history-store.ts";
import type { Job, MergeTask, UndoTask } from "./job.ts";
import { OwnView } from "./own-view.ts";
import { PastTree } from "./past-tree.ts";
import { PathRestore } from "./path-restore.ts";
import { PHASES, Revert, type RevertJob, type UndoConflict } from "./revert.ts";
import { Selection } from "./selection.ts";

const MAX_CONFLICTS = 1000;
const MAX_CONFLICT_CHARACTERS = 128 * 1024;
/** In keys visited and rows loaded. */
export const STEP_WORK = 4000;

type Range = NonNullable<Job["range"]>;

export class Step {
  private spent = 0;
  /** What the first row that loaded anything cost. */
  private allowance = 0;
  private readonly trees: { work: number }[] = [];
  private readonly reported: Set<string>;
  private characters: number;

  constructor(
    private readonly store: HistoryStore,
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
    if (task.type === "merge") return this.merge(task);
    if (task.type === "path") {
      const restore = new PathRestore(this.store, this.tx, this.tree(task.to), task.path, task.stack, this.report);
      while (this.proceed()) if (!restore.advance()) return true;
      return false;
    }
    if (job.range && !(task.type === "undo" && task.net)) {
      if (!this.revert(job.range)) return false;
      job.range = undefined;
    }
    // An earlier release took runs back one by one, so its job may have some left after that range.
    if (task.type === "restore") return true;
    if (task.end > task.first && !this.undo(task)) return false;
    if (!task.lines) return true;
    [task.end, job.range] = [task.first, undefined];
    return this.staged(task.lines, (step, skipped) => {
      if (!skipped && step.do === "edit") job.conflicts = job.conflicts.filter(({ kept }) => kept !== step.settles);
    });
  }

  /** A step that finds another's write is left out, and stays for the next merge. */
  private merge({ steps, record }: MergeTask): boolean {
    const { store, tx, job } = this;
    const missed = new Set<number>();
    const done = this.staged(steps, ({ ids }, skipped) => {
      if (!skipped) return;
      this.report(skipped);
      for (const id of ids) missed.add(id);
    });
    const merge = (done || missed.size > 0) && store.relatives.merge(record);
    if (merge && missed.size > 0) {
      merge.ids = IdSet.pack([...new IdSet(merge.ids)].filter((id) => !missed.has(id)));
      merge.left = IdSet.pack([...new IdSet(merge.left), ...missed]);
    }
    if (merge && done) merge.marks = [[tx.rev, [], job.id]];
    if (merge) store.relatives.putMerge(merge);
    if (done) markRevision(tx);
    return done;
  }

  /** Returns whether all of the steps are done. */
  private staged(place: StagePlace, after: (step: MergeStep, skipped: Skipped | undefined) => void): boolean {
    const { stages, codec } = this.store;
    const applier = new StepApplier(this.tx, codec.hash, this.job.id);
    for (let page = stages.read(place.stage, place.page); page; page = stages.read(place.stage, place.page)) {
      place.page = page.page;
      for (const step of page.steps.slice(place.index)) {
        if (!this.proceed()) return false;
        // What a step creates is not loaded, and still takes room in the commit.
        this.spent += "inode" in step ? weightOf(step.inode) : 0;
        after(step, applier.apply(step));
        place.index++;
      }
      [place.page, place.index] = [page.page + 1, 0];
    }
    stages.delete(place.stage);
    return true;
  }

  /**
   * Takes back the work's net change. Going through its runs one by one would bring back all that it had in between,
   * and leave a half-written file to whoever has moved or linked it since.
   */
  private undo(task: UndoTask): boolean {
    const { store, job } = this;
    const runs = store.checkpoints.runsOf(task, task.end);
    const [only] = runs;
    if (only && runs.length === 1 && !task.paths) {
      job.range = { ...only, phase: 0 };
      task.end = task.first;
      return this.revert(job.range);
    }
    task.net = true;
    const view = new OwnView(store, runs, true);
    this.trees.push(view);
    job.range ??= { before: task.first, after: task.end, phase: 0 };
    const revert = new Revert(this.tx, view.before, view.after, job.range, {
      ...this.revertJob(this.tree(task.first)),
      isShared: (id, name) => view.isShared(id, name),
      lastVersion: (id) => view.lastVersion(id),
      selection: task.paths && new Selection(task.paths, view.before, view.after),
    });
    return this.runPhases(job.range, revert, view);
  }

  private revert(range: Range): boolean {
    const { task } = this.job;
    const [before, after] = [this.tree(range.before), this.tree(range.after)];
    const start = task.type === "undo" && task.first !== before.rev ? this.tree(task.first) : before;
    const revert = new Revert(this.tx, before, after, range, this.revertJob(start));
    return this.runPhases(range, revert, rowsBetween(before, after));
  }

  private revertJob(start: PastTree): RevertJob {
    const { id, pinned } = this.job;
    const leave = (): void => {
      this.job.remaining = true;
    };
    return { id, began: pinned, start, leave, report: this.report, reported: this.reported, moved: this.moved };
  }

  private runPhases(range: Range, revert: Revert, rows: ChangedRows): boolean {
    if (range.phase === 0 && !range.position) range.onlyAdds = true;
    for (const phase of PHASES.slice(range.phase)) {
      const visitor = { ...revert.visitor(phase), proceed: () => this.proceed() };
      const isIdle = phase === "place" && range.onlyAdds;
      range.position = isIdle ? undefined : walkChangedRows(this.store.changes, rows, range.position, visitor);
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

  private readonly moved = (from: string, to: string): void => {
    const follow = (path: string): string => (`${path}/`.startsWith(`${from}/`) ? to + path.slice(from.length) : path);
    for (const conflict of this.job.conflicts) {
      const kept = follow(conflict.kept);
      if (kept === conflict.kept) continue;
      this.reported.delete(conflict.kept);
      this.reported.add(kept);
      Object.assign(conflict, { path: follow(conflict.path), kept });
    }
  };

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
