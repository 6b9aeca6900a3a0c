/** Reads a file's content, one window at a time. */

import {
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
  unpackChunk,
  windowOf,
} from "../../dofs/src/index.ts";
import { checkSignal } from "./arguments.ts";

/** Bytes `start` up to, but not including, `stop`. */
export interface Span {
  start: number;
  stop: number;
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
  const chunk = store.chunks.get(hash);
  if (!chunk) throw new FsError("ESTALE", `chunk ${hash} is not stored; it may have been collected`);
  return unpackChunk(store.codec, chunk);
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

const readPiece = async (chunks: ChunkStore, content: Content, span: Span): Promise<Uint8Array> =>
  pieceOf(await storedWindow(chunks, content, windowOf(span.start)), span);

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

export async function* readPieces(chunks: ChunkStore, content: Content, span: Span): AsyncGenerator<Uint8Array> {
  const pin = pinSpan(chunks, content, span);
  try {
    for (let start = span.start; start < span.stop; ) {
      const piece = await readPiece(chunks, content, { start, stop: span.stop });
      start += piece.length;
      yield piece;
    }
  } finally {
    pin.release();
  }
}

/** The result owns its buffer, which a decoder's pool or a larger chunk would not. */
export async function readBytes(chunks: ChunkStore, content: Content, span: Span): Promise<Uint8Array> {
  const bytes = new Uint8Array(span.stop - span.start);
  let at = 0;
  for await (const piece of readPieces(chunks, content, span)) {
    bytes.set(piece, at);
    at += piece.length;
  }
  return bytes;
}

/** The content as it is now, whatever is written later. It reads one window ahead of its consumer. */
export function readStream(
  chunks: ChunkStore,
  content: Content,
  span: Span,
  signal?: AbortSignal,
): ReadableStream<Uint8Array> {
  const pin = pinSpan(chunks, content, span);
  let start = span.start;
  return new ReadableStream<Uint8Array>({
    async pull(controller) {
      try {
        checkSignal(signal);
        if (start < span.stop) {
          const piece = await readPiece(chunks, content, { start, stop: span.stop });
          start += piece.length;
          controller.enqueue(piece);
        }
        if (start < span.stop) return;
        pin.release();
        controller.close();
      } catch (error) {
        pin.release();
        throw error;
      }
    },
    cancel: () => pin.release(),
  });
}
