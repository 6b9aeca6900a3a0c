/** The values that the store, the wire and every replica share. */

/** Keeps two kinds of number or string from being mixed up, while a plain literal still fits. */
type Kind<Base, Label extends string> = Base & { readonly __kind?: Label };

export type InodeId = Kind<number, "inode">;
/** The sequence number of the event that made a state of the tree. The log is the only clock. */
export type Revision = Kind<number, "revision">;
/** A chunk's BLAKE3 hash, as 64 lower-case hex digits. */
export type Hash = Kind<string, "hash">;
/** Identifies a file's whole content; see `contentTag`. */
export type ContentTag = Kind<string, "tag">;
/** Raw bytes, one in each character. Unlike an array, it is a cheap map key and sorts in byte order. */
export type ByteString = Kind<string, "bytes">;
export type Name = ByteString;

/** Two numbers, because nanoseconds since 1970 do not fit in a double. */
export type Time = readonly [seconds: number, nanoseconds: number];
export type ChunkRef = readonly [window: number, hash: Hash];
export type Xattr = readonly [name: ByteString, value: ByteString];

/**
 * A file's bytes or a symlink's target. Each window is stored without its trailing zeros, so a hole stores
 * nothing, growing a file rewrites nothing, and equal bytes always give an equal `Content`.
 */
export interface Content {
  readonly size: number;
  /** Window 0, when it is short enough to live in the inode's row. */
  readonly inline: ByteString;
  /** The other windows that hold data, in ascending order. */
  readonly chunks: readonly ChunkRef[];
}

export interface Attributes {
  /** File type and permission bits, as in `st_mode`. */
  mode: number;
  uid: number;
  gid: number;
  rdev: number;
  atime: Time;
  mtime: Time;
  ctime: Time;
  xattrs: readonly Xattr[];
}

export interface InodeState extends Attributes {
  readonly id: InodeId;
  nlink: number;
  content: Content;
}

export interface Inode extends InodeState {
  /** The revision that last wrote this inode. */
  rev: Revision;
  /** With `name`, the inode's first link. The root has `NO_INODE`. */
  parent: InodeId;
  name: Name;
}

/** Who made a change. */
export interface Origin {
  actor?: string;
  label?: string;
  exec?: string;
}

export const NO_INODE: InodeId = 0;
export const ROOT: InodeId = 1;
/** The directory `/workspace`, which always exists and is all that shells and replicas see. */
export const WORKSPACE: InodeId = 2;
/** As a uid or gid: whoever mounts the workspace. */
export const MOUNT_OWNER = -1;
/** Shared, since most inodes have none. */
export const NO_XATTRS: readonly Xattr[] = [];

export const S_IFMT = 0o170000;
export const S_IFSOCK = 0o140000;
export const S_IFLNK = 0o120000;
export const S_IFREG = 0o100000;
export const S_IFBLK = 0o060000;
export const S_IFDIR = 0o040000;
export const S_IFCHR = 0o020000;
export const S_IFIFO = 0o010000;
export const FILE_TYPES: readonly number[] = [S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK];
export const S_ISUID = 0o4000;
export const S_ISGID = 0o2000;
export const PERMISSION_BITS = 0o7777;

export const fileType = (node: { mode: number }): number => node.mode & S_IFMT;
export const isDirectory = (node: { mode: number }): boolean => fileType(node) === S_IFDIR;
export const isFile = (node: { mode: number }): boolean => fileType(node) === S_IFREG;
export const isSymlink = (node: { mode: number }): boolean => fileType(node) === S_IFLNK;

export function timeFromMs(ms: number): Time {
  const seconds = Math.floor(ms / 1000);
  return [seconds, Math.min(Math.round((ms - seconds * 1000) * 1e6), 999_999_999)];
}

export const timeToMs = (time: Time): number => time[0] * 1000 + time[1] / 1e6;
export const compareTimes = (a: Time, b: Time): number => a[0] - b[0] || a[1] - b[1];

export function sameXattrs(a: readonly Xattr[], b: readonly Xattr[]): boolean {
  return a.length === b.length && a.every(([name, value], i) => name === b[i]?.[0] && value === b[i]?.[1]);
}

/** The attributes of something made through the API at `time`. */
export function newAttributes(mode: number, time: Time): Attributes {
  return { mode, uid: MOUNT_OWNER, gid: MOUNT_OWNER, rdev: 0, atime: time, mtime: time, ctime: time, xattrs: [] };
}
