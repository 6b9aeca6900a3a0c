/** How GNU's tools write a name in a message, so that an odd one can be read and pasted into a shell. */
import { encodeText } from "./text.ts";

/** Control characters, bytes that are not UTF-8, and code points that have no glyph. */
const UNPRINTABLE = /([\p{Cc}\p{Cs}\p{Cn}\p{Zl}\p{Zp}]+)/u;
const NEEDS_QUOTES = /^$|^[#~]|^[{}]$|[ !"$&'()*;<=>?[\\^`|]/;
const SPECIAL_IN_DOUBLE_QUOTES = /.[#~]|[!"$&()*;<=>?[\\^`{|}]/;
const LETTER_ESCAPES = "abtnvfr";
const BELL = 7;

const escapeByte = (byte: number): string => `\\${LETTER_ESCAPES[byte - BELL] ?? byte.toString(8).padStart(3, "0")}`;
const escapeAll = (text: string): string => Array.from(encodeText(text), escapeByte).join("");

/** Rewrites the printable runs of a text with `plain`, and the others with `odd`. */
export function mapPrintable(text: string, plain: (run: string) => string, odd = escapeAll): string {
  return text
    .split(UNPRINTABLE)
    .map((run, i) => (i % 2 ? odd(run) : plain(run)))
    .join("");
}

/** `'a b'`, always in quotes. For a file's name inside a sentence, as in `cannot open 'a'`. GNU calls it `quoteaf`. */
export function quoteName(name: string): string {
  const runs = name.split(UNPRINTABLE);
  if (runs.length === 1 && name.includes("'") && !SPECIAL_IN_DOUBLE_QUOTES.test(name)) return `"${name}"`;
  const quoted = runs.map((run, i) => {
    if (i % 2) return `'$'${escapeAll(run)}`;
    const reopens = i > 0 && run !== "" && !run.startsWith("'");
    return (reopens ? "''" : "") + run.replaceAll("'", "'\\''");
  });
  return `'${quoted.join("")}'`;
}

/** In quotes only if a shell would need them. */
export const quoteForShell = (word: string): string =>
  NEEDS_QUOTES.test(word) || UNPRINTABLE.test(word) ? quoteName(word) : word;

/** For a file's name before a colon, as in `cat: a: No such file or directory`. GNU calls it `quotef`. */
export const quoteIfNeeded = (name: string): string => (name.includes(":") ? quoteName(name) : quoteForShell(name));

/** `‘a b’`. For any other word, as in `invalid number ‘x’`. GNU calls it `quote`. */
export const quoteWord = (word: string): string => `‘${mapPrintable(word, (run) => run.replace(/[\\’]/g, "\\$&"))}’`;

/** As a string in C. */
export const quoteAsC = (word: string): string => `"${mapPrintable(word, (run) => run.replace(/[\\"]/g, "\\$&"))}"`;
