import { InvalidArgumentError } from "commander";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

export function parseDuration(text: string): number {
  const [, amount, unit = "s"] = /^(\d+(?:\.\d+)?)(ms|s|m|h)?$/.exec(text) ?? [];
  const ms = Math.ceil(Number(amount) * (UNIT_MS[unit] ?? 0));
  if (!(ms > 0)) throw new InvalidArgumentError("Write a time like 30, 500ms, 10m or 2h.");
  return ms;
}
