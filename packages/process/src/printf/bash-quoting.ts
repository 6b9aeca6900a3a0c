/** Words quoted as bash's `printf %q` does it. These take and give text. */
import { toByteString } from "./operands.ts";

const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Cn}\u2028\u2029]/gu;
const NOT_PLAIN_ASCII = /[^ -~]/gu;
const CONTROLS = "\x07\b\x1b\f\n\r\t\v";
const CONTROL_LETTERS = "abEfnrtv";

const unprintable = (utf8: boolean): RegExp => (utf8 ? UNPRINTABLE : NOT_PLAIN_ASCII);

/** The `$'...'` form, or undefined if the word needs none. */
export function quoteUnprintable(word: string, utf8: boolean): string | undefined {
  if (word.search(unprintable(utf8)) < 0) return undefined;
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = word.replace(/['\\]/g, "\\$&").replace(unprintable(utf8), (character) => {
    const letter = CONTROL_LETTERS[CONTROLS.indexOf(character)];
    return letter ? `\\${letter}` : [...toByteString(character)].map(octal).join("");
  });
  return `$'${escaped}'`;
}

export function quoteForBash(word: string, utf8: boolean): string {
  if (word === "") return "''";
  return quoteUnprintable(word, utf8) ?? word.replace(/[ !"$&'()*,;<>?[\\\]^`{|}]|^#|(?<=^|[:=])~/g, "\\$&");
}
