import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { builtFile } from "../built-files.ts";
import { CliError, unless } from "../errors.ts";
import { guardDaemon } from "./daemon-guard.ts";

const READY_MS = 30_000;
const STOP_MS = 30_000;
const OLD_GUARD_MS = 5_000;

export interface SandboxOptions {
  url: string;
  token: string;
  backend: string;
  mount: string;
  cache: string;
  env: NodeJS.ProcessEnv;
  log(line: string): void;
}

export interface Sandbox {
  /** Whether its daemon is alive, and dials with this token. */
  runsWith(token: string): boolean;
  /** Resolves once the daemon has sent what is pending and its mount is gone. */
  stop(): Promise<void>;
}

/** After a server is killed, its guard is still clearing this mount point for a moment. */
async function awaitOldGuard(marker: string): Promise<void> {
  const deadline = Date.now() + OLD_GUARD_MS;
  while (existsSync(marker) && Date.now() < deadline) await sleep(20);
}

/**
 * Without FUSE the mount point is a plain folder, whose files outlive their workspace and would be merged into the
 * next. A mount refuses the rename, so nothing is ever deleted through one.
 */
export async function discardMirror(mount: string): Promise<void> {
  const aside = `${mount}.${randomUUID()}`;
  await rename(mount, aside).catch(unless("ENOENT", "EBUSY", "ENOTCONN"));
  // A read-only directory keeps its files, out of the way.
  await rm(aside, { recursive: true, force: true }).catch(unless("EACCES"));
}

/** Starts a `wsd` that cannot outlive this process, and resolves once it is ready. */
export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { url, token, backend, mount, cache, env, log } = options;
  const marker = `${mount}.guarded`;
  await awaitOldGuard(marker);
  if (!existsSync(cache)) await discardMirror(mount);
  await mkdir(cache, { recursive: true });
  await mkdir(mount).catch(unless("EEXIST"));
  await writeFile(marker, "");

  const args = [builtFile("wsd.js"), "--url", url, "--mount", mount, "--cache", cache, "--backend", backend];
  // Detached, so that Ctrl-C reaches only the server, which stops things in order.
  const daemon = spawn(process.execPath, args, {
    detached: true,
    env: { ...env, DWS_TOKEN: token },
    stdio: ["ignore", "pipe", "pipe"],
  });
  await once(daemon, "spawn");
  const gone = guardDaemon(daemon, [mount, marker]).then(() => rm(marker, { force: true }));

  const stop = async () => {
    const deadline = setTimeout(() => daemon.kill("SIGKILL"), STOP_MS);
    // SIGTERM would wait for its commands.
    daemon.kill("SIGINT");
    await gone;
    clearTimeout(deadline);
  };

  let lastLine = "it printed nothing";
  createInterface(daemon.stderr).on("line", (line) => {
    lastLine = line.replace(/^wsd: /, "");
    log(line);
  });
  const ready = await new Promise<boolean>((resolve) => {
    createInterface(daemon.stdout).on("line", (line) => line.startsWith("ready") && resolve(true));
    daemon.once("close", () => resolve(false));
    setTimeout(resolve, READY_MS, false).unref();
  });
  const runsWith = (wanted: string) => wanted === token && daemon.exitCode === null && daemon.signalCode === null;
  if (ready) return { runsWith, stop };
  const failure = new CliError("EBACKEND", `wsd did not start: ${lastLine} (\`dws doctor\` checks this machine)`);
  await stop();
  throw failure;
}
