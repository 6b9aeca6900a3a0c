/** The program `bash`, from its start to its end. */
import { isDirectory } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { NO_BYTES, OpenFile } from "../../../process/src/files/open-file.ts";
import { DEFAULT_PATH } from "../../../process/src/machine.ts";
import type { Process } from "../../../process/src/process.ts";
import { onSignals, SIGKILL, SIGNALS } from "../../../process/src/signals.ts";
import { decodeText, encodeText } from "../../../process/src/text.ts";
import { BASH_VERSION } from "../state/computed.ts";
import { readFile, readToEnd } from "../state/input.ts";
import { SET_OPTIONS, SHOPT_OPTIONS, setOption } from "../state/options.ts";
import { Shell } from "../state/shell.ts";
import { type Task, TaskTable } from "../state/tasks.ts";
import { chooseLocale } from "../state/values.ts";
import { type Parser, parse } from "../syntax/parser.ts";
import { ParseError } from "../syntax/scanner.ts";
import { type Invocation, readInvocation } from "./invocation.ts";
import { live } from "./lifetime.ts";
import { ENGINE, parserFor, runLines } from "./scripts.ts";

/** How long what has outlived its shell may go on. */
const GRACE_MS = 1000;
/** How long a killed shell waits for what it has started. It is more than the host allows before SIGKILL. */
const DYING_MS = 5000;

function importFunction(shell: Shell, name: string, text: string): void {
  try {
    const [{ command } = { command: undefined }, extra] = parse(`f ${text}`).items;
    if (command?.kind !== "function" || extra) throw new ParseError("not a function", 1);
    shell.functions.set(name, { body: command.body, file: "environment", flags: "x" });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    shell.warnings.push(`error importing function definition for \`${name}'`);
  }
}

async function inherit(shell: Shell, { env, cwd, umask, depth, descriptors }: Process): Promise<void> {
  const { files } = shell.machine;
  const set = (name: string, value: string | undefined, flags = ""): unknown =>
    shell.variables.global.set(name, { value, flags });
  for (const [number, file] of descriptors) shell.descriptors.set(number, file.retain());
  set("PATH", DEFAULT_PATH);
  set("PS4", "+ ");
  set("SHELL", "/bin/bash");
  set("TERM", "dumb");
  for (const [name, value] of env) {
    const [, exported] = /^BASH_FUNC_(.+)%%$/.exec(name) ?? [];
    if (exported && value.startsWith("() {")) importFunction(shell, exported, value);
    else if (name === "SHELLOPTS" || name === "BASHOPTS") {
      const known = name === "SHELLOPTS" ? SET_OPTIONS : SHOPT_OPTIONS;
      for (const option of value.split(":")) if (known.includes(option)) setOption(shell.options, option, true);
      set(name, value, "rx");
    } else if (name !== "_") set(name, value, "x");
  }
  const [pwd = "", old] = [env.get("PWD"), env.get("OLDPWD")];
  const isCurrent = pwd === cwd || (pwd.startsWith("/") && (await ifPresent(files.realpath(pwd))) === cwd);
  Object.assign(shell, { cwd, logicalCwd: isCurrent ? pwd : cwd, umask, depth, firstInput: descriptors.get(0) });
  const previous = old?.startsWith("/") ? await ifPresent(files.stat(old)) : undefined;
  set("PWD", shell.logicalCwd, "x");
  set("OLDPWD", previous && isDirectory(previous) ? old : undefined, "x");
  set("SHLVL", String((Number(env.get("SHLVL")) || 0) + 1), "x");
  set("IFS", " \t\n");
  set("OPTIND", "1", "i");
  set("OPTERR", "1");
  shell.utf8 = !env.get("LC_ALL") && /^C\.utf-?8$/i.test(env.get("LANG") ?? "");
  chooseLocale(shell, true);
  if (env.has("POSIXLY_CORRECT")) setOption(shell.options, "posix", true);
}

/** A script on standard input. Its commands read from where the shell has got to, and the shell goes on after them. */
class ScriptInput extends OpenFile {
  private isTaken = false;

  constructor(private readonly parser: Parser) {
    super();
  }

  protected override async readMore(): Promise<Uint8Array> {
    if (this.isTaken) return NO_BYTES;
    this.isTaken = true;
    return encodeText(this.parser.text.slice(this.parser.at));
  }

  async giveBack(shell: Shell): Promise<void> {
    const { parser } = this;
    if (this.isTaken)
      parser.text = parser.text.slice(0, parser.at) + decodeText(await readToEnd(shell, this, "the script"));
    this.isTaken = false;
  }
}

async function runInput(shell: Shell): Promise<number> {
  const source = shell.descriptors.get(0);
  if (!source) return 0;
  const parser = parserFor(shell, decodeText(await readToEnd(shell, source, "the script")).replaceAll("\0", ""), 1);
  const input = new ScriptInput(parser);
  shell.descriptors.set(0, input);
  shell.firstInput = input;
  await source.release();
  return runLines(shell, parser, "", () => {
    const isReplaced = shell.descriptors.get(0) !== input && parser.text.slice(parser.at).trim() !== "";
    if (isReplaced) throw new Refusal("this shell cannot redirect the input that its script comes from");
    return input.giveBack(shell);
  });
}

