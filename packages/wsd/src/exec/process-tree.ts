/** Finds and signals all of a command's processes, also those that left its group or lost their parent. */
import { readdir, readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { markOf } from "./mark.ts";

const KILL_AFTER_MS = 3000;
/** A process in uninterruptible sleep outlives SIGKILL, and must not hold up the result for ever. */
const GIVE_UP_AFTER_MS = 4500;
const POLL_MS = 40;
/** Positions in /proc/PID/stat, counted from the field after the name. */
const STAT = { state: 0, parent: 1, group: 2, session: 3, startTime: 19 } as const;

interface Process {
  pid: number;
  parent: number;
  group: number;
  session: number;
  startTime: number;
  mark?: number;
}

/** Off the main thread, since it can wait for a process that itself waits for the mount. Empty if not readable. */
const readProc = (pid: number, file: string): Promise<string> =>
  readFile(`/proc/${pid}/${file}`, "latin1").catch(() => "");

async function describe(pid: number): Promise<Process[]> {
  const stat = await readProc(pid, "stat");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!stat || fields[STAT.state] === "Z") return [];
  const field = (name: keyof typeof STAT): number => Number(fields[STAT[name]]);
  return [
    { pid, parent: field("parent"), group: field("group"), session: field("session"), startTime: field("startTime") },
  ];
}

/** The live processes that began after the daemon. */
async function scan(): Promise<Process[]> {
  const names = await readdir("/proc").catch(() => []);
  const all = (await Promise.all(names.map(Number).filter(Number.isInteger).map(describe))).flat();
  const daemonStart = all.find(({ pid }) => pid === process.pid)?.startTime ?? 0;
  const younger = all.filter(({ startTime }) => startTime >= daemonStart);
  return younger.map((one) => ({ ...one, mark: markOf(one.pid) }));
}

let lastScan: Promise<unknown> = Promise.resolve();
let nextScan: Promise<Process[]> | undefined;

/** A scan that begins after this call. Commands that are killed together share it. */
function freshScan(): Promise<Process[]> {
  nextScan ??= lastScan.then(() => {
    nextScan = undefined;
    return scan();
  });
  lastScan = nextScan;
  return nextScan;
}

/** False if the process, or the group, is gone or is not ours to signal. */
function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

export class ProcessTree {
  /** Start times by pid, so that a member is known after its parent died, and a reused pid is not. */
  private readonly known = new Map<number, number>();

  constructor(
    private readonly leader: number,
    private readonly mark: number,
  ) {}

  /** Returns whether any process was there. Never rejects. */
  async signal(signal: NodeJS.Signals | 0): Promise<boolean> {
    if (process.platform !== "linux") return send(-this.leader, signal);
    // Look first: a signal cuts the links from parent to child.
    const members = await this.members();
    send(-this.leader, signal);
    for (const { pid, group } of members) if (group !== this.leader) send(pid, signal);
    return members.length > 0;
  }

  /** Gives the processes a moment to end, then kills what is left. */
  async ensureEnded(): Promise<void> {
    const began = performance.now();
    for (let waited = 0; waited < GIVE_UP_AFTER_MS; waited = performance.now() - began) {
      if (!(await this.signal(waited < KILL_AFTER_MS ? 0 : "SIGKILL"))) return;
      await sleep(Math.min(POLL_MS + waited / 4, 250));
    }
    await this.signal("SIGKILL");
  }

  private async members(): Promise<Process[]> {
    const candidates = await freshScan();
    const members = new Set(
      candidates.filter(
        (one) => one.session === this.leader || one.mark === this.mark || this.known.get(one.pid) === one.startTime,
      ),
    );
    // A Set's iterator visits what is added on the way, so this reaches every descendant.
    for (const { pid, startTime } of members) {
      this.known.set(pid, startTime);
      for (const one of candidates) if (one.parent === pid) members.add(one);
    }
    return [...members];
  }
}
