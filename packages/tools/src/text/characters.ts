/** What the C library says of a character in a UTF-8 locale. */

import { Refusal } from "../../../process/src/errors.ts";

const UNPRINTABLE = /[\p{Cc}\p{Cn}\p{Cs}\p{Zl}\p{Zp}]/u;
const NO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}\u1160-\u11ff\ud7b0-\ud7ff]/u;
/** Format characters that take a column all the same. */
const VISIBLE_FORMAT = /[\xad\u0600-\u0605\u06dd\u070f\u0890\u0891\u08e2\u{110bd}\u{110cd}]/u;
const WIDE =
  /[\u1100-\u115f\u2329\u232a\u2e80-\u303e\u3041-\ua4cf\ua960-\ua97f\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{16fe0}-\u{1b2ff}\u{1f200}-\u{1f265}\u{20000}-\u{3ffff}]|(?!\p{Regional_Indicator})\p{Emoji_Presentation}/u;

const widths = new Map<number, number>();
const MAX_REMEMBERED = 10_000;

/** The columns that a code point takes on a terminal, or -1 if it is not printable. */
export function columnsOf(point: number): number {
  if (point < 0x7f) return point < 0x20 ? -1 : 1;
  let width = widths.get(point);
  if (width === undefined) {
    const character = String.fromCodePoint(point);
    if (UNPRINTABLE.test(character)) width = -1;
    else if (NO_WIDTH.test(character)) width = VISIBLE_FORMAT.test(character) ? 1 : 0;
    else width = WIDE.test(character) ? 2 : 1;
    if (widths.size < MAX_REMEMBERED) widths.set(point, width);
  }
  return width;
}

/** How many bytes at the end are the start of a UTF-8 sequence that goes on in the next piece. */
export function unfinishedBytes(bytes: Uint8Array): number {
  for (let back = 1; back <= 3; back++) {
    const byte = bytes[bytes.length - back] ?? 0;
    if (byte < 0x80) break;
    if (byte >= 0xc0) return back < (byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4) ? back : 0;
  }
  return 0;
}

const MAX_SHORT = 1_000_000;

/** For work on each byte of a line that cannot stop to rest. */
export function short<Text extends { length: number }>(text: Text): Text {
  if (text.length > MAX_SHORT) throw new Refusal(`this shell does that only with lines of up to ${MAX_SHORT} bytes`);
  return text;
}

/** Only ASCII letters have a case, where text is bytes. */
export const upperCase = (latin1: string): string =>
  /[\x80-\xff]/.test(latin1) ? short(latin1).replace(/[a-z]+/g, (run) => run.toUpperCase()) : latin1.toUpperCase();

/** Whether the byte at `at` separates fields. A newline does, since it is in a line only under `-z`. */
export function isBlankAt(line: string, at: number): boolean {
  const byte = line.charCodeAt(at);
  return byte === 32 || byte === 9 || byte === 10;
}

export function skipBlanks(line: string, from: number): number {
  let at = from;
  while (at < line.length && isBlankAt(line, at)) at++;
  return at;
}

/** The end of `count` fields, each of which is blanks and then other bytes. */
export function skipFields(line: string, count: number): number {
  let at = 0;
  for (let left = count; left > 0 && at < line.length; left--) {
    at = skipBlanks(line, at);
    while (at < line.length && !isBlankAt(line, at)) at++;
  }
  return at;
}
