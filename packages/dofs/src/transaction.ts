import { pathOf } from "./commit-record.ts";
import { checkContent, chunkAt, EMPTY_CONTENT } from "./content.ts";
import { FsError } from "./errors.ts";
import { sameState, weightOf } from "./inode-state.ts";
import { CHUNK_SIZE, IDS_PER_LEASE } from "./limits.ts";
import {
  type Attributes,
  type Content,
  compareTimes,
  fileType,
  type Hash,
  type Inode,
  type InodeId,
  isDirectory,
  isFile,
  type Name,
  NO_INODE,
  type Revision,
  type Time,
  WORKSPACE,
} from "./model.ts";
import * as rules from "./rules.ts";
import type { ListedEntry } from "./tables/dirents.ts";
import type { Tables } from "./tables/tables.ts";

const ENTRIES_PER_PAGE = 256;

/** Reading the tree by id and name. The store and an open transaction both do it. */
export interface TreeReader {
  inode(id: InodeId): Inode | undefined;
  child(dir: Inode, name: Name): Inode | undefined;
}

export interface EntryEdit {
  before: InodeId;
  /** The revision that wrote the entry being replaced. */
  beforeRev: Revision;
  after: InodeId;
}

/** Content names chunks that are not stored. */
export class MissingChunksError extends FsError {
  constructor(readonly hashes: Hash[]) {
    super("ESTALE", `chunk ${hashes[0]} is not stored; it may have been collected`);
  }
}

/**
 * One revision in the making. Changes gather here and each row is written once at the end, so a file made,
 * renamed and removed within a commit costs nothing. The inodes that it returns are its own working copies:
 * change them only through its methods. A method that throws has changed nothing.
 */
export class Transaction implements TreeReader, rules.Tree<Inode> {
  /** Each changed inode, with how it was before; undefined for a new one. */
  readonly originals = new Map<Inode, Inode | undefined>();
  /** Each entry that was read or changed, by directory. */
  readonly entries = new Map<InodeId, Map<Name, EntryEdit>>();
  /** The replica that holds the result already, and can skip this commit in its feed. */
  knownBy: number | null = null;
  /** The replica that made the changes, if one did. */
  author: number | null = null;
  /** It moves into the tree what counts towards the quota already, as an import does with its staged rows. */
  isPrepaid = false;
  /** Chunks that the caller has just found stored, which saves a query for each. */
  storedSizes?: ReadonlyMap<Hash, number>;
  /** History sets it, since moves can have left a tree deeper than one can be made. */
  anyDepth = false;
  /** How much it holds in memory, in small rows. */
  loadedWeight = 0;
  private authorHasRoom?: boolean;
  private readonly loaded = new Map<InodeId, Inode | undefined>();
  /** For each directory, the last stored name that `hasUntouchedEntry` read. All before it are in `entries`. */
  private readonly searched = new Map<InodeId, Name>();

  constructor(
    private readonly tables: Tables,
    /** The revision that this becomes, if it changes anything. */
    readonly rev: Revision,
    readonly time: Time,
    public nextId: InodeId,
    private readonly hasRoomForReplicas: () => boolean,
  ) {}

  get loadedCount(): number {
    return this.loaded.size;
  }

  inode(id: InodeId): Inode | undefined {
    const inode = this.load(id);
    return inode && inode.nlink > 0 ? inode : undefined;
  }

  /** Also returns an inode that this transaction deleted. `row` saves the query, if the caller has read it. */
  load(id: InodeId, row?: Inode): Inode | undefined {
    if (!this.loaded.has(id)) {
      const inode = row ?? this.tables.inodes.get(id);
      this.loaded.set(id, inode);
      this.loadedWeight += weightOf(inode);
    }
    return this.loaded.get(id);
  }

  child(dir: Inode, name: Name): Inode | undefined {
    const id = this.entry(dir.id, name).after;
    return id === NO_INODE ? undefined : this.load(id);
  }

