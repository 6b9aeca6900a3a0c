/** The kernel's FUSE protocol, version 7.38, from `linux/fuse.h`. All values are little-endian. */

export const MAJOR = 7;
export const MINOR = 38;
export const ROOT_HANDLE = 1;

type Layout<Fields> = { readonly [Field in keyof Fields | "end"]: number };

/** Turns field sizes into offsets, counted from `start`. */
function layout<Fields extends Record<string, number>>(start: number, fields: Fields): Layout<Fields> {
  let at = start;
  const offsets = Object.entries(fields).map(([field, size]) => {
    at += size;
    return [field, at - size];
  });
  return Object.fromEntries([...offsets, ["end", at]]);
}

export const InHeader = layout(0, { len: 4, opcode: 4, unique: 8, nodeid: 8, uid: 4, gid: 4, pid: 4, padding: 4 });
export const OutHeader = layout(0, { len: 4, error: 4, unique: 8 });

/** Offsets in a request's body count from the start of the message, and so do those in a reply's. */
const request = <Fields extends Record<string, number>>(fields: Fields): Layout<Fields> => layout(InHeader.end, fields);
const reply = <Fields extends Record<string, number>>(fields: Fields): Layout<Fields> => layout(OutHeader.end, fields);

export const InitIn = request({ major: 4, minor: 4, maxReadahead: 4, flags: 4 });
export const ForgetIn = request({ lookups: 8 });
export const BatchForgetIn = request({ count: 4, padding: 4 });
export const ForgetOne = layout(0, { nodeid: 8, lookups: 8 });
export const InterruptIn = request({ unique: 8 });
export const MknodIn = request({ mode: 4, rdev: 4, umask: 4, padding: 4 });
export const MkdirIn = request({ mode: 4, umask: 4 });
export const CreateIn = request({ flags: 4, mode: 4, umask: 4, openFlags: 4 });
export const RenameIn = request({ newdir: 8 });
export const Rename2In = request({ newdir: 8, flags: 4, padding: 4 });
export const LinkIn = request({ nodeid: 8 });
export const ReadIn = request({ fh: 8, offset: 8, size: 4, readFlags: 4, lockOwner: 8, flags: 4, padding: 4 });
export const WriteIn = request({ fh: 8, offset: 8, size: 4, writeFlags: 4, lockOwner: 8, flags: 4, padding: 4 });
export const FallocateIn = request({ fh: 8, offset: 8, length: 8, mode: 4, padding: 4 });
export const LseekIn = request({ fh: 8, offset: 8, whence: 4, padding: 4 });
export const CopyIn = request({ fh: 8, offset: 8, nodeidOut: 8, fhOut: 8, offsetOut: 8, length: 8, flags: 8 });
export const GetxattrIn = request({ size: 4, padding: 4 });
/** Without `InitFlag.setxattrExt` the body ends at `extFlags`. */
export const SetxattrIn = request({ size: 4, flags: 4, extFlags: 4, padding: 4 });
export const SetattrIn = request({
  valid: 4,
  padding: 4,
  fh: 8,
  size: 8,
  lockOwner: 8,
  atime: 8,
  mtime: 8,
  ctime: 8,
  atimeNs: 4,
  mtimeNs: 4,
  ctimeNs: 4,
  mode: 4,
  unused: 4,
  uid: 4,
  gid: 4,
  unused2: 4,
});

export const Attr = layout(0, {
  ino: 8,
  size: 8,
  blocks: 8,
  atime: 8,
  mtime: 8,
  ctime: 8,
  atimeNs: 4,
  mtimeNs: 4,
  ctimeNs: 4,
  mode: 4,
  nlink: 4,
  uid: 4,
  gid: 4,
  rdev: 4,
  blksize: 4,
  flags: 4,
});
export const EntryOut = layout(0, {
  nodeid: 8,
  generation: 8,
  entryValid: 8,
  attrValid: 8,
  entryValidNs: 4,
  attrValidNs: 4,
  attr: Attr.end,
});
/** The name follows, padded to `DIRENT_ALIGN`. */
export const Dirent = layout(0, { ino: 8, cookie: 8, nameLength: 4, type: 4 });
export const DIRENT_ALIGN = 8;
/** A dirent's type is the top of its mode. */
export const DIRENT_TYPE_SHIFT = 12;
export const OpenOut = layout(0, { fh: 8, openFlags: 4, padding: 4 });

