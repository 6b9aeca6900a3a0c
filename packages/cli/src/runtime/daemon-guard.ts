import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { finished } from "node:stream/promises";
import { builtFile } from "../built-files.ts";
import { unless } from "../errors.ts";

/** Sees to it that `daemon` ends even if this process is killed. Resolves once it has ended and is cleared away. */
export async function guardDaemon(daemon: ChildProcess, clear: [mount: string, marker: string] | [] = []) {
  const guard = spawn("/bin/sh", [builtFile("daemon-guard.sh"), String(daemon.pid), ...clear], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const told = finished(guard.stdin, { readable: false }).catch(unless("EPIPE", "ERR_STREAM_PREMATURE_CLOSE"));
  await Promise.all([once(guard, "exit"), once(daemon, "exit").then(() => guard.stdin.end("\n")), told]);
}
