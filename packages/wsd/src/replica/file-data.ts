import {
  CHUNK_SIZE,
  type ChunkRef,
  type Content,
  chunkAt,
  chunkIndex,
  FsError,
  type Hash,
  type Hasher,
  isInline,
  MAX_FILE_BYTES,
  MAX_FILE_CHUNKS,
  trimWindow,
  windowOf,
} from "../../../dofs/src/index.ts";
import type { Cache, Extent } from "./cache.ts";
import type { ChunkFetcher } from "./chunk-fetcher.ts";
import { compactContent } from "./compact.ts";
import { type Draft, HOLE, type Window } from "./draft.ts";
import type { Node } from "./node.ts";

const NO_BYTES = Buffer.alloc(0);

const isExtent = (window: Window | undefined): window is Extent => typeof window === "object" && window !== HOLE;

/** Reads and changes files' bytes, window by window. A call that must wait for a chunk has changed nothing. */
export class FileData {
  constructor(
    private readonly cache: Cache,
    private readonly fetcher: ChunkFetcher,
    private readonly hash: Hasher,
  ) {}

  /** Returns how much of `target` was filled, which is all of it unless the file ends. */
  read(node: Node, offset: number, target: Buffer): number {
    const length = Math.max(0, Math.min(target.length, node.size - offset));
    for (let done = 0; done < length; ) {
      const index = windowOf(offset + done);
      const at = (offset + done) % CHUNK_SIZE;
      const part = target.subarray(done, Math.min(length, done + CHUNK_SIZE - at));
      const window = node.draft?.windows.get(index);
      let got = 0;
      if (isExtent(window)) got = this.cache.read(window, part, at);
      else {
        this.fetcher.onRead(node, index);
        const bytes = this.cleanBytes(node, index);
        if (at < bytes.length) got = bytes.copy(part, 0, at);
        if (at === 0 && index > 0) this.fetcher.readAhead(node, index);
      }
      if (got < part.length) part.fill(0, got);
      done += part.length;
    }
    return length;
  }

  /** Makes sure that changing this range will not have to wait halfway. Only its two ends keep old bytes. */
  prepare(node: Node, start: number, end: number): void {
    if (end > MAX_FILE_BYTES) throw new FsError("EFBIG");
    if (start % CHUNK_SIZE !== 0) this.load(node, windowOf(start));
    if (end % CHUNK_SIZE !== 0 && end < node.size) this.load(node, windowOf(end));
  }

  /** Returns how many bytes that made pending. A small write into a sealed window brings the rest of it along. */
  write(node: Node, offset: number, data: Uint8Array): number {
    const draft = this.draftOf(node);
    let pending = data.length;
    for (let done = 0; done < data.length; ) {
      const index = windowOf(offset + done);
      const at = (offset + done) % CHUNK_SIZE;
      const part =
        data.length - done <= CHUNK_SIZE - at && done === 0 ? data : data.subarray(done, done + CHUNK_SIZE - at);
      const window = draft.windows.get(index);
      done += part.length;
      if (isExtent(window)) draft.windows.set(index, this.cache.write(window, part, at));
      else {
        this.checkRoomFor(node, index);
        const coversAll = at === 0 && (part.length === CHUNK_SIZE || offset + done >= draft.size);
        const before = coversAll ? NO_BYTES : this.cleanBytes(node, index);
        const extent =
          before.length > 0
            ? this.cache.createPatched(before, part, at)
            : this.cache.create(part, at, index > 0 ? CHUNK_SIZE : at + part.length);
        this.setWindow(node, index, extent);
        pending += before.length;
      }
      draft.size = Math.max(draft.size, offset + done);
    }
    return pending;
  }

  truncate(node: Node, size: number): void {
    const draft = this.draftOf(node);
    if (size < draft.size) {
      const cutAt = Math.ceil(size / CHUNK_SIZE);
      if (size % CHUNK_SIZE !== 0) this.shorten(node, windowOf(size), size % CHUNK_SIZE);
      for (const [index, window] of draft.windows) {
        if (index < cutAt) continue;
        if (isExtent(window)) this.cache.unpin(window);
        draft.windows.delete(index);
      }
      draft.cutAt = Math.min(draft.cutAt, cutAt);
      draft.filled = this.filledWindows(node).length;
    }
    draft.size = size;
  }

  /** Turns a range within the file into zeros. */
  punch(node: Node, start: number, end: number): void {
    this.draftOf(node);
    for (const index of this.filledWindows(node)) {
      const from = Math.max(start, index * CHUNK_SIZE);
      const windowEnd = Math.min(node.size, (index + 1) * CHUNK_SIZE);
      const to = Math.min(end, windowEnd);
      if (from >= to) continue;
      if (to < windowEnd) this.write(node, from, Buffer.alloc(to - from));
      else if (from % CHUNK_SIZE === 0) this.setWindow(node, index, HOLE);
      else this.shorten(node, index, from % CHUNK_SIZE);
    }
  }

