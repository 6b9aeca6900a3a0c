/** An image is a few sorted lists, cut into pages of deflated JSON. This is stored data. */
import { EMPTY_CONTENT } from "../content.ts";
import {
  type ByteString,
  type ChunkRef,
  type Hash,
  type Inode,
  type InodeId,
  type Name,
  NO_XATTRS,
  type Xattr,
} from "../model.ts";
import type { ObjectName } from "../tables/released.ts";

/** An inode without its id and its first name. */
export type PackedState = [
  mode: number,
  uid: number,
  gid: number,
  nlink: number,
  rdev: number,
  size: number,
  atimeS: number,
  atimeNs: number,
  mtimeS: number,
  mtimeNs: number,
  ctimeS: number,
  ctimeNs: number,
  inline: ByteString,
  chunks: readonly ChunkRef[],
  xattrs: readonly Xattr[],
];

/** The rows of each list. Their first two values are the key that they are sorted by. */
export interface Lists {
  /** An inode lies with its first name, so that listing a directory reads few pages. The root has an entry too. */
  entries: [parent: InodeId, name: Name, child: InodeId, extra: number, state?: PackedState];
  /** Where to find an inode. `size` is -1 for all but a regular file. */
  inodes: [id: InodeId, name: Name, parent: InodeId, size: number];
  /** The further names of hard links. */
  links: [child: InodeId, name: Name, parent: InodeId];
  /** The packs and chunks in the bucket that hold the image's content. */
  objects: [number: number, name: ObjectName, hashes: Hash[], sizes: number[]];
  /** From a hash's first 32 bits to an object that may hold it. */
  places: [prefix: number, unused: "", object: number];
  /** The other chunks, which each fork stores as its own. A row's chunks lay together when the image was built. */
  loose: [number: number, unused: "", hashes: Hash[]];
}

export type ListName = keyof Lists;
export type Key = readonly [number, string, ...unknown[]];

/** `size` is inflated, and `check` starts the hash of the stored bytes. */
export type PageInfo = [list: ListName, last: Key, size: number, stored: number, check: string];

/** Pages end to end, as one row holds them. */
export interface ImageBlock {
  pages: PageInfo[];
  data: Uint8Array;
}

export const CHECK_DIGITS = 8;

export const isBefore = (a: Key, b: Key): boolean => a[0] < b[0] || (a[0] === b[0] && a[1] < b[1]);

export function packState({ mode, uid, gid, nlink, rdev, atime, mtime, ctime, xattrs, content }: Inode): PackedState {
  return [
    mode,
    uid,
    gid,
    nlink,
    rdev,
    content.size,
    ...atime,
    ...mtime,
    ...ctime,
    content.inline,
    content.chunks,
    xattrs,
  ];
}

/** A new object each time, since a transaction changes the inodes that it loads. */
export function unpackState(id: InodeId, parent: InodeId, name: Name, state: PackedState): Inode {
  const [mode, uid, gid, nlink, rdev, size, atimeS, atimeNs, mtimeS, mtimeNs, ctimeS, ctimeNs, inline, chunks, xattrs] =
    state;
  return {
    id,
    rev: 0,
    mode,
    uid,
    gid,
    nlink,
    rdev,
    atime: [atimeS, atimeNs],
    mtime: [mtimeS, mtimeNs],
    ctime: [ctimeS, ctimeNs],
    xattrs: xattrs.length > 0 ? xattrs : NO_XATTRS,
    content: { size, inline, chunks: chunks.length > 0 ? chunks : EMPTY_CONTENT.chunks },
    parent,
    name,
  };
}
