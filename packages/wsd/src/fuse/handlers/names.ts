/** Requests that read or change directory entries. */
import {
  type Attributes,
  type Content,
  FILE_TYPES,
  FsError,
  fileType,
  isDirectory,
  MAX_NAME_BYTES,
  type Name,
  NO_XATTRS,
  PERMISSION_BITS,
  S_IFDIR,
  S_IFLNK,
  S_ISGID,
  symlinkContent,
} from "../../../../dofs/src/index.ts";
import { FIRST_COOKIE } from "../../replica/directory.ts";
import type { Node } from "../../replica/node.ts";
import { DEFAULT_ACL, inheritAcl } from "../acl.ts";
import type { Message } from "../message.ts";
import {
  CreateIn,
  DIRENT_ALIGN,
  DIRENT_TYPE_SHIFT,
  Dirent,
  EntryOut,
  InHeader,
  LinkIn,
  MAX_IO_BYTES,
  MkdirIn,
  MknodIn,
  Opcode,
  OutHeader,
  ReadIn,
  Rename2In,
  RenameFlag,
  RenameIn,
} from "../protocol.ts";
import { EMPTY_REPLY, failure, type Handler, type Session } from "../session.ts";
import { writeOpened } from "./mount.ts";

/** The kernel thought that the name was missing. ESTALE makes it look again, and then open it or say EEXIST. */
const NAME_WAS_TAKEN = failure("ESTALE");

export const lookup: Handler = (session, request) => {
  const dir = session.node(request);
  const name = request.name(InHeader.end);
  if (name.length > MAX_NAME_BYTES) return failure("ENAMETOOLONG");
  if (session.isAnnouncement(request) && session.remote.isArriving(dir, name)) return session.replyEntry(undefined, 0);
  return session.replyEntry(session.replica.lookup(dir, name));
};

/** Also makes regular files: CREATE is not offered, since it would bring a RELEASE for each one. */
export const mknod: Handler = (session, request) =>
  create(
    session,
    request,
    request.name(MknodIn.end),
    request.u32(MknodIn.mode),
    request.u32(MknodIn.umask),
    request.u32(MknodIn.rdev),
  );

export const mkdir: Handler = (session, request) => {
  const mode = S_IFDIR | (request.u32(MkdirIn.mode) & PERMISSION_BITS);
  return create(session, request, request.name(MkdirIn.end), mode, request.u32(MkdirIn.umask), 0);
};

export const symlink: Handler = (session, request) => {
  const name = request.name(InHeader.end);
  const target = request.name(InHeader.end + name.length + 1);
  return create(session, request, name, S_IFLNK | 0o777, 0, 0, symlinkContent(target));
};

export const tmpfile: Handler = (session, request) => {
  const dir = session.nodeToChange(request);
  const attributes = newAttributes(session, request, dir, request.u32(CreateIn.mode), request.u32(CreateIn.umask), 0);
  const node = session.replica.createNameless(attributes);
  // The kernel takes the one link away itself, and refuses an inode that starts with none.
  node.nlink = 1;
  const end = session.replyEntry(node);
  node.nlink = 0;
  return writeOpened(session, end);
};

export const link: Handler = (session, request) => {
  const dir = session.nodeToChange(request);
  const node = session.handles.node(request.u64(LinkIn.nodeid));
  session.replica.link(dir, request.name(LinkIn.end), node);
  return session.replyEntry(node);
};

/** UNLINK and RMDIR. */
export const remove: Handler = (session, request) => {
  const dir = session.nodeToChange(request);
  const name = request.name(InHeader.end);
  const node = session.replica.lookup(dir, name);
  const wantsDirectory = request.u32(InHeader.opcode) === Opcode.rmdir;
  // A directory that the kernel saw removed is dead to it, so that must never happen to a live one.
  if (session.isAnnouncement(request)) return wantsDirectory && node ? failure("EBUSY") : EMPTY_REPLY;
  if (!node) return failure("ENOENT");
  if (isDirectory(node) !== wantsDirectory) return failure(wantsDirectory ? "ENOTDIR" : "EISDIR");
  session.replica.unlink(dir, name);
  return EMPTY_REPLY;
};

