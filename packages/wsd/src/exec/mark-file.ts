import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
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

/** Keeps the commands' marks in the cache folder, since a job in the background outlives a daemon that is killed. */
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

  /** Keeps and returns the marks that some process still carries. */
  prune(): Marked[] {
    if (!existsSync(this.path)) return [];
    const carried = new Set(listProcesses().map(markOf));
    const kept = (this.trying(() => readMarks(this.cache)) ?? []).filter(({ mark }) => carried.has(mark));
    this.trying(() => writeFileSync(this.path, kept.map(lineOf).join("")));
    return kept;
  }

  /** A full disk must not keep commands from running, since one of them may be meant to free it. */
  private trying<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.log.warn(`a job that outlives this daemon may write in no command's name: ${(error as Error).message}`);
      return undefined;
    }
  }
}
