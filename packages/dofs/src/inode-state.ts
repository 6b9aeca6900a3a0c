/** Comparing and weighing inodes, for commits and for history. */
import { sameContent } from "./content.ts";
import { type Inode, sameXattrs } from "./model.ts";

/** A chunk list this long takes about as much memory and time as one more row. */
const CHUNKS_PER_ROW = 16;
const XATTR_BYTES_PER_ROW = 2048;

/** What holding an inode costs, in small rows. Steps are bounded by this, since one row can pass a megabyte. */
export function weightOf(inode: Inode | undefined): number {
  if (!inode) return 1;
  const xattrBytes = inode.xattrs.reduce((sum, [name, value]) => sum + name.length + value.length, 0);
  return 1 + Math.floor(inode.content.chunks.length / CHUNKS_PER_ROW + xattrBytes / XATTR_BYTES_PER_ROW);
}

/** Equal in all but names, link count and times. */
export const sameState = (a: Inode, b: Inode): boolean =>
  a.mode === b.mode &&
  a.uid === b.uid &&
  a.gid === b.gid &&
  a.rdev === b.rdev &&
  sameXattrs(a.xattrs, b.xattrs) &&
  sameContent(a.content, b.content);
