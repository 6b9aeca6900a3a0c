import { existsSync, readFileSync } from "node:fs";

const MAX_CACHED_SESSIONS = 4096;
const PARENT_LINE = /^PPid:\s*(\d+)/m;

/** A field of `/proc/PID/status`, or undefined once the process is gone. Unlike `stat`, it takes no lock of an exec. */
export function processStatus(pid: number, line: RegExp): string | undefined {
  try {
    return line.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1];
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ESRCH" || code === "EACCES" || code === "EPERM") return undefined;
    throw error;
  }
}

/** Tells which command a process belongs to, as the pid of that command's shell. */
export class Origins {
  private readonly bySession = new Map<number, number>();

  /** @param sessionOf `getsid(2)`, which is far cheaper than reading `/proc` for every request. */
  constructor(private readonly sessionOf: (pid: number) => number) {}

  of(pid: number): number {
    const session = pid === 0 ? 0 : this.sessionOf(pid);
    if (session <= 0) return 0;
    let origin = this.bySession.get(session);
    if (origin === undefined) {
      // A shell leads its own session. A descendant that left that session is still found through its parents.
      origin = childOfDaemonAbove(pid) ?? session;
      if (this.bySession.size >= MAX_CACHED_SESSIONS) this.forget();
      this.bySession.set(session, origin);
    }
    return origin;
  }

  isDaemon(thread: number): boolean {
    return existsSync(`/proc/self/task/${thread}`);
  }

  /** Process ids are reused, so what was learned holds only until the next command starts. */
  forget(): void {
    this.bySession.clear();
  }
}

function childOfDaemonAbove(start: number): number | undefined {
  for (let pid = start; pid > 1; ) {
    const parent = Number(processStatus(pid, PARENT_LINE) ?? 0);
    if (parent === process.pid) return pid;
    pid = parent;
  }
  return undefined;
}
