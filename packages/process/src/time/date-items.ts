/** The grammar of GNU's dates: a run of items in any order, each of which sets a part of the date or shifts it. */
import { HOUR } from "./calendar.ts";
import { KINDS, type Token } from "./date-words.ts";

const NONE: Token = { kind: "", value: 0, text: "" };
const digitsOf = ({ text }: Token): string => text.replace(/^[+-]/, "");

/** After a month, `-20` is 2020 and `+20` is the year 20. */
const yearText = ({ text }: Token): string => text.replace("-", "");

function yearOf(digits: string): number {
  const year = Number(digits);
  return /^\d\d$/.test(digits) ? year + (year < 69 ? 2000 : 1900) : year;
}

export class DateItems {
  date?: { year?: number; month: number; day: number };
  time?: { hour: number; minute: number; second: number; nanoseconds: number };
  weekday?: { day: number; ordinal: number };
  /** Seconds east, or the local zone's abbreviation. */
  zone?: number | string;
  shift?: { month: number; day: number; second: number; nanoseconds: number };
  isValid = true;

  constructor(tokens: Token[]) {
    const kinds = tokens.map(({ kind }) => kind).join("");
    for (let at = 0; at < tokens.length && this.isValid; ) {
      const rest = kinds.slice(at);
      const [pattern, apply] = this.rules.find(([candidate]) => candidate.test(rest)) ?? [];
      const length = pattern?.exec(rest)?.[0].length ?? 0;
      if (apply) apply(...tokens.slice(at, at + length).filter(({ kind }) => !":/,".includes(kind)));
      else this.isValid = false;
      at += length;
    }
  }

  /** Patterns over the letters of `KINDS`. The first that fits is taken, and gets its tokens without the punctuation. */
  private readonly rules: [RegExp, (...tokens: Token[]) => void][] = [
    [
      /^ussT(u:u(:[uf])?(s(:u)?)?|us(:u)?)/,
      (year, month, day, _, ...time) => {
        this.setDate(digitsOf(year), -month.value, -day.value);
        this.setTime(time);
      },
    ],
    [/^uss(?!T)/, (year, month, day) => this.setDate(digitsOf(year), -month.value, -day.value)],
    [
      /^us[cn]/,
      (number, count, unit) => {
        this.setNumber(number);
        this.addShift(count, unit);
      },
    ],
    [/^(u(:u(:[uf])?)?p|u:u(:[uf])?(s(:u)?)?|us(?!s)(:u)?)/, (...time) => this.setTime(time)],
    [
      /^u\/u(\/u)?/,
      (a, b, c?: Token) => {
        if (c && a.text.length >= 4) this.setDate(a.text, b.value, c.value);
        else this.setDate(c?.text, a.value, b.value);
      },
    ],
    [/^um[us]?/, (day, month, year?: Token) => this.setDate(year && yearText(year), month.value, day.value)],
    [/^mss/, (month, day, year) => this.setDate(yearText(year), month.value, -day.value)],
    [/^mu(,u)?/, (month, day, year?: Token) => this.setDate(year?.text, month.value, day.value)],
    [/^w,?/, (day) => this.set("weekday", { day: day.value, ordinal: 0 })],
    [/^[uo]w/, (ordinal, day) => this.set("weekday", { day: day.value, ordinal: ordinal.value })],
    [/^([uso][cn]|[fg]c)a?/, (count, unit, ago?: Token) => this.addShift(count, unit, ago)],
    [/^[cn]a?/, (unit, ago?: Token) => this.addShift({ ...NONE, value: 1 }, unit, ago)],
    [/^h/, (count) => this.addShift(count, { ...NONE, value: 1, unit: "day" })],
    [
      /^[zT]s[cn]/,
      (zone, count, unit) => {
        this.set("zone", zone.value);
        this.addShift(count, unit);
      },
    ],
    [/^zs(:u)?/, (zone, hours, minutes?: Token) => this.setOffset(hours, minutes, zone.value)],
    [/^zd/, (zone) => this.set("zone", zone.value + HOUR)],
    [/^[zyT]/, (zone) => this.set("zone", zone.value)],
    [/^l/, (zone) => this.set("zone", zone.text)],
    [/^u/, (number) => this.setNumber(number)],
  ];

  /** No part may be given twice. */
  private set<Part extends "date" | "time" | "weekday" | "zone">(part: Part, value: this[Part]): void {
    this.isValid &&= this[part] === undefined;
    this[part] = value;
  }

  private setDate(year: string | undefined, month: number, day: number): void {
    this.set("date", { year: year === undefined ? undefined : yearOf(year), month, day });
  }

  private setTime(tokens: Token[]): void {
    const end = tokens.findIndex(({ kind }) => kind === KINDS.meridian || kind === KINDS.signed);
    const [{ value: hour } = NONE, minute = NONE, second = NONE] = end < 0 ? tokens : tokens.slice(0, end);
    const after = tokens[end];
    const meridian = after?.kind === KINDS.meridian ? after : undefined;
    if (meridian) this.isValid &&= hour >= 1 && hour <= 12;
    else if (after) this.setOffset(after, tokens[end + 1], 0);
    this.set("time", {
      hour: meridian ? (hour % 12) + meridian.value : hour,
      minute: minute.value,
      second: second.value,
      nanoseconds: second.nanoseconds ?? 0,
    });
  }

  /** `+5`, `+0530` or `+05:30`. */
  private setOffset(first: Token, second: Token | undefined, base: number): void {
    const size = Math.abs(first.value);
    const isHours = second || digitsOf(first).length <= 2;
    const minutes = isHours ? size * 60 + (second?.value ?? 0) : Math.floor(size / 100) * 60 + (size % 100);
    this.isValid &&= minutes <= 24 * 60;
    this.set("zone", base + (first.text.startsWith("-") ? -60 : 60) * minutes);
  }

  /** A number on its own is a year, a date or a time, by its length and by what came before. */
  private setNumber({ text, value }: Token): void {
    const [high, low] = [Math.floor(value / 100), value % 100];
    if (this.date && this.date.year === undefined && !this.shift && (this.time || text.length > 2)) {
      this.date.year = yearOf(text);
    } else if (text.length > 4) this.setDate(text.slice(0, -4), high % 100, low);
    else {
      const [hour, minute] = text.length <= 2 ? [value, 0] : [high, low];
      this.set("time", { hour, minute, second: 0, nanoseconds: 0 });
    }
  }

  private addShift(count: Token, { unit = "second", value: size }: Token, ago?: Token): void {
    const sign = ago?.value ?? 1;
    this.shift ??= { month: 0, day: 0, second: 0, nanoseconds: 0 };
    this.shift[unit] += sign * count.value * size;
    this.shift.nanoseconds += sign * (count.nanoseconds ?? 0);
  }
}
