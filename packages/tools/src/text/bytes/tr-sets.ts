/** Reads the two operands of `tr`. Like GNU's, it knows only bytes. */
import { ToolError } from "../../../../process/src/errors.ts";

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const CLASSES = new Map([
  ["alnum", /[0-9A-Za-z]/],
  ["alpha", /[A-Za-z]/],
  ["blank", /[ \t]/],
  ["cntrl", /[^ -~\x80-\xff]/],
  ["digit", /\d/],
  ["graph", /[!-~]/],
  ["lower", /[a-z]/],
  ["print", /[ -~]/],
  ["punct", /[!-/:-@[-`{-~]/],
  ["space", /[\t-\r ]/],
  ["upper", /[A-Z]/],
  ["xdigit", /[0-9A-Fa-f]/],
]);
export const ALL_BYTES = Array.from({ length: 256 }, (_, byte) => byte);

export interface Element {
  bytes: number[];
  /** How often the one byte of `[c*n]` comes. For `[c*]` it is 0, until the other set's length is known. */
  times: number;
  /** The name of a class, or `=` for `[=c=]`. */
  className?: string;
}

/** The bytes, and the same with each escaped one as a backslash, so that it is not taken for syntax. */
function readEscapes(operand: string, warn: (message: string) => void): [bytes: string, syntax: string] {
  let [bytes, syntax] = ["", ""];
  for (const [text, octal, letter] of operand.matchAll(/\\([0-3][0-7]{2}|[0-7]{1,2})|\\(.)|./gs)) {
    if (text === "\\") warn("an unescaped backslash at end of string is not portable");
    bytes += octal ? String.fromCharCode(Number.parseInt(octal, 8)) : letter ? (ESCAPES[letter] ?? letter) : text;
    syntax += text.charAt(0);
  }
  if (/(?<!\\)\\[4-7][0-7]{2}/.test(operand)) warn("an octal escape over \\377 is read as two bytes");
  return [bytes, syntax];
}

/** The element in brackets at the start of `syntax`, and its length. */
function bracketed(bytes: string, syntax: string): [Element, number] | undefined {
  const kind = syntax.charAt(1);
  const close = kind === ":" || kind === "=" ? syntax.indexOf(`${kind}]`, 2) : -1;
  if (close >= 0) {
    const name = bytes.slice(2, close);
    const members = kind === ":" && CLASSES.get(name);
    if (members) {
      return [
        { bytes: ALL_BYTES.filter((byte) => members.test(String.fromCharCode(byte))), times: 1, className: name },
        close + 2,
      ];
    }
    if (kind === "=" && name.length === 1)
      return [{ bytes: [name.charCodeAt(0)], times: 1, className: kind }, close + 2];
    if (!/^..\*\d*\]/s.test(syntax)) {
      throw new ToolError(
        kind === ":"
          ? `invalid character class ‘${name}’`
          : `${name}: equivalence class operand must be a single character`,
      );
    }
  }
  const [whole, count = ""] = /^\[.\*([^\\\]]*)\]/s.exec(syntax) ?? [];
  if (!whole) return undefined;
  if (!/^(0[0-7]*|[1-9]\d{0,18}|)$/.test(count))
    throw new ToolError(`invalid repeat count ‘${count}’ in [c*n] construct`);
  return [
    { bytes: [bytes.charCodeAt(1)], times: Number.parseInt(count || "0", count.startsWith("0") ? 8 : 10) },
    whole.length,
  ];
}

export function elementsOf(operand: string, warn: (message: string) => void): Element[] {
  const [bytes, syntax] = readEscapes(operand, warn);
  const elements: Element[] = [];
  for (let at = 0; at < bytes.length; ) {
    const found = syntax[at] === "[" && bracketed(bytes.slice(at), syntax.slice(at));
    const isRange = syntax[at + 1] === "-" && at + 2 < bytes.length;
    const [first, last] = [bytes.charCodeAt(at), bytes.charCodeAt(isRange ? at + 2 : at)];
    if (!found && last < first) {
      throw new ToolError(`range-endpoints of '${bytes.slice(at, at + 3)}' are in reverse collating sequence order`);
    }
    elements.push(found ? found[0] : { bytes: ALL_BYTES.slice(first, last + 1), times: 1 });
    at += found ? found[1] : isRange ? 3 : 1;
  }
  return elements;
}
