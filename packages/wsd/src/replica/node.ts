import {
  type Attributes,
  type Content,
  FsError,
  type InodeId,
  isDirectory,
  MAX_DEPTH,
  type Name,
  type Operation,
  type rules,
  type Time,
  type Xattr,
} from "../../../dofs/src/index.ts";
import type { Author } from "./author.ts";
import { Directory, type Entry } from "./directory.ts";
import type { Draft } from "./draft.ts";

/** An operation whose content and tags are filled in when it is sealed. */
export interface Queued {
  operation: Operation | undefined;
  author: Author;
  node: Node;
  /** The directories that the operation names. */
  dirs: Node[];
  /** For an unlink or a rename: what it destroys, and that node's content unless an earlier open write decides it. */
  victim?: { node: Node; content: Content | undefined };
  /** For a create: later operations name the node, so the create cannot be left out. */
  needed?: boolean;
  /** For a write: it does more than append. */
  overwrites: boolean;
}

/** An inode as this replica sees it: the authority's row with the local changes on top. */
export class Node implements rules.TreeNode {
  mode: number;
  uid: number;
  gid: number;
  rdev: number;
  atime: Time;
  mtime: Time;
  ctime: Time;
  xattrs: readonly Xattr[];
  nlink = 0;
  /** Writes since `content` was last sealed. */
  draft: Draft | undefined = undefined;
  readonly entries: Directory<Node> | undefined;
  /** The latest name. It outlives a delete, so that the authority can be told where to bring the inode back. */
  parent: Node | undefined = undefined;
  name: Name = "";
  /** The driver's own number for the node while the kernel holds it, or 0. */
  handle = 0;
  /** Someone else deleted it. Unlike a file unlinked here, it comes back if it is written to. */
  lost = false;
  /** It was made at a `--local` path: the authority never hears of it, and its draft is never sealed. */
  local = false;
  /** The last batch that changed the node at all, its mode, owner or xattrs, and its content. */
  batch = 0;
  attributesBatch = 0;
  contentBatch = 0;
  /** The unsealed create or write that will carry the node's content. */
  open: Queued | undefined = undefined;

  constructor(
    /** Changes when a conflict turns this node into a copy, so that open descriptors follow the copy. */
    public id: InodeId,
    attributes: Attributes,
    public content: Content,
  ) {
    this.mode = attributes.mode;
    this.uid = attributes.uid;
    this.gid = attributes.gid;
    this.rdev = attributes.rdev;
    this.atime = attributes.atime;
    this.mtime = attributes.mtime;
    this.ctime = attributes.ctime;
    this.xattrs = attributes.xattrs;
    this.entries = isDirectory(attributes) ? new Directory() : undefined;
  }

  get size(): number {
    return (this.draft ?? this.content).size;
  }

  get attributes(): Attributes {
    const { mode, uid, gid, rdev, atime, mtime, ctime, xattrs } = this;
    return { mode, uid, gid, rdev, atime, mtime, ctime, xattrs };
  }

  /** Relative to the mount, and empty for its root. */
  get path(): Name {
    const names: Name[] = [];
    for (let node: Node = this; node.parent && names.length <= MAX_DEPTH; node = node.parent) names.push(node.name);
    return names.reverse().join("/");
  }

  /** For a change made here, which also makes this the child's latest name. */
  setEntry(name: Name, child: Node | undefined): Entry<Node> {
    if (!this.entries) throw new FsError("ENOTDIR");
    if (child) {
      child.parent = this;
      child.name = name;
    }
    return this.entries.set(name, child);
  }

  xattr(name: Name): string | undefined {
    return this.xattrs.find((xattr) => xattr[0] === name)?.[1];
  }
}
