import { once } from "node:events";
import { fstatSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const SILENCE_MS = 500;

/**
 * The input to send to a command, if any.
 *
 * The worker backend starts a command only once its input has ended. A program that spawns `dws` often leaves it
 * a socket that is never written or closed, so there a silent socket counts as no input. Pipes are always read.
 */
export async function inputFor(options: { stdin?: boolean; backend?: string }): Promise<NodeJS.ReadStream | undefined> {
  if (options.stdin !== undefined) return options.stdin ? process.stdin : undefined;
  const stats = fstatSync(0);
  if (stats.isCharacterDevice()) return undefined;
  if (!stats.isSocket() || (options.backend ?? "worker") !== "worker") return process.stdin;
  await Promise.race([once(process.stdin, "readable"), sleep(SILENCE_MS)]);
  return process.stdin.readableLength > 0 ? process.stdin : undefined;
}
