import { Killed } from "./errors.ts";

/** Linux's signals, from 1, without the `SIG`. */
export const SIGNALS =
  "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS".split(
    " ",
  );

export const SIGINT = 2;
export const SIGKILL = 9;
export const SIGPIPE = 13;
export const SIGTERM = 15;

/** Sends signals to one program. An `AbortSignal` aborts only once, so each names the one that follows it. */
export class SignalSender {
  private controller = new AbortController();
  /** What the program starts with. */
  readonly first = this.controller.signal;

  send(signal: number, alone = false): void {
    const { controller } = this;
    this.controller = new AbortController();
    controller.abort(new Killed(signal, this.controller.signal, alone));
  }
}

/** Hears every signal that a program gets, until the function that it returns is called. */
export function onSignals(first: AbortSignal, hear: (killed: Killed) => void): () => void {
  let current: AbortSignal | undefined = first;
  const listen = (): void => {
    while (current?.aborted) {
      const killed: Killed = current.reason instanceof Killed ? current.reason : new Killed(SIGKILL);
      current = killed.next;
      hear(killed);
    }
    current?.addEventListener("abort", listen, { once: true });
  };
  listen();
  return () => current?.removeEventListener("abort", listen);
}

/** Settles as `work` does, or rejects with the signal's reason if that comes first. */
export function unlessKilled<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const kill = (): void => reject(signal.reason);
    if (signal.aborted) kill();
    else signal.addEventListener("abort", kill, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", kill));
  });
}

export async function sleep(ms: number, signal: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    // A longer delay overflows, and the timer fires at once.
    await unlessKilled(new Promise((wake) => (timer = setTimeout(wake, Math.min(ms, 2 ** 31 - 1)))), signal);
  } finally {
    if (timer !== undefined) clearTimeout(timer);
  }
}
