import { InvalidArgumentError } from "commander";

export const POINT_HELP = `
A point is a snapshot's name, "now", before:ID or after:ID with a command's id from \`dws log\`,
or before-label:LABEL or after-label:LABEL.`;

export function parseCount(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number of 0 or more.");
  return Number(text);
}
