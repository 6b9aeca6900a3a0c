/** The mirror's folder as the system shows it. Paths are byte strings below the folder, and empty for the folder. */
import {
  type BigIntStats,
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  lutimesSync,
  openSync,
  readlinkSync,
} from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  type ByteString,
  fileType,
  isDirectory,
  isFile,
  isSymlink,
  type Name,
  PERMISSION_BITS,
  type Time,
} from "../../../dofs/src/index.ts";

const NS_PER_SECOND = 1_000_000_000n;
const NS_PER_MS = 1_000_000n;
/** How far apart two writes may be and still get one timestamp, on disks with and without fractions of a second. */
const FINE_TICK_MS = 50;
const COARSE_TICK_MS = 2050;
/** The step from one double to the next, for the seconds of this century. */
const SMALLEST_STEP = 2 ** -22;
const TURN_MS = 20;

/** One look at an inode. */
export interface Seen {
  /** Stays the same while the inode lives, wherever it moves. */
  key: string;
  ino: bigint;
  mode: number;
  size: number;
  /** It takes up no blocks. */
  hollow: boolean;
  mtimeNs: bigint;
  ctimeNs: bigint;
  target: ByteString;
}

/** The folder is not as it was last seen, so the step must wait for a scan. */
export class Disturbed extends Error {}

export const below = (path: string, name: Name): string => (path === "" ? name : `${path}/${name}`);
export const readable = (path: string): string => Buffer.from(path, "latin1").toString();
export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;
export const isMissing = (error: unknown): boolean => ["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "");
/** Node can make no pipe, socket or device. */
export const isMirrored = (node: { mode: number }): boolean => isFile(node) || isDirectory(node) || isSymlink(node);

export const sameStamp = (a: Seen, b: Seen): boolean =>
  a.key === b.key && a.ctimeNs === b.ctimeNs && a.mtimeNs === b.mtimeNs && a.size === b.size && a.mode === b.mode;

/** Whether a write from now on could leave the stamp as it is. */
export function isRacy({ ctimeNs }: Seen, now: number = Date.now()): boolean {
  return now - Number(ctimeNs / NS_PER_MS) < (ctimeNs % NS_PER_SECOND === 0n ? COARSE_TICK_MS : FINE_TICK_MS);
}

export function timeOf(ns: bigint): Time {
  const fraction = ((ns % NS_PER_SECOND) + NS_PER_SECOND) % NS_PER_SECOND;
  return [Number((ns - fraction) / NS_PER_SECOND), Number(fraction)];
}

/** Node takes a double and cuts it to microseconds. It reads a negative number as "now", but not a string. */
function secondsOf([seconds, nanoseconds]: Time): string {
  const fraction = Math.floor(nanoseconds / 1000) / 1e6;
  const sum = seconds + fraction;
  return String(sum - seconds < fraction ? sum + SMALLEST_STEP : sum);
}

export function setTimes(path: Buffer, { atime, mtime }: { atime: Time; mtime: Time }): void {
  lutimesSync(path, secondsOf(atime), secondsOf(mtime));
}

export class Disk {
  private readonly root: string;
  private readonly device: bigint;
  /** Linux reuses inode numbers at once, and a birth time tells the new file from the old. */
  private readonly hasBirthTimes: boolean;
  private turnAt = 0;

  constructor(folder: string) {
    this.root = Buffer.from(folder).toString("latin1");
    // On overlayfs the first change copies the folder up, which gives it another identity. So that happens now.
    const { mode, uid } = lstatSync(folder);
    if (uid === process.geteuid?.() || process.geteuid?.() === 0) chmodSync(folder, mode & PERMISSION_BITS);
    const { dev, birthtimeNs, ctimeNs } = lstatSync(folder, { bigint: true });
    this.device = dev;
    // Without `statx`, Node gives the ctime in its place. /proc has no birth times, so it shows which is the case.
    const faked = (): boolean => birthtimeNs === ctimeNs && lstatSync("/proc", { bigint: true }).birthtimeNs !== 0n;
    this.hasBirthTimes = process.platform === "linux" && !faked();
  }

  absolute(path: string): Buffer {
    return Buffer.from(path === "" ? this.root : `${this.root}/${path}`, "latin1");
  }

  look(path: string): Seen | undefined {
    const absolute = this.absolute(path);
    try {
      const stats = lstatSync(absolute, { bigint: true, throwIfNoEntry: false });
      return stats && this.describe(stats, stats.isSymbolicLink() ? readlinkSync(absolute, "latin1") : "");
    } catch (error) {
      // EINVAL: the link became something else between the two calls.
      if (isMissing(error) || codeOf(error) === "EINVAL") return undefined;
      throw error;
    }
  }

  /** Looks at what must be the inode with this key, or with no key, at what must be there. */
  expect(path: string, key?: string): Seen {
    const seen = this.look(path);
    if (!seen || (key !== undefined && seen.key !== key)) throw new Disturbed();
    return seen;
  }

  /** Opens the very file that was seen, so that a symlink put in its way leads nowhere. */
  open(path: string, expected: Seen): { fd: number; seen: Seen } {
    const absolute = this.absolute(path);
    const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
    let fd: number;
    try {
      fd = openSync(absolute, flags);
    } catch (error) {
      if (isMissing(error)) throw new Disturbed();
      if (codeOf(error) !== "EACCES") throw error;
      const mode = this.expect(path, expected.key).mode & PERMISSION_BITS;
      chmodSync(absolute, mode | constants.S_IRUSR);
      try {
        fd = openSync(absolute, flags);
      } finally {
        chmodSync(absolute, mode);
      }
    }
    const seen = this.describe(fstatSync(fd, { bigint: true }), "");
    if (seen.key === expected.key) return { fd, seen };
    closeSync(fd);
    throw new Disturbed();
  }

  /** Long work calls this between steps, so that the socket and commands' output are served meanwhile. */
  async breathe(): Promise<void> {
    if (performance.now() < this.turnAt) return;
    await nextTurn();
    this.turnAt = performance.now() + TURN_MS;
  }

  private describe(stats: BigIntStats, target: ByteString): Seen {
    const { ino, mtimeNs, ctimeNs } = stats;
    const mode = Number(stats.mode);
    // The folder's own device number may change from one boot to the next.
    const device = stats.dev === this.device ? "" : stats.dev;
    const key = `${device}:${ino}:${this.hasBirthTimes ? stats.birthtimeNs : ""}:${fileType({ mode })}:${target}`;
    return { key, ino, mode, size: Number(stats.size), hollow: stats.blocks === 0n, mtimeNs, ctimeNs, target };
  }
}
