import { accessSync, constants } from "node:fs";

/**
 * Whether a test can run here: `describe.runIf(needs(hasFuse, "FUSE"))`. On a user's machine a missing part
 * skips the test and says why. In CI it fails the file.
 */
export function needs(condition: boolean, why: string): boolean {
  if (condition) return true;
  if (process.env.CI === "true") throw new Error(`CI must run every test, but this one needs ${why}`);
  console.warn(`skipping tests that need ${why}`);
  return false;
}

function canOpenFuse(): boolean {
  try {
    accessSync("/dev/fuse", constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

export const hasFuse = process.platform === "linux" && canOpenFuse();
