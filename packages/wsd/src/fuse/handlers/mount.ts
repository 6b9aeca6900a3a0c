/** Requests about the mount as a whole, and those that exist only to be turned down. */
import { MAX_NAME_BYTES } from "../../../../dofs/src/index.ts";
import {
  BatchForgetIn,
  ForgetIn,
  ForgetOne,
  InHeader,
  InitFlag,
  InitIn,
  InitOut,
  MAJOR,
  MAX_IO_BYTES,
  MINOR,
  Opcode,
  OpenFlag,
  OpenOut,
  OutHeader,
  PAGE_BYTES,
  StatfsOut,
} from "../protocol.ts";
import { EMPTY_REPLY, failure, type Handler, NO_REPLY, type Session } from "../session.ts";

/**
 * Left out on purpose: the writeback cache, with which the kernel ignores a remote change of size; atomic O_TRUNC,
 * which is lost when there are no opens; and locks, which the kernel then keeps by itself.
 */
const WANTED_FEATURES = Object.values(InitFlag).reduce((all, flag) => all | flag, 0);
const MAX_BACKGROUND = 64;
const STATFS_FRESH_MS = 1000;
/** About what an empty file takes in the database. */
const BYTES_PER_INODE = 256;

export const init: Handler = (session, request) => {
  if (request.u32(InitIn.major) !== MAJOR) return failure("EPROTO");
  const { reply } = session;
  session.features = request.u32(InitIn.flags) & WANTED_FEATURES;
  reply.bytes.fill(0, OutHeader.end, InitOut.end);
  reply.set32(InitOut.major, MAJOR);
  reply.set32(InitOut.minor, MINOR);
  reply.set32(InitOut.maxReadahead, MAX_IO_BYTES);
  reply.set32(InitOut.flags, session.features);
  reply.setU16(InitOut.maxBackground, MAX_BACKGROUND);
  reply.setU16(InitOut.congestionThreshold, MAX_BACKGROUND);
  reply.set32(InitOut.maxWrite, MAX_IO_BYTES);
  reply.set32(InitOut.timeGranularity, 1);
  reply.setU16(InitOut.maxPages, MAX_IO_BYTES / PAGE_BYTES);
  return InitOut.end;
};

/** OPEN and OPENDIR. After ENOSYS the kernel stops asking, and a warm read never reaches the daemon. */
export const open: Handler = (session, request) => {
  const feature = request.u32(InHeader.opcode) === Opcode.open ? InitFlag.noOpen : InitFlag.noOpendir;
  return session.features & feature ? failure("ENOSYS") : writeOpened(session, OutHeader.end);
};

export function writeOpened({ reply }: Session, at: number): number {
  reply.set64(at + OpenOut.fh, 0);
  reply.set64(at + OpenOut.openFlags, OpenFlag.keepCache);
  return at + OpenOut.end;
}

export const acknowledge: Handler = () => EMPTY_REPLY;

export const forget: Handler = (session, request) => {
  session.handles.forget(request.u64(InHeader.nodeid), request.u64(ForgetIn.lookups));
  return NO_REPLY;
};

export const batchForget: Handler = (session, request) => {
  const end = Math.min(request.u32(InHeader.len), BatchForgetIn.end + request.u32(BatchForgetIn.count) * ForgetOne.end);
  for (let at = BatchForgetIn.end; at + ForgetOne.end <= end; at += ForgetOne.end) {
    session.handles.forget(request.u64(at + ForgetOne.nodeid), request.u64(at + ForgetOne.lookups));
  }
  return NO_REPLY;
};

/** Never waits for the authority, so that `df` works while it is away. */
export const statfs: Handler = ({ reply, replica }) => {
  const { totalBytes, freeBytes } = replica.space(STATFS_FRESH_MS);
  const freeBlocks = Math.floor(freeBytes / PAGE_BYTES);
  reply.bytes.fill(0, OutHeader.end, StatfsOut.end);
  reply.set64(StatfsOut.blocks, Math.floor(totalBytes / PAGE_BYTES));
  reply.set64(StatfsOut.blocksFree, freeBlocks);
  reply.set64(StatfsOut.blocksAvailable, freeBlocks);
  reply.set64(StatfsOut.files, Math.floor(totalBytes / BYTES_PER_INODE));
  reply.set64(StatfsOut.filesFree, Math.floor(freeBytes / BYTES_PER_INODE));
  reply.set32(StatfsOut.blockSize, PAGE_BYTES);
  reply.set32(StatfsOut.nameLength, MAX_NAME_BYTES);
  reply.set32(StatfsOut.fragmentSize, PAGE_BYTES);
  return StatfsOut.end;
};
