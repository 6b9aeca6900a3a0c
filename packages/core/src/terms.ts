/** Ends what a grant or a sign-in has open, when it is revoked or its time is up. */
import type { Alarms } from "./alarms.ts";
import { WorkspaceError } from "./errors.ts";
import type { Log } from "./log.ts";

/** A grant or a sign-in, and when it expires. It is plain data, so a socket's attachment or a row can hold it. */
export type Term = readonly [id: string, expiresAt: number];

const ALARM = "terms";
/** setTimeout treats any longer delay as 1 ms. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

interface Hold {
  terms: readonly Term[];
  onEnd(): void;
}

export const accessEnded = (): WorkspaceError =>
  new WorkspaceError("UNAUTHORIZED", "the grant or sign-in has expired, or was ended");

const endOf = (terms: readonly Term[]): number => Math.min(...terms.map(([, expiresAt]) => expiresAt));

export class Terms {
  /** Only for what this run of the object has let in. After a restart, their rows are gone. */
  private readonly ended = new Set<string>();
  private readonly holds = new Set<Hold>();

  constructor(
    private readonly alarms: Alarms,
    private readonly now: () => number,
    readonly closed: AbortSignal,
    private readonly log: Log,
  ) {
    alarms.on(ALARM, () => {
      this.releaseEnded();
      const next = [...this.holds].reduce((first, { terms }) => Math.min(first, endOf(terms)), Infinity);
      return next === Infinity ? undefined : alarms.set(ALARM, next);
    });
  }

  isOver(terms: readonly Term[]): boolean {
    return terms.some(([id, expiresAt]) => expiresAt <= this.now() || this.ended.has(id));
  }

  end(id: string): void {
    this.ended.add(id);
    this.releaseEnded();
  }

  /**
   * Calls `onEnd` once one of the terms is over, unless the function that it gives is called first. It uses the alarm,
   * so the object may hibernate. Whoever holds a thing that outlasts that must hold it again as the object opens.
   */
  hold(terms: readonly Term[] | undefined, onEnd: () => void): () => void {
    if (!terms?.length) return () => {};
    const hold = { terms, onEnd };
    this.holds.add(hold);
    if (this.isOver(terms)) queueMicrotask(() => this.releaseEnded());
    else if (endOf(terms) < (this.alarms.get(ALARM) ?? Infinity)) {
      this.alarms.set(ALARM, endOf(terms)).catch((error: unknown) => {
        this.log("the end of a grant could not be timed", error);
      });
    }
    return () => void this.holds.delete(hold);
  }

  /** What `work` gives, unless a term is over first. A wait keeps the object awake, so a timer serves, and no row. */
  during<T>(terms: readonly Term[], work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const release = (): void => {
        if (timer !== undefined) clearTimeout(timer);
        this.holds.delete(hold);
      };
      const onEnd = (): void => {
        release();
        reject(accessEnded());
      };
      const hold = { terms, onEnd };
      const leftMs = endOf(terms) - this.now();
      const timer = leftMs <= LONGEST_TIMER_MS ? setTimeout(onEnd, leftMs) : undefined;
      this.holds.add(hold);
      work.finally(release).then(resolve, reject);
      if (this.isOver(terms)) onEnd();
    });
  }

  private releaseEnded(): void {
    for (const hold of this.holds) if (this.isOver(hold.terms) && this.holds.delete(hold)) hold.onEnd();
  }
}
