import { appendFileSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Log } from "../log.ts";
import { markOf } from "./mark.ts";
import { listProcesses } from "./proc.ts";

const LINE = /^(\d+) ([\w-]+)(?: ([\w-]+))?\n/gm;
/** After this many commands, the lines that no process needs any more are dropped. */
const PRUNE_EVERY = 4096;

const FILE = "marks";

export interface Marked {
  exec: string;
  mark: number;
  /** The id of the grant that the command ran under. */
  grant?: string;
}

/** The commands of the daemons that have used this cache folder, less some that have left no process. */
export function readMarks(cache: string): Marked[] {
  const path = join(cache, FILE);
  const lines = existsSync(path) ? [...readFileSync(path, "latin1").matchAll(LINE)] : [];
  return lines.map(([, mark, exec = "", grant]) => ({
    exec: Buffer.from(exec, "base64url").toString(),
    mark: Number(mark),
    grant,
  }));
}

const lineOf = ({ exec, mark, grant }: Marked): string =>
  `${mark} ${Buffer.from(exec).toString("base64url")}${grant === undefined ? "" : ` ${grant}`}\n`;

/** Keeps the commands' marks in the cache folder, so that their jobs can be found after the daemon is killed. */
export class MarkFile {
  private readonly path: string;
  private added = 0;

  constructor(
    private readonly cache: string,
    private readonly log: Log,
  ) {
    this.path = join(cache, FILE);
  }

  add(exec: string, mark: number, grant?: string): void {
    // Before the new line, whose process may not have taken its mark yet.
    if (++this.added % PRUNE_EVERY === 0) this.prune();
    this.trying(() => appendFileSync(this.path, lineOf({ exec, mark, grant })));
  }

  /**
   * Starts a new file, with the marks that some process still carries, and opens it for this daemon's watchdog.
   * The last daemon's watchdog may be late, and must not find this daemon's marks in the file that it holds.
   */
  renew(): { survivors: Marked[]; descriptor: number | undefined } {
    const survivors = this.carried();
    const descriptor = this.trying(() => {
      rmSync(this.path, { force: true });
      writeFileSync(this.path, survivors.map(lineOf).join(""));
      return openSync(this.path, "r");
    });
    return { survivors, descriptor };
  }

  /** In place, since the watchdog holds the file open. */
  private prune(): void {
    this.trying(() => writeFileSync(this.path, this.carried().map(lineOf).join("")));
  }

  private carried(): Marked[] {
    if (!existsSync(this.path)) return [];
    const carried = new Set(listProcesses().map(markOf));
    return (this.trying(() => readMarks(this.cache)) ?? []).filter(({ mark }) => carried.has(mark));
  }

  /** A full disk must not keep commands from running, since one of them may be meant to free it. */
  private trying<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.log.warn(`a job in the background may outlive this daemon: ${(error as Error).message}`);
      return undefined;
    }
  }
}
