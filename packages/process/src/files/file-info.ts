import type { FileInfo } from "../protocol.ts";
import type { Instant } from "../time/calendar.ts";

/** Equal for all the names of one file, and for no two files. */
export const inodeKey = ({ dev, ino }: FileInfo): string => `${dev}:${ino}`;

export const isSameFile = (a: FileInfo, b: FileInfo): boolean => a.ino === b.ino && a.dev === b.dev;

export type TimeKind = "atime" | "mtime" | "ctime";

/** To the nanosecond. */
export function timeOf(info: FileInfo, kind: TimeKind = "mtime"): Instant {
  const nanoseconds = info[`${kind}Ns`];
  return { seconds: Math.round((info[`${kind}Ms`] - nanoseconds / 1e6) / 1000), nanoseconds };
}

export const compareInstants = (a: Instant, b: Instant): number =>
  a.seconds - b.seconds || a.nanoseconds - b.nanoseconds;
