/** The mtime that a restore or undo gives a file whose bytes it replaced, so that builds notice. */
import { sameContent } from "../content.ts";
import { type Inode, isDirectory, type Time, timeFromMs } from "../model.ts";

const NS_PER_MS = 1_000_000;

/** One nanosecond past a whole millisecond, which is how a later job knows such a time. */
export function renewedTime(ms: number): Time {
  const [seconds, nanoseconds] = timeFromMs(Math.floor(ms));
  return [seconds, nanoseconds + 1];
}

/**
 * Whether a job gave the file its time, and it already has the old bytes in the old place. A second restore must not
 * take that time back, since no build may have run in between.
 */
export const isRenewed = (live: Inode, old: Inode): boolean =>
  live.mtime[1] % NS_PER_MS === 1 &&
  !isDirectory(live) &&
  live.parent === old.parent &&
  live.name === old.name &&
  sameContent(live.content, old.content);
