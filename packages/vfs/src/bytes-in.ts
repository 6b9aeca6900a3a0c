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
  packChunk,
  type Store,
  toByteString,
  trimWindow,
  windowOf,
} from "../../dofs/src/index.ts";
import { checkSignal, isFileData, toBytes } from "./arguments.ts";
import { readBytes, storedWindow, storedWindowNow } from "./bytes-out.ts";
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

type Windows = Generator<[window: number, bytes: Uint8Array]>;

/**
 * Cuts bytes into windows, and holds one at most. It stores nothing itself: it yields each window that needs a chunk,
 * and the caller stores that and adds it to `refs` before it asks for the next.
 */
class ContentBuilder {
  readonly refs: ChunkRef[];
  private inline: string;
  private window: number;
  private filled: number;
  private buffer: Uint8Array;

  /** Starts from the first `size` bytes of `base`. `last` is what is stored of the window that they end in. */
  constructor(base: Content, size: number, last: Uint8Array) {
    this.window = windowOf(size);
    this.filled = size % CHUNK_SIZE;
    this.inline = this.window > 0 ? base.inline : "";
    this.refs = base.chunks.slice(0, chunkIndex(base, this.window));
    this.buffer = new Uint8Array(this.filled);
    this.buffer.set(last.subarray(0, this.filled));
  }

  /** Whole once `end` has run. */
  get content(): Content {
    return { size: this.window * CHUNK_SIZE + this.filled, inline: this.inline, chunks: this.refs };
  }

  *add(piece: Uint8Array): Windows {
    if (this.window * CHUNK_SIZE + this.filled + piece.length > MAX_FILE_BYTES) throw new FsError("EFBIG");
    for (let at = 0; at < piece.length; ) {
      const part = piece.subarray(at, at + CHUNK_SIZE - this.filled);
      at += part.length;
      if (part.length === CHUNK_SIZE) {
        yield* this.seal(this.window++, part);
        continue;
      }
      const filled = this.filled + part.length;
      if (filled > this.buffer.length) {
        const larger = new Uint8Array(Math.min(CHUNK_SIZE, Math.max(filled, 2 * this.buffer.length)));
        larger.set(this.buffer);
        this.buffer = larger;
      }
      this.buffer.set(part, this.filled);
      this.filled = filled % CHUNK_SIZE;
      if (this.filled === 0) yield* this.seal(this.window++, this.buffer);
    }
  }

  end(): Windows {
    return this.seal(this.window, this.buffer.subarray(0, this.filled));
  }

  private *seal(window: number, bytes: Uint8Array): Windows {
    const stored = trimWindow(bytes);
    if (stored.length === 0) return;
    if (this.refs.length >= MAX_FILE_CHUNKS) throw new FsError("EFBIG");
    if (isInline(window, stored.length)) this.inline = toByteString(stored);
    else yield [window, stored];
  }
}

/** The first `size` bytes of `base`, and then `pieces`. It asks for a piece only when it has room. */
async function build(chunks: ChunkStore, base: Content, size: number, pieces: Pieces, options: PutOptions) {
  const last = size % CHUNK_SIZE > 0 ? await storedWindow(chunks, base, windowOf(size)) : new Uint8Array();
  const builder = new ContentBuilder(base, size, last);
  const put = async (windows: Windows): Promise<void> => {
    for (const [window, bytes] of windows) builder.refs.push([window, await chunks.putBytes(bytes, options)]);
  };
  for await (const piece of pieces) await put(builder.add(piece));
  await put(builder.end());
  return builder.content;
}

/** `base` with `pieces` after it. */
export const extend = (chunks: ChunkStore, pin: Pin, base: Content, pieces: Pieces): Promise<Content> =>
  build(chunks, base, base.size, pieces, { pin });

/** `base` with `bytes` in the place of those from `at` on. Only the windows that they touch are stored again. */
export async function overwrite(
  chunks: ChunkStore,
  pin: Pin,
  base: Content,
  at: number,
  bytes: Uint8Array,
): Promise<Content> {
  const start = at + bytes.length;
  if (start >= base.size) return build(chunks, base, at, [bytes], { pin });
  const untouched = Math.ceil(start / CHUNK_SIZE);
  const rest = await readBytes(chunks, base, { start, stop: Math.min(base.size, untouched * CHUNK_SIZE) });
  const head = await build(chunks, base, at, [bytes, rest], { pin });
  return { ...head, size: base.size, chunks: [...head.chunks, ...base.chunks.slice(chunkIndex(base, untouched))] };
}

export const resize = async (chunks: ChunkStore, pin: Pin, base: Content, size: number): Promise<Content> =>
  size >= base.size ? { ...base, size } : build(chunks, base, size, [], { pin, overdraft: TRUNCATE_OVERDRAFT });

/** `extend` for a caller that cannot wait. Nothing pins the chunks, so call it inside the commit that names them. */
export function extendNow(store: Store, base: Content, piece: Uint8Array): Content {
  const builder = new ContentBuilder(base, base.size, storedWindowNow(store, base, windowOf(base.size)));
  const put = (windows: Windows): void => {
    for (const [window, bytes] of windows) {
      const chunk = packChunk(store.codec, bytes);
      store.putChunks([chunk]);
      builder.refs.push([window, chunk.hash]);
    }
  };
  put(builder.add(piece));
  put(builder.end());
  return builder.content;
}
