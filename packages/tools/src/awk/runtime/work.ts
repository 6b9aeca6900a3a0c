/**
 * Whatever may have to wait is a generator, which costs far less than a promise when it does not wait after all.
 * It yields a promise to wait for, or nothing to rest.
 */
export type Work<T = void> = Generator<Promise<void> | undefined, T, void>;

export function* wait<T>(promise: Promise<T>): Work<T> {
  let result: T | undefined;
  yield promise.then((value) => {
    result = value;
  });
  return result as T;
}

/** For work that is known to be short, and that waits for nothing. */
export function atOnce<T>(work: Work<T>): T {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

export async function perform<T>(work: Work<T>, rest: () => Promise<void>): Promise<T> {
  let step = work.next();
  while (!step.done) {
    step = await (step.value ?? rest()).then(
      () => work.next(),
      (error) => work.throw(error),
    );
  }
  return step.value;
}
