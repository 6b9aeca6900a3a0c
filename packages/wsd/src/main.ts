#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { createLog } from "./log.ts";
import { parseOptions } from "./options.ts";
import { StartError } from "./start-error.ts";

/** Call it after the imports: a changed flag makes Node compile its own modules anew. */
function tuneV8(): void {
  // A container may have only 256 MiB, and V8 would let a heap reach four times what is live.
  setFlagsFromString("--heap-growing-percent=20 --min-semi-space-size=2");
  // A daemon is often new, and by default its first burst of work spends a second of processor time on compiling.
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=100");
}

// Whoever started the daemon may be gone, and that is no reason to drop the mount.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => stream.destroy());

let whose = "";
try {
  const options = parseOptions(process.argv);
  if (options.name) whose = ` (workspace ${options.name.replace(/\p{Cc}/gu, " ")})`;
  delete process.env.DWS_TOKEN;
  const { runDaemon } = await import("./daemon.ts");
  tuneV8();
  await runDaemon(options, createLog(options.logLevel, options.name));
  process.exit(0);
} catch (error) {
  const { code, message, stack } = error as NodeJS.ErrnoException;
  const hint =
    code === "ERR_MODULE_NOT_FOUND" ? "; an optional native package did not install, so run `dws doctor`" : "";
  const expected = error instanceof StartError || code !== undefined;
  process.stderr.write(`wsd: ${expected ? message.split("\n")[0] + hint : stack}${whose}\n`);
  process.exit(1);
}
