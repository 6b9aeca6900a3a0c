/** Reads and assigns variables, with their attributes, elements and name references. */
import { Refusal } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { Parser } from "../syntax/parser.ts";
import { joinTexts } from "../syntax/quoting.ts";
import { ParseError, PLAIN_DIALECT } from "../syntax/scanner.ts";
import { NAME, type Word } from "../syntax/tree.ts";
import { AssociativeArray, IndexedArray } from "./arrays.ts";
import { COMPUTED, compute, computedOf, REFUSED_VARIABLES } from "./computed.ts";
import { endingLine, ReadonlyError, ShellError } from "./errors.ts";
import { setOption } from "./options.ts";
import type { Shell } from "./shell.ts";
import { changeFlags, type Scope, type Variable } from "./variables.ts";

const MAX_REFERENCES = 8;

/** A variable or one of its elements. */
export interface Place {
  name: string;
  /** The subscript, expanded but not yet calculated. */
  key?: string;
  /** For `name[@]` and `name[*]`. */
  all?: string;
  /** Where the variable is, if not in the innermost scope that has it. */
  scope?: Scope;
}

/** What `(...)` holds once it is expanded. */
export interface Item {
  key?: string;
  append?: boolean;
  value: string;
}

export const lookUp = (shell: Shell, name: string): Readonly<Variable> | undefined =>
  shell.variables.get(name) ?? compute(shell, name);

export const variableAt = (shell: Shell, { name, scope }: Place) => (scope ? scope.get(name) : lookUp(shell, name));

export const variableNames = (shell: Shell): string[] => {
  const computed = [...COMPUTED.keys()].filter((name) => computedOf(shell, name) && !REFUSED_VARIABLES.includes(name));
  return [...new Set([...shell.variables.names(), ...computed])].filter((name) => NAME.test(name)).sort();
};

export function parseReference(text: string): { name: string; subscript?: Word } | undefined {
  if (NAME.test(text)) return { name: text };
  try {
    return new Parser(text, PLAIN_DIALECT).asReference();
  } catch (error) {
    if (error instanceof ParseError) return undefined;
    throw error;
  }
}

export const meansAll = ({ source }: Word): boolean => source === "@" || source === "*";

/** The place that text such as `a[i+1]` names. */
export function placeNamed(shell: Shell, text: string): Place | undefined {
  const { name = "", subscript } = parseReference(text) ?? {};
  if (!NAME.test(name)) return undefined;
  if (!subscript) return { name };
  if (meansAll(subscript)) return { name, key: subscript.source, all: subscript.source };
  return { name, key: shell.engine.subscript(shell, name, subscript) };
}

/** Follows name references. Undefined if they go round in a circle, or to an element of an element. */
export function follow(shell: Shell, start: Place): Place | undefined {
  let place = start;
  for (let steps = 0; steps <= MAX_REFERENCES; steps++) {
    const variable = place.scope ? place.scope.get(place.name) : shell.variables.get(place.name);
    if (!variable?.flags.includes("n") || typeof variable.value !== "string" || variable.value === "") return place;
    if (variable.value === place.name) return { ...place, scope: shell.variables.global };
    const next = placeNamed(shell, variable.value);
    if (!next || (place.key !== undefined && next.key !== undefined)) break;
    place = place.key === undefined ? next : { ...place, name: next.name, scope: undefined };
  }
  return undefined;
}

export function isAssociative(shell: Shell, name: string): boolean {
  const place = follow(shell, { name });
  return place !== undefined && (shell.variables.get(place.name)?.flags.includes("A") ?? false);
}

/** Negative if it reaches back past the start. */
export function indexOf(shell: Shell, key: string, value: Variable["value"]): number {
  const index = endingLine(() => shell.engine.calculate(shell, key), "outer line");
  if (typeof index === "bigint") throw new Refusal("this shell's arrays have no index beyond 2 to the 53rd");
  return index >= 0 ? index : index + (value instanceof IndexedArray ? value.end : 0);
}

/** The place must have been followed. */
export function valueAt(shell: Shell, place: Place, variable = variableAt(shell, place)): string | undefined {
  const value = variable?.value;
  const { key } = place;
  if (key === undefined && typeof value !== "object") return value;
  if (value instanceof AssociativeArray) return value.get(key ?? "0");
  if (variable?.flags.includes("A")) return undefined;
  const index = key === undefined ? 0 : indexOf(shell, key, value);
  if (index < 0) shell.warnings.push(`${place.name}: bad array subscript`);
  return value instanceof IndexedArray ? value.get(index) : index === 0 ? value : undefined;
}

