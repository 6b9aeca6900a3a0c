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
