import type { Core } from "../../core/src/core.ts";
import {
  type Content,
  FsError,
  type Inode,
  type InodeId,
  MAX_FILE_BYTES,
  type Name,
  type Pin,
} from "../../dofs/src/index.ts";
import { type Extension, extend, extendMany, overwrite, resize } from "./bytes-in.ts";
import { bytesOfPart, partsOf, readBytes, type Span } from "./bytes-out.ts";
import type { Fence, FencedVolume } from "./fence.ts";
import { readAhead } from "./read-ahead.ts";
import type { Page, Placement, Volume } from "./volume.ts";

/** The store's tree as it is now, with its content. For names alone, the store itself is a `ReadVolume`. */
export class LiveVolume implements Volume {
  readonly device = 1;
  private readonly fenced: FencedVolume | undefined;

  constructor(
    private readonly core: Core,
    /** Keeps what `extend` stores from collection until a commit names it. */
    private readonly pin: Pin,
    fence?: Fence,
  ) {
    this.fenced = fence?.live(core.store);
  }

  get version(): number {
    return this.core.store.rev;
  }

  get freeBytes(): number {
    return this.core.store.freeBytes;
  }

  inode(id: InodeId): Inode | undefined {
    return (this.fenced ?? this.core.store).inode(id);
  }

  child(dir: Inode, name: Name): Inode | undefined {
    return (this.fenced ?? this.core.store).child(dir, name);
  }

  list(dir: Inode, after: Name, limit: number): Page {
    return (this.fenced ?? this.core.store).list(dir, after, limit);
  }

  glance(dir: Inode, after: Name, limit: number, contentUpTo: number): Page {
    const read = (from: Name): Page => this.core.store.glance(dir, from, limit, contentUpTo);
    return this.fenced?.list(dir, after, limit, read) ?? read(after);
  }

  read(content: Content, span: Span): Promise<Uint8Array> {
    return readBytes(this.core.chunks, content, span);
  }

  async readInto(target: Uint8Array, files: Placement[]): Promise<void> {
    const parts = files.flatMap(({ content, at }) => {
      const part = partsOf(content, { start: 0, stop: content.size }).next().value;
      return part ? [{ ...part, at }] : [];
    });
    const { chunks } = this.core;
    const pin = chunks.pin(parts.flatMap(({ hash }) => hash ?? []));
    try {
      for await (const [part, chunk] of readAhead(chunks, parts, { eager: true }))
        target.set(bytesOfPart(part, chunk), part.at);
    } finally {
      pin.release();
    }
  }

  extend(base: Content, bytes: Uint8Array, previous?: Content): Promise<Content> {
    return extend(this.core.chunks, this.pin, base, [bytes], previous);
  }

  extendMany(files: Extension[]): Promise<Content[]> {
    return extendMany(this.core.chunks, this.pin, files);
  }

  overwrite(base: Content, at: number, bytes: Uint8Array, previous?: Content): Promise<Content> {
    return overwrite(this.core.chunks, this.pin, base, at, bytes, previous);
  }

  resize(base: Content, size: number): Promise<Content> {
    if (size > MAX_FILE_BYTES) return Promise.reject(new FsError("EFBIG"));
    return resize(this.core.chunks, this.pin, base, size);
  }
}
