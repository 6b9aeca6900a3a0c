import type { Codec } from "./codec.ts";

/** The part of `node:zlib` that is used. The caller brings it, since not every runtime has it. */
export interface Zlib {
  deflateRawSync(bytes: Uint8Array, options: object): Uint8Array;
  inflateRawSync(bytes: Uint8Array, options: object): Uint8Array;
}

/** workerd grows its output in fixed steps, and fails if the next step would pass the limit, however little it needs. */
const LIMIT_SLACK = 64 * 1024;

/** zlib wants an output buffer of at least 64 bytes; one byte to spare saves it a second buffer. */
const roomFor = (size: number): number => Math.max(64, size + 1);

export function zlibCompressor(zlib: Zlib): Pick<Codec, "deflate" | "inflate"> {
  return {
    deflate: (bytes) => zlib.deflateRawSync(bytes, { level: 1, chunkSize: roomFor(bytes.length) }),
    inflate(bytes, size) {
      const inflated = zlib.inflateRawSync(bytes, { maxOutputLength: size + LIMIT_SLACK, chunkSize: roomFor(size) });
      if (inflated.length > size) throw new RangeError(`it holds more than ${size} bytes`);
      return inflated;
    },
  };
}
