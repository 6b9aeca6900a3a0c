const SAMPLES = 8;
/** A call that moves more than this, or that shares the link with as much, says little about the link's length. */
const QUIET_BYTES = 16 * 1024;

/** How long a small call takes when nothing else is on the link. */
export class RoundTrip {
  private readonly samples: number[] = [];
  private open = 0;

  /** @param bytesMoved All that was sent and received so far. */
  constructor(private readonly bytesMoved: () => number) {}

  /** The least of the last few, since any one of them may have waited for the authority. */
  get ms(): number {
    return this.samples.length > 0 ? Math.min(...this.samples) : 0;
  }

  async time<T>(call: () => Promise<T>): Promise<T> {
    const [alone, start, moved] = [this.open++ === 0, performance.now(), this.bytesMoved()];
    try {
      const result = await call();
      if (alone && this.bytesMoved() - moved <= QUIET_BYTES) this.samples.push(performance.now() - start);
      if (this.samples.length > SAMPLES) this.samples.shift();
      return result;
    } finally {
      this.open--;
    }
  }
}
