/** The two kinds of API that most implementations have, as `Operations`. */
import * as node from "node:fs/promises";
import type { Operations } from "./subject.ts";

const SHARED =
  "writeFile appendFile truncate mkdir readdir rmdir unlink rename link symlink readlink realpath chmod utimes stat lstat";

const shared = (fs) => Object.fromEntries(SHARED.split(" ").map((name) => [name, (...args) => fs[name](...args)]));

/** Through the kernel: the local disk, and every mount. */
export const kernelOperations = {
  ...shared(node),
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
