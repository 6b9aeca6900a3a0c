/** Running long work beside other requests. */
import type { Steps } from "../../dofs/src/index.ts";

/** workerd's clock stands still while code runs, so steps are counted and not timed. */
const STEPS_PER_TURN = 4;

export const pause = (ms = 0): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export async function runSteps<T>(steps: Steps<T>, closed: AbortSignal, between?: () => Promise<void>): Promise<T> {
  for (let count = 1; ; count++) {
    closed.throwIfAborted();
    const step = steps.next();
    await between?.();
    if (step.done) return step.value;
    if (count % STEPS_PER_TURN === 0) await pause();
  }
}

/** Runs work one piece at a time, in order. A failure is its own caller's alone. */
export class Turns {
  private last: Promise<unknown> = Promise.resolve();

  take<T>(work: () => Promise<T>): Promise<T> {
    const result = this.last.then(work, work);
    this.last = result;
    return result;
  }

  /** Resolves once all that has taken a turn so far is over. */
  idle(): Promise<unknown> {
    return Promise.allSettled([this.last]);
  }
}
