/** Changes by path, within one commit. `fs`, the shell and the Node provider all change files through these. */

import { WorkspaceError } from "../../core/src/errors.ts";
import {
  type Content,
  EMPTY_CONTENT,
  encodeName,
  FsError,
  type Inode,
  isDirectory,
  isSymlink,
  type ListedEntry,
  type Name,
  newAttributes,
  type rules,
  S_IFDIR,
  S_IFLNK,
  S_IFREG,
  type Store,
  sameContent,
  symlinkContent,
  type Transaction,
  type TreeReader,
} from "../../dofs/src/index.ts";
import { toMode, toTime } from "./arguments.ts";
import { contentOf } from "./bytes-out.ts";
import type { Fence } from "./fence.ts";
import type { Namespace } from "./namespace.ts";
import { existing, type Found, type Location, locate, locateAhead, lookup } from "./paths.ts";
import type { MkdirOptions, TimeLike, WriteOptions } from "./types.ts";
import type { Editor } from "./volume.ts";

/**
 * New content that depends on the old, as after an append. Making it needs chunks, which a transaction cannot
 * wait for, so it is made outside and used only while the file still holds what it was made from.
 */
export interface Derivation {
  compute(base: Content): Promise<Content>;
  known?: { base: Content; result: Content };
}

/** A derivation that must be computed before the commit can run again. */
export interface Miss {
  derivation: Derivation;
  /** What to compute it from: the file's content, or the result of an earlier derivation on the same file. */
  base: Content | Derivation;
}

export function checkEtag(store: Store, node: Inode | undefined, ifMatch: string | undefined): void {
  if (ifMatch === undefined) return;
  if (!node) throw new WorkspaceError("ETAG_MISMATCH", "the file does not exist");
  if (ifMatch !== "*" && ifMatch !== store.tagOf(node)) {
    throw new WorkspaceError("ETAG_MISMATCH", "the file has changed since it was read");
  }
}

function checkWritable(store: Store, { node, slash }: Location, { flag = "w", ifMatch }: WriteOptions): void {
  if (slash) throw new FsError("EISDIR");
  if (node && flag.includes("x")) throw new FsError("EEXIST");
  if (node) contentOf(node);
  checkEtag(store, node, ifMatch);
}

const followsForWrite = ({ flag }: WriteOptions): boolean => !flag?.includes("x");

/** Refuses a write before its bytes are taken in. Returns the file that is there now. */
export function previewWrite(
  store: Store,
  path: string,
  options: WriteOptions,
  tree: TreeReader = store,
): Inode | undefined {
  const location = (options.recursive ? locateAhead : locate)(tree, path, { follow: followsForWrite(options) });
  checkWritable(store, location, options);
  return location.node;
}

export class Edit {
  /** The tree that paths lead through, with the changes so far. */
  readonly tree: TreeReader;
  private readonly live: TreeReader & Editor;
  private readonly awaited = new Map<Inode, Derivation>();

  constructor(
    readonly store: Store,
    readonly tx: Transaction,
    /** If this is not empty at the end, the transaction is dropped and runs again. */
    private readonly misses: Miss[],
    /** Without one, the live volume is the whole tree. */
    readonly namespace?: Namespace,
    fence?: Fence,
  ) {
    this.live = fence?.editor(store, tx) ?? tx;
    this.tree = namespace?.over(this.live) ?? this.live;
  }

  write(path: string, source: Content | Derivation, options: WriteOptions): Inode {
    const location = this.locate(path, followsForWrite(options), options.recursive);
    checkWritable(this.store, location, options);
    const mode = S_IFREG | toMode(options.mode ?? 0o644);
    const node = location.node ?? this.create(location.dir, location.name, mode);
    this.setContent(node, source);
    if (options.mtime !== undefined) this.editor(node).setAttributes(node, { mtime: toTime(options.mtime) });
    return node;
  }

  truncate(path: string, source: Derivation): void {
    const { node } = lookup(this.tree, path);
    contentOf(node);
    this.setContent(node, source);
  }

  /** Returns the first directory that it made. */
  mkdir(path: string, { recursive, mode = 0o755 }: MkdirOptions): string | undefined {
    let first: string | undefined;
    const makeDirectory = (dir: Inode, name: Name, made: string): Inode => {
      first ??= made;
      return this.create(dir, name, S_IFDIR | toMode(mode));
    };
    const location = locate(this.tree, path, { follow: false, makeDirectory: recursive ? makeDirectory : undefined });
    const { node } = location;
    if (!node) makeDirectory(location.dir, location.name, location.path);
    else if (!recursive || !isDirectory(isSymlink(node) ? lookup(this.tree, path).node : node)) {
      throw new FsError("EEXIST");
    }
    return first;
  }

