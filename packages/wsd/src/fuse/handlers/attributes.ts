/** Requests about an inode's attributes, extended ones included. */
import { isDirectory, PERMISSION_BITS, type rules, S_ISGID, S_ISUID, type Time } from "../../../../dofs/src/index.ts";
import type { Node } from "../../replica/node.ts";
import { ACCESS_ACL, aclWithMode, modeWithAcl, saysMoreThanMode } from "../acl.ts";
import type { Message } from "../message.ts";
import {
  GetxattrIn,
  InHeader,
  InitFlag,
  OutHeader,
  SetattrIn,
  SetattrValid,
  SetxattrIn,
  SizeOut,
  XattrExtFlag,
  XattrFlag,
} from "../protocol.ts";
import { EMPTY_REPLY, failure, type Handler, type Session } from "../session.ts";

const GROUP_EXECUTE = 0o010;
const SETS_SOMETHING = Object.values(SetattrValid).reduce((all, flag) => all | flag, 0);
const XATTR_NAMESPACES = /^(user|trusted|security)\.|^system\.posix_acl_(access|default)$/;
const NO_SUCH_XATTR = failure("ENODATA");

/** Clears setuid, and setgid where it means one. The kernel leaves this to the daemon, which saves a request a write. */
export function dropPrivileges(session: Session, node: Node): void {
  const mode = node.mode & ~S_ISUID & ~(node.mode & GROUP_EXECUTE ? S_ISGID : 0);
  if (mode === node.mode || isDirectory(node)) return;
  session.replica.setAttributes(node, { mode });
  session.remote.invalidate(node, false);
}

export const getattr: Handler = (session, request) => session.replyAttributes(session.node(request));

export const setattr: Handler = (session, request) => {
  const { replica, owner } = session;
  const node = session.nodeToChange(request);
  if (session.isAnnouncement(request)) return session.replyAttributes(node);
  const valid = request.u32(SetattrIn.valid);
  if (valid & SetattrValid.size) replica.truncate(node, request.u64(SetattrIn.size));
  // A request that sets nothing comes before a write to a setuid file. Its reply is what updates the cached mode.
  const setsNothing = (valid & SETS_SOMETHING) === 0 && request.u32(InHeader.uid) !== 0;
  if (valid & SetattrValid.killSuidGid || setsNothing) dropPrivileges(session, node);

  const change: rules.AttributeChange = {};
  if (valid & SetattrValid.mode) change.mode = request.u32(SetattrIn.mode) & PERMISSION_BITS;
  if (valid & SetattrValid.uid) change.uid = owner.storedUid(request.u32(SetattrIn.uid));
  if (valid & SetattrValid.gid) change.gid = owner.storedGid(request.u32(SetattrIn.gid));
  if (valid & SetattrValid.atime) {
    change.atime = valid & SetattrValid.atimeNow ? replica.time() : timeAt(request, SetattrIn.atime, SetattrIn.atimeNs);
  }
  if (valid & SetattrValid.mtime) {
    change.mtime = valid & SetattrValid.mtimeNow ? replica.time() : timeAt(request, SetattrIn.mtime, SetattrIn.mtimeNs);
  }
  // With nothing else to change, it still moves the ctime, as chown(-1, -1) does.
  if (!(valid & SetattrValid.size) || Object.keys(change).length > 0) replica.setAttributes(node, change);
  return session.replyAttributes(node);
};

export const getxattr: Handler = (session, request) => {
  const node = session.node(request);
  if (node.xattrs.length === 0) return NO_SUCH_XATTR;
  const name = request.name(GetxattrIn.end);
  const value = node.xattr(name);
  if (value === undefined) return NO_SUCH_XATTR;
  return replySized(session, request, name === ACCESS_ACL ? aclWithMode(value, node.mode) : value);
};

export const listxattr: Handler = (session, request) => {
  const isRoot = request.u32(InHeader.uid) === 0;
  const names = session.node(request).xattrs.filter(([name]) => isRoot || !name.startsWith("trusted."));
  return replySized(session, request, names.map(([name]) => `${name}\0`).join(""));
};

export const setxattr: Handler = (session, request) => {
  const node = session.nodeToChange(request);
  const extended = (session.features & InitFlag.setxattrExt) !== 0;
  const nameAt = extended ? SetxattrIn.end : SetxattrIn.extFlags;
  const name = request.name(nameAt);
  const valueAt = nameAt + name.length + 1;
  const value = request.bytes.toString("latin1", valueAt, valueAt + request.u32(SetxattrIn.size));
  const exists = node.xattr(name) !== undefined;
  const flags = request.u32(SetxattrIn.flags);
  if (!XATTR_NAMESPACES.test(name)) return failure("ENOTSUP");
  if (exists && flags & XattrFlag.create) return failure("EEXIST");
  if (!exists && flags & XattrFlag.replace) return NO_SUCH_XATTR;
  if (name !== ACCESS_ACL) session.replica.setAttributes(node, { xattr: [name, value] });
  else {
    const losesSgid = extended && request.u32(SetxattrIn.extFlags) & XattrExtFlag.killSgid;
    const mode = modeWithAcl(node.mode, value) & ~(losesSgid ? S_ISGID : 0);
    session.replica.setAttributes(node, { mode, xattr: [name, saysMoreThanMode(value) ? value : null] });
  }
  return EMPTY_REPLY;
};

export const removexattr: Handler = (session, request) => {
  const node = session.nodeToChange(request);
  const name = request.name(InHeader.end);
  if (node.xattr(name) === undefined) return name.startsWith("system.") ? EMPTY_REPLY : NO_SUCH_XATTR;
  session.replica.setAttributes(node, { xattr: [name, null] });
  return EMPTY_REPLY;
};

function timeAt(request: Message, seconds: number, nanoseconds: number): Time {
  const limit = Number.MAX_SAFE_INTEGER;
  return [Math.max(-limit, Math.min(limit, request.i64(seconds))), request.u32(nanoseconds)];
}

/** A request with size 0 asks only how long the value is. */
function replySized({ reply }: Session, request: Message, value: string): number {
  const room = request.u32(GetxattrIn.size);
  if (room > 0) return value.length > room ? failure("ERANGE") : reply.setName(OutHeader.end, value);
  reply.set64(SizeOut.size, value.length);
  return SizeOut.end;
}
