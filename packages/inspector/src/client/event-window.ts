/** A bounded run of the log with no holes, which follows the head or pages away from it. */
import type { Frame, LiveEvent } from "../../../live/src/values.ts";
import { ClientError } from "./http.ts";
import { Cell, type Store } from "./store.ts";

const MAX_PAGE = 1000;

export interface WindowSnapshot {
  /** Oldest first. An event stays the same object for as long as it is in the window. */
  events: readonly LiveEvent[];
  hasOlder: boolean;
  /** The window has left the head, and takes no pushed events until it is back. */
  hasNewer: boolean;
  loading: boolean;
}

export interface EventWindow extends Store<WindowSnapshot> {
  /** Adds the page before the first event. A full window drops its newest. */
  loadOlder(count?: number): Promise<void>;
  /** Adds the page after the last event. A full window drops its oldest. */
  loadNewer(count?: number): Promise<void>;
  /** Goes back to the head. */
  loadLatest(): Promise<void>;
  /** While held, as when the reader has scrolled up, a full window leaves the head and keeps its oldest events. */
  hold(held: boolean): void;
}

export type PageReader = (query: { before?: number; after?: number; limit: number }) => Promise<LiveEvent[]>;

/** Gives undefined if the workspace was replaced meanwhile. */
type Read = (query: Parameters<PageReader>[0]) => Promise<LiveEvent[] | undefined>;

/** An event that may stand for all from `since` up to its own `seq`. */
export type Folded = LiveEvent & { since?: number };

export interface Folding {
  /** Joins neighbours into one event. It gives back the same objects for those that it leaves alone. */
  fold(events: Folded[]): Folded[];
  /** How much of the window's capacity the event takes. */
  weigh(event: Folded): number;
}

const UNFOLDED: Folding = { fold: (events) => events, weigh: () => 1 };

const startOf = (event: Folded | undefined): number | undefined => event?.since ?? event?.seq;

const EMPTY: WindowSnapshot = { events: [], hasOlder: false, hasNewer: false, loading: false };

export class LogWindow extends Cell<WindowSnapshot> implements EventWindow {
  /** How far the pushed frames have come. */
  private pushed = 0;
  private held = false;
  /** Whether the last page folded into little, so that the next had better be a large one. */
  private isSparse = false;
  private queue: Promise<unknown> = Promise.resolve();
  /** Counts the workspaces seen, so that a page of a destroyed one is dropped. */
  private generation = 0;

  constructor(
    readonly capacity: number,
    private readonly read: PageReader,
    private readonly folding = UNFOLDED,
  ) {
    super(EMPTY);
  }

  readonly hold = (held: boolean): void => {
    this.held = held;
  };

  readonly loadOlder = (count = 200): Promise<void> =>
    this.load(async (read) => {
      const before = this.first;
      if (before === undefined || !this.getSnapshot().hasOlder) return;
      const page = await read({ before, limit: this.isSparse ? MAX_PAGE : count });
      // Pushes may have moved the window's start meanwhile, and then the page no longer joins it.
      if (!page || this.first !== before) return;
      const { events, hasNewer } = this.getSnapshot();
      const added = this.lastOf(this.foldPage(page), count);
      const joined = this.folding.fold([...added, ...events]);
      const kept = this.firstOf(joined, this.capacity);
      this.update({
        events: kept,
        hasOlder: (startOf(added[0]) ?? 1) > 1,
        hasNewer: hasNewer || kept.length < joined.length,
      });
    });

  readonly loadNewer = (count = 200): Promise<void> =>
    this.load(async (read) => {
      if (!this.getSnapshot().hasNewer) return;
      const { pushed } = this;
      try {
        const page = await read({ after: this.last, limit: this.isSparse ? MAX_PAGE : count });
        const added = page && this.firstOf(this.foldPage(page), count);
        // With an empty page, whatever was pushed before the call has been archived.
        if (added) this.append(added, (added.at(-1)?.seq ?? pushed) < this.pushed);
      } catch (error) {
        if (!(error instanceof ClientError && error.code === "CURSOR_EXPIRED")) throw error;
        await this.rejoin(read);
      }
    });

