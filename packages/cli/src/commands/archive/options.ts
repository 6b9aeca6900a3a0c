import { text } from "node:stream/consumers";
import { InvalidArgumentError } from "commander";
import { messageOf, usageError } from "../../errors.ts";

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** In milliseconds. */
export function duration(text: string): number {
  const [, count, unit = ""] = /^(\d{1,9})([smhd])$/.exec(text) ?? [];
  if (!count) throw new InvalidArgumentError("It must be like 30s, 15m, 2h or 7d.");
  return Number(count) * (UNITS[unit] ?? 0);
}

/** In milliseconds since 1970. */
export function moment(text: string): number {
  const time = /^\d{4}-/.test(text)
    ? Date.parse(text)
    : /^\d+[smhd]$/.test(text)
      ? Date.now() - duration(text)
      : Number.NaN;
  if (Number.isNaN(time)) throw new InvalidArgumentError("It must be an ISO date, or an age like 15m, 2h or 7d.");
  return time;
}

/** JSON from the command line, or from the input if `given` is "-". */
export async function jsonArgument(given: string): Promise<unknown> {
  const json = given === "-" ? await text(process.stdin) : given;
  try {
    return JSON.parse(json);
  } catch (error) {
    throw usageError(`the data is not JSON (${messageOf(error)})`);
  }
}
