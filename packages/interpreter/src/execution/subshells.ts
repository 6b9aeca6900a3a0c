/** Whatever runs in a copy of the shell: pipelines, background jobs and substitutions. */
import { Refusal } from "../../../process/src/errors.ts";
import { Capture } from "../../../process/src/files/capture.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import { openPipe } from "../../../process/src/files/pipe.ts";
import { openNull } from "../../../process/src/files/system-files.ts";
import { SIGKILL, sleep, unlessKilled } from "../../../process/src/signals.ts";
import { decodeText } from "../../../process/src/text.ts";
import { complete } from "../expansion/steps.ts";
import { expandWords } from "../expansion/words.ts";
import { readFile } from "../state/input.ts";
import type { Job, Shell } from "../state/shell.ts";
import { reportDeath, runTrap } from "../state/traps.ts";
import type { Command, List, Part } from "../syntax/tree.ts";
import { live } from "./lifetime.ts";
import { Redirections, release } from "./redirections.ts";
import { runSimple } from "./simple.ts";

const MAX_SUBSHELLS = 200;
const MAX_REMEMBERED_JOBS = 4096;
const UNITS_TO_FORK = 2000;
const FIRST_SUBSTITUTED = 63;

/** A copy of the shell, which takes over these files. */
async function fork(shell: Shell, files: Record<number, OpenFile | undefined> = {}): Promise<Shell> {
  if (shell.subshells >= MAX_SUBSHELLS) throw new Refusal(`this shell nests subshells at most ${MAX_SUBSHELLS} deep`);
  shell.due(UNITS_TO_FORK + shell.variables.global.size + 10 * shell.variables.scopes.length);
  const child = shell.fork();
  for (const [number, file] of Object.entries(files)) {
    if (!file) continue;
    const old = child.descriptors.get(Number(number));
    child.descriptors.set(Number(number), file);
    await old?.release();
  }
  return child;
}

/** Runs the only command of a subshell. Nothing comes after it, so its redirections need not keep what they replace. */
async function runAlone(shell: Shell, command: Command): Promise<number> {
  if (shell.due(0)) await shell.rest();
  if (command.kind === "simple") return runSimple(shell, command, true);
  shell.keepsLocals = true;
  if (command.kind === "subshell") return runBody(shell, command.body);
  if (command.kind !== "redirected") return shell.engine.run(shell, command);
  const redirections = new Redirections(shell);
  const applied = await redirections.apply(command.redirections).finally(() => redirections.keep());
  return applied ? runAlone(shell, command.body) : 1;
}

function runBody(shell: Shell, body: List): Promise<number> {
  Object.assign(shell, { loops: 0, jobs: [], keepsLocals: true });
  return shell.engine.run(shell, body);
}

/** Runs a subshell that dies with its parent. */
async function inForeground(parent: Shell, child: Shell, work: () => Promise<number>): Promise<number> {
  const { task } = parent;
  task.children.add(child.task);
  if (task.killed) child.task.kill(SIGKILL);
  const status = await live(child, work);
  task.children.delete(child.task);
  return status;
}

function detach(shell: Shell, child: Shell, command: Command, number: number, work: () => Promise<number>): void {
  const { detached } = shell.task.table;
  const job: Job = { number, task: child.task, parent: shell.task, command, ended: live(child, work) };
  job.ended = job.ended.then((status) => {
    detached.delete(job.ended);
    job.status = status;
    return status;
  });
  detached.add(job.ended);
  if (shell.jobs.push(job) > MAX_REMEMBERED_JOBS) {
    shell.jobs = shell.jobs.filter(({ status }, i) => status === undefined || i > MAX_REMEMBERED_JOBS / 2);
  }
  shell.lastBackground = child.task.pid;
}

export async function runSubshell(shell: Shell, body: List): Promise<number> {
  const child = await fork(shell);
  const status = await inForeground(shell, child, () => runBody(child, body));
  if (shell.due(0)) await shell.rest();
  if (shell.task.pending.length > 0) await reportDeath(shell, status);
  return status;
}

export async function startJob(shell: Shell, command: Command): Promise<void> {
  // Jobs start only once the shell waits, so a loop that starts many lets them run now and then.
  if (shell.task.table.tasks.size % 256 === 0) await sleep(0, shell.task.signal);
  shell.variables.share();
  const child = await fork(shell, { 0: shell.descriptors.get(0) === shell.firstInput ? openNull() : undefined });
  for (const name of ["INT", "QUIT"]) child.task.traps.set(name, "");

  child.loops = 0;
  detach(shell, child, command, (shell.jobs.findLast(({ number }) => number > 0)?.number ?? 0) + 1, async () => {
    // On a real machine too, the shell is at its next command before the job has started.
    await sleep(0, child.task.signal);
    return runAlone(child, command);
  });
}

