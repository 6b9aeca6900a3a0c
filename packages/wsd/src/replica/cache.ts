import { closeSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { CHUNK_SIZE, FsError, type Hash, type Hasher, type InodeId, NO_INODE } from "../../../dofs/src/index.ts";
import type { ChunkLocation, Gaps } from "./messages.ts";

const MAX_SEGMENT_BYTES = 32 * 1024 * 1024;
const CHECKED_WINDOWS = 12;

export const segmentPath = (folder: string, segment: number): string => join(folder, String(segment));

/** A file that never shrinks. Space comes back by deleting a whole one, so unwritten parts always read as zeros. */
export class Segment {
  end = 0;
  /** Extents in it that the authority does not have yet. */
  pins = 0;
  lastUse = 0;
  readonly hashes = new Set<Hash>();

  constructor(
    readonly number: number,
    readonly fd: number,
  ) {}
}

/** One window's bytes in a segment. It is written in place while it is part of a draft, and never while a commit needs it. */
export interface Extent {
  segment: Segment;
  offset: number;
  length: number;
  capacity: number;
  /** The drafts and commits that need it. */
  pins: number;
  /** The file that wrote this chunk, unless another is known to hold it too. Its next write may take the place over. */
  writer: InodeId;
}

/**
 * File data on the local disk, dirty and clean alike. A write lands here at once, so memory stays flat, and a
 * sealed window becomes a cached chunk where it lies, with no copy.
 */
export class Cache {
  private readonly segments = new Set<Segment>();
  private readonly chunks = new Map<Hash, Extent>();
  /** Chunks that were just checked against their hash, since the kernel reads one in several pieces. */
  private readonly checked = new Map<Hash, { buffer: Buffer; length: number }>();
  private readonly scratch = Buffer.allocUnsafeSlow(CHUNK_SIZE);
  private readonly segmentBytes: number;
  private active: Segment | undefined;
  private nextSegment = 1;
  private clock = 0;

  constructor(
    private readonly folder: string,
    readonly maxCleanBytes: number,
    private readonly hash: Hasher,
  ) {
    this.segmentBytes = Math.max(CHUNK_SIZE, Math.min(MAX_SEGMENT_BYTES, maxCleanBytes / 8));
  }

  /** A pinned extent that holds `data` at `at`. */
  create(data: Uint8Array, at: number, capacity: number): Extent {
    return this.makingRoom(() => {
      const segment = this.active && this.active.end < this.segmentBytes ? this.active : this.startSegment();
      const extent = { segment, offset: segment.end, length: 0, capacity, pins: 0, writer: NO_INODE };
      segment.end += capacity;
      this.writeAt(extent, data, at);
      this.pin(extent);
      return extent;
    });
  }

  /** Writes into a pinned extent. Returns the one that now holds the window, which may have moved to grow. */
  write(extent: Extent, data: Uint8Array, at: number): Extent {
    const end = at + data.length;
    const { segment } = extent;
    if (end > extent.capacity && extent.offset + extent.capacity === segment.end) {
      extent.capacity = end;
      segment.end = extent.offset + end;
    }
    if (end <= extent.capacity) {
      this.makingRoom(() => this.writeAt(extent, data, at));
      return extent;
    }
    const moved = this.createPatched(this.bytesOf(extent), data, at);
    this.unpin(extent);
    return moved;
  }

  /**
   * Writes over a chunk where it lies, if `writer` wrote it, and returns the pinned extent. The authority must have the
   * chunk, which leaves the cache. So a file that is changed again and again costs no copy and no more disk.
   * @param kept The chunk's bytes, unless `data` covers them all.
   */
  overwrite(hash: Hash, writer: InodeId, kept: Buffer | undefined, data: Uint8Array, at: number): Extent | undefined {
    const extent = this.chunks.get(hash);
    if (extent?.writer !== writer || extent.pins > 0) return undefined;
    if (kept && !kept.equals(this.readUnchecked(extent, this.scratch))) return undefined;
    this.pin(extent);
    try {
      const written = this.write(extent, data, at);
      this.chunks.delete(hash);
      extent.segment.hashes.delete(hash);
      return written;
    } catch (error) {
      // Part of the write may have landed. Within the chunk, its hash will tell.
      extent.capacity = extent.length;
      this.unpin(extent);
      throw error;
    }
  }

  /** A pinned extent that holds `before`, with `data` written over it at `at`. */
  createPatched(before: Uint8Array, data: Uint8Array, at: number): Extent {
    const length = Math.max(before.length, at + data.length);
    if (before.buffer !== this.scratch.buffer) this.scratch.set(before);
    this.scratch.fill(0, before.length, length).set(data, at);
    return this.create(this.scratch.subarray(0, length), 0, Math.min(CHUNK_SIZE, 2 * length));
  }

  /** Cuts an extent short. Its capacity goes too, so that growing it again cannot uncover the old bytes. */
  shorten(extent: Extent, length: number): void {
    if (length >= extent.length) return;
    extent.length = length;
    extent.capacity = length;
  }

  /** Fills `target` from `at`. Returns how many bytes the extent had there. */
  read(extent: Extent, target: Uint8Array, at: number): number {
    const length = Math.max(0, Math.min(target.length, extent.length - at));
    const got = length === 0 ? 0 : readSync(extent.segment.fd, target, 0, length, extent.offset + at);
    if (got < length) throw new FsError("EIO", `the cache file ${extent.segment.number} was cut short`);
    return length;
  }

  /** The extent's bytes, valid until the next call on the cache. */
  bytesOf(extent: Extent): Buffer {
    return this.scratch.subarray(0, this.read(extent, this.scratch, 0));
  }

  pin(extent: Extent): void {
    extent.pins++;
    extent.segment.pins++;
  }

  unpin(extent: Extent): void {
    const { segment } = extent;
    extent.pins--;
    if (--segment.pins > 0 || segment === this.active) return;
    if (segment.hashes.size === 0) this.drop(segment);
    else this.evict(this.maxCleanBytes);
  }

  /** Records that a draft's extent holds this chunk, and after `length` only zeros. */
  seal(hash: Hash, extent: Extent, length: number, writer: InodeId): void {
    extent.length = length;
    extent.writer = this.chunks.has(hash) ? NO_INODE : writer;
    this.index(hash, extent);
  }

  /** A second window now holds this chunk. */
  share(hash: Hash): void {
    const extent = this.chunks.get(hash);
    if (extent) extent.writer = NO_INODE;
  }

  locate(hash: Hash): Extent | undefined {
    return this.chunks.get(hash);
  }

  has(hash: Hash): boolean {
    return this.chunks.has(hash) || this.checked.has(hash);
  }

  /** Keeps a chunk from the authority. With the disk full, it is kept in memory for long enough to be read. */
  add(hash: Hash, bytes: Uint8Array, awaited: boolean): void {
    try {
      const extent = this.create(bytes, 0, bytes.length);
      this.index(hash, extent);
      this.unpin(extent);
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      if (!awaited) return;
      const buffer = this.spareBuffer();
      buffer.set(bytes);
      this.checked.set(hash, { buffer, length: bytes.length });
    }
  }

  /** A chunk's bytes, valid until the next call on the cache. Undefined if it is not here, or was damaged. */
  chunk(hash: Hash): Buffer | undefined {
    const checked = this.checked.get(hash);
    if (checked) return checked.buffer.subarray(0, checked.length);
    const extent = this.chunks.get(hash);
    if (!extent) return undefined;
    extent.segment.lastUse = ++this.clock;
    const buffer = this.spareBuffer();
    const bytes = this.readUnchecked(extent, buffer);
    if (this.hash(bytes) !== hash) {
      this.chunks.delete(hash);
      return undefined;
    }
    this.checked.set(hash, { buffer, length: bytes.length });
    return bytes;
  }

  close(): void {
    for (const segment of this.segments) closeSync(segment.fd);
    this.segments.clear();
  }

  private index(hash: Hash, extent: Extent): void {
    this.chunks.set(hash, extent);
    extent.segment.hashes.add(hash);
  }

  private readUnchecked({ segment, offset, length }: Extent, buffer: Buffer): Buffer {
    return buffer.subarray(0, readSync(segment.fd, buffer, 0, length, offset));
  }

  private spareBuffer(): Buffer {
    if (this.checked.size >= CHECKED_WINDOWS) {
      for (const [hash, { buffer }] of this.checked) {
        this.checked.delete(hash);
        return buffer;
      }
    }
    return Buffer.allocUnsafeSlow(CHUNK_SIZE);
  }

  private writeAt(extent: Extent, data: Uint8Array, at: number): void {
    for (let done = 0; done < data.length; ) {
      done += writeSync(extent.segment.fd, data, done, data.length - done, extent.offset + at + done);
    }
    extent.length = Math.max(extent.length, at + data.length);
  }

  /** Runs a write to the disk, a second time with the clean cache given up if the disk is full. */
  private makingRoom<T>(write: () => T, lastTry = false): T {
    try {
      return write();
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code !== "ENOSPC" && code !== "EDQUOT") throw new FsError("EIO", `the cache folder failed: ${message}`);
      this.active = undefined;
      this.evict(0);
      if (lastTry) throw new FsError("ENOSPC", "the disk that holds the cache folder is full");
      return this.makingRoom(write, true);
    }
  }

  private startSegment(): Segment {
    const number = this.nextSegment++;
    const segment = new Segment(number, openSync(segmentPath(this.folder, number), "w+", 0o600));
    segment.lastUse = ++this.clock;
    this.active = segment;
    this.evict(this.maxCleanBytes);
    this.segments.add(segment);
    return segment;
  }

  /** Drops the least recently used segments that hold nothing unsent, leaving room for the active one to fill. */
  private evict(limit: number): void {
    const clean = [...this.segments].filter((segment) => segment.pins === 0 && segment !== this.active);
    let bytes = clean.reduce((sum, segment) => sum + segment.end, this.segmentBytes + CHUNK_SIZE);
    if (bytes <= limit) return;
    for (const segment of clean.sort((a, b) => a.lastUse - b.lastUse)) {
      if (bytes <= limit) break;
      bytes -= segment.end;
      this.drop(segment);
    }
  }

  private drop(segment: Segment): void {
    for (const hash of segment.hashes) if (this.chunks.get(hash)?.segment === segment) this.chunks.delete(hash);
    this.segments.delete(segment);
    closeSync(segment.fd);
    rmSync(segmentPath(this.folder, segment.number), { force: true });
  }
}

export function locationOf(hash: Hash, { segment, offset, length }: Extent, gaps?: Gaps): ChunkLocation {
  return gaps ? [hash, segment.number, offset, length, gaps] : [hash, segment.number, offset, length];
}
