import { type Errno, FsError } from "../../../dofs/src/errors.ts";

/** The store's codes, and those that only a process with descriptors meets. */
export type FileErrno = Errno | "EBADF" | "EMFILE" | "ESPIPE";

/** The C library's words. */
const WORDING: Record<FileErrno, string> = {
  E2BIG: "Argument list too long",
  EACCES: "Permission denied",
  EBADF: "Bad file descriptor",
  EBUSY: "Device or resource busy",
  EEXIST: "File exists",
  EFBIG: "File too large",
  EINVAL: "Invalid argument",
  EIO: "Input/output error",
  EISDIR: "Is a directory",
  ELOOP: "Too many levels of symbolic links",
  EMFILE: "Too many open files",
  EMLINK: "Too many links",
  ENAMETOOLONG: "File name too long",
  ENODATA: "No data available",
  ENOENT: "No such file or directory",
  ENOSPC: "No space left on device",
  ENOTDIR: "Not a directory",
  ENOTEMPTY: "Directory not empty",
  ENOTSUP: "Operation not supported",
  ENXIO: "No such device or address",
  EPERM: "Operation not permitted",
  ERANGE: "Numerical result out of range",
  ESPIPE: "Illegal seek",
  ESTALE: "Stale file handle",
  EXDEV: "Invalid cross-device link",
};

/** These often come from a limit of this shell, which C's words alone would not explain. */
const EXPLAINED: readonly Errno[] = ["E2BIG", "EACCES", "EFBIG", "EINVAL", "EIO", "ENOSPC", "ENXIO", "ESTALE"];

/** A failure with its path. */
export class FileError extends Error {
  /** As a shell tool would say it. */
  readonly reason: string;

  constructor(
    readonly code: FileErrno,
    readonly path: string,
    readonly detail?: string,
  ) {
    super(`${code}: ${detail ?? WORDING[code].toLowerCase()}, '${path}'`);
    const explains = detail && EXPLAINED.some((known) => known === code && detail !== new FsError(known).detail);
    this.reason = explains ? `${WORDING[code]} (${detail})` : WORDING[code];
  }
}

/** Undefined where nothing is at the path. */
export async function ifPresent<T>(lookup: Promise<T>): Promise<T | undefined> {
  try {
    return await lookup;
  } catch (error) {
    if (error instanceof FileError && ["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"].includes(error.code))
      return undefined;
    throw error;
  }
}

/** Gives a failure as a value, for a tool that acts on its code. */
export async function orFailure<T>(work: Promise<T>): Promise<T | FileError> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof FileError) return error;
    throw error;
  }
}
