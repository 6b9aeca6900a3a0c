/** Calls functions and starts programs. */
import { isDirectory } from "../../../dofs/src/model.ts";
import { Killed } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { SIGINT, SignalSender } from "../../../process/src/signals.ts";
import { compute } from "../state/computed.ts";
import { Exit, ShellError } from "../state/errors.ts";
import { SET_OPTIONS, setOption } from "../state/options.ts";
import type { ProgramOptions, Shell, ShellFunction } from "../state/shell.ts";
import { deeper, reportDeath, runExitTrap, runTrap } from "../state/traps.ts";
import { noteChange } from "../state/values.ts";
import { Scope } from "../state/variables.ts";
import { printBody } from "../syntax/print.ts";
import { live } from "./lifetime.ts";

/** Takes away the traps that a function does not inherit, and gives them. */
function hideTraps({ task: { traps }, options }: Shell, { flags }: ShellFunction): [string, string][] {
  const isTraced = options.has("functrace") || flags.includes("t");
  const isHidden = (name: string) =>
    name === "ERR" ? !options.has("errtrace") : /^(DEBUG|RETURN)$/.test(name) && !isTraced;
  return [...traps].filter(([name]) => isHidden(name) && traps.delete(name));
}

export function leaveScope(shell: Shell): void {
  const scope = shell.variables.scopes.pop();
  for (const name of scope?.keys() ?? []) noteChange(shell, name);
  if (!scope?.savedOptions) return;
  for (const name of SET_OPTIONS) {
    if (shell.options.has(name) !== scope.savedOptions.has(name))
      setOption(shell.options, name, !shell.options.has(name));
  }
}

export async function callFunction(shell: Shell, called: ShellFunction, argv: string[]): Promise<number> {
  const { parameters, frames, loops, line, optionOffset, task } = shell;
  const name = argv[0] ?? "";
  const limit = Number(shell.variables.text("FUNCNEST"));
  if (limit > 0 && frames.length >= limit) {
    throw new ShellError(`${name}: maximum function nesting level exceeded (${limit})`, "line");
  }
  const hidden = task.traps.size > 0 ? hideTraps(shell, called) : [];
  const scope = new Scope("function");
  shell.variables.scopes.push(scope);
  shell.parameters = argv.slice(1);
  shell.frames = [{ name, file: called.file, line }, ...frames];
  shell.loops = 0;
  shell.due(5 * frames.length);
  try {
    if (task.traps.has("DEBUG")) await runTrap(shell, "DEBUG");
    const status = await deeper(shell, () => shell.engine.run(shell, called.body));
    shell.jump = undefined;
    if (task.traps.has("RETURN")) await runTrap(shell, "RETURN");
    return status;
  } catch (error) {
    // The EXIT trap runs where `exit` was called or the signal came, so it sees the function's locals.
    if (error instanceof Exit) await runExitTrap(shell, error.status);
    else if (error instanceof Killed && task.traps.get("EXIT") && task.revive()) {
      await runExitTrap(shell, shell.status).finally(() => task.kill(error.signal));
    }
    throw error;
  } finally {
    leaveScope(shell);
    if (scope.has("OPTIND")) shell.optionOffset = optionOffset;
    shell.parameters = parameters;
    shell.frames = frames;
    shell.loops = loops;
    shell.line = line;
    for (const [trap, action] of hidden) if (!task.traps.has(trap)) task.traps.set(trap, action);
  }
}

function environmentOf(shell: Shell, path: string): Map<string, string> {
  const env = shell.variables.exported();
  for (const name of ["SHELLOPTS", "BASHOPTS"]) {
    if (env.has(name)) env.set(name, String(compute(shell, name)?.value));
  }
  for (const [name, { body, flags }] of shell.functions) {
    if (flags.includes("x")) env.set(`BASH_FUNC_${name}%%`, `() ${printBody(body)}`);
  }
  const level = shell.task.replaced && !shell.isSubshell && env.get("SHLVL");
  if (level) env.set("SHLVL", String(Math.max(0, (Number(level) || 0) - 1)));
  return env.set("_", path);
}

async function locate(shell: Shell, name: string, directories: string | undefined): Promise<string | undefined> {
  if (name.includes("/")) return name;
  const known = directories === undefined ? shell.hashed.get(name) : undefined;
  const path =
    known?.path ?? (await shell.machine.find(name, directories ?? shell.variables.text("PATH") ?? "", shell.cwd));
  if (path && directories === undefined && shell.options.has("hashall")) {
    shell.hashed.set(name, { path, hits: (known?.hits ?? 0) + 1 });
  }
  return path;
}

async function notFound(shell: Shell, argv: string[]): Promise<number> {
  shell.task.replaced = false;
  const handler = shell.functions.get("command_not_found_handle");
  if (handler) {
    const child = shell.fork();
    return live(child, () => callFunction(child, handler, ["command_not_found_handle", ...argv]));
  }
  const place = shell.file === undefined ? shell.name : `${shell.file}: line ${shell.line}`;
  await shell.printError(`${place}: ${argv[0]}: command not found\n${shell.machine.advice}\n`);
  return 127;
}

export async function runProgram(shell: Shell, argv: string[], options: ProgramOptions = {}): Promise<number> {
  const { machine, task, cwd, umask } = shell;
  const name = argv[0] ?? "";
  const path = await locate(shell, name, options.directories);
  if (path === undefined) return notFound(shell, argv);
  if (shell.task.killed) throw shell.task.killed;
  const env = options.noEnvironment ? new Map() : environmentOf(shell, path);
  const program = new SignalSender();
  task.program = program;
  task.table.owners.set(program.first, task);
  const process = {
    argv: argv.with(0, options.name ?? name),
    cwd,
    env,
    umask,
    descriptors: new Map(shell.descriptors),
    signal: program.first,
    replaces: task.replaced,
    depth: shell.depth + 1,
  };
  const result = await shell.waitFor(orFailure(machine.exec(process, path)));
  task.program = undefined;
  // The program decides if it has replaced the shell. And bash dies of SIGINT only if the program that it waits for does.
  const { killed } = task;
  if (killed && result !== killed.exitCode && (task.replaced || killed.signal === SIGINT)) task.revive();
  if (task.killed) throw task.killed;
  if (!(result instanceof FileError)) {
    if (task.pending.length > 0) await reportDeath(shell, result);
    return result;
  }
  const found = await ifPresent(machine.files.stat(shell.path(path)));
  const isMissing = result.code === "ENOENT";
  if (found && isMissing) await shell.complain(`${path}: cannot execute: required file not found\n${machine.advice}`);
  else await shell.complain(`${path}: ${found && isDirectory(found) ? "Is a directory" : result.reason}`);
  return isMissing ? 127 : 126;
}
