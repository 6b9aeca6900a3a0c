/** Runs a few tasks at once. After a failure it starts no more. */
export class Pool {
  readonly #running = new Set<Promise<void>>();
  readonly #failures: unknown[] = [];

  constructor(private readonly size: number) {}

  /** Resolves once the task has started. */
  async add(task: () => Promise<unknown>): Promise<void> {
    while (this.#running.size >= this.size) await Promise.race(this.#running);
    if (this.#failures.length > 0) await this.drain();
    const running: Promise<void> = task()
      .catch((error: unknown) => this.#failures.push(error))
      .then(() => void this.#running.delete(running));
    this.#running.add(running);
  }

  /** Waits for all that runs, and throws the first failure. */
  async drain(): Promise<void> {
    await Promise.all(this.#running);
    if (this.#failures.length > 0) throw this.#failures[0];
  }
}
