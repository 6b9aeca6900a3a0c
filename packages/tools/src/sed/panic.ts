import { ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";

/** GNU sed's exit code when a file fails it. */
export const PANIC = 4;

export async function orPanic<T>(what: string, work: Promise<T>): Promise<T> {
  const result = await orFailure(work);
  if (result instanceof FileError) throw new ToolError(`${what}: ${result.reason}`, PANIC);
  return result;
}
