/** What bash's `printf` and GNU's share: their numbers, and their output. Strings here hold one byte in each character. */
import { tooLarge } from "../files/capture.ts";
import { MAX_DATA_BYTES } from "../protocol.ts";
import { decodeText, encodeText, fromLatin1, toLatin1 } from "../text.ts";
import { type Conversion, formatFloat, formatInteger } from "./conversions.ts";
import { fromInteger, parseLongDouble } from "./long-double.ts";

const NOT_ASCII = /[^\0-\x7f]/;
export const toByteString = (text: string): string => (NOT_ASCII.test(text) ? toLatin1(encodeText(text)) : text);
export const fromByteString = (bytes: string): string =>
  NOT_ASCII.test(bytes) ? decodeText(fromLatin1(bytes)) : bytes;

const INTEGER = /^[ \t-\r]*([-+]?)(?:0[xX](?=[\da-fA-F])0*([\da-fA-F]*)|0+([0-7]*)|(\d+))/;
/** More digits than these are out of range in any base. */
const MAX_DIGITS = 30;
const LARGEST_SIGNED = 2n ** 63n - 1n;
const LARGEST_UNSIGNED = 2n ** 64n - 1n;

/** As `strtoimax` or `strtoumax` with base 0. `length` is 0 where no number starts the text. */
export function parseInteger(text: string, signed: boolean): { value: bigint; length: number; outOfRange: boolean } {
  const [all = "", sign, hex, octal, decimal] = INTEGER.exec(text) ?? [];
  const base = hex ? "0x" : octal ? "0o" : "";
  const magnitude = BigInt(base + (hex ?? octal ?? decimal ?? "").slice(0, MAX_DIGITS));
  const negative = sign === "-";
  const limit = signed ? LARGEST_SIGNED + BigInt(negative) : LARGEST_UNSIGNED;
  if (magnitude > limit) return { value: signed && negative ? -limit : limit, length: all.length, outOfRange: true };
  return { value: negative ? -magnitude : magnitude, length: all.length, outOfRange: false };
}

/** The code of the character after the quote in `'a`, and how many bytes it takes. */
export function quotedCharacter(word: string, utf8: boolean): [code: number, length: number] {
  const point = fromByteString(word.slice(1, 5)).codePointAt(0) ?? 0;
  if (!utf8 || point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) return [word.charCodeAt(1) || 0, 1];
  return [point, toByteString(String.fromCodePoint(point)).length];
}

export const isIntegerLetter = (letter: string): boolean => letter !== "" && "diouxX".includes(letter);
export const isFloatLetter = (letter: string): boolean => letter !== "" && "aAeEfFgG".includes(letter);

/** Converts a word, or the code of a character. `check` hears how much of the word was a number. */
export function formatNumber(
  conversion: Conversion,
  word: string | number,
  check: (length: number, outOfRange: boolean) => void,
): string {
  const float = isFloatLetter(conversion.letter);
  if (typeof word === "number") {
    return float ? formatFloat(conversion, fromInteger(BigInt(word))) : formatInteger(conversion, word);
  }
  const { value, length, outOfRange } = float
    ? parseLongDouble(word)
    : parseInteger(word, "di".includes(conversion.letter));
  check(length, outOfRange);
  return typeof value === "bigint" ? formatInteger(conversion, value) : formatFloat(conversion, value);
}

/** All that one call prints. It is held back, so that a refusal comes before any of it. */
export class Printout {
  bytes = "";

  add(bytes: string): void {
    this.bytes += bytes;
    if (this.bytes.length > MAX_DATA_BYTES) throw tooLarge("the output");
  }
}
