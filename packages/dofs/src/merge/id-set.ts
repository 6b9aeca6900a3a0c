/** Stored: the first id, then the step to each next end of a run. Ids that were made together cost two numbers. */
export type PackedIds = number[];

/** A set of ids that is small when they come in runs. */
export class IdSet implements Iterable<number> {
  /** Each run's first id, and the one after its last. */
  private readonly ends: number[] = [];

  constructor(packed: PackedIds) {
    for (const step of packed) this.ends.push((this.ends.at(-1) ?? 0) + step);
  }

  static pack(ids: Iterable<number>): PackedIds {
    const ends: number[] = [];
    for (const id of Float64Array.from(ids).sort()) {
      if (id <= (ends.at(-1) ?? Number.NEGATIVE_INFINITY)) ends[ends.length - 1] = id + 1;
      else ends.push(id, id + 1);
    }
    return ends.map((end, i) => end - (ends[i - 1] ?? 0));
  }

  has(id: number): boolean {
    let [low, high] = [0, this.ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.ends[middle] ?? id) <= id) low = middle + 1;
      else high = middle;
    }
    return low % 2 === 1;
  }

  *[Symbol.iterator](): Iterator<number> {
    for (let i = 0; i < this.ends.length; i += 2) {
      for (let id = this.ends[i] ?? 0; id < (this.ends[i + 1] ?? 0); id++) yield id;
    }
  }
}
