/** Finds what a tool call had done when it was cut off, and takes that back. */
import { errorCode } from "../../../core/src/errors.ts";
import type { ExecInfo, WorkspaceView } from "../../../workspace/src/index.ts";
import { messageOf } from "../attempt.ts";

const KILL_GRACE_MS = 3000;

export interface CutWork {
  /** The id of a command, or of a write such as the `edit` tool's. */
  exec: string;
  command?: ExecInfo;
}

/** Gives undefined in place of these failures. */
const unless =
  (...codes: string[]) =>
  (error: unknown): undefined => {
    if (!codes.includes(errorCode(error) ?? "")) throw error;
  };

/** A turn runs one call at a time, so all work under its label that began after `since` is that call's. Oldest first. */
export async function workSince({ events, shell }: WorkspaceView, label: string, since: number): Promise<CutWork[]> {
  const ids = new Set<string>();
  for (let after: number | undefined = since; after !== undefined; ) {
    const page: Awaited<ReturnType<typeof events.query>> = await events.query({ label, after });
    for (const { exec } of page.events) if (exec !== undefined) ids.add(exec);
    after = page.next;
  }
  const work: CutWork[] = [];
  for (const exec of ids) {
    // An earlier call may have left a server running, whose writes have this label too.
    if (await events.latest({ exec, before: since })) continue;
    work.push({ exec, command: await shell.info(exec).catch(unless("UNKNOWN_EXEC")) });
  }
  return work;
}

/** Resolves once the command is over, however it ends. */
export async function stopCommand({ shell }: WorkspaceView, id: string): Promise<void> {
  const command = await shell.get(id);
  const kill = (signal: string) => command.kill(signal).catch(unless("BACKEND_LOST", "BACKEND_UNAVAILABLE"));
  const timer = setTimeout(() => void Promise.allSettled([kill("SIGKILL")]), KILL_GRACE_MS);
  await Promise.allSettled([kill("SIGTERM"), command.result()]);
  clearTimeout(timer);
}

/**
 * Gives the reason if some of the work still stands. An undo is work too, so if this is itself cut off, the next try
 * undoes its undos and then the work again.
 */
export async function takeBack(workspace: WorkspaceView, work: CutWork[]): Promise<string | undefined> {
  for (const { command } of work) {
    if (command?.status === "running") await stopCommand(workspace, command.id);
    // A daemon that comes back may still hold writes of the lost command, which would land on top of the new one's.
    if (command) await workspace.pull(command.backend).catch(unless("UNKNOWN_BACKEND"));
  }
  for (const { exec } of work.toReversed()) {
    try {
      const { conflicts } = await workspace.history.undo({ exec });
      if (conflicts.length > 0)
        return `others have since changed ${conflicts
          .map(({ path }) => path)
          .slice(0, 10)
          .join(", ")}`;
    } catch (error) {
      if (["CLOSED", "EBUSY", "EIO", undefined].includes(errorCode(error))) throw error;
      return messageOf(error);
    }
  }
  return undefined;
}
