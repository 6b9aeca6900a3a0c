/** Expands the parts of a word into pieces. */
import { escapeGlob } from "../../../regex/src/glob.ts";
import { endingLine, ShellError } from "../state/errors.ts";
import type { Integer, Shell } from "../state/shell.ts";
import { deeper } from "../state/traps.ts";
import {
  assign,
  isAssociative,
  lookUp,
  meansAll,
  type Place,
  parseReference,
  read,
  variableNames,
} from "../state/values.ts";
import { Parser } from "../syntax/parser.ts";
import { withTildes } from "../syntax/parts.ts";
import { joinTexts } from "../syntax/quoting.ts";
import { PLAIN_DIALECT } from "../syntax/scanner.ts";
import type { Operation, Parameter, Part, Word } from "../syntax/tree.ts";
import { calculate } from "./arithmetic.ts";
import { addValues, checkNested, erratic } from "./lists.ts";
import { type Replacement, recase, replace, trim } from "./patterns.ts";
import { joinerOf, type Origin, Pieces, separatorsOf } from "./pieces.ts";
import { promptParts } from "./prompts.ts";
import { complete, resting, type Steps, waitFor } from "./steps.ts";
import { isVariableName, lengthOf, type Subject, slice, special, subjectAt, transform } from "./subjects.ts";
import { expandTilde } from "./tilde.ts";

/** The value of a part that needs no more than a look-up. Most do, and this is much faster than the general way. */
export function quickValue(shell: Shell, part: Part): string | undefined {
  if (part.kind === "text") return part.text;
  if (part.kind === "quotes") return quickText(shell, part.parts);
  if (part.kind !== "parameter" || part.operation || part.subscript || part.prefix) return undefined;
  const { name } = part;
  if (!isVariableName(name)) return name === "@" || name === "*" ? undefined : special(shell, name);
  const variable = shell.variables.get(name);
  return typeof variable?.value === "string" && !variable.flags.includes("n") ? variable.value : undefined;
}

/** Longer text takes the general way, which counts the work and bounds the size. */
const MAX_QUICK_LENGTH = 4096;

export function quickText(shell: Shell, parts: Part[]): string | undefined {
  let text = "";
  for (const part of parts) {
    const value = quickValue(shell, part);
    if (value === undefined || text.length + value.length > MAX_QUICK_LENGTH) return undefined;
    text = joinTexts(text, value);
  }
  return text;
}

/** `origin` is that of unquoted text. Within quotes it is "quoted", and in `${a:-text}` it is "expanded". */
export function* expandParts(shell: Shell, parts: Part[], pieces: Pieces, origin: Origin): Steps<void> {
  const result = origin === "quoted" ? origin : "expanded";
  for (const part of parts) {
    switch (part.kind) {
      case "text":
        pieces.add(part.text, part.quoted ? "quoted" : origin);
        break;
      case "quotes": {
        pieces.sawEmptyList = pieces.sawEmptyElement = false;
        const { size, texts, origins } = pieces;
        const count = texts.length;
        yield* expandParts(shell, part.parts, pieces, "quoted");
        const vanishes = pieces.sawEmptyList && pieces.size === size;
        const isDoubtful = pieces.sawEmptyElement || (pieces.defaults > 0 && part.parts.length > 1);
        if (vanishes && isDoubtful) throw erratic("an empty list");
        if (vanishes) texts.length = origins.length = count;
        else if (texts.length === count) pieces.add("", "quoted");
        break;
      }
      case "tilde": {
        const home = expandTilde(shell, part.user);
        pieces.add(home ?? `~${part.user}`, home === undefined ? origin : "quoted");
        break;
      }
      case "parameter": {
        const value = quickValue(shell, part);
        if (value === undefined) yield* expandParameter(shell, part, pieces, result);
        else pieces.add(value, result);
        break;
      }
      case "arithmetic":
        pieces.add(String(yield* evaluate(shell, part.parts)), result);
        break;
      case "invalid":
        throw new ShellError(part.message, "line");
      default:
        pieces.add(
          yield* waitFor(() => shell.engine.substitute(shell, part)),
          part.kind === "process" ? "quoted" : result,
        );
    }
  }
}

export function* expandJoined(shell: Shell, parts: Part[], isOperand = false): Steps<Pieces> {
  const pieces = new Pieces(false);
  pieces.isOperand = isOperand;
  yield* expandParts(shell, parts, pieces, "written");
  shell.due(pieces.size >> 3);
  return pieces;
}

