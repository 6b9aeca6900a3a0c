/** What a parameter stands for, and the operations on it that take no word. */

import { IndexedArray } from "../state/arrays.ts";
import { ShellError } from "../state/errors.ts";
import { OPTION_LETTERS } from "../state/options.ts";
import type { Shell } from "../state/shell.ts";
import { follow, type Place, valueAt, valuesOf, variableAt } from "../state/values.ts";
import type { Variable } from "../state/variables.ts";
import { alwaysQuoted, decodeEscapes, doubleQuoted, joinBytes, quotedKey } from "../syntax/quoting.ts";
import { pairsOf, printDeclaration } from "./declarations.ts";
import { inLocale, recase } from "./patterns.ts";

export interface Subject {
  /** For messages. */
  label: string;
  /** None if it is unset. More than one only in a list. */
  values: readonly string[];
  /** `@` or `*`. */
  list?: string;
  /** Only of a variable. */
  place?: Place;
  variable?: Readonly<Variable>;
}

export const isVariableName = (name: string): boolean => name.charCodeAt(0) > 64;

/** `$1`, `$?` and the like, but not the lists. */
export function special(shell: Shell, name: string): string | undefined {
  switch (name) {
    case "?":
      return String(shell.status);
    case "#":
      return String(shell.parameters.length);
    case "$":
      return String(shell.pid);
    case "!":
      return shell.lastBackground?.toString();
    case "-":
      return (
        [...OPTION_LETTERS].map(([letter, option]) => (shell.options.has(option) ? letter : "")).join("") + shell.input
      );
    default:
      return Number(name) === 0 ? shell.name : shell.parameters[Number(name) - 1];
  }
}

const listOf = (value: string | undefined): string[] => (value === undefined ? [] : [value]);

/** With `onlyVariable`, a list's values are left out, since they can be many. */
export function subjectAt(shell: Shell, start: Place, onlyVariable = false): Subject {
  const { name, key } = start;
  if (name === "@" || name === "*") return { label: name, values: shell.parameters, list: name };
  if (!isVariableName(name)) return { label: `$${name}`, values: listOf(special(shell, name)) };
  const label = key === undefined ? name : `${name}[${key}]`;
  const place = follow(shell, start);
  if (!place) {
    shell.warnings.push(`warning: ${name}: circular name reference`);
    return { label, values: [], list: start.all };
  }
  const variable = variableAt(shell, place);
  if (!place.all) return { label, values: listOf(valueAt(shell, place, variable)), place, variable };
  const values = onlyVariable ? [] : valuesOf(variable);
  shell.due(20 * values.length);
  return { label, values, list: place.all, place, variable };
}

/** Without it, a loop over the characters of a long text would read all of it for each. */
const lastMeasured = new WeakMap<Shell, { value: string; utf8: boolean; characters: string | string[] }>();

/** The text as a sequence whose indexes are characters. */
function charactersOf(shell: Shell, value: string): string | string[] {
  const last = lastMeasured.get(shell);
  if (last?.value === value && last.utf8 === shell.utf8) return last.characters;
  shell.due(value.length >> 3);
  const text = inLocale(shell, value);
  const characters = /[^\0-\uffff]/u.test(text) ? [...text] : text;
  if (value.length > 200) lastMeasured.set(shell, { value, utf8: shell.utf8, characters });
  return characters;
}

export function lengthOf(shell: Shell, { list, values, variable }: Subject): number {
  if (!list) return charactersOf(shell, values[0] ?? "").length;
  return typeof variable?.value === "object"
    ? variable.value.size
    : variable
      ? valuesOf(variable).length
      : values.length;
}

/** `${name:offset:length}`. */
export function slice(shell: Shell, subject: Subject, offset: number, length: number | undefined): readonly string[] {
  const tooShort = (): ShellError => new ShellError(`${length}: substring expression < 0`, "line");
  const array = subject.variable?.value;
  if (!subject.list || typeof array === "string") {
    return subject.values.map((value) => {
      const characters = charactersOf(shell, value);
      const start = offset < 0 ? characters.length + offset : offset;
      if (start < 0 || start > characters.length) return "";
      const end = length === undefined ? characters.length : length < 0 ? characters.length + length : start + length;
      if (end < start) throw tooShort();
      const kept = characters.slice(start, end);
      return joinBytes(typeof kept === "string" ? kept : kept.join(""));
    });
  }
  const values = subject.place ? subject.values : [shell.name, ...subject.values];
  const end = array instanceof IndexedArray ? array.end : values.length + (array ? 1 : 0);
  const start = offset < 0 ? end + offset : offset;
  if (start < 0 || start > end || (array instanceof IndexedArray && start === end)) return [];
  if (length !== undefined && length < 0) throw tooShort();
  // Bash counts an associative array's elements from 1, and takes 0 for 1.
  const first =
    array instanceof IndexedArray
      ? array.keys().findIndex((key) => key >= start)
      : array
        ? Math.max(0, start - 1)
        : start;
  return values.slice(first, length === undefined ? undefined : first + length);
}

function asAssignment({ place, variable, values, list }: Subject): string[] {
  if (!place) return list && values.length > 0 ? ["set", "--", ...values.map(alwaysQuoted)] : [];
  if (!variable) return [];
  const { flags, value } = variable;
  if (list && typeof value !== "string") {
    const [, command = "", options = "", rest = ""] =
      /^(\S+) (\S+) (.*)$/s.exec(printDeclaration(place.name, variable)) ?? [];
    return [command, options, rest];
  }
  const assigned = values[0] === undefined ? "" : `=${alwaysQuoted(values[0])}`;
  return flags || assigned ? [`${flags && `declare -${flags} `}${place.name}${assigned}`] : [];
}

const CASE_CHANGES = new Map(Object.entries({ U: "^^", u: "^", L: ",," }));

/** `${name@operator}`. */
export function transform(shell: Shell, subject: Subject, operator: string): readonly string[] {
  const { values, variable, list } = subject;
  const array = list && typeof variable?.value === "object" ? variable.value : undefined;
  if (operator === "A") return asAssignment(subject);
  if (operator === "a") return (values.length > 0 || !variable ? values : [""]).map(() => variable?.flags ?? "");
  if (operator === "k" && array) return pairsOf(array).flat();
  if (operator === "K" && array?.size) {
    const pairs = pairsOf(array).map(([key, value]) => `${quotedKey(key)} ${doubleQuoted(value)}`);
    return [pairs.join(" ") + (array instanceof IndexedArray ? "" : " ")];
  }
  return values.map((value) => {
    if (/^[QKk]$/.test(operator)) return alwaysQuoted(value);
    if (operator === "E") return decodeEscapes(value);
    const change = CASE_CHANGES.get(operator);
    if (change) return recase(shell, value, change, undefined);
    throw new ShellError(`\${${subject.label}@${operator}}: bad substitution`, "shell");
  });
}
