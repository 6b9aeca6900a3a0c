import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { StartError } from "../start-error.ts";
import { findFusermount } from "./diagnose.ts";

/** Takes a mount away at once, with no native module. */
export async function unmountByProgram(path: string): Promise<void> {
  const helper = findFusermount();
  try {
    await promisify(execFile)(helper ?? "umount", [helper ? "-uz" : "-l", "--", path], { cwd: "/" });
  } catch (error) {
    throw new StartError(`cannot unmount ${path}: ${(error as Error).message.trim().split("\n").at(-1)}`);
  }
}
