/** Turns bytes into stored chunks and the `Content` that names them. Nothing here changes the tree. */

import {
  CHUNK_SIZE,
  type ChunkRef,
  type ChunkStore,
  type Content,
  chunkIndex,
  FsError,
  isInline,
  MAX_FILE_BYTES,
  MAX_FILE_CHUNKS,
  type Pin,
  type PutOptions,
  toByteString,
  trimWindow,
  windowOf,
} from "../../dofs/src/index.ts";
import { checkSignal, isFileData, toBytes } from "./arguments.ts";
import { storedWindow } from "./bytes-out.ts";
import type { FileSource, WriteOptions } from "./types.ts";

/** Shortening a file stores its new last chunk, and must work in a full workspace. */
const TRUNCATE_OVERDRAFT = 32 * CHUNK_SIZE;

export type Pieces = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

async function* streamed(
  source: AsyncIterable<unknown>,
  { encoding, signal }: WriteOptions,
): AsyncGenerator<Uint8Array> {
  for await (const piece of source) {
    checkSignal(signal);
    yield toBytes(piece, encoding);
  }
  checkSignal(signal);
}

export function piecesOf(source: FileSource, options: WriteOptions): Pieces {
  if (source instanceof Blob) return streamed(source.stream(), options);
  if (!isFileData(source) && Symbol.asyncIterator in Object(source)) return streamed(source, options);
  return [toBytes(source, options.encoding)];
}

/** The windows of `base` before `from`, and then those that are added. */
class ContentBuilder {
  private inline: string;
  private readonly refs: ChunkRef[];

  constructor(
    private readonly chunks: ChunkStore,
    base: Content,
    from: number,
    private readonly options: PutOptions,
  ) {
    this.inline = from > 0 ? base.inline : "";
    this.refs = base.chunks.slice(0, chunkIndex(base, from));
  }

  async add(window: number, bytes: Uint8Array): Promise<void> {
    const stored = trimWindow(bytes);
    if (stored.length === 0) return;
    if (this.refs.length >= MAX_FILE_CHUNKS) throw new FsError("EFBIG");
    if (isInline(window, stored.length)) this.inline = toByteString(stored);
    else this.refs.push([window, await this.chunks.putBytes(stored, this.options)]);
  }

  finish(size: number): Content {
    return { size, inline: this.inline, chunks: this.refs };
  }
}

/** `base` with `pieces` after it. It holds one window in memory, and asks for a piece only when it has room. */
export async function extend(chunks: ChunkStore, pin: Pin, base: Content, pieces: Pieces): Promise<Content> {
  let window = windowOf(base.size);
  let filled = base.size % CHUNK_SIZE;
  const builder = new ContentBuilder(chunks, base, window, { pin });
  let buffer = new Uint8Array(filled);
  if (filled > 0) buffer.set(await storedWindow(chunks, base, window));

  for await (const piece of pieces) {
    if (window * CHUNK_SIZE + filled + piece.length > MAX_FILE_BYTES) throw new FsError("EFBIG");
    for (let at = 0; at < piece.length; ) {
      const part = piece.subarray(at, at + CHUNK_SIZE - filled);
      at += part.length;
      if (part.length === CHUNK_SIZE) {
        await builder.add(window++, part);
        continue;
      }
      if (filled + part.length > buffer.length) {
        const larger = new Uint8Array(Math.min(CHUNK_SIZE, Math.max(filled + part.length, 2 * buffer.length)));
        larger.set(buffer);
        buffer = larger;
      }
      buffer.set(part, filled);
      filled = (filled + part.length) % CHUNK_SIZE;
      if (filled === 0) await builder.add(window++, buffer);
    }
  }
  await builder.add(window, buffer.subarray(0, filled));
  return builder.finish(window * CHUNK_SIZE + filled);
}

export async function resize(chunks: ChunkStore, pin: Pin, base: Content, size: number): Promise<Content> {
  if (size >= base.size) return { ...base, size };
  const window = windowOf(size);
  const kept = size % CHUNK_SIZE;
  const builder = new ContentBuilder(chunks, base, window, { pin, overdraft: TRUNCATE_OVERDRAFT });
  if (kept > 0) await builder.add(window, (await storedWindow(chunks, base, window)).subarray(0, kept));
  return builder.finish(size);
}
