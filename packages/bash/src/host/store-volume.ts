import {
  CHUNK_SIZE,
  type ChunkStore,
  type Content,
  chunkAt,
  chunkIndex,
  FsError,
  fromByteString,
  type Inode,
  isInline,
  type ListedEntry,
  type Name,
  type Origin,
  type Pin,
  type Store,
  toByteString,
  trimWindow,
  unpackChunk,
  WORKSPACE,
  windowOf,
} from "../../../dofs/src/index.ts";
import { checkRoom } from "../../../vfs/src/room.ts";
import { glance } from "./glance.ts";
import type { Editor, Placement, Volume } from "./volume.ts";

/** The store's `/workspace`, for one command. Nothing here leads upward, so the rest of the store is out of reach. */
export class StoreVolume implements Volume {
  readonly device = 1;
  private readonly pin: Pin;
  private closed = false;

  constructor(
    private readonly store: Store,
    private readonly chunks: ChunkStore,
    private readonly origin: Origin,
  ) {
    this.pin = chunks.pin();
  }

  get version(): number {
    return this.store.rev;
  }

  root(): Inode {
    const root = this.store.inode(WORKSPACE);
    if (!root) throw new FsError("EIO", "the store has no /workspace");
    return root;
  }

  child(dir: Inode, name: Name): Inode | undefined {
    return this.store.child(dir, name);
  }

  list(dir: Inode, after: Name, limit: number): { entries: ListedEntry[]; done: boolean } {
    return this.store.dirents.listInodes(dir.id, after, limit);
  }

  glance(dir: Inode, after: Name, limit: number, contentUpTo: number): { entries: ListedEntry[]; done: boolean } {
    return glance(this.store.sql, dir.id, after, limit, contentUpTo);
  }

  async read(content: Content, start: number, end: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(end - start);
    for (let window = windowOf(start); window * CHUNK_SIZE < end; window++) {
      const hash = chunkAt(content, window);
      const stored = hash ? await this.chunks.getBytes(hash) : fromByteString(window === 0 ? content.inline : "");
      const offset = window * CHUNK_SIZE;
      bytes.set(stored.subarray(Math.max(0, start - offset), end - offset), Math.max(0, offset - start));
    }
    return bytes;
  }

  async readInto(target: Uint8Array, files: Placement[]): Promise<void> {
    const hashes = files.map(({ content }) => chunkAt(content, 0));
    const atHand = this.store.chunks.atHand(hashes.filter((hash) => hash !== undefined));
    for (const [i, { content, at }] of files.entries()) {
      const hash = hashes[i];
      const chunk = hash && atHand.get(hash);
      let stored: Uint8Array;
      if (chunk) stored = unpackChunk(this.store.codec, chunk);
      else stored = hash ? await this.chunks.getBytes(hash) : fromByteString(content.inline);
      target.set(stored.length > content.size ? stored.subarray(0, content.size) : stored, at);
    }
  }

  async extend(base: Content, bytes: Uint8Array): Promise<Content> {
    const first = windowOf(base.size);
    const tail = await this.read(base, first * CHUNK_SIZE, base.size);
    const data = new Uint8Array(tail.length + bytes.length);
    data.set(tail);
    data.set(bytes, tail.length);
    const chunks = base.chunks.slice(0, chunkIndex(base, first));
    let inline = first === 0 ? "" : base.inline;
    for (let at = 0, window = first; at < data.length; at += CHUNK_SIZE, window++) {
      const stored = trimWindow(data.subarray(at, at + CHUNK_SIZE));
      if (isInline(window, stored.length)) inline = toByteString(stored);
      else if (stored.length > 0) chunks.push([window, await this.chunks.putBytes(stored, { pin: this.pin })]);
    }
    return { size: base.size + bytes.length, inline, chunks };
  }

  edit<T>(work: (editor: Editor) => T): T {
    if (this.closed) throw new FsError("EIO", "the command is over");
    return this.store.commit(this.origin, (tx) => {
      const value = work(tx);
      checkRoom(this.store, tx);
      return value;
    }).value;
  }

  /** After this the command commits nothing, even from a call that is under way. */
  close(): void {
    this.closed = true;
    this.pin.release();
  }
}
