/** zlib streams in steps, with rests between them. A pack's entries follow one another with no length in front. */
import { Buffer } from "node:buffer";
import { deflateSync } from "node:zlib";
import {
  Deflate,
  Z_BUF_ERROR,
  Z_NO_FLUSH,
  Z_OK,
  Z_STREAM_END,
  ZStream,
  zlibInflate,
  zlibInflateInit,
  zlibInflateReset,
} from "pako";
import type { Pacer } from "../../../process/src/diff/index.ts";
import { fatal } from "../errors.ts";

const STEP = 262_144;

/** Inflates one stream at a time. Setting zlib up costs more than a small object does, so keep it. */
export class Inflater {
  private readonly stream = new ZStream();

  constructor(private readonly pacer: Pacer) {
    zlibInflateInit(this.stream);
  }

  /**
   * The `size` bytes of the stream that starts at `start`, and where it ends. `read` gives the input from a position
   * on. With `partly`, it is no error if the stream holds more or fewer.
   */
  async inflate(
    read: (position: number) => Uint8Array | Promise<Uint8Array>,
    start: number,
    size: number,
    partly = false,
  ): Promise<{ data: Buffer; end: number }> {
    const { stream } = this;
    zlibInflateReset(stream);
    // The spare byte shows a stream that is too long.
    const output = Buffer.allocUnsafe(size + 1);
    Object.assign(stream, { output, next_out: 0 });
    for (let end = start; ; ) {
      const input = await read(end);
      const before = stream.next_out;
      Object.assign(stream, { input, next_in: 0, avail_in: Math.min(input.length, STEP) });
      stream.avail_out = Math.min(output.length - before, STEP);
      const status = zlibInflate(stream, Z_NO_FLUSH);
      end += stream.next_in;
      const done = status === Z_STREAM_END || stream.next_out > size;
      if (done && (partly || stream.next_out === size)) {
        return { data: output.subarray(0, Math.min(size, stream.next_out)), end };
      }
      if (done || status === Z_BUF_ERROR || status !== Z_OK) throw fatal("an object is corrupt, or cut short");
      if (this.pacer.due(500 + stream.next_in + stream.next_out - before)) await this.pacer.rest();
    }
  }
}

export async function deflate(data: Uint8Array, pacer: Pacer): Promise<Uint8Array> {
  if (pacer.due(3000 + 3 * Math.min(data.length, 4 * STEP))) await pacer.rest();
  if (data.length <= 4 * STEP) return deflateSync(data, { level: 1, chunkSize: data.length + 128 });
  const deflater = new Deflate({ level: 1 });
  for (let at = 0; at < data.length; at += STEP) {
    deflater.push(data.subarray(at, at + STEP), at + STEP >= data.length);
    if (pacer.due(6 * STEP)) await pacer.rest();
  }
  return deflater.result;
}
