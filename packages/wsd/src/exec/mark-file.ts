import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Log } from "../log.ts";
import { markOf } from "./mark.ts";
import { listProcesses } from "./proc.ts";

const LINE = /^(\d+) ([\w-]+)\n/gm;
/** After this many commands, the lines that no process needs any more are dropped. */
const PRUNE_EVERY = 4096;

/** Keeps the commands' marks in the cache folder, since a job in the background can outlive the daemon. */
export class MarkFile {
  private readonly path: string;
  private added = 0;

  constructor(
    cache: string,
    private readonly log: Log,
  ) {
    this.path = join(cache, "marks");
  }

  add(exec: string, mark: number): void {
    // Before the new line, whose process may not have taken its mark yet.
    if (++this.added % PRUNE_EVERY === 0) this.prune();
    this.trying(() => appendFileSync(this.path, `${mark} ${Buffer.from(exec).toString("base64url")}\n`));
  }

  /** Keeps and returns the marks that some process still carries. */
  prune(): { exec: string; mark: number }[] {
    if (!existsSync(this.path)) return [];
    const carried = new Set(listProcesses().map(markOf));
    const lines = [...(this.trying(() => readFileSync(this.path, "latin1")) ?? "").matchAll(LINE)];
    const kept = lines.filter(([, mark]) => carried.has(Number(mark)));
    this.trying(() => writeFileSync(this.path, kept.map(([line]) => line).join("")));
    return kept.map(([, mark, exec = ""]) => ({ exec: Buffer.from(exec, "base64url").toString(), mark: Number(mark) }));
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
