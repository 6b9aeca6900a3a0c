/** The Gregorian calendar, with no time zone. */
import { Refusal } from "../errors.ts";

/** A moment since 1970. `nanoseconds` is from 0 to 999,999,999, also before 1970. */
export interface Instant {
  seconds: number;
  nanoseconds: number;
}

export const HOUR = 3600;
export const DAY = 24 * HOUR;
export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

export const modulo = (a: number, b: number): number => ((a % b) + b) % b;

export function instantOf(ms: number): Instant {
  const seconds = Math.floor(ms / 1000);
  // A double holds today's time to a quarter of a microsecond. Digits past that would be noise.
  return { seconds, nanoseconds: Math.min(Math.round((ms - seconds * 1000) * 1000), 999_999) * 1000 };
}

export const millisecondsOf = ({ seconds, nanoseconds }: Instant): number => seconds * 1000 + nanoseconds / 1e6;

/** What a clock and a calendar on the wall show. Months and days count from 1. */
export interface WallTime {
  year: number;
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
}

function checked(date: Date): Date {
  if (Number.isNaN(date.getTime())) throw new Refusal("this shell has no dates so far from today");
  return date;
}

/** The seconds since 1970, were this time in UTC. A field that is out of range carries over. */
export function toSeconds({ year, month, day, hour, minute, second }: WallTime): number {
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  return checked(date).getTime() / 1000 + hour * HOUR + minute * 60 + second;
}

export const midnight = (year: number, month: number, day: number): number =>
  toSeconds({ year, month, day, hour: 0, minute: 0, second: 0 });

/** Sunday is 0. */
export const weekdayOf = (seconds: number): number => modulo(Math.floor(seconds / DAY) + 4, 7);

export function toWallTime(seconds: number): WallTime {
  const date = checked(new Date(seconds * 1000));
  return {
    year: date.getUTCFullYear(),
    month: date.getUTCMonth() + 1,
    day: date.getUTCDate(),
    hour: date.getUTCHours(),
    minute: date.getUTCMinutes(),
    second: date.getUTCSeconds(),
  };
}
