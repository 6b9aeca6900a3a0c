/** One attempt at an effect: running its handler, and judging a failure. */
import type { EventInput, WorkspaceView } from "../../workspace/src/index.ts";
import type { Attempt, LoopEvent } from "./ledger.ts";
import type { EffectContext, EffectHandler, RetryPolicy } from "./types.ts";

const DEFAULT_TIMEOUT_MS = 10 * 60_000;
const MAX_ASKED_WAIT_MS = 60 * 60_000;
const MAX_ERROR_CHARACTERS = 1000;
/** Each wait is longer by up to this share, so that workspaces which failed together do not come back together. */
const JITTER = 0.25;

/** Thrown by an effect, to say that trying again is useless, or how long to wait at least. */
export class EffectError extends Error {
  override readonly name = "EffectError";
  readonly retry: boolean;
  readonly retryAfterMs: number;

  constructor(message: string, options: { retry?: boolean; retryAfterMs?: number; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.retry = options.retry ?? true;
    this.retryAfterMs = options.retryAfterMs || 0;
  }
}

/** A stream's error may be a plain object. */
export const messageOf = (error: unknown): string =>
  String((Object(error) as { message?: unknown }).message ?? error).slice(0, MAX_ERROR_CHARACTERS);

/** The event for a failed attempt. The wait is counted from `time`. */
export function failure(attempt: Attempt, cause: unknown, policy: Required<RetryPolicy>, time: number): LoopEvent {
  const error = messageOf(cause);
  const { retry = true, retryAfterMs = 0 } = cause instanceof EffectError ? cause : {};
  if (!retry || attempt.attempt >= policy.attempts) return { phase: "failed", ...attempt, error };
  if (retryAfterMs > MAX_ASKED_WAIT_MS) {
    const wait = `It asked for a wait of ${Math.round(retryAfterMs / 60_000)} minutes, and an hour is the longest`;
    return { phase: "failed", ...attempt, error: `${error}. ${wait}` };
  }
  const backOff = Math.min(policy.maxMs, policy.firstMs * 2 ** (attempt.attempt - 1) * (1 + JITTER * Math.random()));
  return { phase: "retry", ...attempt, error, retryAt: Math.ceil(time + Math.max(backOff, retryAfterMs)) };
}

/** A view that fails once the workspace is closed. A plain one would make a destroyed workspace anew. */
export function untilClosed(workspace: WorkspaceView, closed: AbortSignal): WorkspaceView {
  return new Proxy(workspace, {
    get(target, name) {
      closed.throwIfAborted();
      const member: unknown = Reflect.get(target, name);
      if (name === "as") return (...marks: Parameters<WorkspaceView["as"]>) => untilClosed(target.as(...marks), closed);
      return typeof member === "function" ? member.bind(target) : member;
    },
  });
}

export type Outcome = { output: unknown; emitted: EventInput[] } | { error: unknown };

export interface Work extends Omit<EffectContext, "signal" | "emit"> {
  input: unknown;
  timeoutMs?: number;
}

/** Never rejects, and does not wait for a handler that ignores its signal. */
export async function runAttempt(handler: EffectHandler, work: Work, stop: AbortController): Promise<Outcome> {
  const { input, timeoutMs = DEFAULT_TIMEOUT_MS, ...context } = work;
  const { signal } = stop;
  const emitted: EventInput[] = [];
  const emit = (event: EventInput): void => void emitted.push({ ...event, scope: event.scope ?? work.scope });
  const stopped = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  // The timer also keeps the object from hibernating while the effect waits on a socket.
  const timer = setTimeout(() => stop.abort(new Error(`it did not finish in ${timeoutMs} ms`)), timeoutMs);
  try {
    const running = (async () => handler(input as never, { ...context, signal, emit }))();
    return { output: await Promise.race([stopped, running]), emitted };
  } catch (error) {
    return { error };
  } finally {
    clearTimeout(timer);
  }
}
