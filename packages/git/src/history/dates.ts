import { fixedZone, strftime, zoneOf } from "../../../process/src/time/index.ts";
import { counted } from "../bytes.ts";
import { unsupported } from "../errors.ts";
import { type Moment, zoneOffset, zoneText } from "../identity.ts";

/** `%z` is put in afterwards, as the commit has it. */
const FORMATS = new Map([
  ["default", "%a %b %-d %H:%M:%S %Y %z"],
  ["iso", "%Y-%m-%d %H:%M:%S %z"],
  ["iso-strict", "%Y-%m-%dT%H:%M:%S%:z"],
  ["rfc", "%a, %-d %b %Y %H:%M:%S %z"],
  ["short", "%Y-%m-%d"],
  ["raw", "%s %z"],
  ["unix", "%s"],
]);

/** Each unit, its size in the unit before, and the count from which the next one is used. */
const UNITS = [
  ["second", 1, 90],
  ["minute", 60, 90],
  ["hour", 60, 36],
  ["day", 24, 14],
] as const;

function relative(seconds: number): string {
  let count = Math.floor(Date.now() / 1000) - seconds;
  if (count < 0) return "in the future";
  for (const [unit, size, limit] of UNITS) {
    count = Math.round(count / size);
    if (count < limit) return `${counted(count, unit)} ago`;
  }
  if (count < 70) return `${counted(Math.floor((count + 3) / 7), "week")} ago`;
  if (count < 365) return `${counted(Math.round(count / 30), "month")} ago`;
  if (count >= 1825) return `${counted(Math.floor((count + 183) / 365), "year")} ago`;
  const months = Math.round((count * 12) / 365);
  return `${counted(Math.floor(months / 12), "year")}${months % 12 ? `, ${counted(months % 12, "month")}` : ""} ago`;
}

/** `mode` is a value of `--date`. */
export function dateFormatter(mode: string, tz?: string): (moment: Moment) => string {
  if (mode === "relative") return ({ seconds }) => relative(seconds);
  const [, name = "", local, custom] = /^(.*?)(-?local)?(?::(.*))?$/s.exec(mode) ?? [];
  const known = FORMATS.get(name.replace(/8601|2822/, "") || "default");
  const format = name === "format" ? custom : local && /^(default)?$/.test(name) ? known?.replace(" %z", "") : known;
  if (format === undefined || /%[Zc+]|[\x80-\xff]/.test(format)) throw unsupported(`the date format "${mode}"`);
  return ({ seconds, zone: written }) => {
    const offset = local ? zoneOf(tz).offset(seconds) : zoneOffset(written);
    const zone = zoneText(offset);
    const filled = format.replace(/%(%|:?z)/g, (all, code) =>
      code === "%" ? all : code === "z" ? zone : `${zone.slice(0, 3)}:${zone.slice(3)}`,
    );
    return strftime(filled, { seconds, nanoseconds: 0 }, fixedZone(offset), "libc");
  };
}
