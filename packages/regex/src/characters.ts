/** Classes and case of single characters, as in the locales C.UTF-8 and C. */
import type { CharTest } from "./tree.ts";

export const NEWLINE = 10;
const ASCII_END = 0x80;
const STRAY_BASE = 0xdc00;

/** A byte that is not UTF-8, as process/src/text.ts keeps it. No class holds it, nor does `.` or `[^a]`. */
export const isStray: CharTest = (point) => point >= STRAY_BASE + 0x80 && point <= STRAY_BASE + 0xff;
export const strayByte = (point: number): number => point - STRAY_BASE;

/** How many UTF-16 units the character at `at` takes. */
export const widthAt = (text: string, at: number): number => ((text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1);

export function pointBefore(text: string, at: number): number {
  const pair = at > 1 ? (text.codePointAt(at - 2) ?? 0) : 0;
  return pair > 0xffff ? pair : text.charCodeAt(at - 1);
}

export const matching =
  (oneCharacter: RegExp): CharTest =>
  (point) =>
    oneCharacter.test(String.fromCodePoint(point));

export const asciiOnly =
  (test: CharTest): CharTest =>
  (point) =>
    point < ASCII_END && test(point);

const space = matching(/[\t-\r \u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000]/);
const print = matching(/[^\p{Cc}\p{Cn}\p{Cs}\u2028\u2029]/u);
const alnum = matching(/[\p{Alphabetic}\p{Nd}]/u);
const digit = matching(/[0-9]/);
const hasUpperProperty = matching(/\p{Uppercase}/u);
const hasLowerProperty = matching(/\p{Lowercase}/u);

const CLASSES = new Map<string, CharTest>([
  ["alnum", alnum],
  ["alpha", (point) => alnum(point) && !digit(point)],
  ["blank", matching(/[\t \u1680\u2000-\u2006\u2008-\u200a\u205f\u3000]/)],
  ["cntrl", matching(/[\p{Cc}\u2028\u2029]/u)],
  ["digit", digit],
  ["graph", (point) => print(point) && !space(point)],
  ["lower", (point) => hasLowerProperty(point) || toUpper(point) !== point],
  ["print", print],
  ["punct", (point) => print(point) && !space(point) && !alnum(point)],
  ["space", space],
  ["upper", (point) => hasUpperProperty(point) || toLower(point) !== point],
  ["xdigit", matching(/[0-9A-Fa-f]/)],
]);

/** The class that `[[:name:]]` stands for. With `bytes`, as in the C locale. */
export function namedClass(name: string, bytes: boolean): CharTest | undefined {
  const test = CLASSES.get(name);
  return test && bytes ? asciiOnly(test) : test;
}

export const isSpace = space;
export const isWord: CharTest = (point) => point === 0x5f || alnum(point);
export const isUnicodeWord = matching(/[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}]/u);

/** C maps one character to one, so `ß` stays where JavaScript gives `SS`. */
function single(mapped: string, point: number): number {
  return mapped.length === widthAt(mapped, 0) ? (mapped.codePointAt(0) ?? point) : point;
}

export function toUpper(point: number): number {
  if (point < ASCII_END) return point >= 0x61 && point <= 0x7a ? point - 0x20 : point;
  return single(String.fromCodePoint(point).toUpperCase(), point);
}

const DOTTED_I = 0x130;
const DOTLESS_I = 0x131;

export function toLower(point: number): number {
  if (point < ASCII_END) return point >= 0x41 && point <= 0x5a ? point + 0x20 : point;
  return point === DOTTED_I ? 0x69 : single(String.fromCodePoint(point).toLowerCase(), point);
}

/** Gives the same number for characters that differ only in case. */
export type Fold = (point: number) => number;

export const foldAscii: Fold = (point) => (point < ASCII_END ? toUpper(point) : point);
export const foldUnicode: Fold = (point) =>
  point === DOTTED_I || point === DOTLESS_I ? point : toUpper(toLower(toUpper(point)));

/** Remembers the answers for the first 256 characters, which a matcher asks for again and again. */
export function remembering(test: CharTest): CharTest {
  let known: Uint8Array | undefined;
  return (point) => {
    if (point > 0xff) return test(point);
    known ??= new Uint8Array(0x100);
    known[point] ||= test(point) ? 2 : 1;
    return known[point] === 2;
  };
}
