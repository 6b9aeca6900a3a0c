/** Backslash escapes as bash reads them. Strings here hold one byte in each character. */

/** The format of `printf`, an argument of its `%b`, or a word of `echo -e`. */
export type Dialect = "format" | "argument" | "echo";

export const LETTER_ESCAPES: Readonly<Record<string, string>> = {
  a: "\x07",
  b: "\b",
  e: "\x1b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
  "\\": "\\",
};

const OCTAL = { format: /^[0-7]{1,3}/, argument: /^0?[0-7]{1,3}/, echo: /^0[0-7]{0,3}/ };
const HEXADECIMAL = /^(?:x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8})/;
const LONGEST_ESCAPE = 9;

/** UTF-8 as it was first defined, for up to 31 bits. A locale without it gets the escape back. */
export function encodePoint(point: number, utf8: boolean): string {
  if (point < 0x80) return String.fromCharCode(point);
  if (point >= 2 ** 31) return "";
  const hex = point.toString(16).toUpperCase();
  if (!utf8) return point < 0x10000 ? `\\u${hex.padStart(4, "0")}` : `\\U${hex.padStart(8, "0")}`;
  let more = 1;
  while (point >= 2 ** (5 * more + 6)) more++;
  let bytes = String.fromCharCode(((0xff << (7 - more)) & 0xff) | (point >> (6 * more)));
  while (more-- > 0) bytes += String.fromCharCode(0x80 | ((point >> (6 * more)) & 0x3f));
  return bytes;
}

export interface EscapeContext {
  utf8: boolean;
  complain?(message: string): void;
}

/** Reads what follows a backslash at `at`. `length` is 0 where the backslash stands for itself. */
export function readEscape(
  text: string,
  at: number,
  dialect: Dialect,
  context: EscapeContext,
): [bytes: string, length: number] {
  const letter = text.charAt(at);
  const simple = LETTER_ESCAPES[letter === "E" ? "e" : letter];
  if (simple) return [simple, 1];
  if (dialect === "format" && /['"?]/.test(letter)) return [letter, 1];
  const rest = text.slice(at, at + LONGEST_ESCAPE);
  const [octal] = OCTAL[dialect].exec(rest) ?? [];
  if (octal) return [String.fromCharCode(Number.parseInt(octal, 8) & 0xff), octal.length];
  const [hex] = HEXADECIMAL.exec(rest) ?? [];
  if (hex) {
    const code = Number.parseInt(hex.slice(1), 16);
    return [letter === "x" ? String.fromCharCode(code) : encodePoint(code, context.utf8), hex.length];
  }
  if (/[xuU]/.test(letter)) context.complain?.(`missing ${letter === "x" ? "hex" : "unicode"} digit for \\${letter}`);
  return ["\\", 0];
}

/** `stopped` says that a `\c` ended the text, and with it all output. */
export function expandEscapes(
  text: string,
  read: (at: number) => [bytes: string, length: number],
): { bytes: string; stopped: boolean } {
  let bytes = "";
  let from = 0;
  for (let at = text.indexOf("\\"); at >= 0; at = text.indexOf("\\", from)) {
    bytes += text.slice(from, at);
    if (text[at + 1] === "c") return { bytes, stopped: true };
    const [meaning, length] = read(at + 1);
    bytes += meaning;
    from = at + 1 + length;
  }
  return { bytes: bytes + text.slice(from), stopped: false };
}
