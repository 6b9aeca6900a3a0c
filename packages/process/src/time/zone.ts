/** Time zones, by the value of `TZ`. */
import { Refusal } from "../errors.ts";
import { DAY, HOUR, midnight, modulo, toSeconds, toWallTime, weekdayOf } from "./calendar.ts";
import { abbreviate } from "./zone-names.ts";

export interface Zone {
  /** Seconds east of Greenwich at a moment. */
  offset(seconds: number): number;
  /** As `%Z` prints it, or undefined where that is not known. */
  abbreviation(seconds: number): string | undefined;
}

export const fixedZone = (offset: number, name = ""): Zone => ({ offset: () => offset, abbreviation: () => name });
export const UTC = fixedZone(0, "UTC");

const NAME = "([A-Za-z]{3,}|<[A-Za-z0-9+-]{3,}>)";
const CLOCK = "([+-]?(?:[01]?\\d|2[0-4])(?::[0-5]?\\d){0,2})";
const CHANGE = `,M(1[0-2]|[1-9])\\.([1-5])\\.([0-6])(?:/${CLOCK})?`;
const POSIX_ZONE = new RegExp(`^${NAME}${CLOCK}(?:${NAME}${CLOCK}?${CHANGE}${CHANGE})?$`);
const PLACE = /^(?:[A-Z][A-Za-z_-]+(?:\/[A-Z][A-Za-z_-]+){1,2}|EST5EDT|CST6CDT|MST7MDT|PST8PDT|CET|EET|Japan)$/;
const MAX_TZ_LENGTH = 200;

let latest: [tz: string, zone: Zone] | undefined;

/** Refuses a value that it cannot read as the C library would. */
export function zoneOf(tz: string | undefined): Zone {
  if (!tz) return UTC;
  if (latest?.[0] !== tz) {
    const zone = tz.length <= MAX_TZ_LENGTH && readZone(tz.replace(/^:/, ""));
    if (!zone) throw new Refusal(`this shell does not know the time zone '${tz}'`);
    latest = [tz, zone];
  }
  return latest[1];
}

function readZone(tz: string): Zone | undefined {
  if (/^(Etc\/)?(UTC|UCT|Universal|Zulu)$/.test(tz)) return UTC;
  if (/^(Etc\/)?(GMT|Greenwich)$/.test(tz)) return fixedZone(0, "GMT");
  // These name no file and give no offset, so the C library takes them for UTC under another name.
  if (/^(utc|gmt|[PCIJ]ST|[ECMP]DT)$/.test(tz)) return fixedZone(0, tz);
  if (tz === "EST") return fixedZone(-5 * HOUR, tz);
  const [, sign, hours] = /^Etc\/GMT([+-])([1-9]|1[0-2])$/.exec(tz) ?? [];
  if (hours) return fixedZone(-Number(sign + hours) * HOUR, (sign === "+" ? "-" : "+") + hours.padStart(2, "0"));
  return PLACE.test(tz) ? placeZone(tz) : posixZone(tz);
}

function clockSeconds(clock: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = clock.replace(/^[+-]/, "").split(":").map(Number);
  return (clock.startsWith("-") ? -1 : 1) * (hours * HOUR + minutes * 60 + seconds);
}

/** Such as `JST-9` or `CET-1CEST,M3.5.0,M10.5.0/3`. Its offsets count westwards. */
function posixZone(tz: string): Zone | undefined {
  const [, winterName, winterClock = "", summerName, summerClock, ...changes] = POSIX_ZONE.exec(tz) ?? [];
  if (!winterName) return undefined;
  const bare = (name: string): string => name.replace(/[<>]/g, "");
  const winter = 0 - clockSeconds(winterClock);
  if (!summerName) return fixedZone(winter, bare(winterName));
  const summer = summerClock ? 0 - clockSeconds(summerClock) : winter + HOUR;
  const change = (year: number, [month, week, weekday, clock = "2"]: string[]): number => {
    const first = midnight(year, Number(month), 1);
    const day = first + (modulo(Number(weekday) - weekdayOf(first), 7) + 7 * (Number(week) - 1)) * DAY;
    return (day < midnight(year, Number(month) + 1, 1) ? day : day - 7 * DAY) + clockSeconds(clock);
  };
  const isSummer = (seconds: number): boolean => {
    const year = Math.max(toWallTime(seconds).year, 1970);
    const [start, end] = [change(year, changes.slice(0, 4)) - winter, change(year, changes.slice(4)) - summer];
    return start > end ? seconds < end || seconds >= start : seconds >= start && seconds < end;
  };
  return {
    offset: (seconds) => (isSummer(seconds) ? summer : winter),
    abbreviation: (seconds) => bare(isSummer(seconds) ? summerName : winterName),
  };
}

function placeZone(timeZone: string): Zone | undefined {
  const numeric = "numeric";
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat("en-US", {
      timeZone,
      timeZoneName: "long",
      hourCycle: "h23",
      ...{ year: numeric, month: numeric, day: numeric, hour: numeric, minute: numeric, second: numeric },
    });
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
  if (timeZone.startsWith("Antarctica/")) return undefined;
  // Intl ignores case, and the C library does not.
  const known = format.resolvedOptions().timeZone;
  if (known !== timeZone && known.toLowerCase() === timeZone.toLowerCase()) return undefined;
  const look = (seconds: number): [offset: number, name: string] => {
    // Builds of the time zone database disagree about earlier times.
    if (seconds < -7 * DAY || toWallTime(seconds).year > 9999) {
      throw new Refusal(`this shell knows the time in ${timeZone} only from 1970 to 9999`);
    }
    const text = format.format(seconds * 1000);
    const [month = 0, day = 0, year = 0, hour = 0, minute = 0, second = 0] = (text.match(/\d+/g) ?? []).map(Number);
    return [toSeconds({ year, month, day, hour, minute, second }) - seconds, text.replace(/^.*?:\d\d:\d\d\s/, "")];
  };
  return {
    offset: (seconds) => look(seconds)[0],
    abbreviation: (seconds) => abbreviate(known, seconds, ...look(seconds)),
  };
}

/**
 * The moments at which a zone's clocks show `wall`, which is from `toSeconds`. There is none in the hour that summer
 * time skips, and there are two in the hour that it repeats.
 */
export function momentsAt(wall: number, zone: Zone): number[] {
  const offsets = new Set([zone.offset(wall - DAY), zone.offset(wall + DAY)]);
  return [...offsets].filter((offset) => zone.offset(wall - offset) === offset).map((offset) => wall - offset);
}

/** Undefined for a time that the zone skips. One that it repeats is refused: the C library's choice varies. */
export function momentAt(wall: number, zone: Zone): number | undefined {
  const [moment, other] = momentsAt(wall, zone);
  if (other !== undefined) throw new Refusal("that time comes twice in this time zone: give its offset from UTC");
  return moment;
}
