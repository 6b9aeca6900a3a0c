/** Reads a file's content, in pieces of at most one window. */

import {
  type ByteString,
  CHUNK_SIZE,
  type ChunkStore,
  type Content,
  chunkAt,
  chunkIndex,
  FsError,
  fromByteString,
  type Inode,
  isDirectory,
  isFile,
  type Pin,
  type Store,
  windowOf,
} from "../../dofs/src/index.ts";
import { checkSignal } from "./arguments.ts";
import { type Need, notStored, readAhead } from "./read-ahead.ts";

/** Bytes `start` up to, but not including, `stop`. */
export interface Span {
  start: number;
  stop: number;
}

/** A span within one window of some content. */
export interface Part extends Need, Span {
  inline: ByteString;
}

export function contentOf(node: Inode): Content {
  if (isFile(node)) return node.content;
  throw isDirectory(node) ? new FsError("EISDIR") : new FsError("EINVAL", "not a regular file");
}

/** What is stored of a window: its bytes without the trailing zeros. */
export async function storedWindow(chunks: ChunkStore, content: Content, window: number): Promise<Uint8Array> {
  const hash = chunkAt(content, window);
  return hash ? chunks.getBytes(hash) : fromByteString(window === 0 ? content.inline : "");
}

/** `storedWindow` for a caller that cannot wait, and so cannot reach a bucket. */
export function storedWindowNow(store: Store, content: Content, window: number): Uint8Array {
  const hash = chunkAt(content, window);
  if (!hash) return fromByteString(window === 0 ? content.inline : "");
  const bytes = store.bytesAtHand([hash]).get(hash);
  if (bytes) return bytes;
  if (store.chunks.sizeOf(hash) === undefined) throw notStored(hash);
  throw new FsError("EIO", `chunk ${hash} lives in a bucket, which a synchronous call cannot reach`);
}

/** The bytes from `start` to the end of its window or of the span, given what is stored of that window. */
function pieceOf(window: Uint8Array, { start, stop }: Span): Uint8Array {
  const offset = start % CHUNK_SIZE;
  const length = Math.min(stop - start, CHUNK_SIZE - offset);
  const stored = window.subarray(offset, offset + length);
  if (stored.length === length) return new Uint8Array(stored.buffer, stored.byteOffset, length);
  const padded = new Uint8Array(length);
  padded.set(stored);
  return padded;
}

export function* partsOf(content: Content, { start, stop }: Span): Generator<Part, undefined> {
  for (let at = start; at < stop; ) {
    const window = windowOf(at);
    const end = Math.min(content.size, (window + 1) * CHUNK_SIZE);
    const [hash, inline] = [chunkAt(content, window), window === 0 ? content.inline : ""];
    yield { hash, inline, bytes: end - window * CHUNK_SIZE, start: at, stop: Math.min(stop, end) };
    at = (window + 1) * CHUNK_SIZE;
  }
}

/** A part's bytes, given what `readAhead` yields with it. */
export const bytesOfPart = (part: Part, chunk: Uint8Array | undefined): Uint8Array =>
  pieceOf(chunk ?? fromByteString(part.inline), part);

/** Fills `into` from `position` on without waiting, and returns how many bytes there were. */
export function readNow(store: Store, content: Content, into: Uint8Array, position = 0): number {
  const stop = Math.min(position + into.length, content.size);
  let start = position;
  while (start < stop) {
    const piece = pieceOf(storedWindowNow(store, content, windowOf(start)), { start, stop });
    into.set(piece, start - position);
    start += piece.length;
  }
  return start - position;
}

function pinSpan(chunks: ChunkStore, content: Content, { start, stop }: Span): Pin {
  const refs = content.chunks.slice(chunkIndex(content, windowOf(start)), chunkIndex(content, windowOf(stop) + 1));
  return chunks.pin(refs.map(([, hash]) => hash));
}

export async function* readPieces(
  chunks: ChunkStore,
  content: Content,
  span: Span,
  options?: { eager: boolean },
): AsyncGenerator<Uint8Array, undefined> {
  const pin = pinSpan(chunks, content, span);
  try {
    for await (const [part, chunk] of readAhead(chunks, partsOf(content, span), options))
      yield bytesOfPart(part, chunk);
  } finally {
    pin.release();
  }
}

/** The result owns its buffer, which a decoder's pool or a larger chunk would not. */
export async function readBytes(chunks: ChunkStore, content: Content, span: Span): Promise<Uint8Array> {
  const bytes = new Uint8Array(span.stop - span.start);
  let at = 0;
  for await (const piece of readPieces(chunks, content, span, { eager: true })) {
    bytes.set(piece, at);
    at += piece.length;
  }
  return bytes;
}

/** The content as it is now, whatever is written later. */
export function readStream(
  chunks: ChunkStore,
  content: Content,
  span: Span,
  signal?: AbortSignal,
): ReadableStream<Uint8Array> {
  // `readPieces` pins only from its first piece on.
  const pin = pinSpan(chunks, content, span);
  const pieces = readPieces(chunks, content, span);
  const end = async (): Promise<void> => {
    pin.release();
    await pieces.return(undefined);
  };
  let left = span.stop - span.start;
  return new ReadableStream<Uint8Array>({
    async pull(controller) {
      try {
        checkSignal(signal);
        const { value } = await pieces.next();
        if (value) {
          left -= value.length;
          controller.enqueue(value);
          if (left > 0) return;
        }
        controller.close();
        await end();
      } catch (error) {
        await end();
        throw error;
      }
    },
    cancel: end,
  });
}
