/** Unpacks bzip2, and rests as it goes. */
import type { ByteReader } from "../../../../formats/src/byte-reader.ts";
import type { Call } from "../../../../process/src/call.ts";
import { concat, toLatin1 } from "../../../../process/src/text.ts";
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

/** Bad input, in bzip2's words. */
export class Bzip2Failure extends Error {}

const PIECE = 65_536;
/** More than the tables at the start of a block take. */
const LOOKAHEAD = 65_536;
const damaged = (): Error => new Bzip2Failure("Data integrity error when decompressing.");

class Bits {
  private bytes: Uint8Array = new Uint8Array();
  private at = 0;
  private ended = false;

  constructor(private readonly reader: ByteReader) {}

  /** Reading cannot wait, so the caller awaits `fill` whenever this says so. */
  get isLow(): boolean {
    return !this.ended && this.bytes.length - (this.at >> 3) < LOOKAHEAD;
  }

  async fill(): Promise<void> {
    const more = await this.reader.upTo(2 * LOOKAHEAD);
    this.ended = more.length < 2 * LOOKAHEAD;
    this.bytes = concat([this.bytes.subarray(this.at >> 3), more]);
    this.at &= 7;
  }

  take(count: number): number {
    let value = 0;
    for (const end = this.at + count; this.at < end; this.at++) {
      const byte = this.bytes[this.at >> 3];
      if (byte === undefined) throw new Bzip2Failure("Compressed file ends unexpectedly");
      value = (value << 1) | ((byte >> (7 - (this.at & 7))) & 1);
    }
    return value;
  }

  /** The level of the stream that starts at the next whole byte, if one does. */
  nextStream(): number | undefined {
    const start = (this.at + 7) >> 3;
    const level = /^BZh([1-9])/.exec(toLatin1(this.bytes.subarray(start, start + 4)))?.[1];
    this.at = 8 * (start + 4);
    return level ? Number(level) : undefined;
  }
}

/** Reads a Huffman table, and gives the function that reads one symbol with it. */
function readTable(bits: Bits, size: number): () => number {
  const byLength = Array.from({ length: LONGEST_CODE }, (): number[] => []);
  for (let [symbol, length] = [0, bits.take(5)]; symbol < size; symbol++) {
    while (byLength[length - 1] && bits.take(1)) length += bits.take(1) ? -1 : 1;
    if (!byLength[length - 1]?.push(symbol)) throw damaged();
  }
  return () => {
    let rank = 0;
    for (const symbols of byLength) {
      rank = 2 * rank + bits.take(1);
      if (rank < symbols.length) return symbols[rank] as number;
      rank -= symbols.length;
    }
    throw damaged();
  };
}

/** The last byte of each of the block's sorted rotations. */
async function readLastColumn(call: Call, bits: Bits, room: number): Promise<Uint8Array> {
  const marked = (): number[] => Array.from({ length: 16 }, (_, i) => i).filter(() => bits.take(1));
  const recent = Uint8Array.from(marked().flatMap((high) => marked().map((low) => 16 * high + low)));
  const order = Uint8Array.from({ length: bits.take(3) }, (_, i) => i);
  if (recent.length === 0 || order.length < 2 || order.length > 6) throw damaged();
  const choices = Array.from({ length: bits.take(15) }, () => {
    let index = 0;
    while (bits.take(1)) if (++index >= order.length) throw damaged();
    return moveToFront(order, index);
  });
  const tables = Array.from(order, () => readTable(bits, recent.length + 2));
  call.due(50_000 + 10 * choices.length);

  const column = new Uint8Array(room);
  let [size, weight] = [0, 1];
  for (const choice of choices) {
    if (bits.isLow) await bits.fill();
    if (call.due(20 * GROUP)) await call.rest();
    for (let left = GROUP; left > 0; left--) {
      const symbol = (tables[choice] as () => number)();
      if (symbol > recent.length) return column.subarray(0, size);
      // The symbols 0 and 1 are the digits, worth 1 and 2, of a count of repeats.
      const count = symbol < 2 ? weight << symbol : 1;
      weight = symbol < 2 ? 2 * weight : 1;
      if (size + count > room) throw damaged();
      if (symbol < 2) column.fill(recent[0] as number, size, size + count);
      else column[size] = moveToFront(recent, symbol - 1);
      size += count;
    }
  }
  throw damaged();
}

/** Undoes the sort, and then the counts after runs. */
function* unsorted(column: Uint8Array, origin: number): Generator<Uint8Array> {
  const starts = new Uint32Array(257);
  for (const byte of column) (starts[byte + 1] as number)++;
  for (let byte = 1; byte < 256; byte++) (starts[byte] as number) += starts[byte - 1] as number;
  const next = new Uint32Array(column.length);
  for (let i = 0; i < column.length; i++) next[(starts[column[i] as number] as number)++] = i;
  for (let [left, at, previous, equal] = [column.length, origin, -1, 0]; left > 0; ) {
    const piece = new Uint8Array(PIECE + 255);
    let size = 0;
    for (; left > 0 && size < PIECE; left--) {
      at = next[at] as number;
      const byte = column[at] as number;
      if (equal === RUN) {
        piece.fill(previous, size, size + byte);
        size += byte;
        equal = 0;
      } else {
        equal = byte === previous ? equal + 1 : 1;
        previous = byte;
        piece[size++] = byte;
      }
    }
    yield piece.subarray(0, size);
  }
}

/** The content of every stream, up to the first byte that starts none. */
export async function* unpackBzip2(call: Call, reader: ByteReader): AsyncGenerator<Uint8Array> {
  const bits = new Bits(reader);
  await bits.fill();
  let level = bits.nextStream();
  if (!level) throw new Bzip2Failure("(stdin) is not a bzip2 file.");
  for (let total = 0; level; ) {
    if (bits.isLow) await bits.fill();
    if (call.due(1000)) await call.rest();
    const [mark, expected] = [String([bits.take(24), bits.take(24)]), bits.take(32)];
    if (mark === String(END_MARK) && expected === total) {
      [level, total] = [bits.nextStream(), 0];
      continue;
    }
    const [isRandomized, origin] = [bits.take(1), bits.take(24)];
    if (mark !== String(BLOCK_MARK) || isRandomized) throw damaged();
    const column = await readLastColumn(call, bits, level * LEVEL_BYTES);
    if (origin >= column.length) throw damaged();
    let crc = 0;
    for (const piece of unsorted(column, origin)) {
      crc = checksum(piece, crc);
      yield piece;
      if (call.due(5 * piece.length)) await call.rest();
    }
    if (crc !== expected) throw damaged();
    total = combined(total, crc);
  }
}
