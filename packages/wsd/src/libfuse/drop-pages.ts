import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LOCKED_PAGE_MS } from "../fuse/failed-write.ts";

/**
 * The kernel keeps the bytes of a failed write in its cached pages. libfuse cannot invalidate those, but each open
 * drops them. Another process does the opening, since this one could not be killed while it waited on its own mount.
 */
export async function dropPages(path: string): Promise<void> {
  const opener = spawn("sh", ["-c", ': < "$1"', "sh", path], { cwd: "/", stdio: "ignore" });
  await Promise.race([Promise.allSettled([once(opener, "exit")]), sleep(LOCKED_PAGE_MS)]);
}
