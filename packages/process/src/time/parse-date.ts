/** Reads dates as `date -d`, `touch -d` and `find -newermt` do. */
import { Refusal } from "../errors.ts";
import { DAY, type Instant, modulo, toSeconds, toWallTime, type WallTime, weekdayOf } from "./calendar.ts";
import { DateItems } from "./date-items.ts";
import { tokensOf } from "./date-words.ts";
import { fixedZone, momentAt, momentsAt, type Zone, zoneOf } from "./zone.ts";

const MAX_LENGTH = 1000;
const SEASONS = [0, 90 * DAY, 180 * DAY, 270 * DAY];

const normalized = (seconds: number, nanoseconds: number): Instant => ({
  seconds: seconds + Math.floor(nanoseconds / 1e9),
  nanoseconds: modulo(nanoseconds, 1e9),
});

/** As `toSeconds`, but undefined for a time that no calendar has, such as 30 February. */
function exactSeconds(time: WallTime): number | undefined {
  if (time.month > 12 || time.day > 31 || time.hour > 23 || time.minute > 59 || time.second > 59) return undefined;
  const seconds = toSeconds(time);
  const { month, day } = toWallTime(seconds);
  return month === time.month && day === time.day ? seconds : undefined;
}

/** Undefined for what GNU calls an invalid date. Relative items count from `now`. */
export function parseDate(text: string, now: Instant, localZone: Zone): Instant | undefined {
  if (text.length > MAX_LENGTH) throw new Refusal("the date is too long for this shell");
  const [prefix = "", tz] = /^\s*TZ="([^"\\]*)"/.exec(text) ?? [];
  const zone = tz === undefined ? localZone : zoneOf(tz);
  const tokens = tokensOf(text.slice(prefix.length), (word) => isLocalName(word, now, zone));
  const [first, second, third] = tokens;
  if (first?.kind === "@") {
    return second && !third && /\d/.test(second.text) ? normalized(second.value, second.nanoseconds ?? 0) : undefined;
  }
  if (/ld/.test(tokens.map(({ kind }) => kind).join("")))
    throw new Refusal(`this shell cannot read the date '${text}'`);
  const items = new DateItems(tokens);
  return items.isValid ? resolve(items, now, zone) : undefined;
}

function isLocalName(word: string, now: Instant, zone: Zone): boolean {
  const names = SEASONS.map((later) => zone.abbreviation(now.seconds + later));
  if (names.includes(undefined)) throw new Refusal(`this shell cannot tell what ${word} means in this time zone`);
  return names.includes(word);
}

function resolve(
  { date, time, weekday, shift, zone: named }: DateItems,
  now: Instant,
  local: Zone,
): Instant | undefined {
  const today = toWallTime(now.seconds + local.offset(now.seconds));
  const isFromNow = shift && !date && !time && !weekday;
  const clock = time ?? (isFromNow ? { ...today, ...now } : { hour: 0, minute: 0, second: 0, nanoseconds: 0 });
  let wall = exactSeconds({ ...today, ...clock, ...date, year: date?.year ?? today.year });
  if (wall === undefined) return undefined;

  let zone = typeof named === "number" ? fixedZone(named) : local;
  if (typeof named === "string") {
    const moment = momentsAt(wall, local).find((candidate) => local.abbreviation(candidate) === named);
    if (moment === undefined || (weekday && !date)) throw new Refusal(`this shell cannot read that date in ${named}`);
    zone = fixedZone(wall - moment);
  } else if (named === undefined && !date && !time && !weekday) {
    // GNU keeps summer or winter time as it is now, so "6 months ago" can show another hour.
    zone = fixedZone(local.offset(now.seconds));
    if (!shift && local.offset(wall - zone.offset(0)) !== zone.offset(0)) return undefined;
  }
  if (momentAt(wall, zone) === undefined) return undefined;

  if (weekday && !date) {
    const ahead = modulo(weekday.day - weekdayOf(wall), 7);
    wall += (ahead + 7 * (weekday.ordinal - Number(weekday.ordinal > 0 && ahead > 0))) * DAY;
  }
  const start = toWallTime(wall);
  const shifted = { ...start, month: start.month + (shift?.month ?? 0), day: start.day + (shift?.day ?? 0) };
  const moment = momentAt(toSeconds(shifted), zone);
  if (moment === undefined) throw new Refusal("that time is skipped in this time zone");
  if (zone !== local && typeof named !== "number" && !hasOffset(local, moment, zone.offset(0))) {
    throw new Refusal("this shell cannot count days across a change of this time zone's rules");
  }
  if (isFromNow && typeof named === "number" && local.offset(moment) !== local.offset(now.seconds)) {
    throw new Refusal("this shell cannot count days in one zone across a change of the clocks in another");
  }
  return normalized(moment + (shift?.second ?? 0), clock.nanoseconds + (shift?.nanoseconds ?? 0));
}

/** Whether the zone has this offset in some season around a moment. */
const hasOffset = (zone: Zone, moment: number, offset: number): boolean =>
  SEASONS.some((later) => zone.offset(moment + later) === offset);

/** Reads `[[CC]YY]MMDDhhmm[.ss]`, as `touch -t` does. Undefined if it is invalid. */
export function parseStamp(text: string, now: Instant, zone: Zone): Instant | undefined {
  const [whole, digits = "", ...fields] = /^((?:\d\d){0,2})(\d\d)(\d\d)(\d\d)(\d\d)(?:\.(\d\d))?$/.exec(text) ?? [];
  if (!whole) return undefined;
  const [month = 0, day = 0, hour = 0, minute = 0, second = 0] = fields.map((field) => Number(field ?? 0));
  let year = digits ? Number(digits) : toWallTime(now.seconds + zone.offset(now.seconds)).year;
  if (digits.length === 2) year += year < 69 ? 2000 : 1900;
  const leap = Number(second === 60);
  const wall = exactSeconds({ year, month, day, hour, minute, second: second - leap });
  const moment = wall === undefined ? undefined : momentAt(wall, zone);
  return moment === undefined ? undefined : { seconds: moment + leap, nanoseconds: 0 };
}
