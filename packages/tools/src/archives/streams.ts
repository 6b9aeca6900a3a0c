/** Compression that rests as it goes, for `gzip` and `tar`. */
import type { ByteReader } from "../../../formats/src/byte-reader.ts";
import { FormatError } from "../../../formats/src/errors.ts";
import { compressionOf, type GzipOptions, gzipped, MAGIC_BYTES, skipPadding } from "../../../formats/src/gzip.ts";
import { Inflater } from "../../../formats/src/inflater.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";

/** At the highest level, the worst input takes microseconds for each byte. */
const DEFLATE_SLICE = 8192;
/** What real gzip also unpacks, by the second byte. */
const OLD_FORMATS: Record<number, string> = { 157: "compress", 30: "pack", 160: "lzh", 158: "old gzip" };

/** Bad input, in gzip's words. */
export class GzipFailure extends Error {}

/** Copies of pieces that last only until the next is asked for. */
export async function* kept(call: Call, pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const piece of pieces) {
    yield new Uint8Array(piece);
    if (call.due(200 + piece.length)) await call.rest();
  }
}

export function compressed(
  call: Call,
  source: AsyncIterable<Uint8Array>,
  options: GzipOptions,
): AsyncGenerator<Uint8Array> {
  async function* slices(): AsyncGenerator<Uint8Array> {
    for await (const piece of source) {
      for (let at = 0; at < piece.length; at += DEFLATE_SLICE) {
        const slice = piece.subarray(at, at + DEFLATE_SLICE);
        yield slice;
        if (call.due(slice.length * (options.level > 6 ? 30 : 8))) await call.rest();
      }
    }
  }
  return gzipped(slices(), options);
}

/** Whether gzip data comes next. */
export async function isGzip(reader: ByteReader): Promise<boolean> {
  const start = await reader.peek(MAGIC_BYTES);
  const format = start[0] === 0x1f ? OLD_FORMATS[start[1] ?? 0] : undefined;
  if (format) throw new Refusal(`the input is in ${format} format, and this shell unpacks only gzip`);
  return compressionOf(start) === "gzip";
}

export async function expectGzip(reader: ByteReader): Promise<void> {
  if (await isGzip(reader)) return;
  const start = await reader.peek(MAGIC_BYTES);
  if (compressionOf(start) === "zip") throw new Refusal("the input is in zip format; use unzip");
  throw new GzipFailure(start.length < 2 ? "unexpected end of file" : "not in gzip format");
}

const WORDING: [RegExp, string][] = [
  [/data check/, "invalid compressed data--crc error"],
  [/length check/, "invalid compressed data--length error"],
  [/./, "invalid compressed data--format violated"],
];

/** The content of every member, up to the first byte that starts none. */
export async function* members(call: Call, reader: ByteReader): AsyncGenerator<Uint8Array> {
  const inflater = new Inflater("gzip");
  try {
    while (await isGzip(reader)) {
      yield* kept(call, inflater.read(reader));
      if (call.due(2000)) await call.rest();
    }
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    throw new GzipFailure(WORDING.find(([cause]) => cause.test(error.why ?? ""))?.[1] ?? "unexpected end of file");
  }
}

/** Whether anything but zeros follows the last member. */
export async function hasGarbage(reader: ByteReader): Promise<boolean> {
  const next = await reader.peek(2);
  if (next.length === 1 && next[0] !== 0) throw new GzipFailure("unexpected end of file");
  return skipPadding(reader);
}

const ZEROS = new Uint8Array(65_536);

export function* zeros(count: number): Generator<Uint8Array> {
  for (let left = count; left > 0; left -= ZEROS.length) yield ZEROS.subarray(0, Math.min(left, ZEROS.length));
}
