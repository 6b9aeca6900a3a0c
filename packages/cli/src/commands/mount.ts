import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { builtFile } from "../built-files.ts";
import { withClient } from "../client/connect.ts";
import { resolveTarget } from "../client/target.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { ExitCode, unless } from "../errors.ts";
import { guardDaemon } from "../runtime/daemon-guard.ts";
import { folderName } from "../runtime/data-folder.ts";
import { onStopSignal } from "../signals.ts";

interface Options {
  backend?: string;
  cache?: string;
  driver?: string;
}

export const mount = defineCommand("mount", "mount /workspace on a local folder, until Ctrl-C", [
  "dws mount ./work",
  "dws mount -b laptop ./work        # and take commands from `dws exec -b laptop`",
])
  .argument("<dir>", "the mount point; made if it is missing")
  .option("-b, --backend <id>", "also run the workspace's commands here, as this backend")
  .option("--cache <dir>", "keep the cache here, also after unmounting")
  .option("--driver <name>", "the daemon's driver (auto)")
  .action(run);

async function run(typed: string): Promise<void> {
  const options = optionsOf<Options>(mount);
  const dir = resolve(typed);
  const { url, data, workspace } = resolveTarget(options);
  // The same mount finds the same cache, so writes that a killed daemon had journalled are sent by the next.
  const caches = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "durable-workspace");
  const cache = resolve(options.cache ?? join(caches, folderName(`${workspace} ${url ?? data} ${dir}`)));

  await withClient(options, async (client) => {
    // The daemon would keep dialling a server that is away.
    await client.check();
    // A dead mount is in the way of mkdir, and the daemon clears it.
    await mkdir(dir, { recursive: true }).catch(unless("ENOTCONN", "EEXIST"));
    const args = [builtFile("wsd.js"), "--url", client.url, "--mount", dir, "--cache", cache];
    if (options.backend !== undefined) args.push("--backend", options.backend);
    if (options.driver !== undefined) args.push("--driver", options.driver);
    // Detached, so that Ctrl-C reaches it once, through us.
    const daemon = spawn(process.execPath, args, {
      detached: true,
      env: { ...process.env, DWS_TOKEN: client.token },
      stdio: ["ignore", "inherit", "inherit"],
    });
    await once(daemon, "spawn");
    const restoreSignals = onStopSignal((signal) => daemon.kill(signal));
    await guardDaemon(daemon).finally(restoreSignals);
    process.exitCode = daemon.exitCode ?? ExitCode.failure;
    // A mirror's folder stays, and its next start needs this record to tell what changed there.
    const isSpent = daemon.exitCode === 0 && !existsSync(join(cache, "mirror-1.json"));
    if (isSpent && options.cache === undefined) await rm(cache, { recursive: true, force: true });
  });
}
