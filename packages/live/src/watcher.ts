/** One watcher: whether it has work, and running its handler. Only work that is found, done or failed is stored. */
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import type { WholeWorkspace } from "../../exec/src/part.ts";
import { describeFailure, toJson, watchesEvents } from "./definitions.ts";
import { type LogReader, readable } from "./log-reader.ts";
import type { Projections } from "./projections.ts";
import type { Records } from "./tables.ts";
import type { EventsWake, EventWatcher, ProbeWatcher, ProjectionWatcher, WatcherDefinition } from "./types.ts";

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 15 * 60_000;
/** An alarm may run for 15 minutes, and no other runs meanwhile. */
const RUN_MS = 10 * 60_000;
/** The cursor is saved after this many events that don't match, so that a restart does not search them again. */
const UNSAVED_EVENTS = 1000;
/** An object that gets no event is evicted after 70 seconds or more, whatever it is doing. */
const KEEP_AWAKE_MS = 15_000;

export interface WatcherState {
  cursor: number;
  failures: number;
  error?: string;
  /** When it next runs. Without it, the watcher waits for an event and needs no alarm. */
  due?: number;
  /** When the handler asked to run again, if no event comes first. */
  again?: number;
  /** The handler left work running, which a restart cuts off. */
  busy?: true;
  /** What a projection's watcher saw last: its condition, or a hash of the value. */
  seen?: string;
  /** A value that is kept until the handler has taken it. */
  pending?: { seq: number; value: unknown };
}

export interface WatcherHost {
  core: Core;
  log: LogReader;
  projections: Projections;
  records: Records<WatcherState>;
  view(): WholeWorkspace;
}

function inTime<T>(work: T): Promise<Awaited<T>> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`it did not finish in ${RUN_MS / 60_000} minutes`)), RUN_MS);
    Promise.resolve(work)
      .finally(() => clearTimeout(timer))
      .then(resolve, reject);
  });
}

export class Watcher {
  readonly state: WatcherState;
  retired = false;
  private savedCursor: number;
  /** The earliest time asked for since the handler last began. */
  private asked = Number.POSITIVE_INFINITY;
  private unfinished = 0;

  constructor(
    private readonly host: WatcherHost,
    readonly definition: WatcherDefinition,
    private readonly rescheduled: () => void,
  ) {
    const stored = host.records.get(definition.name);
    const { head } = host.log;
    const cursor = Math.min(head, watchesEvents(definition) ? (definition.after ?? head) : head);
    this.state = stored ?? { cursor, failures: 0 };
    this.savedCursor = this.state.cursor;
    const { state } = this;
    const next = "probe" in definition ? this.now + definition.everyMs : undefined;
    // A shorter interval takes effect at once.
    const sooner = next !== undefined && state.failures === 0 && next < (state.due ?? Number.POSITIVE_INFINITY);
    if (sooner) state.due = next;
    if (sooner || !stored) this.save();
    if (state.busy) state.again = this.now;
    // Its name may have belonged to a watcher of another type.
    if (!watchesEvents(definition)) Object.assign(state, { again: undefined, busy: undefined });
  }

  get nextRun(): number | undefined {
    return this.state.due ?? this.state.again;
  }

  /** Schedules a run if there is work. A condition that throws schedules one too, which then reports the failure. */
  async look(): Promise<void> {
    const { definition, state } = this;
    if (state.due !== undefined || "probe" in definition) return;
    const found = await (watchesEvents(definition) ? this.hasEvents(definition) : this.hasValue(definition)).catch(
      () => true,
    );
    if (found) state.due ??= this.now;
    if (found || state.cursor - this.savedCursor >= UNSAVED_EVENTS) this.save();
  }

  /** Saves the cursor, so that archiving events which it has already passed is not reported as a gap. */
  saveCursor(): void {
    if (watchesEvents(this.definition) && this.state.cursor !== this.savedCursor) this.save();
  }

