import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../log.ts";
import type { FailedWrite } from "./messages.ts";
import type { Notifier } from "./notifier.ts";

/** The write keeps its last page locked if that was not cached. Then the invalidation waits for the reply. */
export const LOCKED_PAGE_MS = 500;

/**
 * The kernel copies a write into its cached pages before it asks, and leaves it there when the write fails. So the
 * pages go first, and only then does the program hear of the failure.
 */
export async function answerFailedWrite(
  fuseFd: number,
  notifier: Notifier,
  write: FailedWrite,
  log: Log,
): Promise<void> {
  const dropped = notifier.dropPages(write.handle, write.offset, write.length);
  // Bytes past the file's end cannot be read, so an append need not wait.
  if (write.overwrites) await Promise.race([dropped, sleep(LOCKED_PAGE_MS, undefined, { ref: false })]);
  try {
    writeSync(fuseFd, write.reply);
  } catch (error) {
    log.debug(`the caller of a failed write has gone: ${(error as Error).message}`);
  }
}
