import {
  type Attributes,
  type Content,
  checkContent,
  EMPTY_CONTENT,
  FsError,
  type Inode,
  type InodeId,
  isDirectory,
  isFile,
  type ListedEntry,
  type MemoryAccount,
  type Name,
  NO_INODE,
  newAttributes,
  rules,
  S_IFDIR,
  type Time,
  timeFromMs,
} from "../../dofs/src/index.ts";
import type { Extension } from "./bytes-in.ts";
import type { Span } from "./bytes-out.ts";
import type { Editor, Page, Placement, Volume } from "./volume.ts";

const MIB = 1024 * 1024;
const MAX_MIB = 32;
/** It has this much whatever other workspaces hold. Past that it leaves the second amount to their transfers. */
const LEAST_BYTES = 2 * MIB;
const SPARED_BYTES = 24 * MIB;
/** What an inode counts for, which bounds how many empty files there can be. */
const INODE_BYTES = 512;

/** A small tree that is never stored, under the same rules as the store. */
export class MemoryVolume implements Volume, Editor, rules.Tree<Inode> {
  version = 0;
  readonly root: Inode;
  private readonly inodes = new Map<InodeId, Inode>();
  private readonly entries = new WeakMap<Inode, Map<Name, Inode>>();
  private readonly bytes = new WeakMap<Content, Uint8Array>();
  private used = 0;

  constructor(
    readonly device: number,
    /** The id of the root. Ids count down from it. */
    private nextId: InodeId,
    mode: number,
    private memory?: MemoryAccount,
  ) {
    this.root = this.newInode(newAttributes(S_IFDIR | mode, this.time), EMPTY_CONTENT);
    this.root.nlink = 2;
    this.inodes.set(this.root.id, this.root);
  }

  get time(): Time {
    return timeFromMs(Date.now());
  }

  get usedBytes(): number {
    return this.used;
  }

  get freeBytes(): number {
    const room = Math.max(LEAST_BYTES, (this.memory?.room ?? Number.POSITIVE_INFINITY) - SPARED_BYTES);
    return Math.max(0, Math.min(MAX_MIB * MIB, room) - this.used);
  }

  /** Gives its part of the shared memory back, for a volume that is dropped. */
  release(): void {
    this.memory?.hold(0);
    this.memory = undefined;
  }

  inode(id: InodeId): Inode | undefined {
    return this.inodes.get(id);
  }

  child(dir: Inode, name: Name): Inode | undefined {
    return this.entries.get(dir)?.get(name);
  }

  list(dir: Inode, after: Name, limit: number): Page {
    const rest = [...(this.entries.get(dir) ?? [])]
      .filter(([name]) => name > after)
      .sort(([a], [b]) => (a < b ? -1 : 1));
    return { entries: rest.slice(0, limit).map(([name, inode]) => ({ name, inode })), done: rest.length <= limit };
  }

  glance(dir: Inode, after: Name, limit: number): Page {
    return this.list(dir, after, limit);
  }

  *children(dir: Inode, after: Name = ""): Generator<ListedEntry, undefined> {
    yield* this.list(dir, after, Number.POSITIVE_INFINITY).entries;
  }

  async read(content: Content, { start, stop }: Span): Promise<Uint8Array> {
    return this.bytes.get(content)?.slice(start, stop) ?? new Uint8Array();
  }

  async readInto(target: Uint8Array, files: Placement[]): Promise<void> {
    for (const { content, at } of files) target.set(this.bytes.get(content) ?? [], at);
  }

  extend(base: Content, bytes: Uint8Array): Promise<Content> {
    return this.overwrite(base, base.size, bytes);
  }

  extendMany(files: Extension[]): Promise<Content[]> {
    return Promise.all(files.map(({ base, bytes }) => this.extend(base, bytes)));
  }

  async overwrite(base: Content, at: number, bytes: Uint8Array): Promise<Content> {
    const content = await this.resize(base, Math.max(base.size, at + bytes.length));
    this.bytes.get(content)?.set(bytes, at);
    return content;
  }

  async resize(base: Content, size: number): Promise<Content> {
    this.checkRoom(size - this.used);
    const content = { ...EMPTY_CONTENT, size };
    const bytes = new Uint8Array(size);
    bytes.set(this.bytes.get(base)?.subarray(0, size) ?? []);
    this.bytes.set(content, bytes);
    return content;
  }

  create(dir: Inode, name: Name, attributes: Attributes, content: Content = EMPTY_CONTENT): Inode {
    checkContent(attributes, content);
    this.checkRoom(INODE_BYTES + content.size);
    const inode = this.newInode(attributes, content);
    this.link(dir, name, inode);
    this.inodes.set(inode.id, inode);
    this.use(INODE_BYTES + content.size);
    return inode;
  }

  link(dir: Inode, name: Name, inode: Inode): void {
    rules.link(this, dir, name, inode, this.time);
  }

  unlink(dir: Inode, name: Name): void {
    this.freeIfUnlinked(rules.unlink(this, dir, name, this.time));
  }

  rename(dir: Inode, name: Name, toDir: Inode, toName: Name): void {
    const displaced = this.child(toDir, toName);
    rules.rename(this, dir, name, toDir, toName, this.time);
    if (displaced) this.freeIfUnlinked(displaced);
  }

  setAttributes(inode: Inode, change: rules.AttributeChange): void {
    rules.setAttributes(this, inode, change, this.time);
  }

  setContent(inode: Inode, content: Content): void {
    if (!isFile(inode)) throw new FsError(isDirectory(inode) ? "EISDIR" : "EINVAL");
    this.checkRoom(content.size - inode.content.size);
    this.use(content.size - inode.content.size);
    this.setAttributes(inode, { mtime: this.time });
    inode.content = content;
  }

  isEmpty(dir: Inode): boolean {
    return !this.entries.get(dir)?.size;
  }

  parentOf(dir: Inode): Inode | undefined {
    return this.inodes.get(dir.parent);
  }

  setEntry(dir: Inode, name: Name, child: Inode | undefined): void {
    const entries = this.entries.get(dir) ?? new Map<Name, Inode>();
    this.entries.set(dir, entries);
    if (child) entries.set(name, Object.assign(child, { parent: dir.id, name }));
    else entries.delete(name);
  }

  willChange(): void {
    this.version++;
  }

  private newInode(attributes: Attributes, content: Content): Inode {
    return { ...attributes, id: this.nextId--, rev: 0, nlink: 0, content, parent: NO_INODE, name: "" };
  }

  private freeIfUnlinked(inode: Inode): void {
    if (inode.nlink === 0 && this.inodes.delete(inode.id)) this.use(-INODE_BYTES - inode.content.size);
  }

  private use(bytes: number): void {
    this.used += bytes;
    this.memory?.hold(this.used);
  }

  private checkRoom(more: number): void {
    if (more <= this.freeBytes) return;
    const isOwn = this.used + more > MAX_MIB * MIB;
    const why = isOwn ? `holds at most ${MAX_MIB} MiB` : "is in memory, which other workspaces are using just now";
    throw new FsError("ENOSPC", `/tmp ${why}; write under /workspace instead`);
  }
}
