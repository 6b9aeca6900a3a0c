/** Ends what finished commands have left running in the background. */
import { setTimeout as sleep } from "node:timers/promises";
import { markOf } from "./mark.ts";
import { type Marked, readMarks } from "./mark-file.ts";
import { listProcesses, threadStatus } from "./proc.ts";

const KILL_AFTER_MS = 1000;
/** A process in uninterruptible sleep outlives SIGKILL. */
const GIVE_UP_AFTER_MS = 3000;
const POLL_MS = 25;
const ZOMBIE = /^State:\s*Z.*^Threads:\s*1$/ms;

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended meanwhile, or has become another user's.
  }
}

/** Takes the jobs of every daemon that has used this cache folder. SIGTERM gives them a moment to save their work. */
export const endJobs = (cache: string): Promise<void> => end(readMarks(cache), KILL_AFTER_MS);

/** Those of a grant that has ended get no moment, since they may write no more. */
export function killJobsOf(cache: string, grant: string): Promise<void> {
  const commands = readMarks(cache).filter((command) => command.grant === grant);
  return end(commands, 0);
}

async function end(commands: Marked[], killAfterMs: number): Promise<void> {
  const marks = new Set(commands.map(({ mark }) => mark));
  const warned = new Set<number>();
  for (const began = performance.now(); marks.size > 0; await sleep(POLL_MS)) {
    const waited = performance.now() - began;
    const jobs = listProcesses().filter((pid) => marks.has(markOf(pid)) && !ZOMBIE.test(threadStatus(pid)));
    if (jobs.length === 0 || waited > GIVE_UP_AFTER_MS) return;
    for (const pid of jobs) {
      if (waited >= killAfterMs) send(pid, "SIGKILL");
      else if (!warned.has(pid)) send(pid, "SIGTERM");
      warned.add(pid);
    }
  }
}