  /** The entries of `dir` whose names sort after `after`, in order, each as this transaction has it by then. */
  *children(dir: Inode, after: Name = ""): Generator<ListedEntry, undefined> {
    for (let from: Name | undefined = after; from !== undefined; ) {
      const page = this.tables.dirents.listInodes(dir.id, from, ENTRIES_PER_PAGE);
      const last: Name | undefined = page.done ? undefined : page.entries.at(-1)?.name;
      const stored = new Map(page.entries.map(({ name, inode }) => [name, inode]));
      const names = [...stored.keys()];
      for (const [name, { before }] of this.entries.get(dir.id) ?? []) {
        if (before === NO_INODE && name > from && (last === undefined || name < last)) names.push(name);
      }
      for (const name of names.sort()) {
        const row = this.entries.get(dir.id)?.has(name) ? undefined : stored.get(name);
        const inode = row ? this.load(row.id, row) : this.child(dir, name);
        if (inode) yield { name, inode };
      }
      from = last;
    }
  }

  isEmpty(dir: Inode): boolean {
    if (!this.isNew(dir.id) && this.hasUntouchedEntry(dir.id)) return false;
    for (const { after } of this.entries.get(dir.id)?.values() ?? []) if (after !== NO_INODE) return false;
    return true;
  }

  parentOf(node: Inode): Inode | undefined {
    return node.parent === NO_INODE ? undefined : this.load(node.parent);
  }

  pathOf(node: Inode, name?: Name): string {
    return pathOf((id) => this.load(id), node.id, name);
  }

  /**
   * Makes an inode with its first name. `id` is for one that a replica made or that comes back from the past;
   * the caller answers for it being unused.
   */
  create(
    dir: Inode,
    name: Name,
    attributes: Attributes,
    content: Content = EMPTY_CONTENT,
    { id, time = this.time }: { id?: InodeId; time?: Time } = {},
  ): Inode {
    const { mode, uid, gid, rdev, atime, mtime, ctime, xattrs } = attributes;
    if (id === undefined && this.nextId >= IDS_PER_LEASE) throw new FsError("ENOSPC", "no inode ids are left");
    rules.checkXattrs(xattrs);
    for (const given of [atime, mtime, ctime]) rules.checkTime(given);
    this.checkStored(attributes, content, EMPTY_CONTENT);
    this.checkAuthorsRoom();
    const inode: Inode = {
      id: id ?? this.nextId,
      rev: this.rev,
      mode,
      uid,
      gid,
      nlink: 0,
      rdev,
      atime,
      mtime,
      ctime,
      xattrs,
      content,
      parent: dir.id,
      name,
    };
    rules.link(this, dir, name, inode, time);
    const deleted = this.loaded.get(inode.id);
    this.originals.set(inode, deleted && this.originals.get(deleted));
    if (deleted) this.originals.delete(deleted);
    this.loaded.set(inode.id, inode);
    if (id === undefined) this.nextId++;
    return inode;
  }

  link(dir: Inode, name: Name, inode: Inode, time: Time = this.time): void {
    this.checkAuthorsRoom();
    rules.link(this, dir, name, inode, time);
  }

  /** Removes the name of a file or of an empty directory. */
  unlink(dir: Inode, name: Name, time: Time = this.time): void {
    this.checkMovable(dir, name);
    rules.unlink(this, dir, name, time);
  }

  rename(dir: Inode, name: Name, toDir: Inode, toName: Name, time: Time = this.time): void {
    this.checkMovable(dir, name);
    this.checkMovable(toDir, toName);
    rules.rename(this, dir, name, toDir, toName, time);
  }

  exchange(dir: Inode, name: Name, toDir: Inode, toName: Name, time: Time = this.time): void {
    this.checkMovable(dir, name);
    this.checkMovable(toDir, toName);
    rules.exchange(this, dir, name, toDir, toName, time);
  }

  setAttributes(inode: Inode, change: rules.AttributeChange, time: Time = this.time): void {
    if (change.xattr?.[1]) this.checkAuthorsRoom();
    rules.setAttributes(this, inode, change, time);
  }

