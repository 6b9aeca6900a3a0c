/** Turns bytes into stored chunks and the `Content` that names them. Nothing here changes the tree. */

import {
  CHUNK_SIZE,
  type ChunkRef,
  type ChunkStore,
  type Content,
  chunkAt,
  chunkIndex,
  FsError,
  type Hash,
  isInline,
  MAX_FILE_BYTES,
  MAX_FILE_CHUNKS,
  type Pin,
  type PutOptions,
  SMALL_CHUNK_BYTES,
  type Store,
  toByteString,
  trimWindow,
  windowOf,
} from "../../dofs/src/index.ts";
import { checkSignal, isFileData, toBytes } from "./arguments.ts";
import { readBytes, storedWindow, storedWindowNow } from "./bytes-out.ts";
import { ChunkWriter } from "./chunk-writer.ts";
import type { FileSource, WriteOptions } from "./types.ts";

/** Shortening a file stores its new last chunk, and must work in a full workspace. */
const TRUNCATE_OVERDRAFT = 32 * CHUNK_SIZE;

/** Fewer small files than this make no pack. */
const MANY_FILES = 4;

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

/** New bytes at the end of some content. */
export interface Extension {
  base: Content;
  bytes: Uint8Array;
  /** What the file held before it was emptied. A window that differs little from its own there is stored as a patch. */
  previous?: Content;
}

/** Whether to look up `previous` for one of `files` that are written together. Many small ones do better in packs. */
export const wantsPrevious = (size: number, files: number): boolean => files < MANY_FILES || size > SMALL_CHUNK_BYTES;

/** With each, the chunk that it takes the place of. */
type Windows = Generator<[window: number, bytes: Uint8Array, base: Hash | undefined]>;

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
  constructor(
    private readonly base: Content,
    size: number,
    last: Uint8Array,
    private readonly previous = base,
  ) {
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
    else yield [window, stored, chunkAt(this.base, window) ?? chunkAt(this.previous, window)];
  }
}

/**
 * The first `size` bytes of `base`, and then `pieces`. It asks for a piece only when it has room. The result is whole
 * once `writer` has been flushed.
 */
export async function build(
  writer: ChunkWriter,
  base: Content,
  size: number,
  pieces: Pieces,
  previous?: Content,
): Promise<Content> {
  const last = size % CHUNK_SIZE > 0 ? await storedWindow(writer.chunks, base, windowOf(size)) : new Uint8Array();
  const builder = new ContentBuilder(base, size, last, previous);
  const put = async (windows: Windows): Promise<void> => {
    for (const window of windows) builder.refs.push(await writer.add(...window));
  };
  for await (const piece of pieces) await put(builder.add(piece));
  await put(builder.end());
  return builder.content;
}

export function writing<T>(
  chunks: ChunkStore,
  options: PutOptions,
  work: (writer: ChunkWriter) => Promise<T>,
): Promise<T> {
  const writer = new ChunkWriter(chunks, options);
  return writer.storing(() => work(writer));
}

/** `base` with `pieces` after it. */
export const extend = (
  chunks: ChunkStore,
  pin: Pin,
  base: Content,
  pieces: Pieces,
  previous?: Content,
): Promise<Content> => writing(chunks, { pin }, (writer) => build(writer, base, base.size, pieces, previous));

/** `extend` for many files, whose small chunks share packs. */
export const extendMany = (chunks: ChunkStore, pin: Pin, files: Extension[]): Promise<Content[]> =>
  writing(chunks, { pin }, async (writer) => {
    const contents: Content[] = [];
    for (const { base, bytes, previous } of files)
      contents.push(await build(writer, base, base.size, [bytes], previous));
    return contents;
  });

/** `base` with `bytes` in the place of those from `at` on. Only the windows that they touch are stored again. */
export async function overwrite(
  chunks: ChunkStore,
  pin: Pin,
  base: Content,
  at: number,
  bytes: Uint8Array,
  previous?: Content,
): Promise<Content> {
  const from = (pieces: Pieces) => writing(chunks, { pin }, (writer) => build(writer, base, at, pieces, previous));
  const start = at + bytes.length;
  if (start >= base.size) return from([bytes]);
  const untouched = Math.ceil(start / CHUNK_SIZE);
  const rest = await readBytes(chunks, base, { start, stop: Math.min(base.size, untouched * CHUNK_SIZE) });
  const head = await from([bytes, rest]);
  return { ...head, size: base.size, chunks: [...head.chunks, ...base.chunks.slice(chunkIndex(base, untouched))] };
}

export const resize = async (chunks: ChunkStore, pin: Pin, base: Content, size: number): Promise<Content> =>
  size >= base.size
    ? { ...base, size }
    : writing(chunks, { pin, overdraft: TRUNCATE_OVERDRAFT }, (writer) => build(writer, base, size, []));

/** `extend` for a caller that cannot wait. Nothing pins the chunks, so call it inside the commit that names them. */
export function extendNow(store: Store, { base, bytes, previous }: Extension): Content {
  const builder = new ContentBuilder(base, base.size, storedWindowNow(store, base, windowOf(base.size)), previous);
  const put = (windows: Windows): void => {
    for (const [window, stored, before] of windows) builder.refs.push([window, store.putBytes(stored, before)]);
  };
  put(builder.add(bytes));
  put(builder.end());
  return builder.content;
}
