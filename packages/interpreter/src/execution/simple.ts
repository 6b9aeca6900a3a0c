/** Runs a simple command: its words, its assignments, its redirections, and then what it names. */
import { type ArrayArguments, runBuiltin } from "../builtins/builtin.ts";
import { BUILTINS } from "../builtins/index.ts";
import { expandText, placeOf, quickText } from "../expansion/parts.ts";
import { complete, type Steps } from "../expansion/steps.ts";
import { expandItems, expandWord, Fields, quickWord, textOf } from "../expansion/words.ts";
import { Exit, endingLine, ReadonlyError, ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { assign, assignArray, follow, type Item, isAssociative, lookUp, noteChange, read } from "../state/values.ts";
import { Scope } from "../state/variables.ts";
import { printItems } from "../syntax/print.ts";
import { joinTexts, quotedForTrace } from "../syntax/quoting.ts";
import type { Assignment, Simple, Word } from "../syntax/tree.ts";
import { callFunction, leaveScope, runProgram } from "./calls.ts";
import { Redirections } from "./redirections.ts";
import { trace } from "./trace.ts";

interface Expanded {
  argv: string[];
  arrays?: ArrayArguments;
}

function quickArguments(shell: Shell, words: Word[]): Expanded | undefined {
  const argv: string[] = [];
  for (const word of words) {
    const text = quickWord(shell, word);
    if (text === undefined) return undefined;
    argv.push(text);
  }
  return { argv };
}

function* expandArguments(shell: Shell, words: Word[]): Steps<Expanded> {
  const fields = new Fields();
  const argv = fields.words;
  const arrays: [number, Item[]][] = [];
  for (const word of words) {
    const quick = quickWord(shell, word);
    if (quick !== undefined) fields.add(quick);
    else if (!word.items) yield* expandWord(shell, word, fields);
    else {
      const head = yield* expandText(shell, word.parts);
      const asksForKeys = argv.some((given) => /^-\w*A/.test(given));
      const hidesOld = shell.variables.local && !argv.some((given) => /^(-\w*g|export$|readonly$)/.test(given));
      const name = head.replace(/\W.*/s, "");
      const hasKeys = asksForKeys || ((!hidesOld || shell.variables.local?.has(name)) && isAssociative(shell, name));
      arrays.push([argv.length, yield* expandItems(shell, word.items, Boolean(hasKeys))]);
      fields.add(head);
    }
  }
  return {
    argv,
    arrays: arrays.length > 0 ? new Map(arrays.map(([at, items]) => [argv.length - at, items])) : undefined,
  };
}

function traceAssignment(shell: Shell, { name, subscript, append, items }: Assignment, value: string): Promise<void> {
  const target = `${name}${subscript ? `[${subscript.source}]` : ""}${append ? "+" : ""}`;
  return trace(shell, `${target}=${items ? printItems(items) : value && quotedForTrace(value)}`);
}

async function traceCommand(shell: Shell, argv: string[]): Promise<void> {
  await trace(shell, argv.map(quotedForTrace).join(" "));
  for (const word of argv[0] === "export" || argv[0] === "readonly" ? argv : []) {
    const [, target, value] = /^(\w+\+?=)(.*)$/s.exec(word) ?? [];
    if (target) await trace(shell, target + (value && quotedForTrace(value)));
  }
}

/** Gives the value, for `set -x`. */
function* assignLasting(shell: Shell, { name, subscript, append, value, items }: Assignment): Steps<string> {
  const text = quickText(shell, value.parts) ?? (yield* expandText(shell, value.parts));
  const place = subscript ? yield* placeOf(shell, name, subscript) : { name };
  const expanded = items && (yield* expandItems(shell, items, isAssociative(shell, name)));
  if (subscript?.source === "") throw new ShellError(`${name}[]: bad array subscript`, "line");
  try {
    endingLine(() => (expanded ? assignArray(shell, place, expanded, append) : assign(shell, place, text, append)));
  } catch (error) {
    throw error instanceof ShellError && shell.options.has("posix") ? new ShellError(error.message, "shell") : error;
  }
  return text;
}

/** Each assignment sees those before it. Bash only complains of one that it cannot make. */
async function assignForCommand(shell: Shell, assignments: Assignment[], scope: Scope): Promise<void> {
  for (const assignment of assignments) {
    const { subscript, append, value, items } = assignment;
    const { name } = follow(shell, { name: assignment.name }) ?? assignment;
    if (subscript) await shell.complain(`\`${name}[${subscript.source}]': not a valid identifier`);
    else if (lookUp(shell, name)?.flags.includes("r")) await shell.complain(new ReadonlyError(name).message);
    else {
      const text = items ? printItems(items) : await textOf(shell, value);
      if (shell.options.has("xtrace")) await traceAssignment(shell, assignment, text);
      const old = append ? (read(shell, name) ?? "") : "";
      const adds = append && lookUp(shell, name)?.flags.includes("i");
      const sum = adds ? String(shell.engine.calculate(shell, `(${old || 0})+(${text || 0})`)) : joinTexts(old, text);
      scope.set(name, { value: sum, flags: "x" });
      noteChange(shell, name);
    }
  }
}

function dispatch(shell: Shell, { argv, arrays }: Expanded, isLast: boolean): Promise<number> {
  const name = argv[0] ?? "";
  const called = shell.functions.get(name);
  if (called && !isSpecial(shell, name)) return callFunction(shell, called, argv);
  if (BUILTINS.has(name)) return runBuiltin(shell, BUILTINS, argv, arrays, true);
  shell.task.replaced ||= isLast;
  return runProgram(shell, argv);
}

const isFinal = ({ finalCommand, task }: Shell, command: Simple): boolean =>
  command === finalCommand && command.redirections.length === 0 && ![...task.traps.values()].some(Boolean);

const isSpecial = (shell: Shell, name = ""): boolean =>
  shell.options.has("posix") && BUILTINS.get(name)?.special === true;

/** `scope` holds the command's assignments. Its redirections do not see them. */
async function redirected(shell: Shell, command: Simple, expanded: Expanded, isLast: boolean, scope?: Scope) {
  const { argv } = expanded;
  const redirections = new Redirections(shell);
  let status = 1;
  shell.keepsRedirections = false;
  try {
    if (await redirections.apply(command.redirections)) {
      if (isLast) await redirections.keep();
      if (scope) shell.variables.scopes.push(scope);
      try {
        status = argv.length > 0 ? await dispatch(shell, expanded, isLast) : (shell.substitutionStatus ?? 0);
      } finally {
        if (scope) leaveScope(shell);
        for (const [name, variable] of scope && isSpecial(shell, argv[0]) ? scope : []) {
          Object.assign(shell.variables.edit(name), { value: variable.value, flags: variable.flags });
          noteChange(shell, name);
        }
      }
    } else if (isSpecial(shell, argv[0])) throw new Exit(1);
  } catch (error) {
    // The EXIT trap of `exit 2>/dev/null` writes where the script does.
    await redirections.undo();
    throw error;
  }
  const keeps = shell.keepsRedirections && argv.includes("exec") && !shell.functions.has(argv[0] ?? "");
  return (await (keeps ? redirections.keep() : redirections.undo())) ? status : status || 1;
}

/** With `isLast`, the subshell ends after it. */
export async function runSimple(shell: Shell, command: Simple, isLast = false): Promise<number> {
  const { words, assignments, redirections } = command;
  shell.line = command.line;
  shell.substitutionStatus = undefined;
  const expanding = quickArguments(shell, words) ?? complete(expandArguments(shell, words));
  const expanded = expanding instanceof Promise ? await expanding : expanding;
  const { argv } = expanded;
  let scope: Scope | undefined;
  if (argv.length === 0) {
    for (const assignment of assignments) {
      const assigning = complete(assignLasting(shell, assignment));
      const value = assigning instanceof Promise ? await assigning : assigning;
      if (shell.options.has("xtrace")) await traceAssignment(shell, assignment, value);
    }
  } else if (assignments.length > 0) {
    scope = new Scope("command");
    if (shell.functions.has(argv[0] ?? "")) scope.command = "function";
    else if (["eval", "source", "."].includes(argv[0] ?? "")) scope.command = "script";
    shell.variables.scopes.push(scope);
    await assignForCommand(shell, assignments, scope).finally(() => shell.variables.scopes.pop());
  }
  if (shell.warnings.length > 0) await shell.printWarnings();
  if (argv.length > 0) {
    if (shell.options.has("xtrace")) await traceCommand(shell, argv);
    if (shell.task.killed) throw shell.task.killed;
    shell.machine.onCommand(command.source);
  }
  let status = shell.substitutionStatus ?? 0;
  if (redirections.length > 0 || scope)
    status = await redirected(shell, command, expanded, isLast || isFinal(shell, command), scope);
  else if (argv.length > 0) status = await dispatch(shell, expanded, isLast || isFinal(shell, command));
  shell.lastArgument = (expanded.arrays?.has(1) ? argv.at(-1)?.replace(/\+?=$/, "") : argv.at(-1)) ?? "";
  return status;
}
