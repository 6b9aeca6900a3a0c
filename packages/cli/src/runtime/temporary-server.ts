import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { builtFile } from "../built-files.ts";
import { CliError } from "../errors.ts";
import type { DataFolder } from "./data-folder.ts";
import { findServer, type Lease } from "./lock.ts";

const POLL_MS = 15;

/** A process of its own, because other commands may still need it when this one is over. */
function spawnServer(data: DataFolder): ChildProcess {
  const log = openSync(data.log, "w", 0o600);
  const args = [builtFile("dws.js"), "serve", "--data", data.path, "--port", "0", "--temporary"];
  const child = spawn(process.execPath, args, { detached: true, stdio: ["pipe", "ignore", log] });
  closeSync(log);
  child.unref();
  return child;
}

async function startFailure(data: DataFolder): Promise<CliError> {
  const last = (await readFile(data.log, "utf8"))
    .trim()
    .split("\n")
    .at(-1)
    ?.replace(/^dws: /, "");
  return new CliError("ESERVER", `cannot start a server on ${data.path}: ${last || "it was killed"}`);
}

/** The server that runs on the data folder, started if there is none. */
export async function leaseServer(data: DataFolder): Promise<Lease> {
  let child: ChildProcess | undefined;
  try {
    for (;;) {
      const lease = await findServer(data);
      if (lease) return lease;
      // Exit code 0 means that it lost the lock to another server, which has stopped since.
      if (child === undefined || child.exitCode === 0) child = spawnServer(data);
      else if (child.exitCode !== null || child.signalCode !== null) throw await startFailure(data);
      await sleep(POLL_MS);
    }
  } finally {
    // Its open input kept it running until there was a lease.
    child?.stdin?.destroy();
  }
}
