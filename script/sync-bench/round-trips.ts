/**
 * Counts round trips in series without a clock. The proxy holds every reply until nothing can go on without one, and
 * then lets all of them through as one round trip. So the count is that of a very distant object, on any machine.
 */
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestProxy } from "../../test/harness/proxy.ts";

const LOOK_EVERY_MS = 3;
/** A process that waits for the disk also looks idle, though not for this many looks. */
const IDLE_LOOKS = 8;

/** Whether a thread of the process, or of one below it, has work for a processor. Our own threads do not count. */
function isBusy(pid: string): boolean {
  try {
    return readdirSync(`/proc/${pid}/task`).some((thread) => {
      const read = (name: string): string => readFileSync(`/proc/${pid}/task/${thread}/${name}`, "utf8");
      if (pid !== "self" && read("stat").includes(") R ")) return true;
      return read("children").split(" ").filter(Boolean).some(isBusy);
    });
  } catch (error) {
    // One that ended just now has woken its parent.
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return true;
    throw error;
  }
}

export class RoundTrips {
  count = 0;
  private round?: Promise<void>;

  /** The server, the daemon and the work must all be processes below this one. */
  constructor(private readonly proxy: TestProxy) {
    // Fails here on a kernel that does not list children.
    readFileSync(`/proc/self/task/${process.pid}/children`);
    proxy.holdReply = () => {
      this.round ??= this.untilIdle();
      return this.round;
    };
  }

  stop(): void {
    this.proxy.holdReply = undefined;
  }

  private async untilIdle(): Promise<void> {
    const { bytes } = this.proxy;
    for (let idle = 0; idle < IDLE_LOOKS && this.proxy.holdReply; ) {
      const carried = bytes.up + bytes.down;
      await sleep(LOOK_EVERY_MS);
      idle = carried !== bytes.up + bytes.down || isBusy("self") ? 0 : idle + 1;
    }
    this.round = undefined;
    this.count++;
  }
}
