/** How a shell or a subshell ends. */
import { Killed, REFUSED_EXIT_CODE } from "../../../process/src/errors.ts";
import { Exit, ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { runExitTrap, runPendingTraps } from "../state/traps.ts";
import { release } from "./redirections.ts";

/** Gives the status that the work ends with. A refusal ends every task, and the outermost shell throws it again. */
async function settle(shell: Shell, work: () => Promise<number>): Promise<number> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Exit) return error.status;
    if (error instanceof Killed) {
      shell.task.kill(error.signal);
      return error.exitCode;
    }
    if (!(error instanceof ShellError)) {
      shell.task.table.fail(error);
      return REFUSED_EXIT_CODE;
    }
    return settle(shell, async () => {
      await shell.printWarnings();
      await shell.complain(error.message);
      const endsCommandLine = error.reach === "shell" && shell.input === "c" && !shell.isSubshell;
      return endsCommandLine && !shell.options.has("errexit") ? 127 : error.status;
    });
  }
}

/** Does a shell's work, runs its EXIT trap, and closes its descriptors. It never rejects. */
export async function live(shell: Shell, work: () => Promise<number>): Promise<number> {
  const { task } = shell;
  let status = await settle(shell, async () => {
    const result = await work();
    if (task.pending.length > 0) await runPendingTraps(shell);
    return result;
  });
  const { killed } = task;
  if (task.traps.get("EXIT") && task.revive()) {
    status = await settle(shell, () => runExitTrap(shell, killed ? shell.status : status).then(() => status));
  }
  status = await settle(shell, async () => {
    let stored = true;
    for (const [number, file] of [...task.descriptors].sort(([a], [b]) => Number(a === 2) - Number(b === 2))) {
      task.descriptors.delete(number);
      stored = (await release(shell, file)) && stored;
    }
    return status || Number(!stored);
  });
  task.table.tasks.delete(task);
  task.killed ??= killed;
  return killed?.exitCode ?? status;
}
