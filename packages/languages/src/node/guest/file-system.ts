/** What the functions of `fs` share: paths, errors, and the objects that describe a file. */
import { Buffer } from "node:buffer";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { ask, coded, define, withHeading, wrongType } from "./host.ts";
import { place } from "./path.ts";
import { fileURLToPath, URL } from "./url.ts";

/** With libuv's words. */
const ERRORS: Record<string, [errno: number, text: string]> = {
  EPERM: [1, "operation not permitted"],
  ENOENT: [2, "no such file or directory"],
  EIO: [5, "i/o error"],
  EBADF: [9, "bad file descriptor"],
  EACCES: [13, "permission denied"],
  EBUSY: [16, "resource busy or locked"],
  EEXIST: [17, "file already exists"],
  EXDEV: [18, "cross-device link not permitted"],
  ENOTDIR: [20, "not a directory"],
  EISDIR: [21, "illegal operation on a directory"],
  EINVAL: [22, "invalid argument"],
  EFBIG: [27, "file too large"],
  ENOSPC: [28, "no space left on device"],
  ESPIPE: [29, "invalid seek"],
  EROFS: [30, "read-only file system"],
  ENAMETOOLONG: [36, "name too long"],
  ENOTEMPTY: [39, "directory not empty"],
  ELOOP: [40, "too many symbolic links encountered"],
};

export const TYPES = {
  S_IFMT: 0o170000,
  S_IFREG: 0o100000,
  S_IFDIR: 0o40000,
  S_IFCHR: 0o20000,
  S_IFBLK: 0o60000,
  S_IFIFO: 0o10000,
  S_IFLNK: 0o120000,
  S_IFSOCK: 0o140000,
};
const BLOCK = 4096;
const USER_ID = 1000;

export function pathText(given: unknown, name = "path"): string {
  const text =
    given instanceof URL ? fileURLToPath(given) : given instanceof Uint8Array ? Buffer.from(given).toString() : given;
  if (typeof text !== "string") throw wrongType(name, "of type string or an instance of Buffer or URL", given);
  if (!text.includes("\0")) return text;
  throw coded(
    TypeError,
    "ERR_INVALID_ARG_VALUE",
    `The argument '${name}' must be a string, Uint8Array, or URL without null bytes.`,
  );
}

export const absolute = (text: string): string => (text === "" || text.startsWith("/") ? text : `${place.cwd}/${text}`);

export const codeOf = (error: unknown): unknown => (error as { code?: unknown } | undefined)?.code;

/** Fails inside `onFile` as the host would. */
export const failure = (code: string): Error => Object.assign(new Error(code), { code });

/** Runs work on one or two paths, or on a descriptor, and gives its failure the form that Node's have. */
export function onFile<T>(
  syscall: string,
  given: unknown,
  work: (path: string, second: string) => T,
  givenSecond?: unknown,
): T {
  const path = typeof given === "number" && /^(read|write|close|fstat)$/.test(syscall) ? undefined : pathText(given);
  const dest = givenSecond === undefined ? undefined : pathText(givenSecond, "dest");
  try {
    return work(absolute(path ?? ""), absolute(dest ?? ""));
  } catch (error) {
    if (!(error instanceof Error) || "syscall" in error) throw error;
    const code = String(codeOf(error));
    const [errno, text] = ERRORS[code] ?? [];
    if (!errno) throw error;
    const where = (path === undefined ? "" : ` '${path}'`) + (dest === undefined ? "" : ` -> '${dest}'`);
    const details = {
      errno: -errno,
      code,
      syscall,
      ...(path !== undefined && { path }),
      ...(dest !== undefined && { dest }),
    };
    throw withHeading(Object.assign(new Error(`${code}: ${text}, ${syscall}${where}`), details));
  }
}

export const statOf = (path: string, follow = true): FileInfo => ask("stat", [path, follow]);

export function statIfPresent(path: string, follow = true): FileInfo | undefined {
  try {
    return statOf(path, follow);
  } catch (error) {
    if (/^(ENOENT|ENOTDIR|ELOOP|ENAMETOOLONG)$/.test(String(codeOf(error)))) return undefined;
    throw error;
  }
}

export const isDirectory = (info: Pick<FileInfo, "mode"> | undefined): boolean =>
  ((info?.mode ?? 0) & TYPES.S_IFMT) === TYPES.S_IFDIR;

const TYPE = Symbol("type");

export class Stats {
  constructor({ dev, mode, nlink, ino, size, atimeMs, mtimeMs, ctimeMs }: FileInfo) {
    const blocks = Math.ceil(size / BLOCK) * (BLOCK / 512);
    Object.assign(this, { dev, mode, nlink, uid: USER_ID, gid: USER_ID, rdev: 0, blksize: BLOCK, ino, size, blocks });
    const times = Object.entries({ atime: atimeMs, mtime: mtimeMs, ctime: ctimeMs, birthtime: ctimeMs });
    for (const [name, ms] of times) Reflect.set(this, `${name}Ms`, ms);
    for (const [name, ms] of times) Reflect.set(this, name, new Date(Math.round(ms)));
  }
}

export class Dirent {
  readonly path: string;

  constructor(
    readonly name: string,
    readonly parentPath: string,
    mode: number,
  ) {
    this.path = parentPath;
    define(this, { [TYPE]: mode });
  }
}

const TESTS = {
  isFile: TYPES.S_IFREG,
  isDirectory: TYPES.S_IFDIR,
  isSymbolicLink: TYPES.S_IFLNK,
  isCharacterDevice: TYPES.S_IFCHR,
  isBlockDevice: TYPES.S_IFBLK,
  isFIFO: TYPES.S_IFIFO,
  isSocket: TYPES.S_IFSOCK,
};
for (const [name, type] of Object.entries(TESTS)) {
  for (const { prototype } of [Stats, Dirent]) {
    define(prototype, {
      [name](this: { mode?: number; [TYPE]?: number }) {
        return ((this.mode ?? this[TYPE] ?? 0) & TYPES.S_IFMT) === type;
      },
    });
  }
}
