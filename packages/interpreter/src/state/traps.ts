/** Runs the script's traps. */
import { Refusal } from "../../../process/src/errors.ts";
import { SIGINT, SIGNALS } from "../../../process/src/signals.ts";
import { Exit } from "./errors.ts";
import type { Shell } from "./shell.ts";

const MAX_NESTING = 1100;

/** What bash calls a death by a signal, by the status. */
export const DEATHS: Record<number, string> = {
  129: "Hangup",
  130: "Interrupt",
  131: "Quit",
  134: "Aborted",
  137: "Killed",
  138: "User defined signal 1",
  140: "User defined signal 2",
  142: "Alarm clock",
  143: "Terminated",
};

/** Runs a function, a sourced file, an `eval` or a trap. */
export async function deeper<T>(shell: Shell, work: () => Promise<T>): Promise<T> {
  if (shell.nesting >= MAX_NESTING) throw new Refusal(`this shell nests calls at most ${MAX_NESTING} deep`);
  shell.nesting++;
  try {
    // Going on from the queue empties JavaScript's stack, which recursion in the script would otherwise fill.
    await undefined;
    return await work();
  } finally {
    shell.nesting--;
  }
}

/** It leaves `$?` as it was. A trap does not run within itself. */
export async function runTrap(shell: Shell, name: string): Promise<void> {
  const running = shell.trap?.names ?? [];
  const action = shell.task.traps.get(name);
  if (!action || running.includes(name) || (name === "RETURN" && running.includes("DEBUG"))) return;
  const { trap, status, stageStatuses, line, jump, lastArgument } = shell;
  shell.trap = { names: [...running, name], status };
  shell.jump = undefined;
  try {
    const firstLine = ["ERR", "DEBUG", "RETURN"].includes(name) ? line : 1;
    await deeper(shell, () => shell.engine.runText(shell, action, "trap", firstLine));
  } finally {
    Object.assign(shell, { trap, stageStatuses, line, lastArgument }, shell.jump ? {} : { status, jump });
  }
}

export async function runPendingTraps(shell: Shell): Promise<void> {
  const { pending } = shell.task;
  for (let signal = pending.shift(); signal; signal = pending.shift()) await runTrap(shell, SIGNALS[signal - 1] ?? "");
}

/** Tells that a command has died of a signal that the shell itself has caught. */
export async function reportDeath(shell: Shell, status: number): Promise<void> {
  const signal = status - 128;
  const death = signal !== SIGINT && shell.task.pending.includes(signal) && DEATHS[status];
  if (death) await shell.printError(`${death}\n`);
}

/** Waits as `read` does: traps run meanwhile. */
export async function waitWithTraps<T>(shell: Shell, work: Promise<T>): Promise<T> {
  const { task } = shell;
  if (task.traps.size === 0) return shell.waitFor(work);
  const done = work.then((value) => ({ value }));
  // If a trap exits, nobody is left to hear how the read ends.
  done.catch(() => undefined);
  for (;;) {
    await runPendingTraps(shell);
    const woken = new Promise<void>((resolve) => (task.wake = resolve));
    const result = task.pending.length > 0 ? undefined : await shell.waitFor(Promise.race([done, woken]));
    task.wake = undefined;
    if (result) return result.value;
  }
}

/** What the ERR trap and `set -e` do after a command has failed. */
export async function afterFailure(shell: Shell, wasTrapped: boolean): Promise<number> {
  const { status } = shell;
  if (shell.testing > 0 || shell.jump) return status;
  if (wasTrapped) await runTrap(shell, "ERR");
  if (!shell.options.has("errexit") || shell.jump) return shell.status;
  if (!shell.keepsLocals) for (const scope of shell.variables.scopes.slice(1)) scope.clear();
  throw new Exit(status);
}

/** It runs once, and not in a shell that a program has replaced. */
export async function runExitTrap(shell: Shell, status: number): Promise<void> {
  if (shell.task.replaced || shell.trap?.names.includes("EXIT")) return;
  Object.assign(shell, { status, testing: 0 });
  try {
    await runTrap(shell, "EXIT");
  } finally {
    shell.task.traps.delete("EXIT");
  }
}
