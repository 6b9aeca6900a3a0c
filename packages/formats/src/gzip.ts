/**
 * Streaming gzip on pako. The platforms' DecompressionStreams differ on a second member and on the zeros that bsdtar
 * pads with, and they inflate a whole piece at once, however large it becomes.
 */
import {
  Deflate,
  Z_BUF_ERROR,
  Z_NO_FLUSH,
  Z_OK,
  Z_STREAM_END,
  ZStream,
  zlibInflate,
  zlibInflateInit2,
  zlibInflateReset,
} from "pako";
import { WorkspaceError } from "../../core/src/errors.ts";
import { toByteString } from "../../dofs/src/index.ts";
import { ByteReader } from "./byte-reader.ts";
import { cutShort, damaged } from "./errors.ts";

const GZIP_MAGIC = "\x1f\x8b";
/** zlib's way to ask for a gzip wrapper and a 32 KiB window. */
const GZIP_WINDOW_BITS = 16 + 15;
const OUTPUT_BYTES = 256 * 1024;
const OTHER_FORMATS = { zip: "PK\x03\x04", xz: "\xfd7zXZ\0", zstd: "\x28\xb5\x2f\xfd", bzip2: "BZh91AY&SY" };
const MAGIC_BYTES = 10;

async function* gunzip(source: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const stream = new ZStream();
  zlibInflateInit2(stream, GZIP_WINDOW_BITS);
  const output = new Uint8Array(OUTPUT_BYTES);
  let inMember = false;
  for await (const input of source) {
    Object.assign(stream, { input, next_in: 0, avail_in: input.length });
    for (let full = false; full || stream.avail_in > 0; ) {
      if (!inMember && input[stream.next_in] === 0) {
        stream.next_in++;
        stream.avail_in--;
        continue;
      }
      Object.assign(stream, { output, next_out: 0, avail_out: output.length });
      const status = zlibInflate(stream, Z_NO_FLUSH);
      if (status !== Z_OK && status !== Z_STREAM_END && status !== Z_BUF_ERROR) throw damaged(`gzip: ${stream.msg}`);
      inMember = status !== Z_STREAM_END;
      full = inMember && stream.avail_out === 0;
      if (stream.next_out > 0) yield output.subarray(0, stream.next_out);
      if (!inMember) zlibInflateReset(stream);
    }
  }
  if (inMember) throw cutShort();
}

/** The tar archive in `source`, which may be gzipped. Each piece lasts until the next is asked for. */
export async function* decompressed(source: AsyncIterator<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = new ByteReader(source);
  const start = await reader.upTo(MAGIC_BYTES);
  const magic = toByteString(start).replace(/^BZh\d/, "BZh9");
  for (const [format, signature] of Object.entries(OTHER_FORMATS)) {
    if (!magic.startsWith(signature)) continue;
    throw new WorkspaceError("EINVAL", `the archive is in ${format} format; only tar, plain or gzip, can be imported`);
  }
  async function* whole(): AsyncGenerator<Uint8Array> {
    yield start;
    yield* reader.rest();
  }
  yield* magic.startsWith(GZIP_MAGIC) ? gunzip(whole()) : whole();
}

export async function* gzipped(source: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const ready: Uint8Array[] = [];
  const deflate = new Deflate({ gzip: true, level: 3 });
  deflate.onData = (piece) => void ready.push(piece);
  for await (const piece of source) {
    deflate.push(piece, false);
    yield* ready.splice(0);
  }
  if (!deflate.push(new Uint8Array(), true)) throw new WorkspaceError("EIO", `gzip failed (${deflate.msg})`);
  yield* ready;
}
