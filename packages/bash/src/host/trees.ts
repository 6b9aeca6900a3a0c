/**
 * Copying and removing whole trees. A commit spans directories, because each one stays in the log: with one for each
 * directory, a tree of small ones would leave the workspace full even after it was deleted.
 */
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
} from "../../../dofs/src/index.ts";
import { type CopyOptions, PIECE_BYTES } from "../protocol.ts";
import type { Node } from "./namespace.ts";
import { current, type Editor, type Volume } from "./volume.ts";

const PAGE_ENTRIES = 500;
const STEPS_PER_COMMIT = 500;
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

/** Changes that wait for their commit. */
class Steps {
  private readonly waiting: ((editor: Editor) => void)[] = [];

  constructor(private readonly volume: Volume) {}

  add(step: (editor: Editor) => void): void {
    if (this.waiting.push(step) >= STEPS_PER_COMMIT) this.commit();
  }

  commit(): void {
    this.volume.edit((editor) => {
      for (const step of this.waiting.splice(0)) step(editor);
    });
  }
}

export async function emptyDirectory({ volume, inode: top }: Node, pause: Pause): Promise<void> {
  const steps = new Steps(volume);
  async function empty(dir: Inode): Promise<void> {
    for await (const entries of pages({ volume, inode: dir }, pause)) {
      for (const { name, inode } of entries) {
        if (isDirectory(inode)) await empty(inode);
        steps.add((editor) => {
          const parent = editor.inode(dir.id);
          if (parent && editor.child(parent, name)?.id === inode.id) editor.unlink(parent, name);
        });
      }
    }
  }
  await empty(top);
  steps.commit();
}

/** A directory that is copied into. A new one exists only once its step has run, which is before those of its entries. */
type Destination = (editor: Editor) => Inode;

/** One `cp`. Within a volume a copy names the same chunks, so no bytes move. */
export class Copy {
  /** The copy of each source that has several names. */
  private readonly linked = new Map<InodeId, InodeId>();
  /** Directories that this copy made. It never descends into them, wherever they are moved meanwhile. */
  private readonly made = new Set<InodeId>();
  private readonly steps: Steps;

  constructor(
    private readonly from: Volume,
    private readonly to: Volume,
    private readonly options: CopyOptions,
    private readonly pause: Pause,
  ) {
    this.steps = new Steps(to);
  }

  /** Copies `source` to a name in the directory `into`. */
  async entry(source: ListedEntry, into: Inode): Promise<void> {
    await this.add(source, (editor) => current(editor, into));
    this.steps.commit();
  }

  /** Copies what `source` holds into a directory that exists. */
  async merge(source: Inode, into: Inode): Promise<void> {
    await this.addEntries(source, (editor) => current(editor, into));
    this.steps.commit();
  }

  private async add({ name, inode }: ListedEntry, into: Destination): Promise<void> {
    const content = await this.contentOf(inode);
    let copy: Inode;
    this.steps.add((editor) => {
      copy = this.place(editor, into(editor), name, inode, content);
    });
    if (isDirectory(inode)) await this.addEntries(inode, (editor) => current(editor, copy));
  }

  private async addEntries(source: Inode, into: Destination): Promise<void> {
    if (this.from === this.to && this.made.has(source.id)) return;
    for await (const entries of pages({ volume: this.from, inode: source }, this.pause)) {
      for (const entry of entries) await this.add(entry, into);
    }
    if (this.options.preserve) this.steps.add((editor) => keepAttributes(editor, into(editor), source));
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
