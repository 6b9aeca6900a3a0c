/**
 * Streaming inflation on pako. The platforms' DecompressionStreams differ on what follows the end of the data, and they
 * inflate a whole piece at once, however large it becomes.
 */
import {
  Z_BUF_ERROR,
  Z_NO_FLUSH,
  Z_OK,
  Z_STREAM_END,
  ZStream,
  zlibInflate,
  zlibInflateInit2,
  zlibInflateReset,
} from "pako";
import type { ByteReader } from "./byte-reader.ts";
import { cutShort, damaged } from "./errors.ts";

/** zlib's way to ask for a wrapper or for none, with a 32 KiB window. */
const WINDOW_BITS = { gzip: 16 + 15, deflate: -15 };
const OUTPUT_BYTES = 256 * 1024;

/** Keep one for many streams: its buffers cost more than a small file does. */
export class Inflater {
  private readonly stream = new ZStream();
  private readonly output = new Uint8Array(OUTPUT_BYTES);

  constructor(private readonly format: keyof typeof WINDOW_BITS) {
    zlibInflateInit2(this.stream, WINDOW_BITS[format]);
  }

  /** One stream, after which `reader` stands right behind it. Each piece lasts until the next is asked for. */
  async *read(reader: ByteReader): AsyncGenerator<Uint8Array> {
    const { stream, output } = this;
    zlibInflateReset(stream);
    for (let input = await reader.some(); input.length > 0; input = await reader.some()) {
      Object.assign(stream, { input, next_in: 0, avail_in: input.length });
      do {
        Object.assign(stream, { output, next_out: 0, avail_out: output.length });
        const status = zlibInflate(stream, Z_NO_FLUSH);
        if (stream.next_out > 0) yield output.subarray(0, stream.next_out);
        if (status === Z_STREAM_END) return reader.unread(input.subarray(stream.next_in));
        if (status !== Z_OK && status !== Z_BUF_ERROR) throw damaged(`${this.format}: ${stream.msg}`);
      } while (stream.avail_in > 0 || stream.avail_out === 0);
    }
    throw cutShort();
  }
}
