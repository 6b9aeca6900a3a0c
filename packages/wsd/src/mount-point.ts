import { existsSync, mkdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { mountAt } from "./fuse/mount-table.ts";
import { unmountByProgram } from "./fuse/unmount-by-program.ts";
import type { Log } from "./log.ts";
import { StartError } from "./start-error.ts";

const MAX_SYMLINKS = 40;
/** A mount that takes longer than this to answer is alive, though busy. */
const PROBE_MS = 3000;

/** Makes the folder, clears a dead mount from it, and returns its path with no symlinks. */
export async function prepareMountPoint(wanted: string, log: Log): Promise<string> {
  const path = resolveWithoutEntering(wanted);
  while (process.platform === "linux" && /^fuse(\.|$)/.test(mountAt(path)?.type ?? "")) {
    if (!(await isDead(path))) {
      throw new StartError(`${wanted} is busy: something is mounted there. Stop its daemon, or pick another folder`);
    }
    await unmountByProgram(path);
    log.info(`cleared a stale mount at ${path}`);
  }
  if (existsSync(path) && !statSync(path).isDirectory())
    throw new StartError(`cannot mount ${wanted}: it is not a folder`);
  mkdirSync(path, { recursive: true });
  return path;
}

/** `realpath` would look at the folder itself, which fails on a dead mount. */
function resolveWithoutEntering(wanted: string): string {
  let path = wanted;
  for (let links = 0; links < MAX_SYMLINKS; links++) {
    mkdirSync(dirname(path), { recursive: true });
    path = join(realpathSync(dirname(path)), basename(path));
    try {
      path = resolve(dirname(path), readlinkSync(path));
    } catch (error) {
      if (["EINVAL", "ENOENT", "ENOTCONN", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) return path;
      throw error;
    }
  }
  throw new StartError(`cannot mount ${wanted}: too many symbolic links`);
}

/** The kernel never caches `statfs`, so it tells a dead mount from a live one. */
function isDead(path: string): Promise<boolean> {
  const probe = statfs(path).then(
    () => false,
    (error: NodeJS.ErrnoException) => error.code === "ENOTCONN" || error.code === "ECONNABORTED",
  );
  return Promise.race([probe, sleep(PROBE_MS, false, { ref: false })]);
}
