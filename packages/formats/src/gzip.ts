/** Streaming gzip, and the marks by which other kinds of compression are told from it. */
import { Deflate, GZheader, zlibDeflateSetHeader } from "pako";
import { WorkspaceError } from "../../core/src/errors.ts";
import { toByteString } from "../../dofs/src/bytes.ts";
import type { ByteString } from "../../dofs/src/model.ts";
import { ByteReader } from "./byte-reader.ts";
import { Inflater } from "./inflater.ts";

const SIGNATURES = {
  gzip: "\x1f\x8b",
  zip: "PK\x03\x04",
  xz: "\xfd7zXZ\0",
  zstd: "\x28\xb5\x2f\xfd",
  bzip2: "BZh91AY&SY",
};
export const MAGIC_BYTES = 10;

const Header = { flags: 3, mtime: 4, effort: 8, system: 9, size: 10 } as const;
const Flag = { checksum: 2, extra: 4, name: 8, comment: 16 } as const;
const UNIX = 3;
export const TRAILER_BYTES = 8;

/** By the first `MAGIC_BYTES`. */
export function compressionOf(start: Uint8Array): string | undefined {
  const magic = toByteString(start.subarray(0, MAGIC_BYTES)).replace(/^BZh\d/, "BZh9");
  return Object.entries(SIGNATURES).find(([, signature]) => magic.startsWith(signature))?.[0];
}

/** What a member says of the file that it was made from. */
export interface GzipOrigin {
  name?: ByteString;
  /** In seconds, or 0. */
  mtime: number;
}

export interface GzipHeader extends GzipOrigin {
  size: number;
  flags: number;
  /** 2 for the best compression, and 4 for the fastest. */
  effort: number;
  system: number;
}

/** Undefined if `start` does not hold all of the header. */
export function parseGzipHeader(start: Uint8Array): GzipHeader | undefined {
  if (start.length < Header.size + 2) return undefined;
  const view = new DataView(start.buffer, start.byteOffset, start.length);
  const flags = view.getUint8(Header.flags);
  let size = Header.size + (flags & Flag.extra ? 2 + view.getUint16(Header.size, true) : 0);
  const text = (): ByteString => {
    const from = size;
    size = start.indexOf(0, from) + 1 || start.length + 1;
    return toByteString(start.subarray(from, size - 1));
  };
  const name = flags & Flag.name ? text() : undefined;
  if (flags & Flag.comment) text();
  if (flags & Flag.checksum) size += 2;
  const [effort, system] = [view.getUint8(Header.effort), view.getUint8(Header.system)];
  if (size > start.length) return undefined;
  return { name, mtime: view.getUint32(Header.mtime, true), size, flags, effort, system };
}

/** Reads past zeros, with which tapes and bsdtar pad a stream, and says whether anything follows. */
export async function skipPadding(reader: ByteReader): Promise<boolean> {
  for await (const piece of reader.rest()) {
    const next = piece.findIndex((byte) => byte !== 0);
    if (next < 0) continue;
    reader.unread(piece.subarray(next));
    return true;
  }
  return false;
}

/** The tar archive in `source`, which may be gzipped. Each piece lasts until the next is asked for. */
export async function* decompressed(source: AsyncIterator<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = new ByteReader(source);
  const format = compressionOf(await reader.peek(MAGIC_BYTES));
  if (format === undefined) return yield* reader.rest();
  if (format !== "gzip") {
    throw new WorkspaceError(
      "EINVAL",
      `the archive is in ${format} format; only zip and tar, plain or gzip, can be imported`,
    );
  }
  const inflater = new Inflater("gzip");
  while (await skipPadding(reader)) yield* inflater.read(reader);
}

export interface GzipOptions {
  level: number;
  /** Given to write what the `gzip` program would. For a small file the bytes are the same. */
  origin?: GzipOrigin;
}

export async function* gzipped(
  source: AsyncIterable<Uint8Array>,
  { level, origin }: GzipOptions = { level: 3 },
): AsyncGenerator<Uint8Array> {
  const ready: Uint8Array[] = [];
  const deflate = new Deflate({ gzip: true, level, ...(origin && { legacyHash: true }) });
  if (origin) {
    const header = Object.assign(new GZheader(), { name: origin.name, time: origin.mtime, os: UNIX });
    deflate.onStart = (stream) => void zlibDeflateSetHeader(stream, header);
  }
  deflate.onData = (piece) => void ready.push(piece);
  for await (const piece of source) {
    deflate.push(piece, false);
    yield* ready.splice(0);
  }
  if (!deflate.push(new Uint8Array(), true)) throw new WorkspaceError("EIO", `gzip failed (${deflate.msg})`);
  yield* ready;
}
