import { ToolError } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";

/** The exit code after any failure but an unknown option. */
export const TROUBLE = 2;

export const fatal = (message: string): ToolError =>
  new ToolError(`${message}\ntar: Error is not recoverable: exiting now`, TROUBLE);

export const misuse = (message: string): ToolError =>
  new ToolError(`${message}\nTry 'tar --help' or 'tar --usage' for more information.`, TROUBLE);

export async function fatally<T>(what: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof FileError ? fatal(`${what}: ${error.reason}`) : error;
  }
}
