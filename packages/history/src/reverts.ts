/** Drives restores, undos and merges to their end, from the alarm if the object restarts. */

import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { pause } from "../../core/src/pacing.ts";
import { FsError, type Inode, type JobChange, type JobResult, type Origin } from "../../dofs/src/index.ts";
import { isIdle, resolvable } from "../../vfs/src/point.ts";
import { typeOf } from "../../vfs/src/view.ts";
import { lastOwnUndoable, lastUndoable } from "./last-undoable.ts";
import { absolutePath, namesOf } from "./path.ts";
import type { DiffChange, Point, RestoreOptions, RevertResult, UndoOptions, UndoResult, Work } from "./types.ts";
import { stageLines } from "./undo-lines.ts";

const ALARM = "history";
const RESUME_MS = 2000;

const publicChange = ({ mode, ...change }: JobChange): DiffChange => ({
  ...change,
  fileType: typeOf({ mode } as Inode),
});

function publicResult(result: JobResult): RevertResult {
  const { id, rev, changes = [], changeCount = changes.length, conflicts, moreConflicts, remaining } = result;
  return {
    id,
    rev,
    changes: changes.map(publicChange),
    changeCount,
    conflicts,
    ...(moreConflicts && { moreConflicts }),
    ...(remaining && { remaining }),
  };
}

export class Reverts {
  private driving: Promise<void> | undefined;

  constructor(private readonly core: Core) {
    core.alarms.on(ALARM, () => this.drive());
    // A failed alarm is not retried for ever, so whatever wakes the object resumes the work too.
    if (core.store.history.busy) {
      pause(RESUME_MS)
        .then(() => (core.closed.aborted ? undefined : this.drive()))
        .catch((error: unknown) => core.log("a restore, undo or merge failed to resume", error));
    }
  }

  async restore(to: Point, { path, dryRun, ifRev }: RestoreOptions, origin: Origin): Promise<RevertResult> {
    const { store } = this.core;
    // No `await` may come between the check of `ifRev` and the job's first step.
    if (dryRun || ifRev !== undefined) while (store.history.busy) await this.drive();
    if (ifRev !== undefined && ifRev !== store.rev) {
      const detail = `the tree is at revision ${store.rev}, not ${ifRev} as ifRev demands; preview the restore again`;
      throw new FsError("ESTALE", detail);
    }
    const start = (): string => store.history.startRestore(resolvable(store, to), origin, namesOf(path ?? "/"));
    if (dryRun) return this.preview(start);
    const id = start();
    // The last job's driver may still be clearing its alarm, and would start this one too late.
    if (ifRev !== undefined && this.driving) store.history.step();
    return this.finish(id);
  }

  async undo(given: Work | undefined, { paths, dryRun, own, merge }: UndoOptions, origin: Origin): Promise<UndoResult> {
    const { store } = this.core;
    // Which work is the last, and what is left of it, is known only once earlier jobs are over.
    if (!given || dryRun || merge) while (store.history.busy) await this.drive();
    const undone = given ?? (own ? lastOwnUndoable(store, origin.actor) : lastUndoable(store));
    if (!undone) throw new WorkspaceError("ENOENT", "there is no command left to undo");
    const options = { idle: isIdle(store, undone), paths: paths?.map(absolutePath) };
    const start = (stage?: string): string => store.history.startUndo(undone, origin, { ...options, stage });
    const { conflicts = [], moreConflicts } = merge ? store.history.preview(start) : {};
    if (moreConflicts) {
      throw new WorkspaceError(
        "E2BIG",
        "too many files have changed since to undo by line at once; take them in parts, with `paths`",
      );
    }
    if (conflicts.length === 0) return { ...(dryRun ? this.preview(start) : await this.finish(start())), undone };

    const [stage, pin] = [store.stages.begin(), this.core.chunks.pin()];
    let id: string | undefined;
    try {
      store.garbage.raise();
      await stageLines(this.core, undone, conflicts, stage, pin);
      while (dryRun && store.history.busy) await this.drive();
      this.core.closed.throwIfAborted();
      id = dryRun ? undefined : start(stage.id);
      return { ...(id ? await this.finish(id) : this.preview(() => start(stage.id))), undone };
    } finally {
      pin.release();
      if (!this.core.closed.aborted) stage.close(id === undefined);
    }
  }

  private preview(start: () => string): RevertResult {
    return { ...publicResult(this.core.store.history.preview(start)), id: "", dryRun: true };
  }

  async finish(id: string): Promise<RevertResult> {
    const { history } = this.core.store;
    let result = history.result(id);
    for (; !result; result = history.result(id)) {
      if (!history.busy) throw new WorkspaceError("EIO", `${id} is over, and its result has left the log`);
      await this.drive();
    }
    return publicResult(result);
  }

  /** Runs the jobs that are queued. */
  drive(): Promise<void> {
    this.driving ??= this.steps().finally(() => {
      this.driving = undefined;
    });
    return this.driving;
  }

  /** A job of one step, which most are, never touches the alarm. */
  private async steps(): Promise<void> {
    const { store, alarms, closed } = this.core;
    let more = true;
    try {
      more = store.history.step();
    } finally {
      if (more && alarms.get(ALARM) === undefined) await alarms.set(ALARM, store.now() + RESUME_MS);
    }
    if (!more) return;
    do {
      await pause();
      closed.throwIfAborted();
    } while (store.history.step());
    await alarms.clear(ALARM);
  }
}
