/** Drives restores and undos to their end, from the alarm if the object restarts. */
import { encodeName, FsError, type Name } from "../../../dofs/src/index.ts";
import type { Core } from "../core.ts";
import { WorkspaceError } from "../errors.ts";
import type { Marks } from "../origin.ts";
import { lastUndoable } from "./log.ts";
import { pause } from "./pacing.ts";
import { idleRevision, resolvable } from "./point.ts";
import type { Point, RevertResult, UndoResult, Work } from "./types.ts";

const ALARM = "history";
const RESUME_MS = 2000;

/** The names from the root. Symlinks are not followed, since the two trees may disagree on them. */
export function namesOf(path: string): Name[] {
  if (typeof path !== "string" || path === "" || path.includes("\0")) throw new FsError("EINVAL", "not a valid path");
  const names: Name[] = path.startsWith("/") ? [] : ["workspace"];
  for (const name of encodeName(path).split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return names;
}

export class Reverts {
  private driving: Promise<void> | undefined;

  constructor(private readonly core: Core) {
    core.alarms.on(ALARM, () => this.drive());
    // A failed alarm is not retried for ever, so whatever wakes the object resumes the work too.
    if (core.store.history.busy) {
      pause(RESUME_MS)
        .then(() => (core.closed.aborted ? undefined : this.drive()))
        .catch((error: unknown) => console.error("durable-workspace: a restore or undo failed to resume", error));
    }
  }

  restore(to: Point, path: string | undefined, origin: Marks): Promise<RevertResult> {
    const { store } = this.core;
    return this.finish(store.history.startRestore(resolvable(store, to), origin, namesOf(path ?? "/")));
  }

  async undo(given: Work | undefined, origin: Marks): Promise<UndoResult> {
    const { store } = this.core;
    // Which work is the last is known only once earlier undos are over.
    if (!given) while (store.history.busy) await this.drive();
    const undone = given ?? lastUndoable(store);
    if (!undone) throw new WorkspaceError("ENOENT", "there is no command left to undo");
    const id = store.history.startUndo(undone, origin, { idle: idleRevision(store, undone) !== undefined });
    return { ...(await this.finish(id)), undone };
  }

  private async finish(id: string): Promise<RevertResult> {
    const { history } = this.core.store;
    let result = history.result(id);
    for (; !result; result = history.result(id)) {
      if (!history.busy) throw new WorkspaceError("EIO", `${id} is over, and its result has left the log`);
      await this.drive();
    }
    const { rev, conflicts, moreConflicts, partial } = result;
    return { id, rev, conflicts, ...(moreConflicts && { moreConflicts }), ...(partial && { partial }) };
  }

  private drive(): Promise<void> {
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
