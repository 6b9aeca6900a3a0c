/** Splits a date, as people write it, into numbers and known words. */
import { Refusal } from "../errors.ts";
import { HOUR, MONTHS, WEEKDAYS } from "./calendar.ts";
import { SUMMER_ZONE_WORDS, ZONE_WORDS } from "./zone-names.ts";

export type Unit = "month" | "day" | "second";

/** One letter for each kind of token, so that a run of tokens can be matched as text. Punctuation stands for itself. */
export const KINDS = {
  unsigned: "u",
  signed: "s",
  unsignedFraction: "f",
  signedFraction: "g",
  meridian: "p",
  month: "m",
  weekday: "w",
  zone: "z",
  summerZone: "y",
  localZone: "l",
  dst: "d",
  /** The letter between a date and a time, which is also a military zone. */
  separator: "T",
  seconds: "c",
  otherUnit: "n",
  dayShift: "h",
  ordinal: "o",
  ago: "a",
  unknown: "?",
} as const;

export interface Token {
  kind: string;
  /** Of a number with a fraction, the whole part. */
  value: number;
  /** A number's sign and digits, or a word in capitals. */
  text: string;
  /** The fraction, which has the number's sign. */
  nanoseconds?: number;
  unit?: Unit;
}

const UNITS = new Map<string, [Unit, number]>([
  ["YEAR", ["month", 12]],
  ["MONTH", ["month", 1]],
  ["FORTNIGHT", ["day", 14]],
  ["WEEK", ["day", 7]],
  ["DAY", ["day", 1]],
  ["HOUR", ["second", HOUR]],
  ["MINUTE", ["second", 60]],
  ["MIN", ["second", 60]],
  ["SECOND", ["second", 1]],
  ["SEC", ["second", 1]],
]);
const ORDINALS = "LAST THIS FIRST - THIRD FOURTH FIFTH SIXTH SEVENTH EIGHTH NINTH TENTH ELEVENTH TWELFTH".split(" ");
const spellings = (name: string): string[] => [name, name.slice(0, 3), `${name.slice(0, 3)}.`];

type Meaning = [word: string, kind: string, value: number];
const MEANINGS: Meaning[] = [
  ...MONTHS.flatMap((name, i) => spellings(name).map((word): Meaning => [word, KINDS.month, i + 1])),
  ...WEEKDAYS.flatMap((name, i) => spellings(name).map((word): Meaning => [word, KINDS.weekday, i])),
  ...ORDINALS.map((word, i): Meaning => [word, KINDS.ordinal, i - 1]),
  ["NEXT", KINDS.ordinal, 1],
  ["SEPT", KINDS.month, 9],
  ["TUES", KINDS.weekday, 2],
  ["WEDNES", KINDS.weekday, 3],
  ["THUR", KINDS.weekday, 4],
  ["THURS", KINDS.weekday, 4],
  ["AM", KINDS.meridian, 0],
  ["A.M.", KINDS.meridian, 0],
  ["PM", KINDS.meridian, 12],
  ["P.M.", KINDS.meridian, 12],
  ["YESTERDAY", KINDS.dayShift, -1],
  ["TODAY", KINDS.dayShift, 0],
  ["NOW", KINDS.dayShift, 0],
  ["TOMORROW", KINDS.dayShift, 1],
  ["AGO", KINDS.ago, -1],
  ["HENCE", KINDS.ago, 1],
  ["DST", KINDS.dst, 0],
  ["T", KINDS.separator, -7 * HOUR],
];
const WORDS = new Map(MEANINGS.map(([word, kind, value]) => [word.toUpperCase(), { kind, value }]));

function wordToken(text: string, isLocalZone: (word: string) => boolean): Token {
  const known = WORDS.get(text);
  if (known) return { ...known, text };
  const [unit, size = 0] = UNITS.get(text.replace(/S$/, "")) ?? [];
  if (unit) return { kind: unit === "second" && size === 1 ? KINDS.seconds : KINDS.otherUnit, value: size, text, unit };
  const name = text.replaceAll(".", "");
  if (name.length === 1 && name !== text) return { kind: KINDS.unknown, value: 0, text };
  if (name.length > 1 && !/^(GMT|UTC?)$/.test(name) && isLocalZone(name))
    return { kind: KINDS.localZone, value: 0, text: name };
  const hours = ZONE_WORDS.get(name) ?? SUMMER_ZONE_WORDS.get(name);
  if (hours === undefined) return { kind: KINDS.unknown, value: 0, text };
  return { kind: ZONE_WORDS.has(name) ? KINDS.zone : KINDS.summerZone, value: hours * HOUR, text };
}

function numberToken(sign: string, digits: string, fraction: string | undefined): Token {
  const text = sign + digits;
  const value = Number(text) + 0;
  if (!Number.isSafeInteger(value)) throw new Refusal(`${text} is too large a number for a date in this shell`);
  if (fraction === undefined) return { kind: sign ? KINDS.signed : KINDS.unsigned, value, text };
  // What is finer than a nanosecond is rounded down, also below zero.
  const size = Number(fraction.slice(0, 9).padEnd(9, "0"));
  const nanoseconds = sign === "-" ? -size - Number(/[1-9]/.test(fraction.slice(9))) : size;
  return { kind: sign ? KINDS.signedFraction : KINDS.unsignedFraction, value, text, nanoseconds };
}

export function tokensOf(date: string, isLocalZone: (word: string) => boolean): Token[] {
  const tokens: Token[] = [];
  let comments = 0;
  const parts = /(?:([+-])[ \t-\r]*)?(\d+)(?:[.,](\d+))?|([A-Za-z][A-Za-z.]*)|[^ \t-\r+-]/g;
  for (const [text, sign = "", digits, fraction, word] of date.matchAll(parts)) {
    if (text === "(") comments++;
    else if (comments > 0) comments -= Number(text === ")");
    else if (digits) tokens.push(numberToken(sign, digits, fraction));
    else if (word) tokens.push(wordToken(word.toUpperCase(), isLocalZone));
    else tokens.push({ kind: ":/,@".includes(text) ? text : KINDS.unknown, value: 0, text });
  }
  return tokens;
}
