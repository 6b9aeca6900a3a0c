import type { Core } from "../../core/src/core.ts";
import {
  type Content,
  chunkAt,
  FsError,
  type Inode,
  type InodeId,
  MAX_FILE_BYTES,
  type Name,
  type Pin,
} from "../../dofs/src/index.ts";
import { extend, overwrite, resize } from "./bytes-in.ts";
import { readBytes, type Span, storedWindow } from "./bytes-out.ts";
import type { Page, Placement, Volume } from "./volume.ts";

/** The store's tree as it is now, with its content. For names alone, the store itself is a `ReadVolume`. */
export class LiveVolume implements Volume {
  readonly device = 1;

  constructor(
    private readonly core: Core,
    /** Keeps what `extend` stores from collection until a commit names it. */
    private readonly pin: Pin,
  ) {}

  get version(): number {
    return this.core.store.rev;
  }

  get freeBytes(): number {
    return this.core.store.freeBytes;
  }

  inode(id: InodeId): Inode | undefined {
    return this.core.store.inode(id);
  }

  child(dir: Inode, name: Name): Inode | undefined {
    return this.core.store.child(dir, name);
  }

  list(dir: Inode, after: Name, limit: number): Page {
    return this.core.store.list(dir, after, limit);
  }

  glance(dir: Inode, after: Name, limit: number, contentUpTo: number): Page {
    return this.core.store.glance(dir, after, limit, contentUpTo);
  }

  read(content: Content, span: Span): Promise<Uint8Array> {
    return readBytes(this.core.chunks, content, span);
  }

  async readInto(target: Uint8Array, files: Placement[]): Promise<void> {
    const { store, chunks } = this.core;
    const hashes = files.map(({ content }) => chunkAt(content, 0));
    const atHand = store.bytesAtHand(hashes.filter((hash) => hash !== undefined));
    for (const [i, { content, at }] of files.entries()) {
      const hash = hashes[i];
      const stored = (hash && atHand.get(hash)) || (await storedWindow(chunks, content, 0));
      target.set(stored.length > content.size ? stored.subarray(0, content.size) : stored, at);
    }
  }

  extend(base: Content, bytes: Uint8Array): Promise<Content> {
    return extend(this.core.chunks, this.pin, base, [bytes]);
  }

  overwrite(base: Content, at: number, bytes: Uint8Array): Promise<Content> {
    return overwrite(this.core.chunks, this.pin, base, at, bytes);
  }

  resize(base: Content, size: number): Promise<Content> {
    if (size > MAX_FILE_BYTES) return Promise.reject(new FsError("EFBIG"));
    return resize(this.core.chunks, this.pin, base, size);
  }
}
