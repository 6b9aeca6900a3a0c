/** `declare`, its kin, and `unset`. */
import { subscriptEnd } from "../expansion/arithmetic.ts";
import { printArray, printDeclaration } from "../expansion/declarations.ts";
import { complete } from "../expansion/steps.ts";
import { expandItems } from "../expansion/words.ts";
import { AssociativeArray, IndexedArray } from "../state/arrays.ts";
import { COMPUTED } from "../state/computed.ts";
import { endingLine, ReadonlyError, ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import {
  arrayOf,
  assign,
  assignArray,
  follow,
  followOrFail,
  type Item,
  indexOf,
  lookUp,
  noteChange,
  type Place,
  placeNamed,
  variableAt,
  variableNames,
} from "../state/values.ts";
import { changeFlags, type Scope, type Variable } from "../state/variables.ts";
import { Parser } from "../syntax/parser.ts";
import { printFunction } from "../syntax/print.ts";
import { quotedIfNeeded } from "../syntax/quoting.ts";
import { ParseError, PLAIN_DIALECT } from "../syntax/scanner.ts";
import { NAME } from "../syntax/tree.ts";
import { type Builtin, type BuiltinCall, notAName } from "./builtin.ts";

const ATTRIBUTES = /[^aAinrtxclu]/g;

/** Bash lists a variable such as `RANDOM` without working out its value. */
function listedAs(shell: Shell, name: string): Readonly<Variable> | undefined {
  const computed = shell.variables.get(name) || name === "_" ? undefined : COMPUTED.get(name);
  return computed?.set && !/[ar]/.test(computed.flags)
    ? { flags: computed.flags, value: undefined }
    : lookUp(shell, name);
}

/** As `set` does. */
export function listValues(shell: Shell): string {
  const lines = variableNames(shell).map((name) => {
    const value = listedAs(shell, name)?.value;
    return value === undefined
      ? ""
      : `${name}=${typeof value === "string" ? quotedIfNeeded(value) : printArray(value)}\n`;
  });
  const functions = shell.options.has("posix") ? [] : [...shell.functions].sort(([a], [b]) => (a < b ? -1 : 1));
  return lines.join("") + functions.map(([name, { body }]) => printFunction(name, body)).join("");
}

function listDeclarations(call: BuiltinCall, flags: string): Promise<void> {
  const { shell, name: builtin } = call;
  if (builtin !== "local" && flags === "" && !call.has("p")) return shell.print(listValues(shell));
  const names = builtin === "local" ? [...(shell.variables.local?.keys() ?? [])].sort() : variableNames(shell);
  const [kinds, others] = [flags.replace(/[^aA]/g, ""), flags.replace(/[aA]/g, "")];
  const lines = names.flatMap((name) => {
    const variable = listedAs(shell, name);
    const hasAny = (wanted: string) => wanted === "" || [...wanted].some((flag) => variable?.flags.includes(flag));
    return variable && hasAny(kinds) && hasAny(others) ? printDeclaration(name, variable) : [];
  });
  const asPosix = shell.options.has("posix") && (builtin === "export" || builtin === "readonly");
  return call.printLines(asPosix ? lines.map((line) => line.replace(/^\S+ \S+/, builtin)) : lines);
}

async function declareFunctions(call: BuiltinCall, added: string, removed: string): Promise<void> {
  const { shell, operands } = call;
  const changes = operands.length > 0 && added + removed !== "" && !call.has("p");
  const show = async (name: string): Promise<void> => {
    const found = shell.functions.get(name);
    if (!found) {
      if (call.has("p") || call.name === "export" || call.name === "readonly")
        throw new ShellError(`${name}: not a function`);
      call.status = 1;
    } else if (changes) {
      const changed = { ...found, value: undefined };
      changeFlags(changed, added, removed);
      shell.functions.set(name, changed);
    } else if (added === "" || [...added].some((flag) => found.flags.includes(flag))) {
      const isBrief = operands.length > 0 && !call.has("p");
      const declaration = `declare -f${found.flags} ${name}\n`;
      if (call.has("F")) await shell.print(isBrief ? `${name}\n` : declaration);
      else await shell.print(printFunction(name, found.body) + (found.flags && !isBrief ? declaration : ""));
    }
  };
  await call.each(show, operands.length > 0 ? operands : [...shell.functions.keys()].sort());
}

/** In `a=1 eval 'local a'`, the local lasts only as long as the assignment. */
function localScope({ variables }: Shell, name: string): Scope | undefined {
  const { local, scopes } = variables;
  const home = variables.scopeOf(name);
  return local && home?.command === "script" && scopes.indexOf(home) > scopes.indexOf(local) ? home : local;
}

/** A new local is exported if what it hides is, and takes its value from an assignment before the call. */
function makeLocal(shell: Shell, name: string, scope: Scope): void {
  const { variables } = shell;
  scope.declared = true;
  if (scope.has(name)) return;
  const hidden = lookUp(shell, name);
  const home = variables.scopeOf(name);
  if (hidden?.flags.includes("r") && home?.kind !== "function") throw new ShellError(`${name}: readonly variable`);
  const variable = variables.edit(name, scope);
  if (hidden?.flags.includes("x")) variable.flags = "x";
  if (home?.kind === "command" && typeof hidden?.value === "string") variable.value = hidden.value;
  // The assignments before a call are in the function's own scope, so the local takes their place.
  if (home?.command === "function" && variables.scopes.indexOf(home) + 1 === variables.scopes.indexOf(scope))
    home.delete(name);
  noteChange(shell, name);
}

async function itemsIn(shell: Shell, text: string, isAssociative: boolean): Promise<Item[]> {
  try {
    return await complete(expandItems(shell, new Parser(text, PLAIN_DIALECT, shell.line).asArray(), isAssociative));
  } catch (error) {
    throw error instanceof ParseError ? new ShellError(error.message, "line") : error;
  }
}

function declareReference(shell: Shell, place: Place, value: string | undefined, flags: string): void {
  const { name } = place;
  const old = variableAt(shell, place);
  const target = value ?? old?.value;
  if (place.key !== undefined || typeof target === "object" || /a/i.test(old?.flags ?? "")) {
    throw new ShellError(`${name}: reference variable cannot be an array`);
  }
  if (old?.flags.includes("r")) throw new ShellError(`${name}: readonly variable`);
  if (target === name && place.scope?.kind !== "function")
    throw new ShellError(`${name}: nameref variable self references not allowed`);
  if (target !== undefined && !/^[A-Za-z_]\w*(\[.+\])?$/s.test(target)) {
    throw new ShellError(`\`${target}': invalid variable name for name reference`);
  }
  const variable = shell.variables.edit(name, place.scope);
  variable.value = target;
  changeFlags(variable, flags, "i");
}

/** `export name` and `readonly name` keep what was assigned before them. */
function keepAssigned({ variables }: Shell, name: string): void {
  const scope = variables.scopes.at(-1);
  const assigned = scope?.kind === "command" ? scope.get(name) : undefined;
  if (assigned && scope?.delete(name)) Object.assign(variables.edit(name), assigned);
}

async function declareOne(
  call: BuiltinCall,
  operand: string,
  given: Item[] | undefined,
  added: string,
  removed: string,
) {
  const { shell } = call;
  const { variables } = shell;
  const nameEnd = /^\w*/.exec(operand)?.[0].length ?? 0;
  const end = operand[nameEnd] === "[" ? subscriptEnd(operand, nameEnd) : nameEnd;
  const [, append, value] = /^(\+?)=(.*)$/s.exec(operand.slice(end)) ?? [];
  const target = value === undefined ? operand : operand.slice(0, end);
  const onlyMarks = call.name === "export" || call.name === "readonly";
  const named = placeNamed(shell, target);
  if (!named || (onlyMarks && named.key !== undefined)) throw notAName(operand);
  if (/[rx]/.test(added)) keepAssigned(shell, named.name);
  const scope = onlyMarks ? undefined : call.has("g") ? variables.global : localScope(shell, named.name);
  if (scope && scope !== variables.global) makeLocal(shell, named.name, scope);
  if (added.includes("n")) return declareReference(shell, { ...named, scope }, value, added);
  const place = removed.includes("n") ? { ...named, scope } : followOrFail(shell, { ...named, scope });
  const old = variableAt(shell, place);
  const oldFlags = old?.flags ?? "";
  if (oldFlags.includes("r") && (value !== undefined || removed.includes("r"))) {
    const error = onlyMarks ? new ReadonlyError(place.name) : new ShellError(`${place.name}: readonly variable`);
    throw given ? new ShellError(error.message, "line") : error;
  }
  const kind = /a/i.exec(oldFlags)?.[0];
  const wanted = onlyMarks && value === undefined ? undefined : (/A/.exec(added) ?? /a/.exec(added))?.[0];
  if (kind && removed.includes(kind)) throw new ShellError(`${place.name}: cannot destroy array variables in this way`);
  if (kind && wanted && kind !== wanted) {
    const message = kind === "a" ? "indexed to associative" : "associative to indexed";
    throw new ShellError(`${place.name}: cannot convert ${message} array`, given ? "line" : "builtin");
  }
  if (onlyMarks && !old && value === undefined && added === "") return;
  if (value !== undefined && !variables.get(place.name) && COMPUTED.get(place.name)?.set)
    return assign(shell, place, value);
  const variable = variables.edit(place.name, place.scope);
  if (old && old !== variable && COMPUTED.has(place.name))
    Object.assign(variable, { value: old.value, flags: oldFlags });
  const arrayKind = wanted ?? kind ?? (place.key === undefined ? "" : "a");
  const cases = added.replace(/[^clu]/g, "");
  changeFlags(variable, added.replace(/[aAr]/g, "") + arrayKind, removed + (cases && "clu"));
  if (new Set(cases).size > 1) changeFlags(variable, "", "clu");
  if (arrayKind && variable.value !== undefined) arrayOf(variable);
  const isList = (wanted || (kind && !onlyMarks && place.key === undefined)) && /^\(.*\)$/s.test(value ?? "");
  const items = given ?? (isList ? await itemsIn(shell, value ?? "", arrayKind === "A") : undefined);
  if (items) endingLine(() => assignArray(shell, given ? place : { ...place, key: undefined }, items, Boolean(append)));
  else if (value !== undefined) assign(shell, place, value, Boolean(append));
  if (added.includes("r")) changeFlags(variable, "r");
}

async function declare(call: BuiltinCall): Promise<void> {
  const { shell, name, operands } = call;
  if (name === "local" && !shell.variables.local) throw new ShellError("can only be used in a function");
  let added = call.given.replace(ATTRIBUTES, "");
  let removed = call.removed.replace(ATTRIBUTES, "");
  const mark = name === "export" ? "x" : name === "readonly" ? "r" : "";
  if (mark && added.includes("n")) [added, removed] = [added.replaceAll("n", ""), mark === "x" ? mark : ""];
  else added += mark;
  added = [...added].filter((flag) => !removed.includes(flag)).join("");
  if (call.has("fF")) return declareFunctions(call, added, removed);
  if (operands.length === 0) return listDeclarations(call, added);
  await call.each((operand, index) => {
    if (name === "local" && operand === "-") {
      const scope = shell.variables.local;
      if (scope) scope.savedOptions ??= new Set(shell.options);
      return undefined;
    }
    if (mark || !call.has("p"))
      return declareOne(call, operand, call.arrays?.get(operands.length - index), added, removed);
    const variable = name === "local" ? shell.variables.local?.get(operand) : lookUp(shell, operand);
    if (!variable) throw new ShellError(`${operand}: not found`);
    return shell.print(`${printDeclaration(operand, variable)}\n`);
  });
}

function unsetElement(shell: Shell, { name, key = "", all, scope }: Place): void {
  const variable = shell.variables.edit(name, scope);
  const { value } = variable;
  if (value instanceof AssociativeArray) value.delete(key);
  else if (value instanceof IndexedArray) {
    const index = all ? 0 : indexOf(shell, key, value);
    if (index < 0) throw new ShellError(`[${key}]: bad array subscript`);
    if (all) variable.value = new IndexedArray();
    else value.delete(index);
  } else if (!/a/i.test(variable.flags)) {
    if (all || indexOf(shell, key, value) !== 0) throw new ShellError(`${name}: not an array variable`);
    unsetVariable(shell, { name, scope });
  }
}

export function unsetVariable(shell: Shell, place: Place): void {
  const { variables } = shell;
  const { name } = place;
  const scope = place.scope ?? variables.scopeOf(name);
  if (variableAt(shell, place)?.flags.includes("r")) throw new ShellError(`${name}: cannot unset: readonly variable`);
  if (place.key !== undefined) {
    if (scope) unsetElement(shell, place);
    return;
  }
  if (COMPUTED.has(name) && name !== "_" && name !== "PIPESTATUS") shell.ordinary.add(name);
  // A function's own local stays local. Any other variable goes, and shows the one that it hid.
  if (scope && scope === localScope(shell, name) && (scope.kind === "function" || scope.declared))
    scope.set(name, { value: undefined, flags: "" });
  else scope?.delete(name);
  noteChange(shell, name);
}

const unset: Builtin = {
  usage: "[-f] [-v] [-n] [name ...]",
  options: "fvn",
  special: true,
  run(call) {
    const { shell } = call;
    if (call.has("f") && call.has("v")) throw new ShellError("cannot simultaneously unset a function and a variable");
    return call.each((operand) => {
      const named = call.has("f") ? undefined : placeNamed(shell, operand);
      if (!named && call.has("v")) throw notAName(operand);
      if (call.has("n")) {
        if (named && shell.variables.get(operand)?.flags.includes("n")) unsetVariable(shell, named);
      } else if (named && (call.has("v") || !NAME.test(operand) || lookUp(shell, operand))) {
        unsetVariable(shell, follow(shell, named) ?? named);
      } else if (shell.functions.get(operand)?.flags.includes("r")) {
        throw new ShellError(`${operand}: cannot unset: readonly function`);
      } else shell.functions.delete(operand);
    });
  },
};

const general: Builtin = {
  usage: "[-aAfFgilnprtux] [name[=value] ...]",
  options: "+aAcfFgiIlnprtux",
  refused: "I",
  run: declare,
};

export const DECLARATIONS: Record<string, Builtin> = {
  declare: general,
  typeset: general,
  local: general,
  export: { usage: "[-fnp] [name[=value] ...]", options: "aAfnp", special: true, run: declare },
  readonly: { usage: "[-aAfp] [name[=value] ...]", options: "aAfnp", special: true, run: declare },
  unset,
};