  unlink(path: string): void {
    const { dir, name, node } = existing(this.locate(path, false));
    if (isDirectory(node)) throw new FsError("EISDIR");
    this.editor(dir).unlink(dir, name);
  }

  rmdir(path: string): void {
    const { dir, name, node } = this.entry(path);
    if (!isDirectory(node)) throw new FsError("ENOTDIR");
    this.editor(dir).unlink(dir, name);
  }

  rename(from: string, to: string): void {
    const source = this.locate(from, false);
    const target = this.locate(to, false);
    if (!source.isEntry || !target.isEntry) throw new FsError("EBUSY");
    if (!isDirectory(existing(source).node) && target.slash) throw new FsError("ENOTDIR");
    if (target.node && source.path.startsWith(`${target.path}/`)) throw new FsError("ENOTEMPTY");
    if (this.namespace?.holderOf(source) !== this.namespace?.holderOf(target)) throw new FsError("EXDEV");
    this.editor(source.dir).rename(source.dir, source.name, target.dir, target.name);
  }

  /** Makes a file or an empty directory, by the type in `mode`. */
  make(path: string, mode: number, content?: Content, replace = false): Inode {
    const { dir, name } = this.vacancy(path, replace);
    return this.create(dir, name, mode, content);
  }

  symlink(target: string, path: string, replace = false): void {
    if (typeof target !== "string") throw new FsError("EINVAL", "a link's target must be a string");
    const { dir, name } = this.vacancy(path, replace);
    this.create(dir, name, S_IFLNK | 0o777, symlinkContent(encodeName(target)));
  }

  link(from: string, to: string, replace = false): void {
    const { node } = lookup(this.tree, from, false);
    const target = this.locate(to, false);
    if (replace && target.node === node) return;
    // Checked before a name is replaced, because a volume in memory cannot take that back.
    if (target.node ? replace : !target.slash) {
      if (isDirectory(node)) throw new FsError("EPERM", "a directory cannot be hard linked");
      if (this.namespace?.holderOf(target) !== this.namespace?.volumeOf(node)) {
        throw new FsError("EPERM", "a hard link cannot lead from one file system to another");
      }
    }
    const { dir, name } = this.vacancy(to, replace);
    this.editor(dir).link(dir, name, node);
  }

  chmod(path: string, mode: number | string): void {
    this.setAttributes(path, { mode: toMode(mode) });
  }

  utimes(path: string, atime: TimeLike, mtime: TimeLike, follow = true): void {
    this.setAttributes(path, { atime: toTime(atime), mtime: toTime(mtime) }, follow);
  }

  setAttributes(path: string, change: rules.AttributeChange, follow = true): void {
    const { node } = lookup(this.tree, path, follow);
    this.editor(node).setAttributes(node, change);
  }

  locate(path: string, follow: boolean, makeParents = false): Location {
    const makeDirectory = (dir: Inode, name: Name): Inode => this.create(dir, name, S_IFDIR | 0o755);
    return locate(this.tree, path, { follow, makeDirectory: makeParents ? makeDirectory : undefined });
  }

  /** A name that can be removed. */
  entry(path: string): Found {
    const found = existing(this.locate(path, false));
    this.namespace?.holderOf(found);
    if (found.path === "/" || found.path === "/workspace") throw new FsError("EBUSY", `${found.path} always exists`);
    if (!found.isEntry) throw new FsError("EINVAL", 'a path that ends in "." or ".." cannot be removed');
    return found;
  }

  /** What changes `node`, or the entries in it. */
  editor(node: Inode): Editor {
    this.namespace?.writable(node);
    return this.namespace?.memoryOf(node.id) ?? this.live;
  }

  children(dir: Inode, after: Name): Generator<ListedEntry, undefined> {
    return (this.namespace?.memoryOf(dir.id) ?? this.live).children(dir, after);
  }

  private create(dir: Inode, name: Name, mode: number, content: Content = EMPTY_CONTENT): Inode {
    return this.editor(dir).create(dir, name, newAttributes(mode, this.tx.time), content);
  }

  /** A name that is free, or with `replace` has been freed. */
  private vacancy(path: string, replace = false): Location {
    if (replace && this.locate(path, false).node) this.unlink(path);
    const location = this.locate(path, false);
    if (location.node) throw new FsError("EEXIST");
    if (location.slash) throw new FsError("ENOENT");
    return location;
  }

  setContent(node: Inode, source: Content | Derivation): void {
    if (!("compute" in source)) {
      this.awaited.delete(node);
      this.editor(node).setContent(node, source);
    } else if (!this.awaited.has(node) && source.known && sameContent(source.known.base, node.content)) {
      this.editor(node).setContent(node, source.known.result);
    } else {
      this.misses.push({ derivation: source, base: this.awaited.get(node) ?? node.content });
      this.awaited.set(node, source);
    }
  }
}
