/** How much the daemon may keep, on a machine that it shares with the commands. */
import { statfsSync } from "node:fs";
import { totalmem } from "node:os";

export interface Machine {
  /** The cgroup's limit, or all that there is. */
  memoryBytes: number;
  /** Free, where the cache folder is. */
  diskBytes: number;
  diskIsMemory: boolean;
}

const MIB = 1024 * 1024;
const MOST = { cache: 4096 * MIB, pending: 1024 * MIB };
const LEAST_BYTES = 8 * MIB;
const TMPFS_MAGIC = 0x01021994;

export function measureMachine(cache: string): Machine {
  const { type, bavail, bsize } = statfsSync(cache);
  // With no limit it gives 0, or a huge number.
  const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return { memoryBytes, diskBytes: bavail * bsize, diskIsMemory: type === TMPFS_MAGIC };
}

/** Together they take half of the disk. Pending data is newly written, so it also counts against the cgroup's memory. */
export function sizesFor({ memoryBytes, diskBytes, diskIsMemory }: Machine): { cache: number; pending: number } {
  const room = diskIsMemory ? Math.min(diskBytes, memoryBytes / 4) : diskBytes;
  const within = (...bounds: number[]): number => Math.floor(Math.max(LEAST_BYTES, Math.min(...bounds)));
  return { cache: within(MOST.cache, room * 0.4), pending: within(MOST.pending, room * 0.1, memoryBytes / 8) };
}
