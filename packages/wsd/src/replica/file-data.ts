import {
  CHUNK_SIZE,
  type ChunkRef,
  type Content,
  changedRanges,
  chunkAt,
  chunkIndex,
  FsError,
  type Hash,
  type Hasher,
  isInline,
  MAX_FILE_BYTES,
  MAX_FILE_CHUNKS,
  MAX_PATCH_RANGES,
  trimWindow,
  windowOf,
} from "../../../dofs/src/index.ts";
import { Basis } from "./basis.ts";
import type { Cache, Extent } from "./cache.ts";
import type { ChunkFetcher } from "./chunk-fetcher.ts";
import { compactContent } from "./compact.ts";
import { type Draft, HOLE, type Window } from "./draft.ts";
import type { ChunkBase, Gaps } from "./messages.ts";
import type { Node } from "./node.ts";
import { standInFor, type Unfilled } from "./unfilled.ts";
import { WAIT_FOR_DATA } from "./wait.ts";

const NO_BYTES = Buffer.alloc(0);
const ZEROS = Buffer.alloc(CHUNK_SIZE);

export interface SealedChunk {
  /** A stand-in, if there are gaps. */
  hash: Hash;
  extent: Extent;
  gaps: Gaps | undefined;
  base: ChunkBase | undefined;
}

/** What file data needs of the queue and the outbox. */
export interface Sending {
  seal(): void;
  carries(node: Node): boolean;
}

const isExtent = (window: Window | undefined): window is Extent => typeof window === "object" && window !== HOLE;

/** Reads and changes files' bytes, window by window. A call that must wait for a chunk has changed nothing. */
export class FileData {
  constructor(
    private readonly cache: Cache,
    private readonly fetcher: ChunkFetcher,
    private readonly unfilled: Unfilled,
    private readonly sending: Sending,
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
      if (node.draft?.bases?.get(index)?.hasGap(at, at + part.length)) this.waitForFilling();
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

  /**
   * Makes sure that changing this range will not have to wait halfway. Only its two ends keep old bytes.
   * @param leaveGaps It is a write that may go ahead without them.
   */
  prepare(node: Node, start: number, end: number, leaveGaps: boolean): void {
    if (end > MAX_FILE_BYTES) throw new FsError("EFBIG");
    if (this.unfilled.has(node)) throw WAIT_FOR_DATA;
    const basis = node.draft?.bases?.get(windowOf(start));
    if (basis && basis.rangeCount >= MAX_PATCH_RANGES && basis.hasGap()) this.waitForFilling();
    if (leaveGaps) return;
    if (start % CHUNK_SIZE !== 0) this.load(node, windowOf(start));
    if (end % CHUNK_SIZE !== 0 && end < node.size) this.load(node, windowOf(end));
  }

  /** Call before anything that needs the hashes of the node's content, or takes its last name. */
  requireFilled(node: Node): void {
    if (this.unfilled.has(node)) throw WAIT_FOR_DATA;
    if (node.draft?.bases && basesWithGaps(node).length > 0) this.waitForFilling();
  }

  hasGap(node: Node, index: number): boolean {
    return node.draft?.bases?.get(index)?.hasGap() ?? false;
  }

  /** Whether a write from `offset` to its window's end would leave the draft with no gap. */
  closesLastGap(node: Node, offset: number): boolean {
    const [only, second] = basesWithGaps(node);
    return only?.[0] === windowOf(offset) && !second && !only[1].hasGap(0, offset % CHUNK_SIZE);
  }

  /** Returns how many bytes that made pending. A small write into a sealed window brings the rest of it along. */
  write(node: Node, offset: number, data: Uint8Array, leaveGaps = false): number {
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
      else pending += this.openWindow(node, index, part, at, leaveGaps);
      this.noteChange(draft, index, at, at + part.length);
      draft.size = Math.max(draft.size, offset + done);
    }
    return pending;
  }

