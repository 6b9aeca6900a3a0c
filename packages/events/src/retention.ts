/** Drops and downsamples old events, on request and by the user's rules. */

import type { Core } from "../../core/src/core.ts";
import type { LargeData } from "../../core/src/large-data.ts";
import { archiveEvents, groupsOf, indexedEvents, type SqlValue, seqBefore } from "../../dofs/src/index.ts";
import { breathe } from "../../vfs/src/committer.ts";
import type { EventArchiveOptions, EventRetentionRule } from "./types.ts";

const ALARM = "event-retention";
const MIN_INTERVAL_MS = 60_000;
const MAX_INTERVAL_MS = 60 * 60_000;

/** What follows FROM, to read the events that match. */
function matching({ kind, key, scope, object }: EventArchiveOptions): [source: string, ...values: SqlValue[]] {
  const filter = { kind, key, scope, object };
  const [source, ...values] = indexedEvents(filter);
  const given = Object.entries(filter).filter((field): field is [string, string] => field[1] !== undefined);
  // The plus keeps SQLite to the index that was chosen.
  const tests = given.map(([field]) => ` AND +${field} = ?`);
  return [source + tests.join(""), ...values, ...given.map(([, value]) => value)];
}

export class Retention {
  private readonly intervalMs: number;
  private armed = false;

  constructor(
    private readonly core: Core,
    private readonly large: LargeData,
    private readonly rules: EventRetentionRule[],
  ) {
    const shortest = Math.min(MAX_INTERVAL_MS, ...rules.map(({ maxAgeMs = 0 }) => maxAgeMs));
    this.intervalMs = Math.max(MIN_INTERVAL_MS, shortest);
    if (rules.length === 0) return;
    core.alarms.on(ALARM, () => this.applyRules());
    core.store.events.subscribe(() => {
      if (this.armed || core.closed.aborted) return;
      this.wakeBy(core.store.now() + this.intervalMs).catch((error) => {
        this.armed = false;
        core.log("could not set the alarm for event retention", error);
      });
    });
  }

  archive(options: EventArchiveOptions): Promise<number> {
    this.core.closed.throwIfAborted();
    return this.drop(options, 0, this.lastToDrop(options));
  }

  private lastToDrop(options: EventArchiveOptions): number {
    const { store } = this.core;
    const { before = Infinity, until, keepLast } = options;
    const last = Math.min(before - 1, until === undefined ? store.events.head().seq : seqBefore(store, until));
    if (keepLast === undefined) return last;
    const [source, ...values] = matching(options);
    const query = `SELECT seq FROM ${source} ORDER BY seq DESC LIMIT 1 OFFSET ?`;
    return Math.min(last, store.sql.query<{ seq: number }>(query, ...values, keepLast)[0]?.seq ?? 0);
  }

  private async drop(options: EventArchiveOptions, after: number, through: number): Promise<number> {
    const { kind, key, scope, object, everyMs } = options;
    const { store, closed } = this.core;
    if (through <= after) return 0;
    for (const catchUp of this.core.beforeArchive) await catchUp(through, kind);
    // Keep the events of running commands: each one's result is built from them when it ends.
    const running = store.sql.query<{ id: string }>("SELECT id FROM dws_execs WHERE outcome IS NULL");
    const spared = new Set<string | undefined>(running.map(({ id }) => id));
    const steps = archiveEvents(store, {
      kind,
      key,
      scope,
      object,
      everyMs,
      after,
      through,
      keep: ({ exec }) => spared.has(exec),
      onDrop: (seqs) => this.large.release(seqs),
    });
    for (;;) {
      closed.throwIfAborted();
      const step = steps.next();
      if (step.done) return step.value;
      await breathe();
    }
  }

  private async applyRules(): Promise<void> {
    const { store, alarms } = this.core;
    // Schedule the next run first, since changing this alarm cancels the automatic retry on failure.
    await alarms.set(ALARM, store.now() + this.intervalMs);
    let next = Infinity;
    const head = store.events.head().seq;
    for (const rule of this.rules) next = Math.min(next, await this.apply(rule));
    if (store.events.head().seq > head) return;
    this.armed = false;
    if (next === Infinity) await alarms.clear(ALARM);
    else await alarms.set(ALARM, Math.max(next, store.now() + this.intervalMs));
  }

  /** Returns the time at which the rule will next have work, assuming that no event is added. */
  private async apply({ maxAgeMs = 0, ...rule }: EventRetentionRule): Promise<number> {
    const { store } = this.core;
    const { kind, everyMs } = rule;
    // Only whole periods are downsampled, so what a run has passed never needs reading again.
    const periodOf = (time: number): number => (everyMs ? time - (time % everyMs) : time);
    const place = `downsampled:${JSON.stringify([kind, everyMs, ...groupsOf(rule)])}`;
    const done = everyMs ? (store.meta.get<number>(place) ?? 0) : 0;
    const through = this.lastToDrop({ ...rule, until: periodOf(store.now() - maxAgeMs) });
    await this.drop(rule, done, through);
    if (everyMs && through > done) store.meta.set(place, through);

    const [source, ...values] = matching(rule);
    const [oldest] = store.sql.query<{ time: number }>(
      `SELECT time FROM ${source} AND kind <> 'archive' AND seq > ? AND seq <= ? ORDER BY seq LIMIT 1`,
      ...values,
      everyMs ? Math.max(done, through) : 0,
      this.lastToDrop(rule),
    );
    return oldest ? periodOf(oldest.time) + (everyMs ?? 0) + maxAgeMs : Infinity;
  }

  private async wakeBy(time: number): Promise<void> {
    this.armed = true;
    if ((this.core.alarms.get(ALARM) ?? Infinity) > time) await this.core.alarms.set(ALARM, time);
  }
}
