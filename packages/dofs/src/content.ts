/** The one canonical form of a file's content. */
import { fromByteString } from "./bytes.ts";
import type { Hasher } from "./codec.ts";
import { FsError } from "./errors.ts";
import { CHUNK_SIZE, MAX_FILE_BYTES, MAX_FILE_CHUNKS, MAX_INLINE_BYTES, MAX_SYMLINK_BYTES } from "./limits.ts";
import { type ByteString, type Content, type ContentTag, type Hash, isFile, isSymlink } from "./model.ts";

export const EMPTY_CONTENT: Content = { size: 0, inline: "", chunks: [] };

const TAG_DIGITS = 32;

export const windowOf = (offset: number): number => Math.floor(offset / CHUNK_SIZE);
export const symlinkContent = (target: ByteString): Content => ({ size: target.length, inline: target, chunks: [] });

/** What is stored of a window. Empty for a window of zeros. */
export function trimWindow(bytes: Uint8Array): Uint8Array {
  let end = bytes.length;
  while (end > 0 && bytes[end - 1] === 0) end--;
  return end === bytes.length ? bytes : bytes.subarray(0, end);
}

/** Whether a trimmed window goes in `Content.inline` and not in a chunk. */
export const isInline = (window: number, length: number): boolean => window === 0 && length <= MAX_INLINE_BYTES;

/** The position in `content.chunks` of the first chunk at or after `window`. */
export function chunkIndex({ chunks }: Content, window: number): number {
  let low = 0;
  let high = chunks.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((chunks[middle]?.[0] ?? window) < window) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function chunkAt(content: Content, window: number): Hash | undefined {
  const ref = content.chunks[chunkIndex(content, window)];
  return ref?.[0] === window ? ref[1] : undefined;
}

export function sameContent(a: Content, b: Content): boolean {
  return (
    a === b ||
    (a.size === b.size &&
      a.inline === b.inline &&
      a.chunks.length === b.chunks.length &&
      a.chunks.every(([window, hash], i) => window === b.chunks[i]?.[0] && hash === b.chunks[i]?.[1]))
  );
}

/** Equal exactly when the bytes are equal. It guards writes, and is the ETag. */
export function contentTag({ size, inline, chunks }: Content, hash: Hasher): ContentTag {
  if (!inline && chunks.length === 0) return String(size);
  const only = !inline && chunks.length === 1 ? chunks[0] : undefined;
  if (only) return `${size}-${only[0]}-${only[1].slice(0, TAG_DIGITS)}`;
  return `${size}-${hash(fromByteString(`${chunks.join()};${inline}`)).slice(0, TAG_DIGITS)}`;
}

/** Refuses content that an inode of this type cannot have. */
export function checkContent(node: { mode: number }, { size, inline, chunks }: Content): void {
  if (isSymlink(node)) {
    if (size > MAX_SYMLINK_BYTES) throw new FsError("ENAMETOOLONG", "the link's target is too long");
    if (size === 0) throw new FsError("ENOENT", "a link's target cannot be empty");
    if (inline.length !== size || inline.includes("\0") || chunks.length > 0) {
      throw new FsError("EINVAL", "not a valid link target");
    }
    return;
  }
  if (size > 0 && !isFile(node)) throw new FsError("EINVAL", "only a regular file has content");
  if (size > MAX_FILE_BYTES || chunks.length > MAX_FILE_CHUNKS) throw new FsError("EFBIG");
  let valid = inline.length <= Math.min(size, MAX_INLINE_BYTES) && !inline.endsWith("\0");
  let previous = inline ? 0 : -1;
  for (const [window] of chunks) {
    valid &&= window > previous && window * CHUNK_SIZE < size;
    previous = window;
  }
  if (!valid) throw new FsError("EINVAL", "the content's windows do not fit its size");
}
