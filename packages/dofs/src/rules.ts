/**
 * The POSIX rules of the tree, written once for the store and for replicas.
 * Each function checks before it changes anything, so a refusal leaves the tree as it was.
 */
import { FsError } from "./errors.ts";
import { MAX_ANCESTORS, MAX_DEPTH, MAX_LINKS, MAX_NAME_BYTES, MAX_XATTR_BYTES } from "./limits.ts";
import {
  type Attributes,
  type ByteString,
  compareTimes,
  fileType,
  isDirectory,
  type Name,
  PERMISSION_BITS,
  type Time,
  type Xattr,
} from "./model.ts";

export interface TreeNode extends Attributes {
  /** 0 for a node that has no name, yet or any more. */
  nlink: number;
}

/** What the rules need of a tree. One inode is always the same object. */
export interface Tree<Node extends TreeNode> {
  child(dir: Node, name: Name): Node | undefined;
  isEmpty(dir: Node): boolean;
  parentOf(dir: Node): Node | undefined;
  setEntry(dir: Node, name: Name, child: Node | undefined): void;
  /** Called before the rules change one of the node's fields. */
  willChange(node: Node): void;
  /** Sets `MAX_DEPTH` aside. */
  readonly anyDepth?: boolean;
}

export interface AttributeChange {
  /** Permission bits; the file type never changes. */
  mode?: number;
  uid?: number;
  gid?: number;
  atime?: Time;
  mtime?: Time;
  /** Sets one extended attribute, or removes it. */
  xattr?: readonly [name: ByteString, value: ByteString | null];
}

export function checkName(name: Name): void {
  if (name.length > MAX_NAME_BYTES) throw new FsError("ENAMETOOLONG", `a name is at most ${MAX_NAME_BYTES} bytes`);
  if (name === "" || name === "." || name === ".." || name.includes("/") || name.includes("\0")) {
    throw new FsError("EINVAL", "not a valid file name");
  }
}

/** Gives a node a name: its first, or one more for a hard link. */
export function link<N extends TreeNode>(tree: Tree<N>, dir: N, name: Name, node: N, time: Time): void {
  checkDestination(dir, name);
  if (tree.child(dir, name)) throw new FsError("EEXIST");
  if (isDirectory(node)) {
    if (node.nlink > 0) throw new FsError("EPERM", "a directory cannot be hard linked");
    if (!tree.anyDepth) checkPlacement(tree, node, dir);
  }
  if (node.nlink >= MAX_LINKS) throw new FsError("EMLINK");
  stamp(tree, node, time);
  node.nlink += isDirectory(node) ? 2 : 1;
  putEntry(tree, dir, name, undefined, node, time);
}

/** Removes a name, of a file or of an empty directory, and returns the node that had it. */
export function unlink<N extends TreeNode>(tree: Tree<N>, dir: N, name: Name, time: Time): N {
  const node = existing(tree, dir, name);
  if (isDirectory(node) && !tree.isEmpty(node)) throw new FsError("ENOTEMPTY");
  putEntry(tree, dir, name, node, undefined, time);
  dropLink(tree, node, time);
  return node;
}

/** `rename(2)`: replaces what is at the destination. */
export function rename<N extends TreeNode>(
  tree: Tree<N>,
  dir: N,
  name: Name,
  toDir: N,
  toName: Name,
  time: Time,
): void {
  const node = existing(tree, dir, name);
  checkDestination(toDir, toName);
  const displaced = tree.child(toDir, toName);
  if (displaced === node) return;
  if (isDirectory(node) && dir !== toDir) checkPlacement(tree, node, toDir);
  if (displaced) {
    if (isDirectory(node) !== isDirectory(displaced)) throw new FsError(isDirectory(node) ? "ENOTDIR" : "EISDIR");
    if (isDirectory(displaced) && !tree.isEmpty(displaced)) throw new FsError("ENOTEMPTY");
    dropLink(tree, displaced, time);
  }
  stamp(tree, node, time);
  putEntry(tree, dir, name, node, undefined, time);
  putEntry(tree, toDir, toName, displaced, node, time);
}

