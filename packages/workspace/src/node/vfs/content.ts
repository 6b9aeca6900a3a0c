/** Reads and changes a file's bytes without waiting, as `require` and `fs.readFileSync` need. No bucket is used. */
import {
  CHUNK_SIZE,
  type Content,
  chunkAt,
  FsError,
  fromByteString,
  isInline,
  packChunk,
  type Store,
  toByteString,
  trimWindow,
  unpackChunk,
  windowOf,
} from "../../../../dofs/src/index.ts";

function storedWindow(store: Store, content: Content, window: number): Uint8Array {
  const hash = chunkAt(content, window);
  if (!hash) return fromByteString(window === 0 ? content.inline : "");
  const chunk = store.chunks.get(hash);
  if (!chunk) throw new FsError("ESTALE", `chunk ${hash} is not stored; it may have been collected`);
  return unpackChunk(store.codec, chunk);
}

/** Fills `into` from `position` on, and returns how many bytes there were. */
export function readInto(store: Store, content: Content, into: Uint8Array, position: number): number {
  const length = Math.max(0, Math.min(into.length, content.size - position));
  into.fill(0, 0, length);
  for (let at = 0; at < length; ) {
    const offset = (position + at) % CHUNK_SIZE;
    const part = Math.min(length - at, CHUNK_SIZE - offset);
    into.set(storedWindow(store, content, windowOf(position + at)).subarray(offset, offset + part), at);
    at += part;
  }
  return length;
}

/** Stores chunks, so call it inside the commit that names them. */
export function appended(store: Store, base: Content, bytes: Uint8Array): Content {
  if (bytes.length > store.freeBytes) throw new FsError("ENOSPC");
  const first = windowOf(base.size);
  const kept = base.size % CHUNK_SIZE;
  const tail = new Uint8Array(kept + bytes.length);
  tail.set(storedWindow(store, base, first));
  tail.set(bytes, kept);
  let inline = first > 0 ? base.inline : "";
  const chunks = base.chunks.filter(([window]) => window < first);
  for (let window = first, at = 0; at < tail.length; window++, at += CHUNK_SIZE) {
    const stored = trimWindow(tail.subarray(at, at + CHUNK_SIZE));
    if (isInline(window, stored.length)) {
      inline = toByteString(stored);
    } else if (stored.length > 0) {
      const chunk = packChunk(store.codec, stored);
      store.chunks.put(chunk);
      chunks.push([window, chunk.hash]);
    }
  }
  return { size: base.size + bytes.length, inline, chunks };
}
