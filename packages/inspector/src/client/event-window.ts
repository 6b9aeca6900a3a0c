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

const EMPTY: WindowSnapshot = { events: [], hasOlder: false, hasNewer: false, loading: false };

export class LogWindow extends Cell<WindowSnapshot> implements EventWindow {
  /** How far the pushed frames have come. */
  private pushed = 0;
  private held = false;
  private queue: Promise<unknown> = Promise.resolve();
  /** Counts the workspaces seen, so that a page of a destroyed one is dropped. */
  private generation = 0;

  constructor(
    readonly capacity: number,
    private readonly read: PageReader,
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
      const page = await read({ before, limit: count });
      // Pushes may have moved the window's start meanwhile, and then the page no longer joins it.
      if (!page || this.first !== before) return;
      const { events, hasNewer } = this.getSnapshot();
      const joined = [...page, ...events];
      this.update({
        events: joined.slice(0, this.capacity),
        hasOlder: (page[0]?.seq ?? 1) > 1,
        hasNewer: hasNewer || joined.length > this.capacity,
      });
    });

  readonly loadNewer = (count = 200): Promise<void> =>
    this.load(async (read) => {
      if (!this.getSnapshot().hasNewer) return;
      const { pushed } = this;
      try {
        const page = await read({ after: this.last, limit: count });
        // With an empty page, whatever was pushed before the call has been archived.
        if (page) this.append(page, (page.at(-1)?.seq ?? pushed) < this.pushed);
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
    const overflows = snapshot.events.length + fresh.length > this.capacity;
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
    return this.getSnapshot().events[0]?.seq;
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
    const joined = [...events, ...page];
    this.update({
      events: joined.slice(-this.capacity),
      hasOlder: hasOlder || joined.length > this.capacity,
      hasNewer,
    });
  }

  private replace(page: LiveEvent[], hasNewer: boolean): void {
    const known = new Map(this.getSnapshot().events.map((event) => [event.seq, event]));
    const events = page.slice(-this.capacity).map((event) => known.get(event.seq) ?? event);
    this.update({ events, hasOlder: (events[0]?.seq ?? 1) > 1, hasNewer });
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