  readonly loadLatest = (): Promise<void> =>
    this.load(async (read) => {
      if (this.getSnapshot().hasNewer) await this.rejoin(read);
    });

  take({ events, through, tail }: Pick<Frame, "events" | "through" | "tail">): void {
    this.pushed = Math.max(this.pushed, through);
    const snapshot = this.getSnapshot();
    const fresh = events.filter(({ seq }) => seq > this.last);
    if (snapshot.hasNewer || fresh.length === 0) return;
    const joins = !tail || (snapshot.events.length > 0 && (events[0]?.seq ?? 0) <= this.last + 1);
    const joined = this.folding.fold([...snapshot.events, ...fresh]);
    const overflows = this.lastOf(joined, this.capacity).length < joined.length;
    if (this.held && snapshot.events.length > 0 && (overflows || !joins)) this.update({ hasNewer: true });
    else if (joins) this.append(fresh, false);
    else this.replace(events, false);
  }

  clear(): void {
    this.generation++;
    this.pushed = 0;
    this.set(EMPTY);
  }

  private get first(): number | undefined {
    return startOf(this.getSnapshot().events[0]);
  }

  private get last(): number {
    return this.getSnapshot().events.at(-1)?.seq ?? 0;
  }

  private async rejoin(read: Read): Promise<void> {
    let page = await read({ before: Number.MAX_SAFE_INTEGER, limit: 200 });
    if (page) this.replace(page, true);
    while (page?.length && this.last < this.pushed) {
      page = await read({ after: this.last, limit: MAX_PAGE });
      if (page) this.append(page, true);
    }
    if (page) this.update({ hasNewer: false });
  }

  private append(page: LiveEvent[], hasNewer: boolean): void {
    const { events, hasOlder } = this.getSnapshot();
    const joined = this.folding.fold([...events, ...page]);
    const kept = this.lastOf(joined, this.capacity);
    this.update({ events: kept, hasOlder: hasOlder || kept.length < joined.length, hasNewer });
  }

  private foldPage(page: LiveEvent[]): Folded[] {
    const folded = this.folding.fold(page);
    this.isSparse = folded.length < page.length / 4;
    return folded;
  }

  private firstOf(events: Folded[], room: number): Folded[] {
    let taken = 0;
    return events.filter((event) => {
      const fits = taken < room;
      taken += this.folding.weigh(event);
      return fits;
    });
  }

  private lastOf(events: Folded[], room: number): Folded[] {
    return this.firstOf(events.toReversed(), room).reverse();
  }

  private replace(page: LiveEvent[], hasNewer: boolean): void {
    const held: readonly Folded[] = this.getSnapshot().events;
    const known = new Map(held.filter(({ since }) => since === undefined).map((event) => [event.seq, event]));
    const events = this.lastOf(this.folding.fold(page.map((event) => known.get(event.seq) ?? event)), this.capacity);
    this.update({ events, hasOlder: (startOf(events[0]) ?? 1) > 1, hasNewer });
  }

  private update(change: Partial<WindowSnapshot>): void {
    this.set({ ...this.getSnapshot(), ...change });
  }

  /** Loads run one at a time. */
  private load(work: (read: Read) => Promise<void>): Promise<void> {
    const run = (): Promise<void> => {
      const { generation } = this;
      return work(async (query) => {
        this.update({ loading: true });
        const page = await this.read({ ...query, limit: Math.min(query.limit, this.capacity, MAX_PAGE) });
        return generation === this.generation ? page : undefined;
      }).finally(() => this.getSnapshot().loading && this.update({ loading: false }));
    };
    const result = this.queue.then(run, run);
    this.queue = result;
    return result;
  }
}