  /** Replaces a regular file's content. Its chunks must be stored first. */
  setContent(inode: Inode, content: Content, time: Time = this.time): void {
    if (!isFile(inode)) throw new FsError(isDirectory(inode) ? "EISDIR" : "EINVAL");
    this.checkStored(inode, content, inode.content);
    if (content.size > inode.content.size) this.checkAuthorsRoom();
    rules.setAttributes(this, inode, { mtime: time }, time);
    inode.content = content;
  }

  /** Gives an inode the content, attributes and times of another version of itself, unless it has them. */
  setState(inode: Inode, state: Inode): void {
    const { mode, uid, gid, rdev, atime, mtime, xattrs, content } = state;
    if (sameState(inode, state) && !compareTimes(inode.atime, atime) && !compareTimes(inode.mtime, mtime)) return;
    if (fileType(inode) !== fileType(state)) throw new FsError("EINVAL", "an inode cannot change its type");
    this.checkStored(inode, content, inode.content);
    rules.stamp(this, inode, this.time);
    Object.assign(inode, { mode, uid, gid, rdev, atime, mtime, xattrs, content });
  }

  /** For the tree rules. */
  setEntry(dir: Inode, name: Name, child: Inode | undefined): void {
    this.entry(dir.id, name).after = child?.id ?? NO_INODE;
    if (!child) return;
    child.parent = dir.id;
    child.name = name;
  }

  /** For the tree rules. */
  willChange(inode: Inode): void {
    if (!this.originals.has(inode)) this.originals.set(inode, { ...inode });
  }

  entry(parent: InodeId, name: Name): EntryEdit {
    let edits = this.entries.get(parent);
    if (!edits) {
      edits = new Map();
      this.entries.set(parent, edits);
    }
    let edit = edits.get(name);
    if (!edit) {
      const stored = this.isNew(parent) ? undefined : this.tables.dirents.get(parent, name);
      edit = { before: stored?.child ?? NO_INODE, beforeRev: stored?.rev ?? 0, after: stored?.child ?? NO_INODE };
      edits.set(name, edit);
    }
    return edit;
  }

  /** Goes on from its last search, since an undo asks again after each name that it removes. */
  private hasUntouchedEntry(dir: InodeId): boolean {
    const edits = this.entries.get(dir);
    let last = this.searched.get(dir) ?? "";
    if (last !== "" && !edits?.has(last)) return true;
    for (let limit = 1; ; limit *= 4) {
      const page = this.tables.dirents.list(dir, last, limit);
      const untouched = page.find(({ name }) => !edits?.has(name));
      last = (untouched ?? page.at(-1))?.name ?? last;
      this.searched.set(dir, last);
      if (untouched || page.length < limit) return untouched !== undefined;
    }
  }

  private isNew(id: InodeId): boolean {
    const inode = this.loaded.get(id);
    return inode !== undefined && this.originals.has(inode) && !this.originals.get(inode);
  }

  /** For an operation that adds to the tree. Any commit but a replica's is checked as a whole, at its end. */
  private checkAuthorsRoom(): void {
    if (this.author === null) return;
    this.authorHasRoom ??= this.hasRoomForReplicas();
    if (!this.authorHasRoom) throw new FsError("ENOSPC");
  }

  private checkMovable(dir: Inode, name: Name): void {
    if (this.entry(dir.id, name).after === WORKSPACE) throw new FsError("EBUSY", "/workspace always exists");
  }

  private checkStored(node: { mode: number }, content: Content, known: Content): void {
    checkContent(node, content);
    const missing: Hash[] = [];
    for (const [window, hash] of content.chunks) {
      const room = content.size - window * CHUNK_SIZE;
      if (chunkAt(known, window) === hash && (room >= CHUNK_SIZE || content.size >= known.size)) continue;
      const size = this.storedSizes?.get(hash) ?? this.tables.chunks.sizeOf(hash);
      if (size === undefined) missing.push(hash);
      else if (size > room) throw new FsError("EINVAL", `chunk ${hash} reaches past the end of the file`);
    }
    if (missing.length > 0) throw new MissingChunksError(missing);
  }
}
