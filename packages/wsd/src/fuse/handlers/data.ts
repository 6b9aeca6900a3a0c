/** Requests about a file's bytes. */
import { constants } from "node:fs";
import { CHUNK_SIZE, windowOf } from "../../../../dofs/src/index.ts";
import type { Node } from "../../replica/node.ts";
import { WAIT_FOR_DATA } from "../../replica/wait.ts";
import type { Message } from "../message.ts";
import {
  CopyIn,
  FallocateIn,
  FallocateMode,
  InHeader,
  LseekIn,
  LseekOut,
  MAX_IO_BYTES,
  OutHeader,
  ReadIn,
  SizeOut,
  Whence,
  WriteFlag,
  WriteIn,
} from "../protocol.ts";
import { EMPTY_REPLY, failure, type Handler, type Memo, type Session } from "../session.ts";
import { dropPrivileges } from "./attributes.ts";

/** The reply's count has 32 bits. */
const MAX_COPY_BYTES = 2 ** 30;

export const readlink: Handler = (session, request) =>
  session.reply.setName(OutHeader.end, session.node(request).content.inline);

export const read: Handler = (session, request) => {
  const node = session.node(request);
  session.noteUser(request, node);
  const { data } = session.replica;
  const size = Math.min(MAX_IO_BYTES, request.u32(ReadIn.size));
  const target = session.reply.bytes.subarray(OutHeader.end, OutHeader.end + size);
  const length = data.read(node, request.u64(ReadIn.offset), target);
  if (data.allocatedBytes(node) < node.size) session.holesRead.add(node);
  return OutHeader.end + length;
};

export const write: Handler = (session, request, memo) => {
  const flags = request.u32(WriteIn.writeFlags);
  const node = flags & WriteFlag.fromCache ? session.node(request) : session.nodeToChange(request);
  const bytes = request.bytes.subarray(WriteIn.end, WriteIn.end + request.u32(WriteIn.size));
  const offset = request.u64(WriteIn.offset);
  if (flags & WriteFlag.fromCache) writeMapped(session, node, offset, bytes, memo);
  else {
    // The kernel picks an append's offset by the size that it has cached, which a remote change may have outdated.
    const at = request.u32(WriteIn.flags) & constants.O_APPEND ? node.size : offset;
    session.replica.write(node, at, bytes);
    if (at !== offset) session.remote.invalidate(node, true);
    if (flags & WriteFlag.killSuidGid) dropPrivileges(session, node);
  }
  session.reply.set64(SizeOut.size, bytes.length);
  return SizeOut.end;
};

function writeMapped(session: Session, node: Node, offset: number, bytes: Buffer, memo: Memo): void {
  session.replica.queue.author = session.pageWriters.of(node, memo);
  // Invalidating a dirty page writes it out. It is an edit of the old content, so the authority must see a conflict.
  const superseded = session.remote.superseded.get(node);
  const current = superseded && !node.open ? node.content : undefined;
  if (superseded && current) node.content = superseded.content;
  try {
    session.replica.write(node, offset, bytes);
  } finally {
    if (node.open) session.remote.superseded.delete(node);
    else if (current) node.content = current;
  }
}

/** Space is not reserved ahead: the workspace's is shared, and zeros take none. */
export const fallocate: Handler = (session, request) => {
  const node = session.nodeToChange(request);
  const mode = request.u32(FallocateIn.mode);
  const offset = request.u64(FallocateIn.offset);
  const length = request.u64(FallocateIn.length);
  const zeroing = FallocateMode.punchHole | FallocateMode.zeroRange;
  if (mode & ~(zeroing | FallocateMode.keepSize)) return failure("ENOTSUP");
  if (mode & zeroing) session.replica.punch(node, offset, length);
  if (!(mode & FallocateMode.keepSize) && offset + length > node.size) session.replica.truncate(node, offset + length);
  dropPrivilegesUnlessRoot(session, request, node);
  return EMPTY_REPLY;
};

export const copyFileRange: Handler = (session, request) => {
  const source = session.nodeToChange(request);
  const target = session.handles.node(request.u64(CopyIn.nodeidOut));
  const length = Math.min(MAX_COPY_BYTES, request.u64(CopyIn.length));
  const copied = session.replica.copy(
    source,
    request.u64(CopyIn.offset),
    target,
    request.u64(CopyIn.offsetOut),
    length,
  );
  if (copied > 0) dropPrivilegesUnlessRoot(session, request, target);
  session.reply.set64(SizeOut.size, copied);
  return SizeOut.end;
};

/** SEEK_DATA and SEEK_HOLE, to the nearest window. */
export const lseek: Handler = (session, request, memo) => {
  const node = session.node(request);
  const { data } = session.replica;
  const offset = request.u64(LseekIn.offset);
  const wantsData = request.u32(LseekIn.whence) === Whence.data;
  if (offset >= node.size) return failure("ENXIO");
  let found = wantsData ? offset : node.size;
  if (data.allocatedBytes(node) < node.size && !mayHideDirtyPages(session, node, memo)) {
    let window: number | undefined = windowOf(offset);
    if (!wantsData) while (data.hasData(node, window)) window++;
    else if (!data.hasData(node, window)) window = data.filledWindows(node).find((index) => index > windowOf(offset));
    if (window === undefined) return failure("ENXIO");
    found = Math.min(node.size, Math.max(offset, window * CHUNK_SIZE));
  }
  session.reply.set64(LseekOut.offset, found);
  return LseekOut.end;
};

/** FSYNC and FSYNCDIR. The queue is in order, so waiting for all of it covers the names that lead to the file. */
export const fsync: Handler = (session, request, memo) => {
  memo.value ??= session.replica.startSync();
  session.replica.checkDurable(memo.value, session.nodeToChange(request));
  return EMPTY_REPLY;
};

let nextQuestion = 1;

/** A hole that some process has mapped may hold data that the kernel has not sent, so it must pass for data. */
function mayHideDirtyPages(session: Session, node: Node, memo: Memo): boolean {
  if (!session.holesRead.has(node)) return false;
  if (memo.value === undefined) {
    memo.value = nextQuestion++;
    session.send({ type: "isMapped", question: memo.value, inode: node.id });
  }
  const mapped = session.mapped.get(memo.value);
  if (mapped === undefined) throw WAIT_FOR_DATA;
  session.mapped.delete(memo.value);
  return mapped;
}

function dropPrivilegesUnlessRoot(session: Session, request: Message, node: Node): void {
  if (request.u32(InHeader.uid) !== 0) dropPrivileges(session, node);
}
