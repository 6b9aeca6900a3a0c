import { Buffer } from "node:buffer";
import type { Call } from "../call.ts";
import { Refusal } from "../errors.ts";

export type Pacer = Pick<Call, "due" | "rest">;

const NEWLINE = 10;
/** A comparison keeps a dozen numbers for each line of both files, and the isolate has 128 MB. */
const MAX_LINES = 1_000_000;

/** A text and where its lines start. A line includes its newline, which the last may lack. */
export class Lines {
  readonly count: number;

  /** `starts` ends with the length of the text. */
  private constructor(
    readonly bytes: Buffer,
    readonly starts: Int32Array,
  ) {
    this.count = starts.length - 1;
  }

  static async of(content: Uint8Array, pacer: Pacer): Promise<Lines> {
    const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
    const starts = [0];
    for (let at = 0; at < bytes.length; ) {
      at = bytes.indexOf(NEWLINE, at) + 1 || bytes.length;
      if (starts.push(at) > MAX_LINES + 1) throw new Refusal(`this shell compares files of at most ${MAX_LINES} lines`);
      if (pacer.due(10)) await pacer.rest();
    }
    return new Lines(bytes, Int32Array.from(starts));
  }

  /** Lines count from 0. */
  at(line: number): Buffer {
    return this.range(line, line + 1);
  }

  range(start: number, end: number): Buffer {
    return this.bytes.subarray(this.starts[start], this.starts[end]);
  }

  /** A character for each byte. */
  latin1(line: number): string {
    return this.bytes.toString("latin1", this.starts[line], this.starts[line + 1]);
  }

  equals(line: number, other: Lines, otherLine: number): boolean {
    const [start, end] = [this.starts[line] ?? 0, this.starts[line + 1] ?? 0];
    const shift = (other.starts[otherLine] ?? 0) - start;
    if (other.starts[otherLine + 1] !== end + shift) return false;
    for (let at = start; at < end; at++) if (this.bytes[at] !== other.bytes[at + shift]) return false;
    return true;
  }

  /** FNV-1a. */
  hash(line: number, seed: number): number {
    let hash = seed;
    for (let at = this.starts[line] ?? 0, end = this.starts[line + 1] ?? 0; at < end; at++) {
      hash = Math.imul(hash ^ (this.bytes[at] ?? 0), 0x01000193);
    }
    return hash ^ (hash >>> 15);
  }

  lengthOf(line: number): number {
    return (this.starts[line + 1] ?? 0) - (this.starts[line] ?? 0);
  }
}

/** The lines of a text from `start` up to `end`. */
export type Stretch = [lines: Lines, start: number, end: number];

/** Gives equal lines equal numbers, all less than the number of lines in both stretches. */
export async function numberLines(a: Stretch, b: Stretch, pacer: Pacer): Promise<[Int32Array, Int32Array]> {
  const [[first, firstStart, firstEnd], [second, secondStart, secondEnd]] = [a, b];
  const split = firstEnd - firstStart;
  const numbers = new Int32Array(split + secondEnd - secondStart);
  const linesOf = (index: number): Lines => (index < split ? first : second);
  const lineOf = (index: number): number => (index < split ? firstStart + index : secondStart + index - split);
  // Each slot holds the first line seen with some content, whose index is also the number for that content.
  const slots = new Int32Array(2 ** Math.ceil(Math.log2(1.5 * numbers.length + 2))).fill(-1);
  const mask = slots.length - 1;
  const seed = (Math.random() * 2 ** 32) | 0;
  for (let index = 0; index < numbers.length; index++) {
    const lines = linesOf(index);
    const line = lineOf(index);
    for (let slot = lines.hash(line, seed) & mask; ; slot = (slot + 1) & mask) {
      if (pacer.due(5 + lines.lengthOf(line))) await pacer.rest();
      const seen = slots[slot] ?? -1;
      if (seen < 0) slots[slot] = index;
      else if (!lines.equals(line, linesOf(seen), lineOf(seen))) continue;
      numbers[index] = seen < 0 ? index : seen;
      break;
    }
  }
  return [numbers.subarray(0, split), numbers.subarray(split)];
}
