import { once } from "node:events";
import { fstatSync } from "node:fs";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";

const SOCKET_SILENCE_MS = 500;

async function staysSilent(ms: number): Promise<boolean> {
  // After a stall, timers run before input is read, so the input gets one more turn.
  const silence = sleep(ms).then(() => setImmediate(true));
  return Promise.race([once(process.stdin, "readable").then(() => false), silence]);
}

/**
 * The input to send to a command, if any.
 *
 * A program that spawns `dws` often leaves it a socket that is never written or closed, which `rg` or `cat` would wait
 * for. So on the worker backend a silent socket counts as no input. Pipes are always read.
 */
export async function inputFor(options: { stdin?: boolean; backend?: string }): Promise<NodeJS.ReadStream | undefined> {
  if (options.stdin !== undefined) return options.stdin ? process.stdin : undefined;
  const stats = fstatSync(0);
  if (stats.isCharacterDevice()) return undefined;
  if ((options.backend ?? "worker") !== "worker") return process.stdin;
  return stats.isSocket() && (await staysSilent(SOCKET_SILENCE_MS)) ? undefined : process.stdin;
}
