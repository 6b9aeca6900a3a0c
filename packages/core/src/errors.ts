import type { Errno, FsError } from "../../dofs/src/index.ts";

/** Every code that the product fails with, and its HTTP status. docs/reference/api.md explains them. */
const STATUS = {
  E2BIG: 413,
  EACCES: 403,
  EBUSY: 409,
  EEXIST: 409,
  EFBIG: 413,
  EINVAL: 400,
  EIO: 500,
  EISDIR: 409,
  ELOOP: 409,
  EMLINK: 409,
  ENAMETOOLONG: 400,
  ENODATA: 404,
  ENOENT: 404,
  ENOSPC: 507,
  ENOTDIR: 409,
  ENOTEMPTY: 409,
  ENOTSUP: 501,
  ENXIO: 409,
  EPERM: 403,
  ERANGE: 416,
  ESTALE: 409,
  EXDEV: 409,

  ABORT_ERR: 400,
  BAD_REQUEST: 400,
  CLOSED: 503,
  ETAG_MISMATCH: 412,
  FORBIDDEN: 403,
  GONE: 410,
  INTERNAL: 500,
  METHOD_NOT_ALLOWED: 405,
  NO_ROUTE: 404,
  NOT_FOUND: 404,
  CURSOR_EXPIRED: 410,
  OUTCOME_UNKNOWN: 502,
  TIMEOUT: 504,
  UNAUTHORIZED: 401,
  UNAVAILABLE: 503,
  UPGRADE_REQUIRED: 426,

  BACKEND_LOST: 502,
  BACKEND_UNAVAILABLE: 503,
  EXEC_ENDED: 409,
  GIT_FAILED: 409,
  NO_BACKEND: 400,
  PORT_UNREACHABLE: 502,
  SESSION_LOST: 409,
  TOO_MANY_EXECS: 429,
  UNKNOWN_BACKEND: 400,
  UNKNOWN_EXEC: 404,
} as const satisfies Record<Errno, number> & Record<string, number>;

export type ErrorCode = keyof typeof STATUS;

export interface ErrorDetails {
  syscall?: string;
  path?: string;
  dest?: string;
  cause?: unknown;
}

/**
 * The one error of the public API. Its message starts with its code, as in `node:fs`, because before
 * compatibility date 2026-04-21 only the message crosses Workers RPC.
 */
export class WorkspaceError extends Error {
  override readonly name = "WorkspaceError";
  readonly code: ErrorCode;
  declare readonly syscall?: string;
  declare readonly path?: string;
  declare readonly dest?: string;

  constructor(code: ErrorCode, detail: string, { cause, ...where }: ErrorDetails = {}) {
    super(`${code}: ${detail}`, cause === undefined ? undefined : { cause });
    this.code = code;
    Object.assign(this, where);
  }
}

export const isErrorCode = (code: unknown): code is ErrorCode =>
  typeof code === "string" && Object.hasOwn(STATUS, code);

export const httpStatus = (code: ErrorCode): number => STATUS[code];

/** The code of one of our errors, also after it has crossed Workers RPC at any compatibility date. */
export function errorCode(error: unknown): ErrorCode | undefined {
  if (!(error instanceof Error)) return undefined;
  const code = "code" in error ? error.code : /^(?:WorkspaceError: )?([A-Z0-9_]+): /.exec(error.message)?.[1];
  return isErrorCode(code) ? code : undefined;
}

/** Whether the operator should hear of it: it is not the caller's doing. */
export const isFault = (error: unknown): boolean => httpStatus(errorCode(error) ?? "INTERNAL") === 500;

/** Makes a `WorkspaceError` again from the fields of one that crossed a network. */
export function fromRemote(
  code: ErrorCode,
  { message, syscall, path, dest }: { message?: unknown } & ErrorDetails,
): Error {
  const where = Object.entries({ syscall, path, dest }).filter(([, value]) => value !== undefined);
  const detail = String(message).replace(new RegExp(`^(WorkspaceError: )?${code}: `), "");
  return new WorkspaceError(code, detail, Object.fromEntries(where));
}

/** The message without its leading code. */
export const errorDetail = (error: WorkspaceError | FsError): string => error.message.slice(error.code.length + 2);

/** By name, since importing the class would put the store into each page that uses the client. */
const isFsError = (error: unknown): error is FsError => error instanceof Error && error.name === "FsError";

/** Below the API's edge, a path outside a grant is refused with a POSIX code. */
export const publicCode = (error: WorkspaceError | FsError): ErrorCode =>
  "isForbidden" in error ? "FORBIDDEN" : error.code;

/** Names the call and its paths in a refusal from below the API's edge. Any other error is returned as it is. */
export function withPath(error: unknown, syscall: string, path: string, dest?: string): unknown {
  if (!(isFsError(error) || (error instanceof WorkspaceError && !error.syscall))) return error;
  const where = `${syscall} '${path}'${dest === undefined ? "" : ` -> '${dest}'`}`;
  const details = dest === undefined ? { syscall, path } : { syscall, path, dest };
  return new WorkspaceError(publicCode(error), `${errorDetail(error)}, ${where}`, details);
}
