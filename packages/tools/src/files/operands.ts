/** What the tools for files do alike with an operand. */
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { joinPath, splitPath } from "../../../process/src/paths.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";

export const UNITS_PER_FILE = 300;

export const withoutEndSlashes = (operand: string): string => {
  let end = operand.length;
  while (end > 1 && operand[end - 1] === "/") end--;
  return operand.slice(0, end);
};

/** The name that an operand ends in, or "/". */
export const lastName = (operand: string): string => splitPath(withoutEndSlashes(operand))[1] || operand.slice(0, 1);

/** What comes before that name, or ".". */
export function parentOf(operand: string): string {
  const bare = withoutEndSlashes(operand);
  return bare.includes("/") ? withoutEndSlashes(splitPath(bare)[0]) : ".";
}

export const endsInDots = (operand: string): boolean => /^\.\.?$/.test(lastName(operand));

/** For removing or moving. `Call.path` may drop a last `.`, and then the directory itself would go. */
export const entryPath = (call: Call, operand: string): string =>
  lastName(operand) === "." ? joinPath(call.path(operand), ".") : call.path(operand);

export const statOperand = (call: Call, operand: string, follow: boolean): Promise<FileInfo> =>
  call.files.stat(call.path(operand), follow, call.process.descriptors);

/** For a failure that ends the tool. */
export async function orExit<T>(what: string, work: Promise<T>): Promise<T> {
  const outcome = await orFailure(work);
  if (outcome instanceof FileError) throw new ToolError(`${what}: ${outcome.reason}`);
  return outcome;
}

/** Like `Call.attempt`, for work that has no result. Resolves to whether it was done. */
export const succeeds = async (call: Call, what: string, work: () => Promise<unknown>): Promise<boolean> =>
  (await call.attempt(what, () => work().then(() => true))) ?? false;

/** Counts the work on one file. */
export async function step(call: Call): Promise<void> {
  if (call.due(UNITS_PER_FILE)) await call.rest();
}

/** Asks on standard error, and reads one line of standard input. */
export async function confirm(call: Call, question: string): Promise<boolean> {
  call.print(`${call.name}: ${question}? `, 2);
  const input = call.descriptor(0);
  let first: number | undefined;
  for (let bytes = await call.read(input); bytes.length > 0; bytes = await call.read(input)) {
    first ??= bytes[0];
    const end = bytes.indexOf(0x0a);
    if (end < 0) continue;
    input.unread(bytes.subarray(end + 1));
    break;
  }
  return /y/i.test(String.fromCharCode(first ?? 0));
}