  /** Writes a whole window, for a caller that does not know which of its bytes changed. The cache may tell. */
  rewrite(node: Node, index: number, bytes: Uint8Array): number {
    const hash = chunkAt(node.content, index);
    const before = hash && this.cache.chunk(hash);
    const ranges = before && changedRanges(before, bytes);
    const pending = this.write(node, index * CHUNK_SIZE, bytes);
    if (!hash || !ranges) return pending;
    const basis = new Basis(hash);
    for (const [start, length] of ranges) basis.change(start, start + length);
    this.setBasis(this.draftOf(node), index, basis);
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
        draft.bases?.delete(index);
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
    if (hash) {
      this.checkRoomFor(node, index);
      this.cache.share(hash);
    }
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
  seal(node: Node): SealedChunk[] {
    const { draft, content } = node;
    if (!draft) return [];
    const kept = content.chunks.slice(0, chunkIndex(content, draft.cutAt));
    const chunks: ChunkRef[] = kept.filter(([index]) => !draft.windows.has(index));
    const fresh: SealedChunk[] = [];
    let inline = draft.cutAt > 0 && !draft.windows.has(0) ? content.inline : "";
    for (const [index, window] of draft.windows) {
      if (!isExtent(window)) {
        if (window !== HOLE) chunks.push([index, window]);
        continue;
      }
      const bytes = this.cache.bytesOf(window);
      const basis = draft.bases?.get(index);
      const gaps = basis?.hasGap() ? { window: index, base: basis.hash, ranges: basis.gaps() } : undefined;
      const trimmed = gaps ? bytes : trimWindow(bytes);
      if (!gaps && (trimmed.length === 0 || isInline(index, trimmed.length))) {
        if (index === 0) inline = bytes.toString("latin1", 0, trimmed.length);
        this.cache.unpin(window);
        continue;
      }
      const hash = gaps ? standInFor(bytes, window.segment.number, window.offset, this.hash) : this.hash(trimmed);
      if (gaps) this.unfilled.add(node, hash, window);
      else this.cache.seal(hash, window, trimmed.length, node.id);
      const ranges = basis?.hash === hash ? undefined : basis?.patchRanges(trimmed.length);
      chunks.push([index, hash]);
      fresh.push({ hash, extent: window, gaps, base: basis && ranges && { hash, base: basis.hash, ranges } });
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
    const { size } = content;
    node.draft ??= { size, windows: new Map(), bases: undefined, cutAt: Infinity, filled: countFilled(content) };
    return node.draft;
  }

  /** Makes a window an extent of the draft, with `data` at `at`. Returns how many old bytes that brought along. */
  private openWindow(node: Node, index: number, data: Uint8Array, at: number, leaveGaps: boolean): number {
    const { cache } = this;
    this.checkRoomFor(node, index);
    const length = Math.min(CHUNK_SIZE, node.size - index * CHUNK_SIZE);
    const hash = this.hashOf(node, index);
    const coversAll = at === 0 && data.length >= length;
    if (hash && leaveGaps && !coversAll && !cache.chunk(hash)) {
      // The zeros take their room on the disk now, while the write can still fail for the lack of it.
      this.setWindow(node, index, cache.createPatched(ZEROS.subarray(0, length), data, at), new Basis(hash, length));
      return length;
    }
    const kept = coversAll ? undefined : this.cleanBytes(node, index);
    const extent =
      (hash && !this.sending.carries(node) ? cache.overwrite(hash, node.id, kept, data, at) : undefined) ??
      (kept?.length
        ? cache.createPatched(kept, data, at)
        : cache.create(data, at, index > 0 ? CHUNK_SIZE : at + data.length));
    this.setWindow(node, index, extent, hash && kept ? new Basis(hash) : undefined);
    return kept?.length ?? 0;
  }

  private noteChange(draft: Draft, index: number, start: number, end: number): void {
    const basis = draft.bases?.get(index);
    if (!basis) return;
    basis.change(start, end);
    if (basis.rangeCount > MAX_PATCH_RANGES && !basis.hasGap()) draft.bases?.delete(index);
  }

  private setBasis(draft: Draft, index: number, basis: Basis | undefined): void {
    if (basis) draft.bases = (draft.bases ?? new Map()).set(index, basis);
    else draft.bases?.delete(index);
  }

  private waitForFilling(): never {
    this.sending.seal();
    throw WAIT_FOR_DATA;
  }

  private setWindow(node: Node, index: number, window: Window, basis?: Basis): void {
    const draft = this.draftOf(node);
    const before = draft.windows.get(index);
    draft.filled += Number(window !== HOLE) - Number(this.hasData(node, index));
    draft.windows.set(index, window);
    this.setBasis(draft, index, basis);
    if (isExtent(before)) this.cache.unpin(before);
  }

  private checkRoomFor(node: Node, index: number): void {
    if (this.draftOf(node).filled >= MAX_FILE_CHUNKS && !this.hasData(node, index)) throw new FsError("EFBIG");
  }

  private shorten(node: Node, index: number, length: number): void {
    const draft = this.draftOf(node);
    const window = draft.windows.get(index);
    if (isExtent(window)) this.cache.shorten(window, length);
    else {
      const [hash, bytes] = [this.hashOf(node, index), this.cleanBytes(node, index)];
      if (bytes.length <= length) return;
      const extent = this.cache.create(bytes.subarray(0, length), 0, length);
      this.setWindow(node, index, extent, hash ? new Basis(hash) : undefined);
    }
    this.noteChange(draft, index, length, CHUNK_SIZE);
  }

  private load(node: Node, index: number): void {
    if (!isExtent(node.draft?.windows.get(index))) this.cleanBytes(node, index);
  }

  /** The chunk of a window that is not an extent of the draft. */
  private hashOf(node: Node, index: number): Hash | undefined {
    const shared = node.draft?.windows.get(index);
    if (typeof shared === "string") return shared;
    return this.hasData(node, index) ? chunkAt(node.content, index) : undefined;
  }

  /** The bytes of such a window, valid until the next call on the cache. */
  private cleanBytes(node: Node, index: number): Buffer {
    const hash = this.hashOf(node, index);
    if (!hash) return this.hasData(node, index) ? Buffer.from(node.content.inline, "latin1") : NO_BYTES;
    if (this.unfilled.has(node, hash)) throw WAIT_FOR_DATA;
    return this.cache.chunk(hash) ?? this.fetcher.demand(node, index, hash);
  }
}

const basesWithGaps = ({ draft }: Node): [number, Basis][] =>
  [...(draft?.bases ?? [])].filter(([, basis]) => basis.hasGap());

const countFilled = (content: Content): number => content.chunks.length + Number(content.inline !== "");
