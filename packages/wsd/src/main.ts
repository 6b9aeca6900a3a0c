#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { createLog } from "./log.ts";
import { parseOptions } from "./options.ts";
import { StartError } from "./start-error.ts";

// Whoever started the daemon may be gone, and that is no reason to drop the mount.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => stream.destroy());

try {
  const options = parseOptions(process.argv);
  delete process.env.DWS_TOKEN;
  const { runDaemon } = await import("./daemon.ts");
  // On a large machine V8 lets a heap grow to four times what is live, and a container may have only 256 MiB.
  // It comes after the imports, since a changed flag makes Node compile its own modules anew.
  setFlagsFromString("--heap-growing-percent=20");
  await runDaemon(options, createLog(options.logLevel));
  process.exit(0);
} catch (error) {
  const { code, message, stack } = error as NodeJS.ErrnoException;
  const hint =
    code === "ERR_MODULE_NOT_FOUND" ? "; an optional native package did not install, so run `dws doctor`" : "";
  const expected = error instanceof StartError || code !== undefined;
  process.stderr.write(`wsd: ${expected ? message.split("\n")[0] + hint : stack}\n`);
  process.exit(1);
}
