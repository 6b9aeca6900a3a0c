/** Packs bzip2, in its smallest blocks and with one Huffman table for each. The real tool packs tighter. */
import { ByteReader } from "../../../../formats/src/byte-reader.ts";
import type { Call } from "../../../../process/src/call.ts";
import {
  BLOCK_MARK,
  checksum,
  combined,
  END_MARK,
  GROUP,
  LEVEL_BYTES,
  LONGEST_CODE,
  moveToFront,
  RUN,
} from "./format.ts";

/** The counts after runs can add a quarter. */
const INPUT_BYTES = 0.75 * LEVEL_BYTES;

class Bits {
  readonly bytes: number[] = [];
  /** The bits of the byte that is begun, behind a 1. */
  private begun = 1;

  put(count: number, value: number): void {
    for (let bit = count - 1; bit >= 0; bit--) {
      this.begun = (this.begun << 1) | ((value >>> bit) & 1);
      if (this.begun < 256) continue;
      this.bytes.push(this.begun - 256);
      this.begun = 1;
    }
  }
}

function withCounts(bytes: Uint8Array): Uint8Array {
  const result: number[] = [];
  for (let [at, length] = [0, 1]; at < bytes.length; at += length) {
    for (length = 1; length < 255 && bytes[at + length] === bytes[at]; ) length++;
    for (let i = 0; i < Math.min(length, RUN); i++) result.push(bytes[at] as number);
    if (length >= RUN) result.push(length - RUN);
  }
  return Uint8Array.from(result);
}

/** Where each rotation starts, in sorted order. Each round sorts by twice as many bytes as the one before. */
async function sortRotations(call: Call, block: Uint8Array): Promise<Uint32Array> {
  const size = block.length;
  let ranks = Uint32Array.from(block);
  const order = ranks.map((_, i) => i);
  for (let known = 0; known < size; known = 2 * known || 1) {
    const old = ranks;
    const starts = new Uint32Array(size + 257);
    for (const rank of old) (starts[rank + 1] as number)++;
    for (let i = 1; i < starts.length; i++) (starts[i] as number) += starts[i - 1] as number;
    for (const start of order.map((later) => (later + size - known) % size))
      order[(starts[old[start] as number] as number)++] = start;
    ranks = new Uint32Array(size);
    let rank = 0;
    for (let i = 1; i < size; i++) {
      const a = order[i - 1] as number;
      const b = order[i] as number;
      if (old[a] !== old[b] || old[(a + known) % size] !== old[(b + known) % size]) rank++;
      ranks[b] = rank;
    }
    if (call.due(10 * size)) await call.rest();
    if (rank === size - 1) break;
  }
  return order;
}

/** Each byte as its place among the recent ones, and repeats as a count in the digits 1 and 2. */
function symbolsOf(column: Uint8Array, used: Uint8Array): number[] {
  const recent = used.slice();
  const symbols: number[] = [];
  for (let at = 0; ; at++) {
    let repeats = 0;
    for (; column[at] === recent[0]; at++) repeats++;
    for (; repeats > 0; repeats = (repeats - 1) >> 1) symbols.push((repeats - 1) & 1);
    if (at === column.length) return [...symbols, used.length + 1];
    const index = recent.indexOf(column[at] as number);
    moveToFront(recent, index);
    symbols.push(index + 1);
  }
}

function codeLengths(weights: number[]): number[] {
  const lengths = weights.map(() => 0);
  const trees = weights.map((weight, symbol) => ({ weight, symbols: [symbol] }));
  while (trees.length > 1) {
    const lightest = trees.sort((a, b) => b.weight - a.weight).splice(-2);
    const symbols = lightest.flatMap((tree) => tree.symbols);
    for (const symbol of symbols) (lengths[symbol] as number)++;
    trees.push({ weight: lightest.reduce((sum, { weight }) => sum + weight, 0), symbols });
  }
  return Math.max(...lengths) > LONGEST_CODE ? codeLengths(weights.map((weight) => 1 + (weight >> 1))) : lengths;
}

function putSymbols(bits: Bits, symbols: number[], size: number): void {
  const weights = Array<number>(size).fill(1);
  for (const symbol of symbols) (weights[symbol] as number)++;
  const lengths = codeLengths(weights);
  // The format wants two tables. Every group chooses the first.
  const groups = Math.ceil(symbols.length / GROUP);
  bits.put(3, 2);
  bits.put(15, groups);
  bits.put(groups, 0);
  for (let table = 0; table < 2; table++) {
    let current = 1;
    bits.put(5, current);
    for (const length of lengths) {
      for (; current !== length; current += Math.sign(length - current)) bits.put(2, current < length ? 2 : 3);
      bits.put(1, 0);
    }
  }
  const codes = lengths.map(() => 0);
  for (let [length, code] = [1, 0]; length <= LONGEST_CODE; length++, code *= 2) {
    for (const [symbol, own] of lengths.entries()) if (own === length) codes[symbol] = code++;
  }
  for (const symbol of symbols) bits.put(lengths[symbol] as number, codes[symbol] as number);
}

async function putBlock(call: Call, bits: Bits, block: Uint8Array): Promise<void> {
  const order = await sortRotations(call, block);
  // The first of these bits says that the block is not randomized.
  bits.put(25, order.indexOf(0));
  const used = Uint8Array.from(new Set(block)).sort();
  const rows = Array<number>(16).fill(0);
  for (const byte of used) (rows[byte >> 4] as number) |= 0x8000 >> (byte & 15);
  for (const row of rows) bits.put(1, Number(row > 0));
  for (const row of rows) if (row > 0) bits.put(16, row);
  const column = block.map((_, i) => block.at((order[i] as number) - 1) as number);
  putSymbols(bits, symbolsOf(column, used), used.length + 2);
}

export async function* packBzip2(call: Call, source: AsyncIterator<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = new ByteReader(source);
  const bits = new Bits();
  const putMark = (mark: readonly number[], crc: number): void => {
    for (const half of mark) bits.put(24, half);
    bits.put(32, crc);
  };
  for (const letter of "BZh1") bits.put(8, letter.charCodeAt(0));
  let total = 0;
  try {
    for (let bytes = await reader.upTo(INPUT_BYTES); bytes.length > 0; bytes = await reader.upTo(INPUT_BYTES)) {
      const crc = checksum(bytes);
      total = combined(total, crc);
      putMark(BLOCK_MARK, crc);
      await putBlock(call, bits, withCounts(bytes));
      yield Uint8Array.from(bits.bytes.splice(0));
      if (call.due(30 * bytes.length)) await call.rest();
    }
  } finally {
    await source.return?.();
  }
  putMark(END_MARK, total);
  bits.put(7, 0);
  yield Uint8Array.from(bits.bytes);
}
