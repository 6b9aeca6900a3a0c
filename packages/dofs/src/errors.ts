const DESCRIPTIONS = {
  E2BIG: "too large",
  EACCES: "permission denied",
  EBUSY: "resource busy",
  EEXIST: "file already exists",
  EFBIG: "file too large",
  EINVAL: "invalid argument",
  EIO: "i/o error",
  EISDIR: "illegal operation on a directory",
  ELOOP: "too many symbolic links",
  EMLINK: "too many links",
  ENAMETOOLONG: "name too long",
  ENODATA: "no such attribute",
  ENOENT: "no such file or directory",
  ENOSPC: "no space left in the workspace",
  ENOTDIR: "not a directory",
  ENOTEMPTY: "directory not empty",
  ENOTSUP: "operation not supported",
  ENXIO: "no such device or address",
  EPERM: "operation not permitted",
  ERANGE: "result too large",
  ESTALE: "stale file",
  EXDEV: "cross-device link",
} as const;

export type Errno = keyof typeof DESCRIPTIONS;

export const ERRNOS = Object.keys(DESCRIPTIONS) as [Errno, ...Errno[]];

/** For work that has another way if stored data turns out to be damaged. Reporting the damage is fsck's job. */
export function unlessDamaged<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof FsError && error.code === "EIO") return undefined;
    throw error;
  }
}

/** A refusal with a POSIX name. Below the API's edge there are no paths, so the edge adds them. */
export class FsError extends Error {
  override readonly name = "FsError";

  constructor(
    readonly code: Errno,
    readonly detail: string = DESCRIPTIONS[code],
  ) {
    super(`${code}: ${detail}`);
  }
}

export const missingChunk = (hash: string): FsError => new FsError("EIO", `chunk ${hash} is missing; run fsck`);
