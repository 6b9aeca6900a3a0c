import type { Call } from "../../../process/src/call.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import type { Process } from "../../../process/src/process.ts";

/** The exit code of a tool that runs another, when the fault is its own. */
export const OWN_FAILURE = 125;

/** Runs a command for a tool such as `env`. Exits 127 if there is no such program, and 126 if it cannot start. */
export async function start(call: Call, argv: string[], changes?: Partial<Process>): Promise<number> {
  try {
    return await call.spawn(argv, changes);
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    call.warn(`‘${argv[0]}’: ${error.reason}`);
    if (error.code !== "ENOENT") return 126;
    call.print(`${call.machine.advice}\n`, 2);
    return 127;
  }
}
