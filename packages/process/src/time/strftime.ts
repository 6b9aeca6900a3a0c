import { Refusal } from "../errors.ts";
import { DAY, HOUR, type Instant, MONTHS, midnight, modulo, toWallTime, WEEKDAYS, weekdayOf } from "./calendar.ts";
import type { Zone } from "./zone.ts";

/**
 * Coreutils (date, ls, stat) has a strftime of its own. The C library's, which awk, bash, find and git call, lacks
 * `%N`, `%q` and `%:z`.
 */
export type Dialect = "coreutils" | "libc";

const CONVERSION = /%([-_0+^#]*)(\d*)([EO]?)(:+z|.?)/gs;
const MAX_WIDTH = 1024;
const MAX_FORMAT = 16_384;
const COMPOSED: Record<string, string> = {
  c: "%a %b %e %H:%M:%S %-Y",
  D: "%m/%d/%y",
  x: "%m/%d/%y",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  T: "%H:%M:%S",
  X: "%H:%M:%S",
};
/** What `E` and `O` may stand before. They change nothing in the C locale. */
const MODIFIED: Record<string, string> = { E: "cCxXyY", O: "bBhdeHImMSuUVwWy" };

function fill(text: string, width: number, pad: string): string {
  return pad === "-" ? text : text.padStart(width, pad === "0" || pad === "+" ? "0" : " ");
}

function signed(sign: string, digits: string, width: number, pad: string): string {
  return pad === "_" ? fill(sign + digits, width, pad) : sign + fill(digits, width - sign.length, pad);
}

function offsetText(offset: number, colons: number, width: number | undefined, pad: string): string {
  const size = Math.abs(offset);
  const [hours, minutes, seconds] = [Math.floor(size / HOUR), Math.floor(size / 60) % 60, size % 60];
  const two = (value: number): string => `:${String(value).padStart(2, "0")}`;
  const parts = colons < 3 ? colons : seconds ? 2 : minutes ? 1 : 0;
  const digits =
    colons === 0 ? String(hours * 100 + minutes) : hours + [minutes, seconds].slice(0, parts).map(two).join("");
  return signed(offset < 0 ? "-" : "+", digits, width ?? (colons === 0 ? 5 : 3 + 3 * parts), pad || "0");
}

/** Each conversion that gives a number, with its usual width. */
function numbersOf(seconds: number, local: number): Record<string, [value: number, width: number]> {
  const { year, month, day, hour, minute, second } = toWallTime(local);
  const weekday = weekdayOf(local);
  const sinceMonday = (weekday + 6) % 7;
  const yearDay = Math.floor((local - midnight(year, 1, 1)) / DAY);
  // An ISO week belongs to the year of its Thursday.
  const thursday = local + (3 - sinceMonday) * DAY;
  const weekYear = toWallTime(thursday).year;
  return {
    C: [Math.trunc(year / 100), 2],
    d: [day, 2],
    e: [day, 2],
    g: [Math.abs(weekYear) % 100, 2],
    G: [weekYear, 4],
    H: [hour, 2],
    I: [modulo(hour - 1, 12) + 1, 2],
    j: [yearDay + 1, 3],
    k: [hour, 2],
    l: [modulo(hour - 1, 12) + 1, 2],
    m: [month, 2],
    M: [minute, 2],
    q: [Math.ceil(month / 3), 1],
    s: [seconds, 1],
    S: [second, 2],
    u: [sinceMonday + 1, 1],
    U: [Math.floor((yearDay + 7 - weekday) / 7), 2],
    V: [Math.floor((thursday - midnight(weekYear, 1, 1)) / DAY / 7) + 1, 2],
    w: [weekday, 1],
    W: [Math.floor((yearDay + 7 - sinceMonday) / 7), 2],
    y: [Math.abs(year) % 100, 2],
    Y: [year, 4],
  };
}

export function strftime(format: string, time: Instant, zone: Zone, dialect: Dialect = "coreutils"): string {
  if (format.length > MAX_FORMAT) throw new Refusal("the time format is too long for this shell");
  const offset = zone.offset(time.seconds);
  const numbers = numbersOf(time.seconds, time.seconds + offset);
  const value = (letter: string): number => numbers[letter]?.[0] ?? 0;
  const isLibc = dialect === "libc";

  const number = (letter: string, width: number | undefined, pad: string): string => {
    const [amount = 0, usual = 0] = numbers[letter] ?? [];
    const digits = String(Math.abs(amount));
    const isLong = "CgGyY".includes(letter) && Math.max(digits.length, width ?? 0) > usual;
    const sign = amount < 0 ? "-" : pad === "+" && isLong ? "+" : "";
    const least = isLibc ? Math.max(width ?? 0, "CGY".includes(letter) ? 1 : usual) : (width ?? usual);
    return signed(sign, digits, least, pad || ("ekl".includes(letter) ? "_" : "0"));
  };

  const word = (letter: string, pad: string): string | undefined => {
    if (letter === "a" || letter === "A") return WEEKDAYS[value("w")]?.slice(0, letter === "a" ? 3 : undefined);
    if ("bhB".includes(letter)) return MONTHS[value("m") - 1]?.slice(0, letter === "B" ? undefined : 3);
    if (letter === "p" || letter === "P") return value("H") < 12 ? "AM" : "PM";
    if (letter === "n" || letter === "t") return letter === "n" ? "\n" : "\t";
    if (letter === "D" && !isLibc) return expand("%m/%d/") + number("y", undefined, pad);
    if (letter !== "Z") return COMPOSED[letter] && expand(COMPOSED[letter]);
    const name = zone.abbreviation(time.seconds);
    if (name === undefined) throw new Refusal("this shell has no abbreviation (%Z) for that time zone: use %z");
    return name;
  };

  const convert = (whole: string, flags: string, digits: string, modifier: string, letter: string): string => {
    const pad = flags.replace(/[\^#]/g, "").slice(-1);
    const width = digits ? Number(digits) : undefined;
    const isPlain = whole === `%${modifier}${letter}`;
    const unsure = (): Refusal => new Refusal(`this shell does not have the time format ${whole}`);
    if (modifier && !(isPlain && letter && MODIFIED[modifier]?.includes(letter))) throw unsure();
    if ((width ?? 0) > MAX_WIDTH || letter.startsWith("::::")) throw unsure();
    if (isLibc && !isPlain && (flags.includes("+") || (digits && pad === "-") || "Fsz".includes(letter)))
      throw unsure();
    if (letter === "" || (isLibc && /^[Nq:]/.test(letter))) {
      if (isPlain) return whole;
      throw unsure();
    }
    if (letter in numbers) return number(letter, width, pad);
    if (letter.endsWith("z")) return offsetText(offset, letter.length - 1, width, pad);
    if (letter === "F") {
      const year = isLibc
        ? expand("%Y")
        : pad || digits
          ? number("Y", Math.max((width ?? 0) - 6, 0), pad)
          : expand("%+Y");
      return year + expand("-%m-%d");
    }
    if (letter === "N") {
      const all = String(time.nanoseconds).padStart(9, "0");
      if (whole === "%-N") return all;
      const kept = all.slice(0, width).replace(/(?<=.)0+$/, "");
      return pad === "-" ? kept : kept.padEnd(width ?? 9, pad === "_" ? " " : "0");
    }
    let text = word(letter, pad);
    if (text === undefined) {
      if (isPlain) return letter === "%" ? letter : whole;
      throw unsure();
    }
    if (letter === "P" || (flags.includes("#") && "pZ".includes(letter))) text = text.toLowerCase();
    else if (flags.includes("^") || (flags.includes("#") && "aAbBh".includes(letter))) text = text.toUpperCase();
    return fill(text, width ?? 0, pad);
  };

  const expand = (part: string): string => part.replace(CONVERSION, convert);
  return expand(format);
}
