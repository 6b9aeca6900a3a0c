/** Runs a tree. */
import { Refusal } from "../../../process/src/errors.ts";
import { report } from "../builtins/builtin.ts";
import { BUILTINS } from "../builtins/index.ts";
import { expandExpression, expandPattern, quickText } from "../expansion/parts.ts";
import { matches } from "../expansion/patterns.ts";
import { complete } from "../expansion/steps.ts";
import { expandWords, textOf } from "../expansion/words.ts";
import { Exit, ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { afterFailure, reportDeath, runPendingTraps, runTrap } from "../state/traps.ts";
import { assign } from "../state/values.ts";
import { printHead } from "../syntax/print.ts";
import {
  type Case,
  type Command,
  type CountingLoop,
  type ForEach,
  type FunctionDefinition,
  type List,
  type Loop,
  NAME,
  type Pipeline,
  type Word,
} from "../syntax/tree.ts";
import { decide } from "./conditions.ts";
import { Redirections } from "./redirections.ts";
import { runSimple } from "./simple.ts";
import { closeSubstituted, runStages, runSubshell, startJob } from "./subshells.ts";
import { timeReport } from "./timing.ts";
import { trace } from "./trace.ts";

const UNITS_PER_COMMAND = 150;

type Of<Kind> = Extract<Command, { kind: Kind }>;

/** Runs a command whose failure is an answer, and no reason for `set -e` to act. */
async function tested(shell: Shell, command: Command): Promise<number> {
  shell.testing++;
  try {
    return await run(shell, command);
  } finally {
    shell.testing--;
  }
}

/** Notes where the script is. The caller awaits the DEBUG trap and `set -x`, if there is a promise for them. */
function arrive(shell: Shell, command: Command & { line: number }, traced = false): Promise<void> | undefined {
  shell.line = command.line;
  if (!shell.trap) shell.command = command;
  const debugging = shell.task.traps.has("DEBUG") ? runTrap(shell, "DEBUG") : undefined;
  if (!traced || !shell.options.has("xtrace")) return debugging;
  return Promise.resolve(debugging).then(() => trace(shell, printHead(command).trimEnd()));
}

/** The status of `((expression))`, or 2 after a mistake in it. */
async function calculation(shell: Shell, { parts }: Word): Promise<number> {
  const text =
    (parts.length === 1 ? quickText(shell, parts) : undefined) ?? (await complete(expandExpression(shell, parts)));
  if (shell.options.has("xtrace")) await trace(shell, `(( ${text} ))`);
  try {
    return Number(shell.engine.calculate(shell, text) === 0);
  } catch (error) {
    return 1 + (await report(shell, "((", error));
  }
}

async function redirected(shell: Shell, command: Of<"redirected">): Promise<number> {
  const redirections = new Redirections(shell);
  const { line } = shell;
  shell.line = command.line;
  let status: number | undefined;
  let stored: boolean;
  try {
    if (await redirections.apply(command.redirections)) status = await run(shell, command.body);
  } finally {
    stored = await redirections.undo();
  }
  if (status !== undefined && stored) return status;
  Object.assign(shell, { status: status || 1, line });
  return afterFailure(shell, true);
}

function runLeaf(shell: Shell, command: Of<"simple" | "test" | "calculation" | "subshell">) {
  if (command.kind === "simple") return runSimple(shell, command);
  if (command.kind === "test") return decide(shell, command.condition);
  if (command.kind === "subshell") {
    if (!shell.trap) shell.command = command;
    return runSubshell(shell, command.body);
  }
  return calculation(shell, command.expression).then(Math.sign);
}

async function runList(shell: Shell, { items }: List): Promise<number> {
  let status = 0;
  for (const { command, background } of items) {
    if (background && !shell.options.has("noexec")) await startJob(shell, command);
    status = background ? 0 : await run(shell, command);
    shell.status = status;
    if (shell.jump) break;
  }
  return status;
}

async function runChain(shell: Shell, { first, rest }: Of<"chain">): Promise<number> {
  let status = await tested(shell, first);
  for (const link of rest) {
    if (shell.jump) break;
    if ((status === 0) !== (link.operator === "&&")) continue;
    status = await (link === rest.at(-1) ? run(shell, link.command) : tested(shell, link.command));
  }
  return status;
}

async function runPipeline(shell: Shell, { commands, negated, timed }: Pipeline): Promise<number> {
  const started = timed ? Date.now() : 0;
  const [first, second] = commands;
  const wasTrapped = shell.task.traps.has("ERR");
  let status = 0;
  // If `set -e` is off at a `!`, a function that turns it on is not spared.
  const spares = negated && (shell.options.has("errexit") || second !== undefined || first?.kind !== "simple");
  if (spares) shell.testing++;
  try {
    if (second) {
      const statuses = await runStages(shell, commands);
      shell.stageStatuses = statuses;
      if (shell.task.pending.length > 0) await reportDeath(shell, statuses.at(-1) ?? 0);
      status = (shell.options.has("pipefail") ? statuses.findLast(Boolean) : statuses.at(-1)) ?? 0;
      const last = commands.at(-1);
      if (last?.kind === "simple") Object.assign(shell, { line: last.line }, shell.trap ? {} : { command: last });
    } else if (first) status = await run(shell, first, negated);
  } finally {
    if (spares) shell.testing--;
  }
  if (timed) await shell.printError(timeReport(shell, timed === "time -p", Date.now() - started));
  shell.status = negated && shell.jump?.kind !== "return" ? Number(status === 0) : status;
  // Bash runs the ERR trap for a last stage in parentheses, and again for the pipeline.
  if (second && !negated && status !== 0 && commands.at(-1)?.kind === "subshell") await afterFailure(shell, wasTrapped);
  return second && !negated && status !== 0 ? afterFailure(shell, wasTrapped) : shell.status;
}

/** Takes the jump that aims at this loop, and says whether the loop ends. */
function leavesLoop(shell: Shell): boolean {
  const { jump } = shell;
  if (!jump) return false;
  if (jump.kind === "return" || --jump.levels > 0) return true;
  shell.jump = undefined;
  return jump.kind === "break";
}

async function runWhile(shell: Shell, { kind, condition, body }: Loop): Promise<number> {
  for (let status = 0; ; ) {
    const answer = await tested(shell, condition);
    if (shell.jump) {
      if (leavesLoop(shell)) return shell.jump ? answer : status;
    } else if ((answer === 0) !== (kind === "while") || shell.options.has("noexec")) return status;
    else {
      status = await run(shell, body);
      if (leavesLoop(shell)) return status;
    }
  }
}

async function runFor(shell: Shell, command: ForEach): Promise<number> {
  const { name, words, body } = command;
  shell.line = command.line;
  let status = 0;
  for (const value of !NAME.test(name) ? [""] : words ? await complete(expandWords(shell, words)) : shell.parameters) {
    const arriving = arrive(shell, command, true);
    if (arriving) await arriving;
    try {
      if (!NAME.test(name)) throw new ShellError(`\`${name}': not a valid identifier`);
      if (shell.variables.get(name)?.flags.includes("n")) shell.variables.edit(name).value = value;
      else assign(shell, name, value);
    } catch (error) {
      return report(shell, "for", error);
    }
    status = await run(shell, body);
    if (leavesLoop(shell)) break;
  }
  return status;
}

async function runCount(shell: Shell, command: CountingLoop): Promise<number> {
  const ask = (expression: Word): number | Promise<number> => {
    const arriving = arrive(shell, command);
    if (expression.source.trim() === "") return arriving?.then(() => 0) ?? 0;
    return arriving?.then(() => calculation(shell, expression)) ?? calculation(shell, expression);
  };
  for (let status = 0, change = command.start; !shell.options.has("noexec"); change = command.step) {
    const answer = (await ask(change)) === 2 ? 2 : await ask(command.condition);
    if (answer !== 0) return answer === 2 ? 1 : status;
    status = await run(shell, command.body);
    if (leavesLoop(shell)) return status;
  }
  return 0;
}

async function runLoop(shell: Shell, command: Loop | ForEach | CountingLoop): Promise<number> {
  shell.loops++;
  try {
    if (command.kind === "count") return await runCount(shell, command);
    return await ("name" in command ? runFor(shell, command) : runWhile(shell, command));
  } finally {
    shell.loops--;
  }
}

async function runCase(shell: Shell, command: Case): Promise<number> {
  await arrive(shell, command, true);
  const text = await textOf(shell, command.word);
  let status = 0;
  let isChosen = false;
  for (const { patterns, body, ending } of command.clauses) {
    for (const { parts } of patterns) {
      if (isChosen) break;
      if (shell.due(0)) await shell.rest();
      const pattern = complete(expandPattern(shell, parts));
      isChosen = matches(shell, typeof pattern === "string" ? pattern : await pattern, text);
    }
    if (!isChosen) continue;
    status = await run(shell, body);
    if (ending === ";;" || shell.jump) break;
    isChosen = ending === ";&";
  }
  return status;
}

async function runIf(shell: Shell, { condition, body, otherwise }: Of<"if">): Promise<number> {
  const answer = await tested(shell, condition);
  if (shell.jump) return answer;
  const branch = answer === 0 ? body : otherwise;
  return branch ? run(shell, branch) : 0;
}

async function define(shell: Shell, { name, body, line }: FunctionDefinition): Promise<number> {
  const flags = shell.functions.get(name)?.flags ?? "";
  shell.line = line;
  if (shell.options.has("posix") && (!NAME.test(name) || BUILTINS.get(name)?.special)) {
    await shell.complain(`\`${name}': ${NAME.test(name) ? "is a special builtin" : "not a valid identifier"}`);
    throw new Exit(2);
  }
  if (/[$`'"\\]/.test(name)) await shell.complain(`\`${name}': not a valid identifier`);
  else if (flags.includes("r")) await shell.complain(`${name}: readonly function`);
  else {
    shell.functions.set(name, { body, flags, file: shell.file ?? (shell.input === "c" ? "environment" : "main") });
    return 0;
  }
  return 1;
}

function runCompound(shell: Shell, command: Command): Promise<number> {
  switch (command.kind) {
    case "list":
      return runList(shell, command);
    case "group":
      return run(shell, command.body);
    case "chain":
      return runChain(shell, command);
    case "pipeline":
      return runPipeline(shell, command);
    case "if":
      return runIf(shell, command);
    case "while":
    case "until":
    case "for":
    case "count":
      return runLoop(shell, command);
    case "case":
      return runCase(shell, command);
    case "function":
      return define(shell, command);
    case "redirected":
      return redirected(shell, command);
    default:
      throw new Refusal(`this shell does not have ${command.kind}`);
  }
}

export async function run(shell: Shell, tree: Command, isNegated = false): Promise<number> {
  const only = tree.kind === "list" && tree.items.length === 1 ? tree.items[0] : undefined;
  const command = only && !only.background ? only.command : tree;
  if (shell.due(UNITS_PER_COMMAND)) await shell.rest();
  if (shell.options.has("noexec")) return 0;
  shell.calculated = 0;
  const { task } = shell;
  const substituted = shell.substituted.length;
  const wasTrapped = task.traps.has("ERR");
  const { kind } = command;
  const isLeaf = kind === "simple" || kind === "test" || kind === "calculation" || kind === "subshell";
  try {
    const arriving = isLeaf && kind !== "subshell" ? arrive(shell, command) : undefined;
    if (arriving) await arriving;
    if (shell.jump) return shell.status;
    shell.status = await (isLeaf ? runLeaf(shell, command) : runCompound(shell, command));
  } finally {
    if (shell.substituted.length > substituted) await closeSubstituted(shell, substituted);
  }
  if (isLeaf) shell.stageStatuses = shell.status;
  if (shell.warnings.length > 0) await shell.printWarnings();
  if (task.pending.length > 0) await runPendingTraps(shell);
  return isLeaf && !isNegated && shell.status !== 0 ? afterFailure(shell, wasTrapped) : shell.status;
}
