import type { Hash } from "../model.ts";
import { slotRange } from "../tables/chunks.ts";

const FIRST_CAPACITY = 1024;

/**
 * The hash prefixes of a run of chunks, each with a mark. Chunks that share a prefix are spared together. Marks live in
 * memory, since a mark in a table would cost two rows written for every chunk that stays.
 */
export class MarkedChunks {
  count = 0;
  private prefixes = new Float64Array(FIRST_CAPACITY);
  private marked = new Uint8Array(0);

  add(hash: Hash): void {
    if (this.count === this.prefixes.length) {
      const grown = new Float64Array(2 * this.count);
      grown.set(this.prefixes);
      this.prefixes = grown;
    }
    this.prefixes[this.count++] = slotRange(hash)[0];
  }

  /** Call it after the last `add`, and before the first `mark`. */
  seal(): void {
    this.prefixes.subarray(0, this.count).sort();
    this.marked = new Uint8Array(this.count);
  }

  mark(hash: Hash): void {
    const index = this.indexOf(hash);
    if (index >= 0) this.marked[index] = 1;
  }

  /** False also for a chunk that is not of this run, or was stored after the run was listed. */
  isUnmarked(hash: Hash): boolean {
    const index = this.indexOf(hash);
    return index >= 0 && !this.marked[index];
  }

  private indexOf(hash: Hash): number {
    const [prefix] = slotRange(hash);
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.prefixes[middle] ?? prefix) < prefix) low = middle + 1;
      else high = middle;
    }
    return low < this.count && this.prefixes[low] === prefix ? low : -1;
  }
}
