/** `cp`, of a file or of a whole tree. Within a volume a copy names the same chunks as its source, so no bytes move. */
import { pause } from "../../core/src/pacing.ts";
import {
  type Content,
  decodeName,
  EMPTY_CONTENT,
  FsError,
  IDS_PER_LEASE,
  type Inode,
  type InodeId,
  isDirectory,
  isFile,
  isSymlink,
  type ListedEntry,
  type Name,
  newAttributes,
  S_ISGID,
  S_ISUID,
} from "../../dofs/src/index.ts";
import type { Extension } from "./bytes-in.ts";
import { type Budget, costOf, type TreeJob } from "./committer.ts";
import type { Edit } from "./edit.ts";
import { type Found, isWithin, lookup, targetOf } from "./paths.ts";
import type { CpOptions } from "./types.ts";
import type { Volume } from "./volume.ts";
import { walk } from "./walk.ts";

const UMASK = 0o022;
/** How much is moved from one volume to another at a time. */
const TRANSFER_BYTES = 4 * 1024 * 1024;
const TRANSFER_ENTRIES = 500;

export interface CopyOptions extends CpOptions {
  /**
   * Acts as GNU's `cp` where Node's differs: it writes into a file that exists, also through a symlink, applies the
   * umask, and makes no missing parent. `follow` is for a source that is itself a symlink. `preserve` keeps exact
   * modes, owners, times, and hard links within the tree, the last unless `splitLinks` is set.
   */
  gnu?: { follow?: boolean; preserve?: boolean; splitLinks?: boolean; umask?: number };
}

/** A directory that is being copied. Only ids and names last from one commit to the next. */
interface Frame {
  dir: InodeId;
  into: InodeId;
  name: Name;
  /** The last entry that is copied. */
  after: Name;
  children?: Iterator<ListedEntry, undefined>;
}

export function copyJob(from: string, to: string, options: CopyOptions): TreeJob {
  const copy = new Copy(from, to, options);
  return (edit, budget) => copy.step(edit, budget);
}

class Copy {
  private readonly stack: Frame[] = [];
  /** The copy of each source that has several names. */
  private readonly linked = new Map<InodeId, InodeId>();
  /** In a copy between volumes: the next few files' content, already stored in the destination's volume. */
  private readonly transferred = new Map<InodeId, Content | undefined>();
  private between?: { top: Found; from: Volume; to: Volume };
  private firstNewId?: InodeId;

  constructor(
    private readonly from: string,
    private readonly to: string,
    private readonly options: CopyOptions,
  ) {}

  step(edit: Edit, budget: Budget): ReturnType<TreeJob> {
    const { stack, options } = this;
    if (this.firstNewId === undefined) {
      const { nextId } = edit.tx;
      const { source, dir, name } = this.resolve(edit);
      if (!this.place(edit, source, dir, name)) return () => this.transfer(source);
      this.firstNewId = nextId;
    }
    for (const frame of stack) frame.children = undefined;
    for (let frame = stack.at(-1); frame; frame = stack.at(-1)) {
      if (budget.bytes <= 0) return false;
      const dir = edit.tree.inode(frame.dir);
      const into = edit.tree.inode(frame.into);
      if (!dir || !into) throw new FsError("ENOENT", "a directory was removed during the copy");
      frame.children ??= edit.children(dir, frame.after);
      const child = frame.children.next().value;
      if (!child) {
        this.preserve(edit, into, dir);
        stack.pop();
        continue;
      }
      const follow = options.dereference && isSymlink(child.inode);
      const source = follow ? lookup(edit.tree, edit.tx.pathOf(dir, child.name)).node : child.inode;
      // A link or a concurrent move can lead into the copy itself, which would never end.
      const isOwn = isDirectory(source) && source.id >= this.firstNewId && source.id < IDS_PER_LEASE;
      if (!isOwn && !this.place(edit, source, into, child.name)) {
        return () => this.transfer(source, [...stack.slice(1), child].map(({ name }) => name).join("/"));
      }
      budget.bytes -= costOf(child.name, source);
      frame.after = child.name;
    }
    return true;
  }

  private resolve(edit: Edit): { source: Inode; dir: Inode; name: Name } {
    const { recursive, dereference, gnu } = this.options;
    const top = lookup(edit.tree, this.from, Boolean(dereference || gnu?.follow));
    const source = top.node;
    if (isDirectory(source) && !recursive) throw new FsError("EISDIR", "is a directory, so it needs `recursive`");
    const follow = gnu ? isDirectory(source) || isFile(source) : dereference === true;
    const target = edit.locate(this.to, follow || String(this.to).endsWith("/"), !gnu);
    if (target.path === "/") throw new FsError("EINVAL", "nothing can be copied over /");
    if (target.slash && !isDirectory(source)) throw new FsError(target.node ? "EISDIR" : "ENOTDIR");
    if (isDirectory(source) && isWithin(target.path, top.path)) {
      throw new FsError("EINVAL", "a directory cannot be copied into itself");
    }
    const from = edit.namespace?.volumeOf(source);
    const to = edit.namespace?.writable(target.node ?? target.dir);
    this.between = from && to && from !== to ? { top, from, to } : undefined;
    return { source, dir: target.dir, name: target.name };
  }

