import type { Codec } from "./codec.ts";

/** The part of `node:zlib` that is used. The caller brings it, since not every runtime has it. */
export interface Zlib {
  deflateRawSync(bytes: Uint8Array, options: object): Uint8Array;
  /** It may stop early, once it has `chunkSize` bytes. */
  inflateRawSync(bytes: Uint8Array, options: { maxOutputLength: number; chunkSize: number }): Uint8Array;
}

/** On source code, level 2 takes a tenth more time than level 1 and stores a twentieth less. */
const LEVEL = 2;

/** workerd grows its output in fixed steps, and fails if the next step would pass the limit, however little it needs. */
const LIMIT_SLACK = 64 * 1024;

/** zlib wants an output buffer of at least 64 bytes; one byte to spare saves it a second buffer. */
const roomFor = (size: number): number => Math.max(64, size + 1);

/** zlib clears its tables for each chunk, which for a small one takes longer than the work. So they fit the chunk. */
function tablesFor(size: number): { windowBits: number; memLevel: number } {
  const windowBits = Math.min(15, Math.max(10, Math.ceil(Math.log2(size)) + 1));
  return { windowBits, memLevel: windowBits - 7 };
}

export function zlibCompressor(zlib: Zlib): Pick<Codec, "deflate" | "inflate"> {
  return {
    deflate: (bytes) =>
      zlib.deflateRawSync(bytes, { level: LEVEL, chunkSize: roomFor(bytes.length), ...tablesFor(bytes.length) }),
    inflate(bytes, size) {
      const inflated = zlib.inflateRawSync(bytes, { maxOutputLength: size + LIMIT_SLACK, chunkSize: roomFor(size) });
      if (inflated.length > size) throw new RangeError(`it holds more than ${size} bytes`);
      return inflated;
    },
  };
}