  async run(): Promise<void> {
    const { definition, state } = this;
    const attempt = state.failures + 1;
    const retryAt = (): number => this.now + Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** (attempt - 1));
    // Record the attempt as failed before running it, so that a handler that crashes the object also backs off.
    Object.assign(state, { failures: attempt, due: retryAt() });
    this.save();
    try {
      if (watchesEvents(definition)) await this.deliverEvents(definition, attempt);
      else await this.deliverValue(definition, attempt);
      const due = "probe" in definition ? this.now + definition.everyMs : undefined;
      Object.assign(state, { failures: 0, error: undefined, pending: undefined, due });
    } catch (error) {
      Object.assign(state, { error: describeFailure(error), due: retryAt() });
      this.host.core.log(`the watcher "${definition.name}" failed and will run again`, error, { foreign: true });
    }
    this.save();
  }

  private get now(): number {
    return this.host.core.store.now();
  }

  private async nextBatch(watcher: EventWatcher): Promise<Pick<EventsWake, "events" | "missed"> & { through: number }> {
    const { log } = this.host;
    const after = this.state.cursor;
    const archived = log.archivedThrough(watcher);
    const { rows, through } = log.page(watcher, after, log.head);
    const whole = await Promise.all(rows.map((row) => log.whole(row)));
    const events = whole.map((row) => readable(row)).filter((event) => !watcher.when || watcher.when(event));
    return { events, through, ...(archived > after && { missed: { after, through: Math.min(archived, through) } }) };
  }

  private async hasEvents(watcher: EventWatcher): Promise<boolean> {
    const { head } = this.host.log;
    const { events, missed, through } = await this.nextBatch(watcher);
    if (events.length > 0 || missed) return true;
    this.state.cursor = through;
    return through < head;
  }

  private async deliverEvents(watcher: EventWatcher, attempt: number): Promise<void> {
    const { through, ...batch } = await this.nextBatch(watcher);
    const { state, host } = this;
    if (batch.events.length > 0 || batch.missed || (state.again !== undefined && state.again <= this.now)) {
      this.asked = Number.POSITIVE_INFINITY;
      const again = (time: number): void => this.askFor(time);
      const waitUntil = (work: Promise<unknown>): void => this.waitUntil(work);
      const signal = host.core.closed;
      await inTime(watcher.handle({ ...batch, attempt, workspace: host.view(), signal, again, waitUntil }));
      if (this.unfinished > 0) this.askFor(this.now + KEEP_AWAKE_MS);
      state.again = Number.isFinite(this.asked) ? this.asked : undefined;
      state.busy = this.unfinished > 0 || undefined;
    }
    state.cursor = through;
  }

  private askFor(time: number): void {
    if (!Number.isFinite(time)) throw new WorkspaceError("EINVAL", "again takes a time, in milliseconds since 1970");
    this.asked = Math.min(this.asked, Math.ceil(time));
  }

  private waitUntil(work: Promise<unknown>): void {
    this.unfinished++;
    Promise.resolve(work)
      .catch((error) => console.error(`durable-workspace: work of the watcher "${this.definition.name}" failed`, error))
      .then(() => {
        this.unfinished--;
        // This need not be stored, since `busy` is.
        this.state.again = this.asked = this.now;
        this.rescheduled();
      });
  }

  private async hasValue(watcher: ProjectionWatcher): Promise<boolean> {
    const { state, host } = this;
    const name = typeof watcher.projection === "string" ? watcher.projection : watcher.projection.name;
    const { seq, value, error } = await host.projections.get(name, watcher, { save: false });
    if (error !== undefined) throw new Error(`the projection "${name}" is stopped: ${error}`);
    const seen = watcher.when
      ? String(Boolean(watcher.when(value)))
      : host.core.store.codec.hash(new TextEncoder().encode(JSON.stringify(value)));
    state.cursor = seq;
    if (seen === state.seen) return false;
    if (watcher.when ? seen === "true" : state.seen !== undefined) state.pending = { seq, value };
    state.seen = seen;
    this.save();
    return state.pending !== undefined;
  }

  private async deliverValue(watcher: ProjectionWatcher | ProbeWatcher, attempt: number): Promise<void> {
    const { state, host } = this;
    const workspace = host.view();
    if (!state.pending && "probe" in watcher) {
      const value = (await inTime(watcher.probe(workspace))) ?? false;
      state.cursor = host.log.head;
      if (value === false) return;
      state.pending = { seq: state.cursor, value: JSON.parse(toJson(value)) };
      this.save();
    } else if (!state.pending && "projection" in watcher) {
      await this.hasValue(watcher);
    }
    if (state.pending) await inTime(watcher.handle({ ...structuredClone(state.pending), attempt, workspace }));
  }

  private save(): void {
    if (this.retired || this.host.core.closed.aborted) return;
    this.host.records.put(this.definition.name, this.state);
    this.savedCursor = this.state.cursor;
  }
}
