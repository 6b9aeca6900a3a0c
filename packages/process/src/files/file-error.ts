import { type Errno, FsError } from "../../../dofs/src/errors.ts";

/** Where the C library's words differ from the store's. */
const WORDING: Partial<Record<Errno, string>> = {
  EEXIST: "File exists",
  EISDIR: "Is a directory",
  ELOOP: "Too many levels of symbolic links",
  ENAMETOOLONG: "File name too long",
};

/** A refusal with its path. just-bash tells errors apart by the code at the start of the message. */
export class FileError extends Error {
  /** As a shell tool would say it. */
  readonly reason: string;

  constructor(
    readonly code: Errno,
    readonly path: string,
    detail: string = new FsError(code).detail,
  ) {
    super(`${code}: ${detail}, '${path}'`);
    this.reason = WORDING[code] ?? detail.charAt(0).toUpperCase() + detail.slice(1);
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
