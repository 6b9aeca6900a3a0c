/** The ways of cutting text into fields. */
import type { Pace } from "../../../../process/src/pace.ts";
import { type Regex, widthAt } from "../../../../regex/src/index.ts";
import { lacking } from "../syntax/tokens.ts";
import { fatal } from "./values.ts";
import type { Work } from "./work.ts";

export const MAX_FIELDS = 1_000_000;
const UNITS_PER_FIELD = 10;

export const tooManyFields = (): Error => lacking(`more than ${MAX_FIELDS} fields`);

export class Pieces {
  readonly fields: string[] = [];

  constructor(
    private readonly pace: Pace,
    /** If wanted: what comes before each field and after the last. Undefined where `split` makes no element. */
    readonly separators?: (string | undefined)[],
  ) {}

  /** Says whether to rest. */
  add(field: string, separatorBefore: string | undefined): boolean {
    if (this.fields.push(field) > MAX_FIELDS) throw tooManyFields();
    this.separators?.push(separatorBefore);
    return this.pace.due(UNITS_PER_FIELD + field.length);
  }
}

/** It is not called for empty text, which has no fields. */
export type Splitter = (text: string, pieces: Pieces) => Work;

const isBlank = (code: number): boolean => code === 32 || code === 9 || code === 10;

export function* byBlanks(text: string, pieces: Pieces): Work {
  const { length } = text;
  for (let at = 0; at < length; ) {
    const before = at;
    while (at < length && isBlank(text.charCodeAt(at))) at++;
    const separator = pieces.separators && at > before ? text.slice(before, at) : undefined;
    const start = at;
    while (at < length && !isBlank(text.charCodeAt(at))) at++;
    if (at === start) pieces.separators?.push(separator);
    else if (pieces.add(text.slice(start, at), separator)) yield;
  }
}

export function* byEachCharacter(text: string, pieces: Pieces): Work {
  for (const character of text) if (pieces.add(character, pieces.fields.length > 0 ? "" : undefined)) yield;
}

export const byCharacter = (separator: string): Splitter =>
  function* (text, pieces) {
    for (let start = 0; start <= text.length; ) {
      const found = text.indexOf(separator, start);
      const end = found < 0 ? text.length : found;
      if (pieces.add(text.slice(start, end), start > 0 ? separator : undefined)) yield;
      start = end + 1;
    }
  };

export const byRegex = (regex: Regex, pace: Pace): Splitter =>
  function* (text, pieces) {
    let start = 0;
    let separator: string | undefined;
    for (let from = 0; from < text.length; ) {
      const found = regex.find(text, from);
      if (!found) break;
      if (found[0] === found[1]) from = found[1] + widthAt(text, found[1]);
      else {
        pieces.add(text.slice(start, found[0]), separator);
        separator = text.slice(found[0], found[1]);
        start = from = found[1];
      }
      if (pace.due(UNITS_PER_FIELD)) yield;
    }
    pieces.add(text.slice(start), separator);
  };

/** The fields are what matches. gawk searches the rest of the text afresh each time, so `^` matches there. */
export const byContent = (regex: Regex): Splitter =>
  function* (text, pieces) {
    const find = (from: number): number[] | undefined =>
      from > text.length ? undefined : regex.find(text.slice(from))?.map((at) => from + at);
    let end = 0;
    for (;;) {
      let found = find(end);
      if (found?.[1] === end && pieces.fields.length > 0) found = find(end + widthAt(text, end));
      if (!found) break;
      if (pieces.add(text.slice(found[0], found[1]), text.slice(end, found[0]))) yield;
      end = found[1] ?? end;
    }
    pieces.separators?.push(text.slice(end));
  };

/** `2 1:3 *` takes two characters, skips one and takes three, then takes the rest. */
export function byWidths(list: string): Splitter {
  const words = list.split(/[ \t\n]+/).filter(Boolean);
  const widths = words.map((word, i) => {
    const [, skip = 1, width] = /^(?:\+?(\d+):)?\+?(\d+|\*)$/.exec(word) ?? [];
    if (!width || Number(width) * Number(skip) === 0 || (width === "*" && i < words.length - 1)) {
      throw fatal(`invalid FIELDWIDTHS value, for field ${i + 1}, near \`${word}'`);
    }
    return [word.includes(":") ? Number(skip) : 0, width === "*" ? Infinity : Number(width)] as const;
  });
  return function* (text, pieces) {
    let at = 0;
    const take = (count: number): string => {
      const start = at;
      for (let i = 0; i < count && at < text.length; i++) at += widthAt(text, at);
      return text.slice(start, at);
    };
    for (const [skip, width] of widths) {
      if (at >= text.length) return;
      take(skip);
      if (pieces.add(take(width), undefined)) yield;
    }
  };
}
