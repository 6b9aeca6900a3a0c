/** The files that one command has open. A handle names an inode, so it follows a rename and outlives an unlink. */
import {
  CHUNK_SIZE,
  type ChunkStore,
  type Content,
  EMPTY_CONTENT,
  FsError,
  type Inode,
  type InodeId,
  type Pin,
  sameContent,
} from "../../../dofs/src/index.ts";
import {
  type Alteration,
  type Altered,
  type FileInfo,
  type Opened,
  type OpenRequest,
  PIECE_BYTES,
  type Piece,
} from "../../../process/src/protocol.ts";
import type { Committer } from "../../../vfs/src/committer.ts";
import type { Derivation } from "../../../vfs/src/edit.ts";
import type { Namespace } from "../../../vfs/src/namespace.ts";
import type { Volume } from "../../../vfs/src/volume.ts";
import { infoOf } from "./batches.ts";

interface OpenInode {
  /** As it was last seen. Once the inode has no name, this is all that is left of it. */
  node: Inode;
  /** Keeps that content from collection. */
  pin: Pin;
  handles: number;
  /** What it held before it was last emptied, which what is written in its place can be stored against. */
  previous?: Content;
}

interface Reader {
  inode: OpenInode;
  /** The content that the shell holds pieces of. */
  seen: Content;
}

async function altered(volume: Volume, base: Content, alterations: Alteration[], previous?: Content): Promise<Content> {
  let content = base;
  for (const step of alterations) {
    if ("size" in step) content = await volume.resize(content, step.size);
    else content = await volume.overwrite(content, step.at === "end" ? content.size : step.at, step.bytes, previous);
  }
  return content;
}

export class OpenInodes {
  private readonly inodes = new Map<InodeId, OpenInode>();
  private readonly handles = new Map<number, OpenInode>();
  private readonly readers = new Map<number, Reader>();
  private lastHandle = 0;
  private refreshedAt = -1;

  constructor(
    private readonly namespace: Namespace,
    private readonly commit: Committer,
    private readonly chunks: ChunkStore,
  ) {}

  async open(node: Inode, { reads, mode }: OpenRequest, created: boolean): Promise<Opened> {
    const inode = this.inodes.get(node.id) ?? { node, pin: this.chunks.pin(), handles: 0 };
    this.inodes.set(node.id, inode);
    this.remember(inode, node);
    inode.handles++;
    const handle = ++this.lastHandle;
    this.handles.set(handle, inode);
    if (reads) this.readers.set(handle, { inode, seen: node.content });
    const info = infoOf(this.namespace, node);
    const volume = this.namespace.volumeOf(node);
    const room = mode === undefined ? 0 : volume.freeBytes;
    const bytes = await volume.read(node.content, { start: 0, stop: reads ? Math.min(info.size, CHUNK_SIZE) : 0 });
    return { handle, info, bytes, created, room };
  }

  reopen(handle: number, request: OpenRequest): Promise<Opened> {
    if (request.exclusive) throw new FsError("EEXIST");
    return this.open(this.current(this.inodeOf(handle)), request, false);
  }

  close(handle: number): void {
    const inode = this.handles.get(handle);
    this.handles.delete(handle);
    this.readers.delete(handle);
    if (!inode || --inode.handles > 0) return;
    inode.pin.release();
    this.inodes.delete(inode.node.id);
  }

  closeAll(): void {
    for (const handle of this.handles.keys()) this.close(handle);
  }

  /** Looks again at the files that are being read. Call it before a change too: an unlink leaves nothing to look at. */
  refresh(): void {
    if (this.readers.size === 0 || this.refreshedAt === this.namespace.version) return;
    this.refreshedAt = this.namespace.version;
    for (const { inode } of this.readers.values()) this.current(inode);
  }

  takeChanged(): number[] | undefined {
    this.refresh();
    const changed: number[] = [];
    for (const [handle, reader] of this.readers) {
      const { id, content } = reader.inode.node;
      // Content in memory is told apart only by which object it is.
      if (this.namespace.memoryOf(id) ? content !== reader.seen : !sameContent(content, reader.seen))
        changed.push(handle);
      reader.seen = content;
    }
    return changed.length > 0 ? changed : undefined;
  }

  stat(handle: number): FileInfo {
    return infoOf(this.namespace, this.current(this.inodeOf(handle)));
  }

  async read(handle: number, offset: number, length: number): Promise<Piece> {
    const reader = this.readers.get(handle);
    if (!reader) throw new FsError("ESTALE");
    const { node } = reader.inode;
    const { size } = node.content;
    reader.seen = node.content;
    const span = { start: Math.min(offset, size), stop: Math.min(offset + Math.min(length, PIECE_BYTES), size) };
    return { bytes: await this.namespace.volumeOf(node).read(node.content, span), size };
  }

  async alter(handle: number, alterations: Alteration[]): Promise<Altered> {
    const { namespace } = this;
    const inode = this.inodeOf(handle);
    const volume = namespace.volumeOf(inode.node);
    const [first] = alterations;
    const startsAfresh = first !== undefined && "size" in first && first.size === 0;
    const present = this.current(inode).content;
    if (startsAfresh && present.size > 0) inode.previous = present;
    const compute = (base: Content): Promise<Content> => altered(volume, base, alterations, inode.previous);
    const base = startsAfresh ? EMPTY_CONTENT : present;
    const known = { base, result: await compute(base) };
    const derivation: Derivation = { compute, known };
    const { rev, value } = await this.commit.derived((edit) => {
      const before = namespace.version;
      const node = edit.tree.inode(inode.node.id);
      if (node) edit.setContent(node, startsAfresh ? known.result : derivation);
      return { node, before, inMemory: namespace.version - edit.store.rev };
    });
    this.remember(inode, value.node ?? { ...inode.node, nlink: 0, content: known.result });
    const info = infoOf(namespace, inode.node);
    return { info, room: volume.freeBytes, before: value.before, after: value.inMemory + rev };
  }

  private inodeOf(handle: number): OpenInode {
    const inode = this.handles.get(handle);
    if (!inode) throw new FsError("ESTALE");
    return inode;
  }

  private current(inode: OpenInode): Inode {
    this.remember(inode, this.namespace.tree.inode(inode.node.id) ?? { ...inode.node, nlink: 0 });
    return inode.node;
  }

  private remember(inode: OpenInode, node: Inode): void {
    inode.node = node;
    inode.pin.hashes.clear();
    for (const [, hash] of node.content.chunks) inode.pin.hashes.add(hash);
  }
}
