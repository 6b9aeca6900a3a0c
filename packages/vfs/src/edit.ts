/** Changes by path, within one transaction. A call of `fs` makes one of them, and a batch makes many. */

import { WorkspaceError } from "../../core/src/errors.ts";
import {
  type Attributes,
  type Content,
  EMPTY_CONTENT,
  encodeName,
  FsError,
  type Inode,
  isDirectory,
  isSymlink,
  type Name,
  NO_INODE,
  newAttributes,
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
import { existing, type Found, type Location, locate, lookup } from "./paths.ts";
import type { MkdirOptions, TimeLike, WriteOptions } from "./types.ts";

/**
 * New content that depends on the old, as after an append. Making it needs chunks, which a transaction cannot
 * wait for, so it is made outside and used only while the file still holds what it was made from.
 */
export interface Derivation {
  compute(base: Content): Promise<Content>;
  known?: { base: Content; result: Content };
}

export interface Miss {
  derivation: Derivation;
  /** The file's content, or the earlier miss on the same file whose result it will be. */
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
export function previewWrite(store: Store, path: string, options: WriteOptions): Inode | undefined {
  const absent = (dir: Inode): Inode => ({ ...dir, id: NO_INODE });
  const tree: TreeReader = {
    inode: (id) => store.inode(id),
    child: (dir, name) => (dir.id === NO_INODE ? undefined : store.child(dir, name)),
  };
  const makeDirectory = options.recursive ? absent : undefined;
  const location = locate(tree, path, { follow: followsForWrite(options), makeDirectory });
  checkWritable(store, location, options);
  return location.node;
}

export class Edit {
  private readonly awaited = new Map<Inode, Derivation>();

  constructor(
    readonly store: Store,
    readonly tx: Transaction,
    /** If this is not empty at the end, the transaction is dropped and runs again. */
    private readonly misses: Miss[],
  ) {}

  write(path: string, source: Content | Derivation, options: WriteOptions): Inode {
    const location = this.locate(path, followsForWrite(options), options.recursive);
    checkWritable(this.store, location, options);
    const mode = S_IFREG | toMode(options.mode ?? 0o644);
    const node = location.node ?? this.create(location.dir, location.name, newAttributes(mode, this.tx.time));
    this.setContent(node, source);
    if (options.mtime !== undefined) this.tx.setAttributes(node, { mtime: toTime(options.mtime) });
    return node;
  }

  truncate(path: string, source: Derivation): void {
    const { node } = lookup(this.tx, path);
    contentOf(node);
    this.setContent(node, source);
  }

  /** Returns the first directory that it made. */
  mkdir(path: string, { recursive, mode = 0o755 }: MkdirOptions): string | undefined {
    let first: string | undefined;
    const makeDirectory = (dir: Inode, name: Name, made: string): Inode => {
      first ??= made;
      return this.create(dir, name, newAttributes(S_IFDIR | toMode(mode), this.tx.time));
    };
    const location = locate(this.tx, path, { follow: false, makeDirectory: recursive ? makeDirectory : undefined });
    const { node } = location;
    if (!node) makeDirectory(location.dir, location.name, location.path);
    else if (!recursive || !isDirectory(isSymlink(node) ? lookup(this.tx, path).node : node)) {
      throw new FsError("EEXIST");
    }
    return first;
  }

  unlink(path: string): void {
    const { dir, name, node } = existing(this.locate(path, false));
    if (isDirectory(node)) throw new FsError("EISDIR");
    this.tx.unlink(dir, name);
  }

  rmdir(path: string): void {
    const { dir, name, node } = this.entry(path);
    if (!isDirectory(node)) throw new FsError("ENOTDIR");
    this.tx.unlink(dir, name);
  }

  rename(from: string, to: string): void {
    const source = this.locate(from, false);
    const target = this.locate(to, false);
    if (!source.isEntry || !target.isEntry) throw new FsError("EBUSY");
    if (!isDirectory(existing(source).node) && target.slash) throw new FsError("ENOTDIR");
    if (target.node && source.path.startsWith(`${target.path}/`)) throw new FsError("ENOTEMPTY");
    this.tx.rename(source.dir, source.name, target.dir, target.name);
  }

  symlink(target: string, path: string): void {
    if (typeof target !== "string") throw new FsError("EINVAL", "a link's target must be a string");
    const { dir, name } = this.vacancy(path);
    this.create(dir, name, newAttributes(S_IFLNK | 0o777, this.tx.time), symlinkContent(encodeName(target)));
  }

  link(from: string, to: string): void {
    const { node } = lookup(this.tx, from, false);
    const { dir, name } = this.vacancy(to);
    this.tx.link(dir, name, node);
  }

  chmod(path: string, mode: number | string): void {
    this.tx.setAttributes(lookup(this.tx, path).node, { mode: toMode(mode) });
  }

  utimes(path: string, atime: TimeLike, mtime: TimeLike, follow = true): void {
    this.tx.setAttributes(lookup(this.tx, path, follow).node, { atime: toTime(atime), mtime: toTime(mtime) });
  }

  locate(path: string, follow: boolean, makeParents = false): Location {
    const makeDirectory = (dir: Inode, name: Name): Inode =>
      this.create(dir, name, newAttributes(S_IFDIR | 0o755, this.tx.time));
    return locate(this.tx, path, { follow, makeDirectory: makeParents ? makeDirectory : undefined });
  }

  /** A name that can be removed. */
  entry(path: string): Found {
    const found = existing(this.locate(path, false));
    if (found.path === "/" || found.path === "/workspace") throw new FsError("EBUSY", `${found.path} always exists`);
    if (!found.isEntry) throw new FsError("EINVAL", 'a path that ends in "." or ".." cannot be removed');
    return found;
  }

  create(dir: Inode, name: Name, attributes: Attributes, content: Content = EMPTY_CONTENT): Inode {
    return this.tx.create(dir, name, attributes, content);
  }

  /** The next names of a directory, those made in this transaction included. Some may be gone already. */
  names(dir: Inode, after: Name, limit: number): Name[] {
    const names = this.store.dirents.list(dir.id, after, limit).map(({ name }) => name);
    const last = names.length === limit ? names.at(-1) : undefined;
    for (const [name, edit] of this.tx.entries.get(dir.id) ?? []) {
      const isNew = edit.before === NO_INODE && edit.after !== NO_INODE;
      if (isNew && name > after && (last === undefined || name < last)) names.push(name);
    }
    return names.sort();
  }

  private vacancy(path: string): Location {
    const location = this.locate(path, false);
    if (location.node) throw new FsError("EEXIST");
    if (location.slash) throw new FsError("ENOENT");
    return location;
  }

  private setContent(node: Inode, source: Content | Derivation): void {
    if (!("compute" in source)) {
      this.awaited.delete(node);
      this.tx.setContent(node, source);
    } else if (!this.awaited.has(node) && source.known && sameContent(source.known.base, node.content)) {
      this.tx.setContent(node, source.known.result);
    } else {
      this.misses.push({ derivation: source, base: this.awaited.get(node) ?? node.content });
      this.awaited.set(node, source);
    }
  }
}
