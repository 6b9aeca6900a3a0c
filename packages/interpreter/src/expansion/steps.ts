/**
 * Most words expand without waiting, and a promise for each would make loops slow. So an expansion is a generator,
 * which yields only when it must wait: for a command, for a directory, or to let other work run.
 */
import { Refusal } from "../../../process/src/errors.ts";

export type Steps<T> = Generator<() => Promise<unknown>, T, unknown>;

export function* waitFor<T>(start: () => Promise<T>): Steps<T> {
  return (yield start) as T;
}

export function complete<T>(steps: Steps<T>): T | Promise<T> {
  const first = steps.next();
  return first.done ? first.value : resume(steps, first);
}

async function resume<T>(steps: Steps<T>, first: ReturnType<Steps<T>["next"]>): Promise<T> {
  let step = first;
  while (!step.done) step = steps.next(await step.value());
  return step.value;
}

/** Marks a wait that only lets other work run, and can be left out. */
export const resting = (rest: () => Promise<void>) => Object.assign(rest, { optional: true });

export function completeNow<T>(steps: Steps<T>): T {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    if (!("optional" in step.value)) throw new Refusal("this shell runs no commands from a subscript within a value");
  }
}