async function runFile(shell: Shell, name: string): Promise<number> {
  const { machine } = shell;
  const isHere = name.includes("/") || (await ifPresent(machine.files.stat(shell.path(name))));
  const file = (!isHere && (await machine.find(name, shell.variables.text("PATH"), shell.cwd))) || name;
  const bytes = await orFailure(readFile(shell, file));
  if (bytes instanceof FileError) {
    await shell.printError(`bash: ${name}: ${bytes.reason}\n`);
    return bytes.code === "ENOENT" ? 127 : 126;
  }
  const text = decodeText(bytes);
  if (/^[^\n\0]{0,79}\0/.test(text) || /^(\/usr)?\/bin\//.test(file)) {
    await shell.printError(`${name}: ${name}: cannot execute binary file\n`);
    return 126;
  }
  shell.frames = [{ name: "main", file, line: 0 }];
  return runLines(shell, parserFor(shell, text.replaceAll("\0", ""), 1), "");
}

async function runScript(shell: Shell, call: Call, { settings, input, operands }: Invocation): Promise<number> {
  await inherit(shell, call.process);
  if (call.name === "sh") setOption(shell.options, "posix", true);
  for (const [name, on] of settings) setOption(shell.options, name, on);
  const [first = "", ...rest] = operands;
  const own = call.process.argv[0] ?? call.name;
  const [name = own, ...parameters] = input === "c" ? rest : input === "s" ? [own, ...operands] : operands;
  Object.assign(shell, { input, name, parameters, lastArgument: call.process.env.get("_") ?? own });
  if (call.process.env.get("BASH_ENV") && !shell.options.has("posix")) {
    await ENGINE.runText(shell, 'if [[ -e $BASH_ENV ]]; then builtin source -- "$BASH_ENV"; fi', "");
  }
  if (input !== "c") return input === "s" ? runInput(shell) : runFile(shell, first);
  shell.variables.global.set("BASH_EXECUTION_STRING", { value: first, flags: "" });
  return runLines(shell, parserFor(shell, first, 1), "-c");
}

/** Waits for the background jobs that can still print. A real machine would let the others run on, and this one cannot. */
async function outlast(table: TaskTable, { descriptors }: Process): Promise<void> {
  const outputs = [descriptors.get(1), descriptors.get(2)];
  let wasHeld = true;
  const watch = setInterval(() => {
    const isHeld = [...table.tasks].some((task) =>
      [...task.descriptors.values()].some((file) => outputs.includes(file)),
    );
    if (!isHeld && !wasHeld)
      table.fail(new Refusal("this shell cannot leave a background job running after the command"));
    wasHeld = isHeld;
  }, GRACE_MS);
  while (table.detached.size > 0) await Promise.all(table.detached);
  clearInterval(watch);
}

/** Passes on the signals from `timeout` or the host, which are for all of a shell's processes. Gives what ends that. */
function hearSignals(task: Task, { signal: first }: Process, isOutermost: boolean): () => void {
  const { table } = task;
  let dying: ReturnType<typeof setTimeout> | undefined;
  const giveUp = (): void => {
    if (!task.killed || task.replaced || !table.tasks.has(task)) return;
    table.fail(new Refusal("this shell cannot leave a process running after its parent was killed"));
  };
  const stop = onSignals(first, ({ signal, alone }) => {
    if (isOutermost && signal === SIGKILL) return table.killAll();
    const isMember = ({ leader }: Task): boolean => leader === task || (isOutermost && !table.tasks.has(leader));
    for (const member of alone ? [task] : [...table.tasks].filter(isMember)) member.deliver(signal, !alone);
    if (task.killed) dying ??= setTimeout(giveUp, DYING_MS);
  });
  return () => {
    stop();
    if (dying !== undefined) clearTimeout(dying);
  };
}

export async function runShell(call: Call): Promise<number> {
  const { process, machine } = call;
  const invocation = readInvocation(call.args.operands);
  if (invocation.version) {
    call.print(`GNU bash, version ${BASH_VERSION}, as far as the worker shell has it\n`);
    return 0;
  }
  const table = TaskTable.of(machine);
  const isOutermost = table.tasks.size === 0;
  const starter = table.owners.get(process.signal);
  const replaces = starter && process.replaces;
  const task = table.start(replaces ? starter.pid : undefined);
  if (replaces) starter.successor = task;
  task.ignored = SIGNALS.filter((name) => starter?.traps.get(name) === "");
  for (const name of task.ignored) task.traps.set(name, "");
  const shell = new Shell(ENGINE, machine, task);
  shell.parentPid = starter?.pid ?? 1;

  const stopHearing = hearSignals(task, process, isOutermost);
  const status = await live(shell, () => runScript(shell, call, invocation));
  if (task.killed) process.onKilled?.(task.killed.signal);
  else if (isOutermost) process.onEnded?.(shell.logicalCwd, shell.variables.exported());
  if (replaces) starter.successor = undefined;
  if (starter) for (const other of table.tasks) if (other.leader === task) other.leader = starter.leader;
  if (isOutermost && table.detached.size > 0) await outlast(table, process);
  stopHearing();
  if (table.failure) throw table.failure.error;
  return status;
}
