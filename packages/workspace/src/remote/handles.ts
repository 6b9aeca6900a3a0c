/** A remote command and a remote watcher. Each keeps only its place, so it goes on from there over a new link. */
import { streamOf } from "../../../exec/src/shell/handle.ts";
import type { AttachOptions, ExecEvent, ExecResult } from "../../../exec/src/shell/types.ts";
import type { WatchEvent } from "../../../vfs/src/types.ts";
import type { ResumingWatcher } from "../api.ts";
import { aborted, type Input } from "./input.ts";
import { Backoff, Lost, type Outgoing, type Sequence, unavailable } from "./link.ts";

const DONE = { done: true, value: undefined } as const;
/** A sequence that lasted this long was healthy, so its loss begins a new outage. */
const HEALTHY_MS = 1000;

/** The items after `cursor`, from as many sequences as it takes. */
class Resuming<Item extends { seq: number }> {
  private sequence: Promise<Sequence<Item>> | undefined;
  private turn: Promise<unknown> = Promise.resolve();
  private readonly closing = new AbortController();

  constructor(
    private readonly name: string,
    private readonly retryMs: number,
    private readonly open: (after: number | undefined, closed: AbortSignal) => Promise<unknown>,
    public cursor?: number,
  ) {}

  async start(): Promise<Sequence<Item>> {
    this.sequence ??= this.open(this.cursor, this.closing.signal) as Promise<Sequence<Item>>;
    const sequence = await this.sequence;
    this.cursor ??= sequence.cursor;
    return sequence;
  }

  next(): Promise<IteratorResult<Item, undefined>> {
    const next = this.turn.then(() => this.read());
    this.turn = Promise.allSettled([next]);
    return next;
  }

  async return(): Promise<IteratorResult<Item, undefined>> {
    this.closing.abort();
    // If it never opened there is nothing to close, and whoever read it has the error.
    void Promise.allSettled([this.sequence?.then((sequence) => sequence.close())]);
    return DONE;
  }

  private async read(): Promise<IteratorResult<Item, undefined>> {
    const { signal } = this.closing;
    for (let backoff = new Backoff(this.retryMs); !signal.aborted; ) {
      const began = Date.now();
      try {
        const { done, value } = await (await this.start()).next();
        if (done || signal.aborted) break;
        this.cursor = value.seq;
        return { done: false, value };
      } catch (error) {
        this.sequence = undefined;
        if (signal.aborted) break;
        if (!(error instanceof Lost)) throw error;
        if (Date.now() - began > HEALTHY_MS) backoff = new Backoff(this.retryMs);
        if (!(await backoff.wait())) throw unavailable(this.name, error);
      }
    }
    return this.return();
  }
}

export interface CommandSource {
  id: string;
  /** The `seq` that its events start after. */
  after?: number;
  retryMs: number;
  signal?: AbortSignal;
  input?: Input;
  /** Finds the command again with `shell.get`, and uses it. */
  attach(use: Outgoing["use"], resume?: AttachOptions["resume"], closed?: AbortSignal): Promise<unknown>;
}

export function remoteCommand({ id, after, retryMs, signal, input, attach }: CommandSource): ReadableStream {
  const open = (seq: number | undefined, closed: AbortSignal) => attach(["events"], seq, closed);
  const events = new Resuming<ExecEvent>(`the command "${id}"`, retryMs, open, after);
  const kill = async (name?: string): Promise<void> => void (await attach(["kill", name]));
  // If the kill cannot be sent, neither can the request for the result, which says so.
  const onAbort = (): void => void Promise.allSettled([kill()]);
  const release = (): void => {
    signal?.removeEventListener("abort", onAbort);
    input?.close();
  };
  const unlessBroken = <T>(work: Promise<T>): Promise<T> => (input ? Promise.race([work, input.broken]) : work);
  if (signal?.aborted) onAbort();
  else signal?.addEventListener("abort", onAbort, { once: true });

  async function next(): Promise<IteratorResult<ExecEvent, undefined>> {
    const step = await unlessBroken(events.next());
    if (step.value?.name === "exit") {
      release();
      // Reading on to the end frees the socket, where closing would reset it.
      void Promise.allSettled([events.next()]);
    }
    return step;
  }

  let outcome: Promise<ExecResult> | undefined;
  async function result(): Promise<ExecResult> {
    try {
      outcome ??= unlessBroken(attach(["result"]) as Promise<ExecResult>);
      const ended = await outcome;
      release();
      return ended;
    } catch (error) {
      // The workspace may be back by the next time that it is asked.
      outcome = undefined;
      throw error;
    }
  }

  const stream = streamOf(() => ({ next, return: () => events.return() }));
  return Object.assign(stream, { id, next, result, kill, [Symbol.dispose]: () => void events.return() });
}

export function remoteWatcher(
  retryMs: number,
  signal: AbortSignal | undefined,
  open: (after: number | undefined, closed: AbortSignal) => Promise<unknown>,
): { watcher: ResumingWatcher & Promise<ResumingWatcher>; started: Promise<unknown> } {
  const events = new Resuming<WatchEvent>("fs.watch", retryMs, open);
  const end = (): Promise<IteratorResult<WatchEvent>> => {
    signal?.removeEventListener("abort", end);
    return events.return();
  };
  signal?.addEventListener("abort", end);
  if (signal?.aborted) void end();
  const watcher: ResumingWatcher = {
    get cursor() {
      return events.cursor ?? 0;
    },
    async next() {
      const step = await events.next();
      if (signal?.aborted) throw aborted(signal);
      return step;
    },
    return: end,
    close: async () => void (await end()),
    [Symbol.asyncIterator]: () => watcher,
    [Symbol.dispose]: () => void end(),
  };
  const ready = (signal?.aborted ? Promise.resolve() : events.start()).then(() => watcher);
  // A failure to start also reaches whoever does not await the watcher, at its first `next()`.
  const started = Promise.allSettled([ready]);
  const both = Object.defineProperties(ready, Object.getOwnPropertyDescriptors(watcher));
  return { watcher: both as ResumingWatcher & Promise<ResumingWatcher>, started };
}