/** One string, with no splitting and no wildcards. */
export function* expandText(shell: Shell, parts: Part[]): Steps<string> {
  return quickText(shell, parts) ?? (yield* expandJoined(shell, parts)).join();
}

export function* expandPattern(shell: Shell, parts: Part[]): Steps<string> {
  return (yield* expandJoined(shell, parts)).join(escapeGlob);
}

/** The text of an expression. What lands in a subscript is quoted, so that a key is not expanded a second time. */
export function* expandExpression(shell: Shell, parts: Part[]): Steps<string> {
  let text = "";
  let inKey = false;
  for (const part of parts) {
    const value = quickValue(shell, part) ?? (yield* expandText(shell, [part]));
    text += inKey && part.kind !== "text" ? value.replace(/[\\$`'"[\]]/g, "\\$&") : value;
    if (part.kind !== "text" || parts.length === 1) continue;
    const open = value.lastIndexOf("[");
    if (open > value.lastIndexOf("]"))
      inKey = isAssociative(shell, /\w*$/.exec(value.slice(0, open).slice(-256))?.[0] ?? "");
    else if (value.includes("]")) inKey = false;
  }
  return text;
}

function* evaluate(shell: Shell, parts: Part[]): Steps<Integer> {
  const [only] = parts;
  const text = parts.length === 1 && only?.kind === "text" ? only.text : yield* expandExpression(shell, parts);
  return endingLine(() => calculate(shell, text));
}

/** A key is expanded as a word is. In an index, as in any expression, single quotes and backslashes stay. */
export function* expandSubscript(shell: Shell, { source, parts }: Word, isKey: boolean): Steps<string> {
  if (isKey) return yield* expandText(shell, withTildes(parts, "word"));
  return yield* expandExpression(
    shell,
    /['\\]/.test(source) ? new Parser(source, PLAIN_DIALECT).asExpression() : parts,
  );
}

export function* placeOf(shell: Shell, name: string, subscript: Word | undefined): Steps<Place> {
  if (!subscript) return { name };
  if (meansAll(subscript)) return { name, key: subscript.source, all: subscript.source };
  return { name, key: yield* expandSubscript(shell, subscript, isAssociative(shell, name)) };
}

/** `${!prefix*}`, `${!array[@]}` and `${!name}`. */
function* indirectSubject(shell: Shell, { name, subscript, operation }: Parameter): Steps<Subject> {
  if (operation?.kind === "names") {
    const isListed = (other: string): boolean => other.startsWith(name) && lookUp(shell, other)?.value !== undefined;
    return { label: name, values: variableNames(shell).filter(isListed), list: operation.operator };
  }
  const own = shell.variables.get(name);
  if (!subscript && own?.flags.includes("n") && typeof own.value === "string")
    return { label: name, values: [own.value] };
  const { label, values, list, place, variable } = subjectAt(shell, yield* placeOf(shell, name, subscript));
  if (subscript && list && !operation) {
    const keys = typeof variable?.value === "object" ? variable.value.keys().map(String) : values.map(() => "0");
    return { label, values: keys, list };
  }
  if (place && !variable) throw new ShellError(`${label}: invalid indirect expansion`, "line");
  if (values.length === 0) return { label: `!${name}`, values };
  const target = parseReference(values.join(" "));
  if (!target) throw new ShellError(`${values.join(" ")}: invalid variable name`, "line");
  return { ...subjectAt(shell, yield* placeOf(shell, target.name, target.subscript)), label: `!${label}` };
}

function* expandParameter(shell: Shell, part: Parameter, pieces: Pieces, origin: Origin): Steps<void> {
  const { prefix, operation } = part;
  const subject =
    prefix === "!"
      ? yield* indirectSubject(shell, part)
      : subjectAt(shell, yield* placeOf(shell, part.name, part.subscript), prefix === "#");
  const { label, list, variable } = subject;
  let { values } = subject;
  if (prefix !== "#") checkNested(shell, subject, operation !== undefined, pieces, origin);
  if (operation?.kind === "default") {
    const { operator, colon } = operation;
    const joiner = list === "*" && (origin === "quoted" || !pieces.splits) ? joinerOf(shell) : " ";
    const countsElements = list && (prefix || (list === "@" && subject.place && !pieces.splits && origin !== "quoted"));
    if (colon && countsElements && !prefix && values.length === 1 && values[0] === "") throw erratic(label);
    const isMissing =
      values.length === 0 ||
      (colon && !countsElements && values.every((value) => value === "") && values.join(joiner) === "");
    const word = origin === "quoted" ? operation.word : withTildes(operation.word, pieces.splits ? "word" : "value");
    if (isMissing !== (operator === "+")) {
      if (operator === "-" || operator === "+") {
        const { sawEmptyList } = pieces;
        pieces.defaults++;
        yield* expandParts(shell, word, pieces, origin);
        pieces.defaults--;
        pieces.sawEmptyList = sawEmptyList;
        return;
      }
      values = [yield* applyDefault(shell, subject, operation, word)];
    } else if (operator === "+") values = values.length === 0 ? [] : [""];
  } else if (values.length === 0 && shell.options.has("nounset")) {
    const countsElements = prefix === "#" && part.subscript !== undefined;
    if (countsElements ? typeof variable?.value !== "object" : !list) {
      throw new ShellError(
        `${countsElements ? part.name : label}: unbound variable`,
        countsElements ? "line" : "shell",
      );
    }
  }
  // With nothing to split at, bash joins the unquoted names of `${!prefix*}` and keys of `${!array[*]}`.
  if (prefix === "!" && list === "*" && !subject.place && origin !== "quoted" && separatorsOf(shell) === "") {
    values = [values.join(operation ? "" : " ")];
  }
  if (prefix === "#") pieces.add(String(lengthOf(shell, subject)), origin);
  else {
    if (operation) values = yield* operate(shell, { ...subject, values }, operation);
    addValues(shell, { ...subject, values }, operation, pieces, origin);
  }
}

/** `${name=word}` and `${name?word}`, where the parameter is missing. */
function* applyDefault(
  shell: Shell,
  { label, place }: Subject,
  { operator, colon }: { operator: string; colon: boolean },
  word: Part[],
): Steps<string> {
  const text = yield* expandText(shell, word);
  if (operator === "?") {
    throw new ShellError(
      `${label}: ${word.length > 0 ? text : `parameter ${colon ? "null or " : ""}not set`}`,
      "shell",
    );
  }
  if (!place) throw new ShellError(`${label}: cannot assign in this way`, "line");
  endingLine(() => assign(shell, place, text));
  return read(shell, place.name, place.key) ?? text;
}

function* replacementOf(shell: Shell, operation: Extract<Operation, { kind: "replace" }>): Steps<Replacement> {
  const expanded = yield* expandJoined(shell, operation.pattern, true);
  const pattern = expanded.join((text) => escapeGlob(text).replace(/^[#%]/, "\\$&"));
  const anchor = operation.all ? "" : (/^[#%]/.exec(pattern)?.[0] ?? "");
  const replacement = yield* expandJoined(shell, operation.replacement, true);
  const around = [""];
  if (!shell.options.has("patsub_replacement")) around[0] = replacement.join();
  else {
    for (const piece of replacement.join((text) => text.replace(/[\\&]/g, "\\$&")).split(/(\\[\\&]|&)/)) {
      if (piece === "&") around.push("");
      else around[around.length - 1] += piece === "\\&" || piece === "\\\\" ? piece.charAt(1) : piece;
    }
  }
  return { pattern: pattern.slice(anchor.length), where: operation.all ? "/" : anchor, around };
}

function* operate(shell: Shell, subject: Subject, operation: Operation): Steps<readonly string[]> {
  const { values } = subject;
  if (operation.kind === "default" || operation.kind === "names") return values;
  if (operation.kind === "transform" && operation.operator !== "P")
    return transform(shell, subject, operation.operator);
  if (values.length === 0 && (operation.kind !== "slice" || subject.place || !subject.list)) return values;
  if (operation.kind === "slice") {
    const offset = Number(yield* evaluate(shell, operation.offset));
    return slice(shell, subject, offset, operation.length && Number(yield* evaluate(shell, operation.length)));
  }
  const results: string[] = [];
  if (operation.kind === "transform") {
    for (const value of values)
      results.push(
        yield* waitFor(() => deeper(shell, async () => complete(expandText(shell, promptParts(shell, value))))),
      );
  } else if (operation.kind === "replace") {
    const replacement = yield* replacementOf(shell, operation);
    for (const value of values) results.push(yield* replace(shell, value, replacement));
  } else if ("pattern" in operation) {
    const { kind, operator } = operation;
    const pattern = (yield* expandJoined(shell, operation.pattern, true)).join(escapeGlob);
    for (const value of values) {
      results.push(
        kind === "trim" ? trim(shell, value, operator, pattern) : recase(shell, value, operator, pattern || undefined),
      );
      if (shell.due(50)) yield resting(() => shell.rest());
    }
  }
  return results;
}
