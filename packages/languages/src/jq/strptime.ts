/** glibc's `strptime`, which Emscripten leaves to the host. */
import { Refusal } from "../../../process/src/errors.ts";
import { type BrokenDownTime, breakDown, toMilliseconds } from "../wasm/clock.ts";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const SHORTHANDS: Record<string, string> = {
  c: "%a %b %e %H:%M:%S %Y",
  D: "%m/%d/%y",
  x: "%m/%d/%y",
  F: "%Y-%m-%d",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  T: "%H:%M:%S",
  X: "%H:%M:%S",
  n: " ",
  t: " ",
};
/** The field, the range of what is written, and what is written for a zero in the field. */
const NUMBERS: Record<string, [field: keyof BrokenDownTime, least: number, most: number, base: number]> = {
  d: ["day", 1, 31, 0],
  e: ["day", 1, 31, 0],
  H: ["hour", 0, 23, 0],
  k: ["hour", 0, 23, 0],
  I: ["hour", 1, 12, 0],
  l: ["hour", 1, 12, 0],
  j: ["yearDay", 1, 366, 1],
  m: ["month", 1, 12, 1],
  M: ["minute", 0, 59, 0],
  S: ["second", 0, 61, 0],
  u: ["weekday", 1, 7, 0],
  w: ["weekday", 0, 6, 0],
  y: ["year", 0, 99, 0],
  Y: ["year", 0, 9999, 1900],
};
const SPACES = /[ \t-\r]*/y;

/** Sets the fields that the format names. Returns how much of the text it read, or undefined if that does not fit. */
export function parseTime(text: string, format: string, time: BrokenDownTime): number | undefined {
  let at = 0;
  let afternoon = false;
  const seen = new Set<string>();
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0];
    at += found?.length ?? 0;
    return found;
  };
  const takeName = (field: "month" | "weekday", names: string[]): boolean => {
    const found = take(new RegExp(names.flatMap((name) => [name, name.slice(0, 3)]).join("|"), "iy"));
    if (found) time[field] = names.findIndex((name) => name.startsWith(found.toLowerCase()));
    return found !== undefined;
  };
  const convert = (letter: string): boolean => {
    seen.add(letter);
    const number = NUMBERS[letter];
    if (number) {
      const [field, least, most, base] = number;
      take(SPACES);
      let digits = take(/\d/y);
      while (
        digits &&
        digits.length < String(most).length &&
        Number(digits) * 10 <= most &&
        /\d/.test(text.charAt(at))
      ) {
        digits += text.charAt(at++);
      }
      const value = Number(digits);
      time[field] = letter === "y" && value < 69 ? value + 100 : letter === "u" ? value % 7 : value - base;
      return value >= least && value <= most;
    }
    if ("aA".includes(letter)) return takeName("weekday", WEEKDAYS);
    if ("bBh".includes(letter)) return takeName("month", MONTHS);
    if (letter === "%") return take(/%/y) !== undefined;
    if (letter === "Z") return take(/\s*\S*/y) !== undefined;
    // jq takes no notice of the offset.
    if (letter === "z") return take(/\s*(Z|[+-]\d\d(:?[0-5]\d|:?(?!\d)))/y) !== undefined;
    if (letter === "p") {
      const half = take(/[ap]m/iy);
      afternoon = half?.toLowerCase() === "pm";
      return half !== undefined;
    }
    if (letter !== "s") throw new Refusal(`this shell's strptime does not have %${letter}`);
    const seconds = take(/\d+/y);
    if (seconds) Object.assign(time, breakDown(Number(seconds) * 1000));
    return seconds !== undefined;
  };

  const expanded = format.replace(/%[-_0^#]*(.)/gs, (_, letter: string) => SHORTHANDS[letter] ?? `%${letter}`);
  for (const [part, letter] of expanded.matchAll(/%(.)|./gs)) {
    if (/^[ \t-\r]$/.test(part)) take(SPACES);
    else if (letter ? !convert(letter) : text.charAt(at++) !== part) return undefined;
  }

  const any = (letters: string): boolean => [...letters].some((letter) => seen.has(letter));
  if (any("Il")) time.hour = (time.hour % 12) + (afternoon ? 12 : 0);
  if (any("debBhmyY")) {
    if (any("j") && !any("aAuw")) {
      const { month, day } = breakDown(toMilliseconds({ ...time, month: 0, day: time.yearDay + 1 }));
      if (!any("bBhm")) time.month = month;
      if (!any("de")) time.day = day;
    }
    const midnight = { ...time, hour: 0, minute: 0, second: 0 };
    const sinceNewYear = toMilliseconds(midnight) - toMilliseconds({ ...midnight, month: 0, day: 1 });
    if (!any("aAuw")) time.weekday = breakDown(toMilliseconds(midnight)).weekday;
    if (!any("j")) time.yearDay = sinceNewYear / 86_400_000;
  }
  return at;
}
