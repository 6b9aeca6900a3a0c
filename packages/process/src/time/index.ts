/** Dates and times as GNU's tools print and read them: `strftime(format, instantOf(ms), zoneOf(env.get("TZ")))`. */
export { type Instant, instantOf, millisecondsOf, toSeconds, toWallTime, type WallTime } from "./calendar.ts";
export { parseDate, parseStamp } from "./parse-date.ts";
export { strftime } from "./strftime.ts";
export { fixedZone, momentAt, UTC, type Zone, zoneOf } from "./zone.ts";
