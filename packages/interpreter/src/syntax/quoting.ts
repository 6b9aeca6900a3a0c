/** Between text and the ways in which a script can spell it. */
import { quoteUnprintable } from "../../../process/src/printf/bash-quoting.ts";
import { encodePoint, LETTER_ESCAPES } from "../../../process/src/printf/escapes.ts";
import { fromByteString } from "../../../process/src/printf/operands.ts";
import { decodeText, encodeText } from "../../../process/src/text.ts";

const ESCAPE =
  /\\(?:([0-7]{1,3})|x\{([\da-fA-F]*)\}?|x([\da-fA-F]{1,2})|u([\da-fA-F]{1,4})|U([\da-fA-F]{1,8})|c(\\\\|.)|(.))/gs;

export const byteAsText = (byte: number): string => String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte);

/** Makes characters of loose bytes that have come to stand side by side. */
export const joinBytes = (text: string): string =>
  /[\udc80-\udcff]/u.test(text) ? decodeText(encodeText(text)) : text;

/** Joins two texts, also where a character's bytes are divided between them. */
export function joinTexts(first: string, second: string): string {
  const code = first === "" ? 0 : second.charCodeAt(0);
  const begun = code >= 0xdc80 && code < 0xdcc0 && /[\udc80-\udcff]{1,3}$/u.exec(first.slice(-4))?.[0];
  return begun ? first.slice(0, -begun.length) + joinBytes(begun + second) : first + second;
}

/** One character for each byte, as the C locale sees text. */
export const splitBytes = (text: string): string =>
  text.replace(/\P{ASCII}+/gu, (run) => Array.from(encodeText(run), byteAsText).join(""));

/** The value of `$'text'`. */
export function decodeEscapes(text: string): string {
  const decoded = text.replace(ESCAPE, (all, ...[octal, braced, hex, short, long, control, other]: string[]) => {
    if (octal) return byteAsText(Number.parseInt(octal, 8) & 0xff);
    if (hex ?? braced) return byteAsText(Number.parseInt((hex ?? braced ?? "").slice(-2), 16));
    if (short ?? long) return fromByteString(encodePoint(Number.parseInt(short ?? long ?? "", 16), true));
    if (control) return control === "?" ? "\x7f" : byteAsText(control.charCodeAt(0) & 0x1f);
    if (other === undefined) return "\0";
    return `'"?`.includes(other) ? other : (LETTER_ESCAPES[other === "E" ? "e" : other] ?? all);
  });
  return joinBytes(decoded.split("\0", 1)[0] ?? "");
}

const withEscapes = (text: string): string | undefined => quoteUnprintable(joinBytes(text), true);

export const singleQuoted = (text: string): string => (text === "'" ? "\\'" : `'${text.replaceAll("'", "'\\''")}'`);

export const hasSpecials = (text: string): boolean => /[ \t\n'"\\|&;()<>!{}*[?\]^$`]|^[#~]|[=:]~/.test(text);

/** As `${name@Q}` does. */
export const alwaysQuoted = (text: string): string => withEscapes(text) ?? singleQuoted(text);

/** As `declare -p` does. */
export const doubleQuoted = (text: string): string => withEscapes(text) ?? `"${text.replace(/["$`\\]/g, "\\$&")}"`;

/** As `set` does. */
export const quotedIfNeeded = (text: string): string =>
  withEscapes(text) ?? (hasSpecials(text) ? singleQuoted(text) : text);

/** As `set -x` does. */
export const quotedForTrace = (text: string): string =>
  text === "" || hasSpecials(text) ? singleQuoted(text) : (withEscapes(text) ?? text);

export const quotedKey = (key: string): string =>
  key === "@" || hasSpecials(key) || withEscapes(key) ? doubleQuoted(key) : key;
