/** What the shell does to text with a pattern. */
import { Refusal } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { Glob } from "../../../regex/src/glob.ts";
import type { Shell } from "../state/shell.ts";
import { changeCase, MAX_RECASED, tooLongToRecase } from "../state/values.ts";
import { joinBytes, splitBytes } from "../syntax/quoting.ts";
import { remembered } from "./remembered.ts";
import { resting, type Steps } from "./steps.ts";

/** One match cannot rest, and takes about 100 ms for this many characters. */
const MAX_MATCHED = 8_000_000;

const compiled = remembered((key) => new Glob(key.slice(2), { extglob: key[0] === "e", ignoreCase: key[1] === "i" }));

/** Text in which each character is one that the shell's locale sees. `joinBytes` undoes it. */
export const inLocale = (shell: Shell, text: string): string =>
  !/\P{ASCII}/u.test(text) ? text : shell.utf8 ? joinBytes(text) : splitBytes(text);

function prepare(shell: Shell, pattern: string, text: string, mayIgnoreCase: boolean, extglob = false): [Glob, string] {
  const { options } = shell;
  const flags =
    (extglob || options.has("extglob") ? "e" : "-") + (mayIgnoreCase && options.has("nocasematch") ? "i" : "-");
  if (text.length > MAX_MATCHED) throw new Refusal(`this shell matches patterns in at most ${MAX_MATCHED} characters`);
  shell.due(text.length + 10 * pattern.length);
  return [compiled(flags + inLocale(shell, pattern)), inLocale(shell, text)];
}

export function matches(shell: Shell, pattern: string, value: string, extglob = false): boolean {
  const [glob, text] = prepare(shell, pattern, value, true, extglob);
  return glob.test(text);
}

/** `${value#pattern}` and its kin. */
export function trim(shell: Shell, value: string, operator: string, pattern: string): string {
  const [glob, text] = prepare(shell, pattern, value, false);
  const longest = operator.length === 2;
  if (operator.startsWith("#")) return joinBytes(text.slice(Math.max(0, glob.matchFrom(text, 0, longest))));
  const start = glob.matchEnd(text, longest);
  return start < 0 ? value : joinBytes(text.slice(0, start));
}

/** `${value^pattern}` and its kin. */
export function recase(shell: Shell, value: string, operator: string, pattern: string | undefined): string {
  const [glob, text] = prepare(shell, pattern ?? "?", value, false);
  const change = (piece: string): string =>
    changeCase(piece, operator[0] === "~" ? piece !== changeCase(piece, true) : operator[0] === "^");
  if (pattern === undefined && (operator === "^^" || operator === ",,")) return joinBytes(change(text));
  if (operator.length === 2 && text.length > MAX_RECASED) throw tooLongToRecase();
  shell.due(operator.length === 2 ? 30 * text.length : 0);
  return joinBytes(
    text.replace(operator.length === 2 ? /./gsu : /^./su, (one) => (glob.test(one) ? change(one) : one)),
  );
}

export interface Replacement {
  pattern: string;
  /** `#` or `%` for an end of the text, `/` for every match, or nothing for the first. */
  where: string;
  /** The new text is these, with the match between each two. */
  around: string[];
}

export function* replace(shell: Shell, value: string, { pattern, where, around }: Replacement): Steps<string> {
  const [glob, text] = prepare(shell, pattern, value, true);
  if (where === "#" || where === "%") {
    const [start, end] = where === "#" ? [0, glob.matchFrom(text, 0, true)] : [glob.matchEnd(text, true), text.length];
    if (start < 0 || end < 0) return value;
    return joinBytes(text.slice(0, start) + around.join(text.slice(start, end)) + text.slice(end));
  }
  if (pattern === "") return value;
  // Bash misjudges the length of what these match, and replaces nothing.
  if (/\[[!^]\]/.test(pattern) && !pattern.includes("*")) throw new Refusal("this shell replaces no [^]] pattern");
  if (text === "") return glob.test("") ? around.join("") : "";
  const literal = shell.options.has("nocasematch") ? undefined : glob.literal;
  let result = "";
  let done = 0;
  for (let at = 0; at < text.length; ) {
    if (literal) at = text.indexOf(literal, at);
    if (at < 0) break;
    const before = glob.steps;
    const end = literal ? at + literal.length : glob.matchFrom(text, at, true);
    if (end >= 0) {
      result += text.slice(done, at) + around.join(text.slice(at, end));
      done = end;
      if (result.length > MAX_DATA_BYTES) throw tooLarge("a word");
      if (where !== "/") break;
    } else if (pattern.startsWith("*") && pattern[1] !== "(") break;
    at = end > at ? end : at + ((text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1);
    if (shell.due(10 + glob.steps - before)) yield resting(() => shell.rest());
  }
  return joinBytes(result + text.slice(done));
}
