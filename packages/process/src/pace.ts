/** About 10 ms of work. */
const UNITS_BETWEEN_RESTS = 1_000_000;

/**
 * Shares the thread. Nothing can interrupt JavaScript, so every loop counts its work here, and rests when told to:
 * only then can a kill arrive or another workspace be served. It counts work and not time, because in workerd the
 * clock stands still while code runs. A unit is about 10 ns: a byte handled in JavaScript, or a simple step.
 */
export class Pace {
  private spent = 0;

  constructor(private readonly afterRest: () => void = () => {}) {}

  /** Counts work, and says whether it is time to rest. */
  due(units: number): boolean {
    this.spent += units;
    return this.spent >= UNITS_BETWEEN_RESTS;
  }

  /** Lets other work run if that is due. Throws if the process was killed. */
  async rest(signal: AbortSignal): Promise<void> {
    if (this.spent >= UNITS_BETWEEN_RESTS) await this.pause();
    signal.throwIfAborted();
  }

  async pause(): Promise<void> {
    this.spent = 0;
    await new Promise((resolve) => setTimeout(resolve));
    this.afterRest();
  }
}