export function read(shell: Shell, name: string, key?: string): string | undefined {
  const variable = shell.variables.get(name);
  if (typeof variable?.value === "string" && key === undefined && !variable.flags.includes("n")) return variable.value;
  const place = follow(shell, { name, key });
  if (!place) shell.warnings.push(`warning: ${name}: circular name reference`);
  return place && (place.all ? valuesOf(variableAt(shell, place)).join(" ") : valueAt(shell, place));
}

export function valuesOf(variable: Readonly<Variable> | undefined): string[] {
  const value = variable?.value;
  return typeof value === "object" ? value.values() : value === undefined ? [] : [value];
}

/** A character at a time, this many take about 100 ms. */
export const MAX_RECASED = 250_000;
export const tooLongToRecase = (): Refusal =>
  new Refusal(`this shell changes case in this way in at most ${MAX_RECASED} characters`);

/** One character never becomes two, as `ß` would. */
export function changeCase(text: string, upper: boolean): string {
  const change = (piece: string): string => (upper ? piece.toUpperCase() : piece.toLowerCase());
  const whole = change(text);
  // JavaScript would give a sigma at the end of a word its other form.
  if (whole.length === text.length && !text.includes("Σ")) return whole;
  if (text.length > MAX_RECASED) throw tooLongToRecase();
  return text.replace(/\p{ASCII}+|./gsu, (piece) => (change(piece).length === piece.length ? change(piece) : piece));
}

function converted(shell: Shell, flags: string, text: string, old: string | undefined): string {
  shell.variables.grow(text.length);
  if (flags.includes("i")) {
    return String(
      endingLine(() => shell.engine.calculate(shell, old ? `(${old})+(${text || 0})` : text), "outer line"),
    );
  }
  const value = old ? joinTexts(old, text) : text;
  if (value.length > MAX_DATA_BYTES) throw tooLarge("a variable");
  if (flags === "") return value;
  if (flags.includes("c")) return changeCase(value, false).replace(/^./su, (first) => changeCase(first, true));
  return flags.includes("u") || flags.includes("l") ? changeCase(value, flags.includes("u")) : value;
}

/** Only the locales C and C.UTF-8 are installed. Naming another leaves the shell in the one that it had. */
export function chooseLocale(shell: Shell, warns: boolean): void {
  const { variables } = shell;
  const locale = variables.text("LC_ALL") || variables.text("LC_CTYPE") || variables.text("LANG") || "C";
  if (/^(C|POSIX|C\.utf-?8)$/i.test(locale)) shell.utf8 = locale.includes(".");
  else if (warns && variables.text("LC_ALL"))
    shell.warnings.push(`warning: setlocale: LC_ALL: cannot change locale (${locale})`);
}

/** What the shell does when a variable that it watches changes. */
export function noteChange(shell: Shell, name: string): void {
  if (name === "PATH") shell.hashed.clear();
  else if (name === "LC_ALL" || name === "LC_CTYPE" || name === "LANG") chooseLocale(shell, name === "LC_ALL");
  else if (name === "HISTFILESIZE" && shell.variables.text("HISTFILE"))
    throw new Refusal("this shell shortens no history file");
  else if (name === "OPTIND") shell.optionOffset = 0;
  else if (name === "POSIXLY_CORRECT") setOption(shell.options, "posix", shell.variables.get(name) !== undefined);
  else if (name === "GLOBIGNORE") setOption(shell.options, "dotglob", Boolean(shell.variables.text(name)));
}

function writable(shell: Shell, place: Place): Variable {
  const flags = (place.scope?.get(place.name) ?? shell.variables.get(place.name) ?? computedOf(shell, place.name))
    ?.flags;
  if (flags?.includes("r")) throw new ReadonlyError(place.name);
  return shell.variables.edit(place.name, place.scope);
}

export function followOrFail(shell: Shell, start: Place): Place {
  const place = follow(shell, start);
  if (place) return place;
  throw new ShellError(`warning: ${start.name}: circular name reference`);
}