export const AttrOut = reply({ attrValid: 8, attrValidNs: 4, padding: 4, attr: Attr.end });
/** The reply to WRITE and COPY_FILE_RANGE, and to a question about an xattr's size. */
export const SizeOut = reply({ size: 4, padding: 4 });
export const LseekOut = reply({ offset: 8 });
export const StatfsOut = reply({
  blocks: 8,
  blocksFree: 8,
  blocksAvailable: 8,
  files: 8,
  filesFree: 8,
  blockSize: 4,
  nameLength: 4,
  fragmentSize: 4,
  spare: 28,
});
export const InitOut = reply({
  major: 4,
  minor: 4,
  maxReadahead: 4,
  flags: 4,
  maxBackground: 2,
  congestionThreshold: 2,
  maxWrite: 4,
  timeGranularity: 4,
  maxPages: 2,
  mapAlignment: 2,
  flags2: 4,
  unused: 28,
});
export const InvalInodeOut = reply({ nodeid: 8, offset: 8, length: 8 });
/** The name and a NUL follow. */
export const InvalEntryOut = reply({ parent: 8, nameLength: 4, flags: 4 });

export const Opcode = {
  lookup: 1,
  forget: 2,
  getattr: 3,
  setattr: 4,
  readlink: 5,
  symlink: 6,
  mknod: 8,
  mkdir: 9,
  unlink: 10,
  rmdir: 11,
  rename: 12,
  link: 13,
  open: 14,
  read: 15,
  write: 16,
  statfs: 17,
  release: 18,
  fsync: 20,
  setxattr: 21,
  getxattr: 22,
  listxattr: 23,
  removexattr: 24,
  init: 26,
  opendir: 27,
  readdir: 28,
  releasedir: 29,
  fsyncdir: 30,
  interrupt: 36,
  destroy: 38,
  batchForget: 42,
  fallocate: 43,
  readdirplus: 44,
  rename2: 45,
  lseek: 46,
  copyFileRange: 47,
  tmpfile: 51,
} as const;

export const InitFlag = {
  asyncRead: 1 << 0,
  bigWrites: 1 << 5,
  dontMask: 1 << 6,
  readdirplus: 1 << 13,
  noOpen: 1 << 17,
  parallelDirops: 1 << 18,
  posixAcl: 1 << 20,
  maxPages: 1 << 22,
  cacheSymlinks: 1 << 23,
  noOpendir: 1 << 24,
  explicitInvalData: 1 << 25,
  killPrivV2: 1 << 28,
  setxattrExt: 1 << 29,
} as const;

export const SetattrValid = {
  mode: 1 << 0,
  uid: 1 << 1,
  gid: 1 << 2,
  size: 1 << 3,
  atime: 1 << 4,
  mtime: 1 << 5,
  atimeNow: 1 << 7,
  mtimeNow: 1 << 8,
  killSuidGid: 1 << 11,
} as const;

export const WriteFlag = { fromCache: 1 << 0, killSuidGid: 1 << 2 } as const;
export const OpenFlag = { keepCache: 1 << 1 } as const;
export const RenameFlag = { noReplace: 1, exchange: 2 } as const;
export const FallocateMode = { keepSize: 0x01, punchHole: 0x02, zeroRange: 0x10 } as const;
export const Whence = { data: 3, hole: 4 } as const;
export const XattrFlag = { create: 1, replace: 2 } as const;
export const XattrExtFlag = { killSgid: 1 } as const;
export const NotifyCode = { invalInode: 2, invalEntry: 3 } as const;
export const EXPIRE_ONLY = 1;

export const PAGE_BYTES = 4096;
/** The most that one READ or WRITE carries. */
export const MAX_IO_BYTES = 1024 * 1024;
/** Room for the largest message with its headers. */
export const MESSAGE_BYTES = MAX_IO_BYTES + PAGE_BYTES;