  /** Makes a window of `node` the same as a sealed chunk or hole, with no bytes copied. */
  share(node: Node, index: number, hash: Hash | undefined, end: number): void {
    const draft = this.draftOf(node);
    if (hash) this.checkRoomFor(node, index);
    this.setWindow(node, index, hash ?? HOLE);
    draft.size = Math.max(draft.size, end);
  }

  hasData(node: Node, index: number): boolean {
    const window = node.draft?.windows.get(index);
    if (window !== undefined) return window !== HOLE;
    if (node.draft && index >= node.draft.cutAt) return false;
    return (index === 0 && node.content.inline !== "") || chunkAt(node.content, index) !== undefined;
  }

  /** The windows that are not holes, in order. */
  filledWindows(node: Node): number[] {
    const candidates = new Set([
      0,
      ...node.content.chunks.map(([index]) => index),
      ...(node.draft?.windows.keys() ?? []),
    ]);
    return [...candidates].filter((index) => this.hasData(node, index)).sort((a, b) => a - b);
  }

  /** The file's size without its holes. */
  allocatedBytes(node: Node): number {
    const { size } = node;
    const filled = node.draft?.filled ?? countFilled(node.content);
    const windows = Math.ceil(size / CHUNK_SIZE);
    if (filled === 0 || filled === windows) return filled && size;
    return filled * CHUNK_SIZE - (this.hasData(node, windows - 1) ? windows * CHUNK_SIZE - size : 0);
  }

  /** Hashes the draft into the node's content. The new chunks stay pinned, for the caller to unpin. */
  seal(node: Node): [Hash, Extent][] {
    const { draft, content } = node;
    if (!draft) return [];
    const kept = content.chunks.slice(0, chunkIndex(content, draft.cutAt));
    const chunks: ChunkRef[] = kept.filter(([index]) => !draft.windows.has(index));
    const fresh: [Hash, Extent][] = [];
    let inline = draft.cutAt > 0 && !draft.windows.has(0) ? content.inline : "";
    for (const [index, window] of draft.windows) {
      if (!isExtent(window)) {
        if (window !== HOLE) chunks.push([index, window]);
        continue;
      }
      const bytes = this.cache.bytesOf(window);
      const trimmed = trimWindow(bytes);
      if (trimmed.length === 0 || isInline(index, trimmed.length)) {
        if (index === 0) inline = bytes.toString("latin1", 0, trimmed.length);
        this.cache.unpin(window);
        continue;
      }
      const hash = this.hash(trimmed);
      this.cache.shorten(window, trimmed.length);
      this.cache.index(hash, window);
      chunks.push([index, hash]);
      fresh.push([hash, window]);
    }
    node.content = compactContent({ size: draft.size, inline, chunks: chunks.sort((a, b) => a[0] - b[0]) });
    node.draft = undefined;
    return fresh;
  }

  discard(node: Node): void {
    for (const window of node.draft?.windows.values() ?? []) if (isExtent(window)) this.cache.unpin(window);
    node.draft = undefined;
  }

  private draftOf(node: Node): Draft {
    const { content } = node;
    node.draft ??= { size: content.size, windows: new Map(), cutAt: Infinity, filled: countFilled(content) };
    return node.draft;
  }

  private setWindow(node: Node, index: number, window: Window): void {
    const draft = this.draftOf(node);
    const before = draft.windows.get(index);
    draft.filled += Number(window !== HOLE) - Number(this.hasData(node, index));
    draft.windows.set(index, window);
    if (isExtent(before)) this.cache.unpin(before);
  }

  private checkRoomFor(node: Node, index: number): void {
    if (this.draftOf(node).filled >= MAX_FILE_CHUNKS && !this.hasData(node, index)) throw new FsError("EFBIG");
  }

  private shorten(node: Node, index: number, length: number): void {
    const window = node.draft?.windows.get(index);
    if (isExtent(window)) {
      this.cache.shorten(window, length);
      return;
    }
    const bytes = this.cleanBytes(node, index);
    if (bytes.length > length) this.setWindow(node, index, this.cache.create(bytes.subarray(0, length), 0, length));
  }

  private load(node: Node, index: number): void {
    if (!isExtent(node.draft?.windows.get(index))) this.cleanBytes(node, index);
  }

  /** The bytes of a window that is not an extent of the draft, valid until the next call on the cache. */
  private cleanBytes(node: Node, index: number): Buffer {
    if (!this.hasData(node, index)) return NO_BYTES;
    const shared = node.draft?.windows.get(index);
    const hash = typeof shared === "string" ? shared : chunkAt(node.content, index);
    if (!hash) return Buffer.from(node.content.inline, "latin1");
    return this.cache.chunk(hash) ?? this.fetcher.demand(node, index, hash);
  }
}

const countFilled = (content: Content): number => content.chunks.length + Number(content.inline !== "");