/** Makes an array of a variable. A plain value becomes its element 0. */
export function arrayOf(variable: Variable): IndexedArray | AssociativeArray {
  const { value } = variable;
  if (typeof value === "object") return value;
  const array = variable.flags.includes("A") ? new AssociativeArray() : new IndexedArray();
  if (array instanceof IndexedArray) changeFlags(variable, "a", "n");
  if (value !== undefined) array instanceof IndexedArray ? array.set(0, value) : array.set("0", value);
  variable.value = array;
  return array;
}

/** Gives the index that it used. */
function setElement(shell: Shell, name: string, variable: Variable, { key = "0", append, value }: Item): number {
  const index = variable.flags.includes("A") ? 0 : indexOf(shell, key, variable.value);
  if (index < 0 || (key === "" && variable.flags.includes("A")))
    throw new ShellError(`${name}[${key}]: bad array subscript`);
  const array = arrayOf(variable);
  if (array instanceof IndexedArray) {
    array.set(index, converted(shell, variable.flags, value, append ? array.get(index) : undefined));
  } else array.set(key, converted(shell, variable.flags, value, append ? array.get(key) : undefined));
  return index;
}

export function assign(shell: Shell, start: Place | string, value: string, append = false): void {
  const place = followOrFail(shell, typeof start === "string" ? { name: start } : start);
  const { name, key } = place;
  const computed = shell.variables.get(name) ? undefined : computedOf(shell, name);
  if (computed?.set && !computed.flags.includes("r")) {
    if (append) throw new Refusal(`this shell does not have ${name}+=`);
    computed.set(shell, value);
    return;
  }
  const variable = writable(shell, place);
  const { flags } = variable;
  if (place.all && !flags.includes("A")) throw new ShellError(`${name}[${key}]: bad array subscript`);
  if (flags.includes("n") && !placeNamed(shell, value)) throw new ShellError(`\`${value}': not a valid identifier`);
  if (key !== undefined || flags.includes("a") || flags.includes("A"))
    setElement(shell, name, variable, { key, append, value });
  else {
    variable.value = converted(shell, flags, value, append ? (variable.value as string | undefined) : undefined);
    if (shell.options.has("allexport")) changeFlags(variable, "x");
  }
  noteChange(shell, name);
}

export function assignArray(shell: Shell, start: Place, items: Item[], append = false): void {
  const place = followOrFail(shell, start);
  const { name } = place;
  if (place.key !== undefined) throw new ShellError(`${name}[${place.key}]: cannot assign list to array member`);
  const variable = writable(shell, place);
  const previous = variable.value;
  if (!append) variable.value = undefined;
  const array = arrayOf(variable);
  shell.due(20 * items.length);
  if (array instanceof AssociativeArray && items[0]?.key === undefined) {
    for (let i = 0; i < items.length; i += 2) {
      setElement(shell, name, variable, { key: items[i]?.value, value: items[i + 1]?.value ?? "" });
    }
    return;
  }
  let next = array instanceof IndexedArray ? array.end : 0;
  for (const item of items) {
    if (item.key === undefined) {
      if (array instanceof IndexedArray) array.set(next++, converted(shell, variable.flags, item.value, undefined));
      else shell.warnings.push(`${name}: ${item.value}: must use subscript when assigning associative array`);
      continue;
    }
    // In an associative array, `[key]+=` adds to what the key held before the whole assignment.
    if (item.append && !append && array instanceof AssociativeArray) {
      array.set(item.key, (previous instanceof AssociativeArray && previous.get(item.key)) || "");
    }
    try {
      next = setElement(shell, name, variable, item) + 1;
    } catch (error) {
      if (!(error instanceof ShellError) || error.reach !== "builtin") throw error;
      shell.warnings.push(error.message);
    }
  }
}

export const assignList = (shell: Shell, name: string, values: string[]): void =>
  assignArray(
    shell,
    { name },
    values.map((value) => ({ value })),
  );

/** Whether `test -v` is true. */
export function isSet(shell: Shell, text: string): boolean {
  if (/^\d+$/.test(text)) return Number(text) <= shell.parameters.length;
  const named = placeNamed(shell, text);
  const place = named && follow(shell, named);
  if (!place) return false;
  const variable = variableAt(shell, place);
  if (place.all && !variable?.flags.includes("A")) return valuesOf(variable).length > 0;
  return valueAt(shell, place, variable) !== undefined;
}