/** RENAME and RENAME2. */
export const rename: Handler = (session, request) => {
  const extended = request.u32(InHeader.opcode) === Opcode.rename2;
  const flags = extended ? request.u32(Rename2In.flags) : 0;
  if (flags & ~(RenameFlag.noReplace | RenameFlag.exchange)) return failure("EINVAL");
  const at = extended ? Rename2In.end : RenameIn.end;
  const name = request.name(at);
  const toDir = session.handles.node(request.u64(RenameIn.newdir));
  const how = flags & RenameFlag.exchange ? "exchange" : flags & RenameFlag.noReplace ? "noreplace" : "replace";
  session.replica.rename(session.nodeToChange(request), name, toDir, request.name(at + name.length + 1), how);
  return EMPTY_REPLY;
};

/** READDIR and READDIRPLUS. */
export const readdir: Handler = (session, request) => {
  const dir = session.node(request);
  const entries = session.replica.list(dir);
  const entryBytes = request.u32(InHeader.opcode) === Opcode.readdirplus ? EntryOut.end : 0;
  const limit = OutHeader.end + Math.min(MAX_IO_BYTES, request.u32(ReadIn.size));
  const after = request.u64(ReadIn.offset);
  const { reply } = session;
  let at = OutHeader.end;

  const add = (name: Name, node: Node, cookie: number): boolean => {
    const dirent = at + entryBytes;
    const end = dirent + Math.ceil((Dirent.end + name.length) / DIRENT_ALIGN) * DIRENT_ALIGN;
    if (end > limit) return false;
    if (entryBytes > 0) session.writeEntry(at, cookie < FIRST_COOKIE ? undefined : node);
    reply.set64(end - DIRENT_ALIGN, 0);
    reply.set64(dirent + Dirent.ino, node.id);
    reply.set64(dirent + Dirent.cookie, cookie);
    reply.set32(dirent + Dirent.nameLength, name.length);
    reply.set32(dirent + Dirent.type, fileType(node) >> DIRENT_TYPE_SHIFT);
    reply.setName(dirent + Dirent.end, name);
    at = end;
    return true;
  };

  if (after < 1 && !add(".", dir, 1)) return at;
  if (after < 2 && !add("..", dir.parent ?? dir, 2)) return at;
  for (let i = entries.indexAfter(after); i < entries.inOrder.length; i++) {
    const entry = entries.inOrder[i];
    if (entry?.node && !add(entry.name, entry.node, entry.cookie)) break;
  }
  return at;
};

function create(
  session: Session,
  request: Message,
  name: Name,
  mode: number,
  umask: number,
  rdev: number,
  content?: Content,
): number {
  const dir = session.nodeToChange(request);
  const existing = session.replica.lookup(dir, name);
  if (session.isAnnouncement(request)) {
    session.remote.arrived(dir, name);
    if (!existing || fileType(existing) !== fileType({ mode })) throw new FsError("EEXIST");
    return session.replyEntry(existing);
  }
  if (existing) return NAME_WAS_TAKEN;
  const attributes = newAttributes(session, request, dir, mode, umask, rdev);
  return session.replyEntry(session.replica.create(dir, name, attributes, content));
}

function newAttributes(
  session: Session,
  request: Message,
  dir: Node,
  mode: number,
  umask: number,
  rdev: number,
): Attributes {
  const { owner, replica } = session;
  const type = fileType({ mode });
  // A mode that the wire refuses would stop this replica's sync for good.
  if (!FILE_TYPES.includes(type)) throw new FsError("EINVAL");
  const acl = dir.xattrs.length > 0 && type !== S_IFLNK ? dir.xattr(DEFAULT_ACL) : undefined;
  const inherited = acl === undefined ? undefined : inheritAcl(acl, mode, type === S_IFDIR);
  const sharesGroup = (dir.mode & S_ISGID) !== 0;
  const time = replica.time();
  return {
    mode:
      type | ((inherited?.mode ?? mode & ~umask) & PERMISSION_BITS) | (sharesGroup && type === S_IFDIR ? S_ISGID : 0),
    uid: owner.storedUid(request.u32(InHeader.uid)),
    gid: sharesGroup ? dir.gid : owner.storedGid(request.u32(InHeader.gid)),
    rdev,
    atime: time,
    mtime: time,
    ctime: time,
    xattrs: inherited?.xattrs ?? NO_XATTRS,
  };
}
