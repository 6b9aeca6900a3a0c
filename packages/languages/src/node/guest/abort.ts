import { EventEmitter } from "node:events";
import { type Callback, onlyOptions } from "./host.ts";
import { timerFunctions } from "./loop.ts";

const failure = (name: string, message: string, code: number): Error =>
  Object.assign(new Error(message), { name, code });

export class AbortSignal {
  aborted = false;
  reason: unknown;
  onabort: Callback | null = null;
  readonly #listeners = new EventEmitter().setMaxListeners(0);

  static abort(reason?: unknown): AbortSignal {
    return new AbortSignal().raise(reason);
  }

  static timeout(ms: number): AbortSignal {
    const signal = new AbortSignal();
    const raise = () => signal.raise(failure("TimeoutError", "The operation was aborted due to timeout", 23));
    timerFunctions.setTimeout(raise, ms).unref();
    return signal;
  }

  addEventListener(type: string, listener: Callback, options?: object): void {
    onlyOptions("addEventListener", options, "once passive");
    this.#listeners.off(type, listener).on(type, listener);
  }

  removeEventListener(type: string, listener: Callback): void {
    this.#listeners.off(type, listener);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  raise(reason: unknown = failure("AbortError", "This operation was aborted", 20)): this {
    if (this.aborted) return this;
    Object.assign(this, { aborted: true, reason });
    const event = { type: "abort", target: this };
    this.onabort?.(event);
    this.#listeners.emit("abort", event);
    return this;
  }
}

export class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    this.signal.raise(reason);
  }
}
