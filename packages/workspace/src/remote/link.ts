/** A way to send one call to a workspace, and the rule for sending it again. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { ViewOptions } from "../../../core/src/origin.ts";
import type { Traits } from "../calls/traits.ts";
import { aborted, type Input } from "./input.ts";

export const DEFAULT_RETRY_MS = 30_000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;

export interface Outgoing {
  name: string;
  traits: Traits;
  origin: ViewOptions;
  args: unknown[];
  /** It belongs in `args`, at `traits.input`. */
  input?: Input;
  /** What to do with the command that the call gives. Without it, the result is `{ id }`. */
  use?: ["events"] | ["result"] | ["kill", signal: unknown];
  /** No attempt starts after it has aborted. */
  signal?: AbortSignal;
}

/** A command's events, a watcher's, or the pieces of a stream. */
export interface Sequence<Item> {
  /** Where a watcher started. */
  cursor?: number;
  next(): Promise<IteratorResult<Item, undefined>>;
  close(): void;
}

export interface Link {
  /** Makes one attempt. It throws `Lost` if the link failed, and so does a sequence that it gives. */
  send(call: Outgoing): Promise<unknown>;
  /** For how long a lost call is tried again. */
  retryMs: number;
  /** Gives a command's handle the form that this link's callers need. */
  adapt?(handle: ReadableStream): object;
}

/** The link failed, and the workspace gave no answer. `sent` is false only if the call cannot have reached it. */
export class Lost extends Error {
  constructor(
    cause: unknown,
    readonly sent = true,
  ) {
    const { message = String(cause), cause: inner } = Object(cause) as Partial<Error>;
    super(inner instanceof Error && inner.message ? `${message}: ${inner.message}` : message, { cause });
  }
}

export const canRepeat = ({ traits, input, use }: Outgoing): boolean =>
  !!traits.repeat && !input && use?.[0] !== "kill";

/** Paces the attempts at one thing, and gives up when `retryMs` have passed since the first was lost. */
export class Backoff {
  private since: number | undefined;
  private pauseMs = FIRST_PAUSE_MS;

  constructor(private readonly retryMs: number) {}

  /** Gives false when the time is up. */
  async wait(): Promise<boolean> {
    this.since ??= Date.now();
    if (Date.now() - this.since >= this.retryMs) return false;
    await new Promise((resolve) => setTimeout(resolve, this.pauseMs * (0.5 + Math.random() / 2)));
    this.pauseMs = Math.min(2 * this.pauseMs, LONGEST_PAUSE_MS);
    return true;
  }
}

export const unavailable = (name: string, lost: Lost): Error =>
  new WorkspaceError("UNAVAILABLE", `${name} could not reach the workspace (${lost.message})`, { cause: lost.cause });

export function outcomeUnknown(what: string, lost: Error): Error {
  const detail = `the workspace did not answer (${lost.message}), so ${what} may or may not have been applied`;
  return new WorkspaceError("OUTCOME_UNKNOWN", `${detail}; check before you send it again`, { cause: lost.cause });
}

/** Sends the call until it is answered, but never so that it could be applied twice. */
export async function deliver(link: Link, call: Outgoing): Promise<unknown> {
  let backoff = new Backoff(link.retryMs);
  let mayHaveStarted = false;
  for (;;) {
    if (call.signal?.aborted && !mayHaveStarted) throw aborted(call.signal);
    const began = Date.now();
    try {
      return await link.send(call);
    } catch (error) {
      if (!(error instanceof Lost)) throw error;
      if (error.sent && !canRepeat(call)) throw outcomeUnknown(call.use?.[0] ?? call.name, error);
      mayHaveStarted ||= error.sent && call.name === "shell.exec";
      // A long command may outlast several restarts, and each gets the whole time.
      if (call.use && error.sent && Date.now() - began > LONGEST_PAUSE_MS) backoff = new Backoff(link.retryMs);
      if (await backoff.wait()) continue;
      if (!mayHaveStarted) throw unavailable(call.name, error);
      throw outcomeUnknown(`the command "${(call.args[1] as { id?: string }).id}"`, error);
    }
  }
}