/** Gives the status of each stage. They all run at once. */
export async function runStages(shell: Shell, commands: Command[]): Promise<number[]> {
  const inPlace = shell.options.has("lastpipe") ? commands.at(-1) : undefined;
  if (inPlace) shell.variables.share();
  for (const command of shell.task.traps.has("DEBUG") ? commands : []) {
    if (command.kind !== "simple" || command === inPlace) continue;
    Object.assign(shell, { line: command.line, command });
    await runTrap(shell, "DEBUG");
  }
  const stages: Promise<number>[] = [];
  let input: OpenFile | undefined;
  try {
    for (const [i, command] of commands.entries()) {
      if (command === inPlace) break;
      const pipe = i < commands.length - 1 ? openPipe() : undefined;
      const child = await fork(shell, { 0: input, 1: pipe?.writing });
      input = pipe?.reading;
      if (command.kind === "simple") child.subshells--;
      child.loops = 0;
      stages.push(inForeground(shell, child, () => runAlone(child, command)));
    }
  } catch (error) {
    shell.task.table.fail(error);
  }
  if (inPlace && input) stages.push(runWithInput(shell, inPlace, input));
  await Promise.allSettled(stages);
  if (shell.due(0)) await shell.rest();
  return Promise.all(stages);
}

async function runWithInput(shell: Shell, command: Command, input: OpenFile): Promise<number> {
  const redirections = new Redirections(shell);
  redirections.put(0, input);
  try {
    return await shell.engine.run(shell, command);
  } finally {
    await redirections.undo();
  }
}

/** The output of `$(...)`. It ends when all who hold it have ended, background jobs too. */
class Output extends Capture {
  private end = (): void => {};
  readonly closed = new Promise<void>((resolve) => (this.end = resolve));

  protected override async close(): Promise<void> {
    this.end();
  }
}

/** The body of `$(< file)`. */
async function printFile(shell: Shell, body: List): Promise<number | undefined> {
  const [{ command } = { command: body }, other] = body.items;
  if (other || command.kind !== "simple" || command.words.length + command.assignments.length > 0) return undefined;
  const [redirection, another] = command.redirections;
  if (another || redirection?.operator !== "<" || redirection.descriptor) return undefined;
  const [name, extra] = await complete(expandWords(shell, [redirection.target]));
  const bytes = name === undefined || extra !== undefined ? undefined : await orFailure(readFile(shell, name));
  if (bytes && !(bytes instanceof FileError)) await shell.print(bytes);
  else if (bytes?.code === "EISDIR") return 0;
  else await shell.complain(bytes ? `${name}: ${bytes.reason}` : `${redirection.target.source}: ambiguous redirect`);
  return Number(!(bytes instanceof Uint8Array));
}

async function substituteCommand(shell: Shell, body: List | undefined, source: string): Promise<string> {
  if (body?.items.length === 0) return "";
  const output = new Output();
  const child = await fork(shell, { 1: output });
  child.traceLevel++;
  child.keepsLocals = false;
  if (!shell.options.has("inherit_errexit")) child.options.delete("errexit");
  const status = await inForeground(shell, child, async () => {
    if (!body) return shell.engine.runText(child, source, "command substitution");
    return (await printFile(child, body)) ?? shell.engine.run(child, body);
  });
  await unlessKilled(output.closed, shell.task.signal);
  shell.task.signal.throwIfAborted();
  shell.status = shell.substitutionStatus = status;
  let text = decodeText(output.bytes);
  if (text.includes("\0")) {
    await shell.complain("warning: command substitution: ignored null byte in input");
    text = text.replaceAll("\0", "");
  }
  let end = text.length;
  while (text[end - 1] === "\n") end--;
  return text.slice(0, end);
}

export async function substitute(shell: Shell, part: Extract<Part, { kind: "command" | "process" }>): Promise<string> {
  if (part.kind === "command") return substituteCommand(shell, part.body, part.source);
  const { reading, writing } = openPipe();
  shell.variables.share();
  const child = await fork(shell, part.direction === "<" ? { 1: writing } : { 0: reading });
  child.traceLevel++;
  detach(shell, child, part.body, 0, async () => (await printFile(child, part.body)) ?? runBody(child, part.body));
  let number = FIRST_SUBSTITUTED;
  while (shell.descriptors.has(number)) number += number > 10 && number <= FIRST_SUBSTITUTED ? -1 : FIRST_SUBSTITUTED;
  shell.descriptors.set(number, part.direction === "<" ? reading : writing);
  shell.substituted.push(number);
  return `/dev/fd/${number}`;
}

/** Closes the process substitutions that came after the first `count`. */
export async function closeSubstituted(shell: Shell, count: number): Promise<void> {
  for (const number of shell.substituted.splice(count)) {
    const file = shell.descriptors.get(number);
    shell.descriptors.delete(number);
    await release(shell, file);
  }
}
