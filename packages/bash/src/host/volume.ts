import {
  type Content,
  FsError,
  type Inode,
  type ListedEntry,
  type Name,
  type Transaction,
} from "../../../dofs/src/index.ts";

export type Editor = Pick<
  Transaction,
  "time" | "inode" | "child" | "create" | "link" | "unlink" | "rename" | "setAttributes" | "setContent"
>;

/** A file of at most one window, and where its bytes go. */
export interface Placement {
  content: Content;
  at: number;
}

/** One tree in the shell's view, by inode: the store's `/workspace`, or one that lives in memory. */
export interface Volume {
  readonly device: number;
  /** Grows with every change. */
  readonly version: number;
  root(): Inode;
  child(dir: Inode, name: Name): Inode | undefined;
  list(dir: Inode, after: Name, limit: number): { entries: ListedEntry[]; done: boolean };
  /**
   * A quicker `list`, only for showing and reading. Its inodes may lack their owner and xattrs, and all but the size
   * of a file over `contentUpTo` bytes, which is at most one window.
   */
  glance(dir: Inode, after: Name, limit: number, contentUpTo: number): { entries: ListedEntry[]; done: boolean };
  read(content: Content, start: number, end: number): Promise<Uint8Array>;
  /** A quicker `read` of many whole files. `target` starts as zeros. */
  readInto(target: Uint8Array, files: Placement[]): Promise<void>;
  /** Stores `bytes`, and returns `base` with them at its end. No file changes. */
  extend(base: Content, bytes: Uint8Array): Promise<Content>;
  /** In the store, all of `work` is one commit. */
  edit<T>(work: (editor: Editor) => T): T;
}

/** The editor's own copy of an inode that was read before the edit. */
export function current(editor: Editor, { id }: Inode): Inode {
  const inode = editor.inode(id);
  if (!inode) throw new FsError("ENOENT");
  return inode;
}
