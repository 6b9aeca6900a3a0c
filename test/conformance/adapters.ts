/** The two kinds of API that most implementations have, as `Operations`. */
import { execFileSync } from "node:child_process";
import * as node from "node:fs/promises";
import type { Operations } from "./subject.ts";

const SHARED =
  "writeFile appendFile truncate mkdir readdir rmdir unlink rename link symlink readlink realpath chmod utimes stat lstat";

const shared = (fs) => Object.fromEntries(SHARED.split(" ").map((name) => [name, (...args) => fs[name](...args)]));

/** Bun's own drops the set-user-id, set-group-id and sticky bits, which would make the disk a false oracle. */
async function chmodUnderBun(path, mode) {
  await node.chmod(path, mode);
  if (mode > 0o777) execFileSync("chmod", [mode.toString(8), path]);
}

/** Through the kernel: the local disk, and every mount. */
export const kernelOperations = {
  ...shared(node),
  ...(process.versions.bun && { chmod: chmodUnderBun }),
  readFile: (path) => node.readFile(path),
  removeTree: (path) => node.rm(path, { recursive: true }),
  copyFile: (from, to) => node.copyFile(from, to),
} as Operations;

/** Through a workspace's `fs`. */
export const workspaceOperations = (fs) =>
  ({
    ...shared(fs),
    readFile: (path) => fs.readFile(path, "bytes"),
    removeTree: (path) => fs.rm(path, { recursive: true }),
    copyFile: (from, to) => fs.cp(from, to, { dereference: true }),
  }) as Operations;
