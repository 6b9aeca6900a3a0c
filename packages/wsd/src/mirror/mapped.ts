import { readdirSync, readFileSync } from "node:fs";
import { codeOf } from "./disk.ts";

const SHARED_WRITABLE = /^\S+ .w.s \S+ \S+ (\d+)/gm;

/** The inode numbers of files that some process can write through a mapping, which moves no timestamp. */
export function mappedInodes(): Set<bigint> {
  const inodes = new Set<bigint>();
  if (process.platform !== "linux") return inodes;
  for (const pid of readdirSync("/proc")) {
    if (!/^\d+$/.test(pid)) continue;
    try {
      for (const [, inode = ""] of readFileSync(`/proc/${pid}/maps`, "latin1").matchAll(SHARED_WRITABLE)) {
        inodes.add(BigInt(inode));
      }
    } catch (error) {
      if (!["ENOENT", "ESRCH", "EACCES", "EPERM"].includes(codeOf(error) ?? "")) throw error;
    }
  }
  return inodes;
}