/** `renameat2(2)` with RENAME_EXCHANGE. */
export function exchange<N extends TreeNode>(
  tree: Tree<N>,
  dir: N,
  name: Name,
  toDir: N,
  toName: Name,
  time: Time,
): void {
  const first = existing(tree, dir, name);
  const second = existing(tree, toDir, toName);
  if (first === second) return;
  if (isDirectory(first)) checkPlacement(tree, first, toDir);
  if (isDirectory(second)) checkPlacement(tree, second, dir);
  stamp(tree, first, time);
  stamp(tree, second, time);
  putEntry(tree, dir, name, first, second, time);
  putEntry(tree, toDir, toName, second, first, time);
}

export function setAttributes<N extends TreeNode>(tree: Tree<N>, node: N, change: AttributeChange, time: Time): void {
  checkTime(change.atime);
  checkTime(change.mtime);
  const xattrs = change.xattr ? withXattr(node.xattrs, ...change.xattr) : node.xattrs;
  stamp(tree, node, time);
  node.xattrs = xattrs;
  if (change.mode !== undefined) node.mode = fileType(node) | (change.mode & PERMISSION_BITS);
  node.uid = change.uid ?? node.uid;
  node.gid = change.gid ?? node.gid;
  node.atime = change.atime ?? node.atime;
  node.mtime = change.mtime ?? node.mtime;
}

/** Marks a change to the node. Its ctime never goes back, whichever clock `time` came from. */
export function stamp<N extends TreeNode>(tree: Tree<N>, node: N, time: Time): void {
  tree.willChange(node);
  if (compareTimes(time, node.ctime) > 0) node.ctime = time;
}

/** A time that the wire cannot carry would stop the sync of every replica that met it. */
export function checkTime(time: Time | undefined): void {
  if (!time || (Number.isSafeInteger(time[0]) && Number.isInteger(time[1]) && time[1] >= 0 && time[1] < 1e9)) return;
  throw new FsError("EINVAL", "the time is out of range");
}

export function checkXattrs(xattrs: readonly Xattr[]): void {
  if (xattrs.some(([name]) => name === "" || name.length > MAX_NAME_BYTES || name.includes("\0"))) {
    throw new FsError("ERANGE", `an extended attribute's name is 1 to ${MAX_NAME_BYTES} bytes, with no NUL`);
  }
  // Each pair also counts for its framing, which bounds how many empty ones there can be.
  const bytes = xattrs.reduce((sum, [name, value]) => sum + name.length + value.length + 16, 0);
  if (bytes > MAX_XATTR_BYTES) throw new FsError("ENOSPC", "too many bytes of extended attributes on one file");
}

function withXattr(xattrs: readonly Xattr[], name: ByteString, value: ByteString | null): readonly Xattr[] {
  const result = xattrs.filter(([other]) => other !== name);
  if (value !== null) result.push([name, value]);
  checkXattrs(result);
  return result.sort(([a], [b]) => (a < b ? -1 : 1));
}

function existing<N extends TreeNode>(tree: Tree<N>, dir: N, name: Name): N {
  if (!isDirectory(dir)) throw new FsError("ENOTDIR");
  const node = tree.child(dir, name);
  if (!node) throw new FsError("ENOENT");
  return node;
}

function checkDestination(dir: TreeNode, name: Name): void {
  if (!isDirectory(dir)) throw new FsError("ENOTDIR");
  if (dir.nlink === 0) throw new FsError("ENOENT");
  checkName(name);
}

function checkPlacement<N extends TreeNode>(tree: Tree<N>, moved: N, into: N): void {
  const maxDepth = tree.anyDepth ? MAX_ANCESTORS : MAX_DEPTH;
  let depth = 0;
  for (let dir: N | undefined = into; dir; dir = tree.parentOf(dir)) {
    if (dir === moved) throw new FsError("EINVAL", "a directory cannot be moved into itself");
    if (++depth > maxDepth) throw new FsError("ENAMETOOLONG", `directories nest at most ${maxDepth} deep`);
  }
}

function putEntry<N extends TreeNode>(
  tree: Tree<N>,
  dir: N,
  name: Name,
  before: N | undefined,
  after: N | undefined,
  time: Time,
): void {
  stamp(tree, dir, time);
  dir.mtime = time;
  if (before && isDirectory(before)) dir.nlink--;
  if (after && isDirectory(after)) dir.nlink++;
  tree.setEntry(dir, name, after);
}

function dropLink<N extends TreeNode>(tree: Tree<N>, node: N, time: Time): void {
  stamp(tree, node, time);
  // A replica can hear of a further name before the count that goes with it.
  node.nlink = isDirectory(node) ? 0 : Math.max(0, node.nlink - 1);
}
