import { readlinkSync } from "node:fs";
import { type CommandNews, Owners } from "../exec/owners.ts";
import { listProcesses, listThreads, threadStatus, unlessOutOfReach } from "../exec/proc.ts";
import { type Author, authorAmong } from "../replica/author.ts";

const SWITCH_COUNTS = /^(?:non)?voluntary_ctxt_switches:\s*(\d+)/gm;
const ASLEEP = /^State:\s*[STt]/m;
const DEAD = /^State:\s*[ZX]/m;

/**
 * For each command with a live process, and under undefined for all other processes whose working directory is in the
 * folder: a text that stays the same only while none of their threads runs. It is null if one may be running now.
 */
export type Census = Map<string | undefined, string | null>;

/** The disk does not say who wrote a file. So a change belongs to whoever has run since the scan before. */
export class Suspects {
  private readonly owners = new Owners();
  private baseline: Census = new Map();
  private author: { value: Author } | undefined;

  constructor(private readonly folder: string) {}

  hear(news: CommandNews): void {
    this.owners.hear(news);
    if (news.step === "started") this.author = undefined;
  }

  census(): Census {
    const census: Census = new Map();
    for (const pid of this.owners.any ? listProcesses() : []) {
      const owner = this.owners.of(pid);
      if (owner === undefined && !this.worksInFolder(pid)) continue;
      const [others, own] = [census.get(owner), activityOf(pid)];
      if (own !== "") census.set(owner, others === null || own === null ? null : (others ?? "") + own);
    }
    return census;
  }

  /** Every change from before this census has reached the replica. */
  settle(census: Census): void {
    this.baseline = census;
  }

  /** Call after each survey, whose changes `current` then answers for. */
  surveyed(): void {
    this.author = undefined;
  }

  get current(): Author {
    this.author ??= { value: authorAmong(this.ranUntil(this.census())) };
    return this.author.value;
  }

  /** Who may have run between the last settled census and this one. */
  ranUntil(now: Census): (string | undefined)[] {
    const { baseline } = this;
    const slept = (who: string | undefined): boolean => Boolean(now.get(who)) && now.get(who) === baseline.get(who);
    return [...this.owners.running, ...baseline.keys(), ...now.keys()].filter((who) => !slept(who));
  }

  private worksInFolder(pid: number): boolean {
    return `${unlessOutOfReach(() => readlinkSync(`/proc/${pid}/cwd`))}/`.startsWith(`${this.folder}/`);
  }
}

function activityOf(pid: number): string | null {
  let text = "";
  for (const thread of listThreads(pid)) {
    const status = threadStatus(thread);
    // It may be reaped at any time, which is no sign of work.
    if (DEAD.test(status)) continue;
    const switches = [...status.matchAll(SWITCH_COUNTS)].reduce((sum, [, count]) => sum + Number(count), 0);
    // Some sandboxes count no switches.
    if (switches === 0 || !ASLEEP.test(status)) return null;
    text += `${thread}:${switches} `;
  }
  return text;
}
