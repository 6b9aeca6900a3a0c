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