  /** Copies one entry. Returns false, having changed nothing, if its bytes must be transferred first. */
  private place(edit: Edit, source: Inode, dir: Inode, name: Name): boolean {
    const { force = true, errorOnExist, gnu } = this.options;
    const present = edit.tree.child(dir, name);
    if (present === source) {
      // A tree that holds hard links of the destination's files has nothing to copy there.
      if (gnu && this.stack.length > 0) return true;
      throw new FsError("EINVAL", gnu ? "they are the same file" : "the source and the destination are the same");
    }
    if (present && isDirectory(present) !== isDirectory(source)) {
      throw new FsError(isDirectory(source) ? "ENOTDIR" : "EISDIR");
    }
    if (isDirectory(source)) {
      if (this.stack.some((frame) => frame.dir === source.id)) throw new FsError("ELOOP");
      const into = present ?? this.create(edit, source, dir, name, EMPTY_CONTENT);
      this.stack.push({ dir: source.id, into: into.id, name, after: "" });
      return true;
    }
    if (present && !force) {
      if (errorOnExist) throw new FsError("EEXIST");
      return true;
    }
    if (present && isSymlink(source) && targetOf(edit.tree, this.sourcePath(edit, name))?.node === present) {
      throw new FsError("EINVAL", "they are the same file, and the link would replace its own target");
    }
    // GNU's would write through it. The caller can do that by copying this one file.
    if (present && gnu && isSymlink(present) && isFile(source)) {
      throw new FsError("EINVAL", "a symlink is in the place of a file's copy");
    }
    const content = this.between && isFile(source) ? this.transferred.get(source.id) : source.content;
    if (!content) return false;
    const editor = edit.editor(dir);
    if (present && gnu && isFile(present) && isFile(source) && !(this.keepsLinks && present.nlink > 1)) {
      editor.setContent(present, content);
      this.preserve(edit, present, source);
      return true;
    }
    if (present) editor.unlink(dir, name);
    const twinId = this.linked.get(source.id);
    const twin = twinId === undefined ? undefined : edit.tree.inode(twinId);
    if (twin) editor.link(dir, name, twin);
    else this.create(edit, source, dir, name, content);
    return true;
  }

  private get keepsLinks(): boolean {
    return Boolean(this.options.gnu?.preserve && !this.options.gnu.splitLinks);
  }

  private sourcePath(edit: Edit, name: Name): string {
    const frame = this.stack.at(-1);
    const dir = frame && edit.tree.inode(frame.dir);
    return dir ? edit.tx.pathOf(dir, name) : this.from;
  }

  private create(edit: Edit, source: Inode, dir: Inode, name: Name, content: Content): Inode {
    const { gnu } = this.options;
    const masked = gnu && (isFile(source) || isDirectory(source)) ? (gnu.umask ?? UMASK) | S_ISUID | S_ISGID : 0;
    const attributes = { ...newAttributes(source.mode & ~masked, edit.tx.time), rdev: source.rdev };
    const copy = edit.editor(dir).create(dir, name, attributes, content);
    this.preserve(edit, copy, source);
    if (this.keepsLinks && !isDirectory(source) && source.nlink > 1) this.linked.set(source.id, copy.id);
    return copy;
  }

  private preserve(edit: Edit, copy: Inode, { mode, uid, gid, atime, mtime }: Inode): void {
    if (this.options.gnu?.preserve) edit.editor(copy).setAttributes(copy, { mode, uid, gid, atime, mtime });
    else if (this.options.preserveTimestamps) edit.editor(copy).setAttributes(copy, { atime, mtime });
  }

  /** Moves a file's bytes to the other volume. The files after its `path` go too, so that they share one commit. */
  private async transfer(first: Inode, path?: Name): Promise<void> {
    if (!this.between) return;
    const { top, from, to } = this.between;
    const files = [first];
    let [entries, bytes] = [0, 0];
    for (const { node } of path ? walk(from, top, { after: decodeName(path), enter: () => true }) : []) {
      bytes += node.content.size;
      if (++entries >= TRANSFER_ENTRIES || bytes > TRANSFER_BYTES) break;
      if (isFile(node)) files.push(node);
    }
    this.transferred.clear();
    const endings: Extension[] = [];
    for (const { content } of files) {
      const pieceAt = (start: number) =>
        from.read(content, { start, stop: Math.min(start + TRANSFER_BYTES, content.size) });
      let base = EMPTY_CONTENT;
      while (base.size + TRANSFER_BYTES < content.size) base = await to.extend(base, await pieceAt(base.size));
      endings.push({ base, bytes: await pieceAt(base.size) });
    }
    const copies = await to.extendMany(endings);
    for (const [i, { id }] of files.entries()) this.transferred.set(id, copies[i]);
    if (path) await pause();
  }
}
