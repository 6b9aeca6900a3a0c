const DEGREE = 63;
const SHUFFLED = 512;
const MODULUS = 2 ** 31 - 1;

/** BSD's additive generator, with the shuffle that gawk puts after it, so that a seed gives gawk's numbers. */
export class RandomNumbers {
  seed = 1;
  private state = new Uint32Array(0);
  private at = 0;
  private shuffled = new Uint32Array(0);
  private last = 0;

  reseed(seed: number): void {
    this.seed = seed;
    this.state = new Uint32Array(DEGREE);
    let value = seed | 0;
    for (let i = 0; i < DEGREE; i++) {
      this.state[i] = value;
      value ||= 123_459_876;
      value = 16_807 * (value % 127_773) - 2836 * Math.trunc(value / 127_773);
      if (value < 0) value += MODULUS;
    }
    this.at = 0;
    this.shuffled = new Uint32Array(0);
    for (let i = 0; i < 10 * DEGREE; i++) this.shuffle();
  }

  next(): number {
    if (this.state.length === 0) this.reseed(this.seed);
    for (;;) {
      const number = 0.5 + (this.shuffle() / 2 ** 31 + this.shuffle()) / 2 ** 31 - 0.5;
      if (number < 1) return number;
    }
  }

  private step(): number {
    const { state, at } = this;
    this.at = (at + 1) % DEGREE;
    const sum = ((state[this.at] ?? 0) + (state[at] ?? 0)) >>> 0;
    state[this.at] = sum;
    return sum >>> 1;
  }

  private shuffle(): number {
    if (this.shuffled.length === 0) {
      this.shuffled = Uint32Array.from({ length: SHUFFLED }, () => this.step());
      this.last = this.step();
    }
    const at = this.last % SHUFFLED;
    this.last = this.shuffled[at] ?? 0;
    this.shuffled[at] = this.step();
    return this.last;
  }
}
