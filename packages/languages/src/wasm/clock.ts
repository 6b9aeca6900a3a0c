/** What Emscripten's C library asks the host about time. The only zone is UTC. */
import { Refusal } from "../../../process/src/errors.ts";
import type { HostFunction, Instance } from "./instance.ts";

/** The fields of `struct tm`, four bytes each. */
const FIELDS = ["second", "minute", "hour", "day", "month", "year", "weekday", "yearDay", "summer", "offset"] as const;
export type BrokenDownTime = Record<(typeof FIELDS)[number], number>;

const DAY_MS = 86_400_000;
const UTC = /^:?((Etc\/)?UTC|UTC0|)$/;

export const readTime = (instance: Instance, address: number): BrokenDownTime =>
  Object.fromEntries(FIELDS.map((field, i) => [field, instance.word(address + 4 * i) | 0])) as BrokenDownTime;

export function writeTime(instance: Instance, address: number, time: BrokenDownTime): void {
  for (const [i, field] of FIELDS.entries()) instance.setWord(address + 4 * i, time[field]);
}

/** Fields beyond their range carry over. `Date.UTC` would take the years up to 99 for 1900 and on. */
export const toMilliseconds = ({ year, month, day, hour, minute, second }: BrokenDownTime): number =>
  new Date(0).setUTCFullYear(year + 1900, month, day) + ((hour * 60 + minute) * 60 + second) * 1000;

export function breakDown(milliseconds: number): BrokenDownTime {
  const date = new Date(milliseconds);
  if (Number.isNaN(date.getTime())) throw new Refusal("this shell has no dates that far from 1970");
  return {
    second: date.getUTCSeconds(),
    minute: date.getUTCMinutes(),
    hour: date.getUTCHours(),
    day: date.getUTCDate(),
    month: date.getUTCMonth(),
    year: date.getUTCFullYear() - 1900,
    weekday: date.getUTCDay(),
    yearDay: Math.floor((milliseconds - new Date(0).setUTCFullYear(date.getUTCFullYear(), 0, 1)) / DAY_MS),
    summer: 0,
    offset: 0,
  };
}

export function requireUtc(zone = ""): void {
  if (!UTC.test(zone)) throw new Refusal(`in this shell it has no time zone but UTC, and TZ is ${zone}`);
}

export function clock(instance: Instance, zone: string | undefined): Record<string, HostFunction> {
  const gmtime: HostFunction = (seconds, address = 0) =>
    void writeTime(instance, address, breakDown(Number(seconds) * 1000));
  const timegm: HostFunction = (address = 0) => {
    const milliseconds = toMilliseconds(readTime(instance, address));
    writeTime(instance, address, breakDown(milliseconds));
    return BigInt(milliseconds / 1000);
  };
  const local =
    (inUtc: HostFunction): HostFunction =>
    (...args) => {
      requireUtc(zone);
      return inUtc(...args);
    };
  return {
    now: () => Date.now(),
    gmtime,
    timegm,
    localtime: local(gmtime),
    mktime: local(timegm),
    tzset(_offset, _summer, ...names) {
      for (const name of names) instance.setText(name, "UTC");
      return undefined;
    },
  };
}
