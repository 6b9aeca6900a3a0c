import type { BuiltInProjections, Frame, LiveEvent, Projected, Pull } from "../../../live/src/values.ts";
import { Connection, type SocketClass } from "./connection.ts";
import { type EventWindow, type Folding, LogWindow } from "./event-window.ts";
import { Http } from "./http.ts";
import { type ClientOptions, checkClientOptions } from "./options.ts";
import { ProjectionCell } from "./projection-cell.ts";
import { Cell, notify, type Store } from "./store.ts";

const PROJECTION_NAME = /^[A-Za-z][\w.-]{0,63}$/;

export interface ClientStatus {
  /** "offline" is retried. "refused" is final, as for a wrong token. */
  state: "connecting" | "live" | "offline" | "refused" | "closed";
  /** The head of the log, as last heard. */
  seq: number;
  error?: Error;
}

/** `skipped` says that events before these were passed over, so whatever was derived from events is stale. */
export type EventsListener = (events: readonly LiveEvent[], skipped: boolean) => void;

export interface LiveClient<Own = object> {
  readonly status: Store<ClientStatus>;
  readonly events: EventWindow;
  /** The same store for the same name. Its snapshot is undefined until the first value arrives. */
  projection<Name extends keyof (BuiltInProjections & Own) & string>(
    name: Name,
  ): Store<Projected<(BuiltInProjections & Own)[Name]> | undefined>;
  /** Offers a value from elsewhere, such as the reply of your own route. The higher sequence wins. */
  settle<Name extends keyof (BuiltInProjections & Own) & string>(
    name: Name,
    reply: Projected<(BuiltInProjections & Own)[Name]>,
  ): void;
  setTitle(title: string): Promise<Projected<string | null>>;
  /** Hears each pushed event once, wherever the window is. Returns how to stop. */
  onEvents(listener: EventsListener): () => void;
  /** Any JSON route of the workspace, such as `call("POST", "/undo", { exec })`. A refusal is a `ClientError`. */
  call<Reply = unknown>(method: string, route: string, body?: unknown, signal?: AbortSignal): Promise<Reply>;
  close(): void;
}

/** Connects at once. `Own` maps the names of your projections to their values. */
export function createClient<Own = object>(options: ClientOptions): LiveClient<Own> {
  checkClientOptions(options);
  return openClient(options);
}

/** For the inspector, whose window holds a run of commits as one event. */
export function openClient<Own = object>(options: ClientOptions, folding?: Folding): LiveClient<Own> {
  const { capacity = 1000 } = options;
  if (!Number.isSafeInteger(capacity) || capacity < 0) throw new RangeError("`capacity` must be a whole number");
  const http = new Http(options);
  const status = new Cell<ClientStatus>({ state: "connecting", seq: 0 });
  const cells = new Map<string, ProjectionCell>();
  const unanswered = new Set<string>();
  const listeners = new Set<EventsListener>();
  const window = new LogWindow(
    capacity,
    async (query) => {
      const search = Object.entries(query).map(([name, value]) => `${name}=${value}`);
      return (await http.call<{ events: LiveEvent[] }>("GET", `/events?${search.join("&")}`)).events;
    },
    folding,
  );
  let last: Pick<Pull, "identity" | "after" | "tick"> = {};

  function take(frame: Frame): void {
    // A workspace that was destroyed, or put back to an earlier time, counts from a lower number.
    if (last.identity !== undefined && (frame.identity !== last.identity || frame.seq < (last.after ?? 0))) {
      window.clear();
      for (const cell of cells.values()) cell.set(undefined);
      last = {};
    }
    // A tail may reach back over events that were pushed before.
    const unheard = frame.events.filter(({ seq }) => seq > (last.after ?? 0));
    last = { identity: frame.identity, after: frame.through, tick: frame.tick };
    for (const [name, pushed] of Object.entries(frame.projections)) {
      unanswered.delete(name);
      if (pushed) cells.get(name)?.offer(pushed);
      else cells.get(name)?.set(undefined);
    }
    window.take(frame);
    if (unheard.length > 0 || frame.tail) notify(listeners, unheard, frame.tail);
    const { state, seq } = status.getSnapshot();
    if (state !== "closed" && (state !== "live" || seq !== frame.seq)) status.set({ state: "live", seq: frame.seq });
  }

  const Socket = options.WebSocket === undefined ? (globalThis as { WebSocket?: SocketClass }).WebSocket : undefined;
  const connection = new Connection(
    http,
    {
      pull: () => ({
        ...last,
        ...(unanswered.size > 0 && { tick: undefined }),
        capacity,
        projections: [...cells.keys()],
      }),
      take,
      lost: (error, final) =>
        status.set({ state: final ? "refused" : "offline", seq: status.getSnapshot().seq, error }),
    },
    options.WebSocket ?? Socket,
    options.token,
  );

  function cellOf<Value>(name: string): ProjectionCell<Value> {
    if (!cells.has(name)) {
      // The workspace would refuse each pull that names it, which would end every other value too.
      if (!PROJECTION_NAME.test(name)) throw new RangeError(`no projection can be named ${JSON.stringify(name)}`);
      cells.set(name, new ProjectionCell());
      unanswered.add(name);
      connection.refresh();
    }
    return cells.get(name) as ProjectionCell<Value>;
  }

  return {
    status,
    events: window,
    projection: cellOf,
    settle: (name, reply) => cellOf(name).offer(reply),
    async setTitle(title) {
      const reply = await http.call<Projected<string | null>>("PUT", "/title", { title });
      cellOf("title").offer(reply);
      return reply;
    },
    onEvents(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    call: (method, route, body, signal) => http.call(method, route, body, signal),
    close() {
      connection.close();
      status.set({ state: "closed", seq: status.getSnapshot().seq });
    },
  };
}
