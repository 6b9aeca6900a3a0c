/** One bounded step of a restore or an undo, within one commit. */
import type { Revision } from "../model.ts";
import type { Store } from "../store.ts";
import type { Transaction } from "../transaction.ts";
import { walkChangedRows } from "./changed-rows.ts";
import type { Job, UndoTask } from "./job.ts";
import { OwnView } from "./own-view.ts";
import { PastTree } from "./past-tree.ts";
import { PathRestore } from "./path-restore.ts";
import { PHASES, Revert, type UndoConflict } from "./revert.ts";
import { Selection } from "./selection.ts";

const MAX_CONFLICTS = 1000;
const MAX_CONFLICT_CHARACTERS = 128 * 1024;
/** In keys visited and rows loaded. */
export const STEP_WORK = 4000;
const SPANS_PER_QUERY = 32;

export class Step {
  private spent = 0;
  /** What the first row that loaded anything cost. */
  private allowance = 0;
  private readonly trees: { work: number }[] = [];
  private view?: OwnView;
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
  private previousRange(task: UndoTask): Job["range"] {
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
    const revert = new Revert(this.tx, before, after, range, {
      id,
      began: pinned,
      start: task.type === "undo" && task.first !== before.rev ? this.tree(task.first) : before,
      report: this.report,
      reported: this.reported,
      isOwn: (inode) => task.type === "undo" && !this.ownView(task).before.inode(inode),
      selection:
        task.type === "undo" && task.paths
          ? new Selection(task.paths, this.ownView(task), this.tree(pinned))
          : undefined,
      moved: this.moved,
    });
    for (const phase of PHASES.slice(range.phase)) {
      const visitor = { ...revert.visitor(phase), proceed: () => this.proceed() };
      range.position = walkChangedRows(this.store.changes, before, after, range.position, visitor);
      if (range.position) return false;
      range.phase++;
    }
    return true;
  }

  private ownView(task: UndoTask): OwnView {
    if (this.view) return this.view;
    this.view = new OwnView(this.store, this.store.checkpoints.runsOf(task, task.through ?? this.job.pinned));
    this.trees.push(this.view);
    return this.view;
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
