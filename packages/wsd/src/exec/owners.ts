import { markOf } from "./mark.ts";
import { listProcesses, parentOf, sessionOf } from "./proc.ts";

/** The steps of a command's life, in order. A driver hears of the first before the command has any process. */
export type CommandNews =
  | { step: "expected"; exec: string; mark: number }
  | { step: "started"; exec: string; shell: number }
  | { step: "ended"; exec: string };

/** A session's number is given out again once it is empty, though not before the pids have gone all the way round. */
const SESSIONS_FRESH_MS = 500;
/** After this many commands, the marks that no process carries any more are dropped. */
const SWEEP_EVERY = 4096;

/**
 * Tells which command a process belongs to: the one whose mark it carries, or in whose shell's session it is, or
 * else the one that its parent belongs to. The last two find what `sudo` and `su` start, since they reset limits.
 */
export class Owners {
  /** Kept after a command's end, for the jobs that it left in the background. */
  private readonly byMark = new Map<number, string>();
  private readonly byShell = new Map<number, string>();
  /** A session's members all descend from its leader, so they have one owner. Null stands for no command. */
  private readonly bySession = new Map<number, string | null>();
  private freshUntil = 0;
  private sweepAt = 2 * SWEEP_EVERY;

  /** @param session `getsid(2)`, for a caller that has it: it is far cheaper than reading `/proc`. */
  constructor(readonly session: (pid: number) => number = sessionOf) {}

  /** Whether any command has run here. */
  get any(): boolean {
    return this.byMark.size > 0;
  }

  get running(): string[] {
    return [...this.byShell.values()];
  }

  hear(news: CommandNews): void {
    this.bySession.clear();
    if (news.step === "expected") this.byMark.set(news.mark, news.exec);
    else if (news.step === "started") this.byShell.set(news.shell, news.exec);
    else for (const [shell, exec] of this.byShell) if (exec === news.exec) this.byShell.delete(shell);
    if (this.byMark.size >= this.sweepAt) this.sweep();
  }

  /** Takes a thread's id as well as a process's. */
  of(pid: number): string | undefined {
    if (pid === 0 || !this.any) return undefined;
    const session = this.session(pid);
    // Every command leads a session of its own. Some sandboxes do not show sessions.
    if (session <= 0) return session === 0 ? undefined : this.find(pid);
    const now = performance.now();
    if (now > this.freshUntil) {
      this.bySession.clear();
      this.freshUntil = now + SESSIONS_FRESH_MS;
    }
    const known = this.bySession.get(session);
    if (known !== undefined) return known ?? undefined;
    const owner = this.find(pid);
    // A process that ended while it was looked at says nothing about the rest of its session.
    if (owner !== undefined || this.session(pid) === session) this.bySession.set(session, owner ?? null);
    return owner;
  }

  private find(start: number): string | undefined {
    for (let pid = start; pid > 1; pid = parentOf(pid)) {
      const owner = this.byMark.get(markOf(pid)) ?? this.byShell.get(pid) ?? this.byShell.get(this.session(pid));
      if (owner !== undefined) return owner;
    }
    return undefined;
  }

  private sweep(): void {
    const carried = new Set(listProcesses().map(markOf));
    // The latest stay, since some of them have not started yet.
    for (const mark of [...this.byMark.keys()].slice(0, -SWEEP_EVERY)) if (!carried.has(mark)) this.byMark.delete(mark);
    this.sweepAt = this.byMark.size + SWEEP_EVERY;
  }
}
