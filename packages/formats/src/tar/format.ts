/** The layout of a tar archive: POSIX ustar and pax, and GNU's extensions. All text here is byte strings. */

import type { ByteString, Time, Xattr } from "../../../dofs/src/index.ts";

export const BLOCK = 512;
export const paddingOf = (size: number): number => (BLOCK - (size % BLOCK)) % BLOCK;

export type Field = readonly [offset: number, length: number];

export const Header = {
  name: [0, 100],
  mode: [100, 8],
  uid: [108, 8],
  gid: [116, 8],
  size: [124, 12],
  mtime: [136, 12],
  checksum: [148, 8],
  type: [156, 1],
  link: [157, 100],
  magic: [257, 8],
  user: [265, 32],
  group: [297, 32],
  major: [329, 8],
  minor: [337, 8],
  prefix: [345, 155],
} as const satisfies Record<string, Field>;

export const USTAR_MAGIC = "ustar\u000000";
export const GNU_MAGIC = "ustar  \0";

/** GNU's old sparse map: pairs of numbers in the header, and in the blocks that may follow it. */
export const OldSparse = {
  numberBytes: 12,
  header: { offset: 386, pairs: 4, more: 482 },
  extension: { offset: 0, pairs: 21, more: 504 },
  realSize: [483, 12],
} as const;

export const Type = {
  file: "0",
  hardLink: "1",
  symlink: "2",
  characterDevice: "3",
  blockDevice: "4",
  directory: "5",
  fifo: "6",
  contiguous: "7",
  pax: "x",
  solarisPax: "X",
  globalPax: "g",
  dumpDirectory: "D",
  longLink: "K",
  longName: "L",
  oldSparse: "S",
  volumeLabel: "V",
} as const;

/** A stretch of a file that the archive holds. What lies between two is zeros. */
export interface Region {
  offset: number;
  length: number;
}

export interface TarEntry {
  path: ByteString;
  /** With the file type, which is 0 for a hard link. */
  mode: number;
  uid: number;
  gid: number;
  user: ByteString;
  group: ByteString;
  rdev: number;
  mtime: Time;
  atime?: Time;
  xattrs: readonly Xattr[];
  /** A symlink's target, or the path that a hard link shares its file with. */
  link: ByteString;
  /** A regular file's size, holes included. */
  size: number;
  regions: Region[];
  comment?: ByteString;
}

/** The checksum's own field counts as spaces. Some old programs summed signed bytes. */
export function checksumOf(block: Uint8Array | Int8Array): number {
  const [offset, length] = Header.checksum;
  let sum = 0;
  for (let i = 0; i < BLOCK; i++) sum += i >= offset && i < offset + length ? 0x20 : (block[i] ?? 0);
  return sum;
}

/** Linux's 32-bit device number. */
export const deviceOf = (major: number, minor: number): number =>
  ((minor & 0xff) | ((major & 0xfff) << 8) | ((minor & 0xfff00) << 12)) >>> 0;
export const majorOf = (rdev: number): number => (rdev >>> 8) & 0xfff;
export const minorOf = (rdev: number): number => (rdev & 0xff) | ((rdev >>> 12) & 0xfff00);
