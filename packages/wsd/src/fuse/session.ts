import { existsSync } from "node:fs";
import { constants } from "node:os";
import { type Errno, isDirectory } from "../../../dofs/src/index.ts";
import type { Owners } from "../exec/owners.ts";
import type { Node } from "../replica/node.ts";
import type { Owner } from "../replica/owner.ts";
import type { Replica } from "../replica/replica.ts";
import { Handles } from "./handles.ts";
import { Message } from "./message.ts";
import type { FromDriver } from "./messages.ts";
import { type Look, PageWriters } from "./page-writers.ts";
import { Attr, AttrOut, EntryOut, InHeader, MESSAGE_BYTES, OutHeader, PAGE_BYTES } from "./protocol.ts";
import { RemoteChanges } from "./remote-changes.ts";

/**
 * Answers one kind of request into `session.reply`. Returns where the reply ends, a negative errno, or `NO_REPLY`.
 * It may throw an `FsError`, or a `Wait`, after which it is called again with the same request and the same `memo`.
 */
export type Handler = (session: Session, request: Message, memo: Memo) => number;

/** What a parked request remembers between tries. */
export interface Memo {
  value: number | undefined;
  look: Look | undefined;
}

export const NO_REPLY = 0;
export const EMPTY_REPLY = OutHeader.end;

export const failure = (code: Errno | "ENOSYS" | "EINTR" | "EPROTO"): number =>
  -(constants.errno[code] ?? constants.errno.EIO);

/** The kernel may cache for this long, because the feed says exactly when something changes. */
const CACHE_SECONDS = 365 * 24 * 3600;
const SECTOR_BYTES = 512;
/** Programs size their buffers by it, and each write is a round trip. */
const PREFERRED_IO_BYTES = 128 * 1024;

/** What the handlers of one mount share. */
export class Session {
  readonly reply = new Message(Buffer.alloc(MESSAGE_BYTES));
  readonly handles: Handles;
  readonly remote: RemoteChanges;
  readonly pageWriters: PageWriters;
  /** The `InitFlag`s that both sides agreed on. */
  features = 0;
  /** Files whose holes the kernel has read, and so may hold as dirty pages. */
  readonly holesRead = new WeakSet<Node>();
  /** Answers from the main thread on whether a file is mapped, by question. */
  readonly mapped = new Map<number, boolean | undefined>();

  constructor(
    readonly replica: Replica,
    readonly owner: Owner,
    private readonly commands: Owners,
    readonly send: (message: FromDriver) => void,
  ) {
    this.handles = new Handles(replica.view);
    this.remote = new RemoteChanges(send);
    this.pageWriters = new PageWriters(commands, send);
    replica.view.observer = this.remote;
  }

  /** The node that a request is about. */
  node(request: Message): Node {
    return this.handles.node(request.u64(InHeader.nodeid));
  }

  /** Like `node`, for a request that changes something: it also notes which command is asking. */
  nodeToChange(request: Message): Node {
    const node = this.node(request);
    this.replica.queue.author = this.noteUser(request, node);
    return node;
  }

  /** Returns the command that is asking, and notes it as the node's last user. */
  noteUser(request: Message, node: Node): string | undefined {
    const exec = this.commands.of(request.u32(InHeader.pid));
    this.pageWriters.used(node, exec);
    return exec;
  }

  /** Whether the request is the daemon's own acting out of a remote change, which must change nothing. */
  isAnnouncement(request: Message): boolean {
    return this.remote.announcing && existsSync(`/proc/self/task/${request.u32(InHeader.pid)}`);
  }

  replyAttributes(node: Node): number {
    this.reply.set64(AttrOut.attrValid, CACHE_SECONDS);
    this.reply.set64(AttrOut.attrValidNs, 0);
    this.writeAttr(AttrOut.attr, node);
    return AttrOut.end;
  }

  replyEntry(node: Node | undefined, seconds: number = CACHE_SECONDS): number {
    return this.writeEntry(OutHeader.end, node, seconds);
  }

  /** With no node, it says that the name is missing. Returns where the entry ends. */
  writeEntry(at: number, node: Node | undefined, seconds: number = CACHE_SECONDS): number {
    const { reply } = this;
    reply.set64(at + EntryOut.nodeid, node ? this.handles.lookUp(node) : 0);
    reply.set64(at + EntryOut.generation, 0);
    reply.set64(at + EntryOut.entryValid, seconds);
    reply.set64(at + EntryOut.attrValid, seconds);
    reply.set32(at + EntryOut.entryValidNs, 0);
    reply.set32(at + EntryOut.attrValidNs, 0);
    if (node) this.writeAttr(at + EntryOut.attr, node);
    return at + EntryOut.end;
  }

  private writeAttr(at: number, node: Node): void {
    const { reply } = this;
    const directory = isDirectory(node);
    const allocated = directory ? PAGE_BYTES : this.replica.data.allocatedBytes(node);
    reply.set64(at + Attr.ino, node.id);
    reply.set64(at + Attr.size, directory ? PAGE_BYTES : node.size);
    reply.set64(at + Attr.blocks, Math.ceil(allocated / PAGE_BYTES) * (PAGE_BYTES / SECTOR_BYTES));
    reply.set64(at + Attr.atime, node.atime[0]);
    reply.set64(at + Attr.mtime, node.mtime[0]);
    reply.set64(at + Attr.ctime, node.ctime[0]);
    reply.set32(at + Attr.atimeNs, node.atime[1]);
    reply.set32(at + Attr.mtimeNs, node.mtime[1]);
    reply.set32(at + Attr.ctimeNs, node.ctime[1]);
    reply.set32(at + Attr.mode, node.mode);
    reply.set32(at + Attr.nlink, node.nlink);
    reply.set32(at + Attr.uid, this.owner.shownUid(node.uid));
    reply.set32(at + Attr.gid, this.owner.shownGid(node.gid));
    reply.set32(at + Attr.rdev, node.rdev);
    reply.set32(at + Attr.blksize, PREFERRED_IO_BYTES);
    reply.set32(at + Attr.flags, 0);
  }
}
