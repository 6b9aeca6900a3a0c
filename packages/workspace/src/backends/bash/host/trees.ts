/** Copying and removing whole trees, a page of a directory to a commit. */
import {
  type Content,
  EMPTY_CONTENT,
  FsError,
  type Inode,
  type InodeId,
  isDirectory,
  isFile,
  type ListedEntry,
  type Name,
  newAttributes,
  S_ISGID,
  S_ISUID,
} from "../../../../../dofs/src/index.ts";
import { type CopyOptions, PIECE_BYTES } from "../protocol.ts";
import type { Node } from "./namespace.ts";
import { current, type Editor, type Volume } from "./volume.ts";

const PAGE_ENTRIES = 500;
const UMASK = 0o022;

/** Called between commits with how much was done. It lets other work run, and throws once the command is over. */
export type Pause = (entries: number) => Promise<void>;

async function* pages({ volume, inode }: Node, pause: Pause): AsyncGenerator<ListedEntry[]> {
  for (let after = "", done = false; !done; ) {
    const page = volume.list(inode, after, PAGE_ENTRIES);
    yield page.entries;
    await pause(page.entries.length + 1);
    after = page.entries.at(-1)?.name ?? after;
    done = page.done;
  }
}

export async function emptyDirectory(dir: Node, pause: Pause): Promise<void> {
  const { volume } = dir;
  for await (const entries of pages(dir, pause)) {
    for (const { inode } of entries) if (isDirectory(inode)) await emptyDirectory({ volume, inode }, pause);
    volume.edit((editor) => {
      const parent = editor.inode(dir.inode.id);
      for (const { name, inode } of entries) {
        if (parent && editor.child(parent, name)?.id === inode.id) editor.unlink(parent, name);
      }
    });
  }
}

/** One `cp`. Within a volume a copy names the same chunks, so no bytes move. */
export class Copy {
  /** The copy of each source that has several names. */
  private readonly linked = new Map<InodeId, InodeId>();
  /** Directories that this copy made. It never descends into them, wherever they are moved meanwhile. */
  private readonly made = new Set<InodeId>();

  constructor(
    private readonly from: Volume,
    private readonly to: Volume,
    private readonly options: CopyOptions,
    private readonly pause: Pause,
  ) {}

  async entries(entries: ListedEntry[], into: Inode): Promise<void> {
    const contents: Content[] = [];
    for (const { inode } of entries) contents.push(await this.contentOf(inode));
    const copies = this.to.edit((editor) => {
      const dir = current(editor, into);
      return entries.map(({ name, inode }, i) => this.place(editor, dir, name, inode, contents[i] ?? EMPTY_CONTENT));
    });
    for (const [i, { inode }] of entries.entries()) {
      const copy = copies[i];
      if (copy && isDirectory(inode)) await this.directory(inode, copy);
    }
  }

  async directory(source: Inode, copy: Inode): Promise<void> {
    if (this.from === this.to && this.made.has(source.id)) return;
    for await (const entries of pages({ volume: this.from, inode: source }, this.pause))
      await this.entries(entries, copy);
    if (this.options.preserve) this.to.edit((editor) => keepAttributes(editor, current(editor, copy), source));
  }

  private async contentOf(inode: Inode): Promise<Content> {
    const { content } = inode;
    if (this.from === this.to || !isFile(inode)) return content;
    let copy = EMPTY_CONTENT;
    for (let at = 0; at < content.size; at += PIECE_BYTES) {
      copy = await this.to.extend(copy, await this.from.read(content, at, Math.min(at + PIECE_BYTES, content.size)));
    }
    return copy;
  }

  private place(editor: Editor, dir: Inode, name: Name, source: Inode, content: Content): Inode {
    const { keep, preserve } = this.options;
    const present = editor.child(dir, name);
    if (present) {
      if (isDirectory(present) !== isDirectory(source)) throw new FsError(isDirectory(present) ? "EISDIR" : "ENOTDIR");
      if (isDirectory(present) || keep) return present;
      if (isFile(present) && isFile(source)) {
        editor.setContent(present, content);
        if (preserve) keepAttributes(editor, present, source);
        return present;
      }
      editor.unlink(dir, name);
    }
    const twinId = this.linked.get(source.id);
    const twin = twinId === undefined ? undefined : editor.inode(twinId);
    if (twin) {
      editor.link(dir, name, twin);
      return twin;
    }
    const mode = isFile(source) || isDirectory(source) ? source.mode & ~(UMASK | S_ISUID | S_ISGID) : source.mode;
    const copy = editor.create(dir, name, { ...newAttributes(mode, editor.time), rdev: source.rdev }, content);
    if (preserve) keepAttributes(editor, copy, source);
    if (isDirectory(source)) this.made.add(copy.id);
    else if (preserve && source.nlink > 1) this.linked.set(source.id, copy.id);
    return copy;
  }
}

function keepAttributes(editor: Editor, copy: Inode, { mode, uid, gid, atime, mtime }: Inode): void {
  editor.setAttributes(copy, { mode, uid, gid, atime, mtime });
}
