import {
  type Content,
  decodeName,
  EMPTY_CONTENT,
  encodeName,
  FsError,
  fileType,
  isDirectory,
  isFile,
  newAttributes,
  S_IFCHR,
  S_IFDIR,
  S_IFLNK,
  S_IFREG,
  sameContent,
  symlinkContent,
  timeFromMs,
} from "../../../dofs/src/index.ts";
import { splitPath } from "../paths.ts";
import {
  type Arguments,
  type CopyOptions,
  type FileBatch,
  type FileHost,
  type FileInfo,
  type FileOperations,
  type FileRun,
  type Listing,
  MAX_DATA_BYTES,
  MIB,
  type Operation,
  type Outcome,
  PIECE_BYTES,
  type Removable,
  type Reply,
} from "../protocol.ts";
import { listMany, readMany } from "./batches.ts";
import { existing, infoOf, type Location, type Namespace, type Node, sameNode } from "./namespace.ts";
import { Copy, emptyDirectory, type Pause } from "./trees.ts";
import { current, type Editor, type Volume } from "./volume.ts";

const ENTRIES_BETWEEN_YIELDS = 2000;

/** Serves one command's file operations, until `over` aborts. */
export function fileHost(namespace: Namespace, over: AbortSignal): FileHost {
  const operations: FileOperations = new Files(namespace, over);
  return {
    async files<Op extends Operation>(operation: Op, args: Arguments<Op>): Promise<Reply<Outcome<Op>>> {
      if (over.aborted) return { version: -1, code: "EIO", detail: "the command is over" };
      // Taken first: if a commit slips in, the shell distrusts this reply and does not trust a stale one.
      const { version } = namespace;
      try {
        return { version, value: await Reflect.apply(operations[operation], operations, args) };
      } catch (error) {
        if (error instanceof FsError) return { version, code: error.code, detail: error.detail };
        throw error;
      }
    },
  };
}

/** A path is resolved in the same tick as the commit that uses it, so each operation is atomic. */
class Files implements FileOperations {
  readonly #namespace: Namespace;
  readonly #pause: Pause;
  /** Content that is part of the way in or out. */
  readonly #held = new Map<number, { volume: Volume; content: Content }>();
  #lastHandle = 0;

  constructor(namespace: Namespace, over: AbortSignal) {
    this.#namespace = namespace;
    let done = 0;
    this.#pause = async (entries) => {
      done += entries;
      if (done >= ENTRIES_BETWEEN_YIELDS) {
        done = 0;
        await new Promise((resolve) => setTimeout(resolve));
      }
      if (over.aborted) throw new FsError("EIO", "the command is over");
    };
  }

  check(): void {}

  stat(path: string, follow: boolean): FileInfo {
    return infoOf(this.#namespace.find(path, follow));
  }

  realpath(path: string): string {
    const location = this.#namespace.locate(path, true);
    existing(location);
    return `/${decodeName(location.names.join("/"))}`;
  }

  list(path: string, after: string, others: string[], budget: number): Listing[] {
    return listMany(this.#namespace, path, after, others, budget);
  }

  async read(path: string): Promise<{ bytes: Uint8Array; size: number; handle?: number }> {
    const node = this.#namespace.find(path, true);
    if (!isNull(node)) checkRegular(node);
    const { content } = node.inode;
    if (content.size > MAX_DATA_BYTES) {
      throw new FsError("EFBIG", `too large for this shell, which reads at most ${MAX_DATA_BYTES / MIB} MiB of a file`);
    }
    const bytes = await node.volume.read(content, 0, Math.min(content.size, PIECE_BYTES));
    return {
      bytes,
      size: content.size,
      handle: bytes.length < content.size ? this.#hold(node.volume, content) : undefined,
    };
  }

  readOn(handle: number, offset: number): Promise<Uint8Array> {
    const held = this.#take(handle);
    const end = Math.min(offset + PIECE_BYTES, held.content.size);
    if (end < held.content.size) this.#held.set(handle, held);
    return held.volume.read(held.content, offset, end);
  }

  readMany(runs: FileRun[], maxFiles: number): Promise<FileBatch> {
    return readMany(this.#namespace, runs, maxFiles);
  }

  async stage(path: string, bytes: Uint8Array, handle?: number): Promise<number> {
    const { volume, content } = this.#begun(this.#forWriting(path), handle);
    return this.#hold(volume, await volume.extend(content, bytes));
  }

  async write(path: string, bytes: Uint8Array, handle?: number): Promise<void> {
    const planned = this.#forWriting(path);
    if (isNull(planned.node)) return;
    const { volume, content: start } = this.#begun(planned, handle);
    const content = await volume.extend(start, bytes);
    this.#put(this.#forWriting(path), volume, content);
  }

  async append(path: string, bytes: Uint8Array): Promise<void> {
    for (;;) {
      const planned = this.#forWriting(path);
      if (planned.node && (bytes.length === 0 || isNull(planned.node))) return;
      const { volume } = this.#namespace.parent(planned);
      const base = planned.node?.inode.content ?? EMPTY_CONTENT;
      const content = await volume.extend(base, bytes);
      // Someone else may have written while the chunks were stored. Then this starts again from their bytes.
      const location = this.#forWriting(path);
      if (sameContent(location.node?.inode.content ?? EMPTY_CONTENT, base)) return this.#put(location, volume, content);
    }
  }

  create(path: string, mode: number): void {
    this.#addName(path, false, (editor, dir, name) => editor.create(dir, name, newAttributes(mode, editor.time)));
  }

  makeDirectories(path: string): void {
    try {
      this.create(path, S_IFDIR | 0o755);
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      if (error.code === "EEXIST" && isDirectory(this.#namespace.find(path, true).inode)) return;
      if (error.code !== "ENOENT") throw error;
      this.makeDirectories(splitPath(path)[0]);
      this.create(path, S_IFDIR | 0o755);
    }
  }

  symlink(target: string, path: string, replace: boolean): void {
    this.#addName(path, replace, (editor, dir, name) =>
      editor.create(dir, name, newAttributes(S_IFLNK | 0o777, editor.time), symlinkContent(encodeName(target))),
    );
  }

  link(from: string, path: string, replace: boolean): void {
    const source = this.#namespace.find(from, false);
    const location = this.#namespace.locate(path, false);
    if (replace && location.node && sameNode(location.node, source)) return;
    if (!location.node || replace) {
      if (isDirectory(source.inode)) throw new FsError("EPERM", "a directory cannot be hard linked");
      if (this.#namespace.parent(location).volume !== source.volume) {
        throw new FsError("EPERM", "a hard link cannot lead from one file system to another");
      }
    }
    this.#addName(path, replace, (editor, dir, name) => editor.link(dir, name, current(editor, source.inode)));
  }

  async remove(path: string, what: Removable): Promise<void> {
    const location = this.#namespace.locate(path, false);
    const node = existing(location);
    const directory = isDirectory(node.inode);
    if (what === (directory ? "file" : "directory")) throw new FsError(directory ? "EISDIR" : "ENOTDIR");
    const { volume, inode: dir } = this.#namespace.parent(location);
    if (directory && what === "tree") await emptyDirectory(node, this.#pause);
    volume.edit((editor) => editor.unlink(current(editor, dir), location.name));
  }

  async rename(from: string, to: string): Promise<void> {
    const source = this.#namespace.locate(from, false);
    const target = this.#namespace.locate(to, false);
    const node = existing(source);
    const dir = this.#namespace.parent(source);
    const toDir = this.#namespace.parent(target);
    if (dir.volume === toDir.volume) {
      dir.volume.edit((editor) =>
        editor.rename(current(editor, dir.inode), source.name, current(editor, toDir.inode), target.name),
      );
      return;
    }
    // Between /tmp and /workspace. The source goes only once the copy is whole.
    // A plain file is overwritten in one commit, so `mv /tmp/new old` never leaves `old` missing.
    const inPlace = isFile(node.inode) && target.node && isFile(target.node.inode) && target.node.inode.nlink === 1;
    if (target.node && !inPlace) await this.remove(to, isDirectory(node.inode) ? "directory" : "file");
    await this.copy(from, to, { recursive: true, preserve: true });
    await this.remove(from, "tree");
  }

  async copy(from: string, to: string, options: CopyOptions): Promise<void> {
    const source = this.#namespace.find(from, options.follow ?? false);
    if (isNull(source)) return this.write(to, new Uint8Array());
    const directory = isDirectory(source.inode);
    if (directory && !options.recursive) throw new FsError("EISDIR");
    const target = this.#namespace.locate(to, directory || isFile(source.inode));
    if (isNull(target.node)) return;
    if (target.node && sameNode(target.node, source)) throw new FsError("EINVAL", "they are the same file");
    if (target.above.some((dir) => sameNode(dir, source))) {
      throw new FsError("EINVAL", "a directory cannot be copied into itself");
    }
    const merging = directory && target.node && isDirectory(target.node.inode) ? target.node : undefined;
    const { volume, inode } = merging ? this.#namespace.writable(merging) : this.#namespace.parent(target);
    const copy = new Copy(source.volume, volume, options, this.#pause);
    await (merging ? copy.merge(source.inode, inode) : copy.entry({ name: target.name, inode: source.inode }, inode));
  }

  setAttributes(path: string, { mode, atimeMs, mtimeMs }: Arguments<"setAttributes">[1]): void {
    const node = this.#namespace.find(path, true);
    const [atime, mtime] = [atimeMs, mtimeMs].map((ms) => {
      if (ms !== undefined && !Number.isFinite(ms)) throw new FsError("EINVAL", "not a valid time");
      return ms === undefined ? undefined : timeFromMs(ms);
    });
    const { volume, inode } = this.#namespace.writable(node);
    volume.edit((editor) => editor.setAttributes(current(editor, inode), { mode, atime, mtime }));
  }

  #addName(path: string, replace: boolean, add: (editor: Editor, dir: Node["inode"], name: string) => unknown): void {
    const location = this.#namespace.locate(path, false);
    if (location.node && !replace) throw new FsError("EEXIST");
    if (location.node && isDirectory(location.node.inode)) throw new FsError("EISDIR");
    const { volume, inode } = this.#namespace.parent(location);
    volume.edit((editor) => {
      const dir = current(editor, inode);
      if (location.node) editor.unlink(dir, location.name);
      add(editor, dir, location.name);
    });
  }

  #forWriting(path: string): Location {
    const location = this.#namespace.locate(path, true);
    if (location.node && !isNull(location.node)) checkRegular(location.node);
    return location;
  }

  #begun(location: Location, handle: number | undefined): { volume: Volume; content: Content } {
    if (handle !== undefined) return this.#take(handle);
    return { volume: this.#namespace.parent(location).volume, content: EMPTY_CONTENT };
  }

  #put(location: Location, storedIn: Volume, content: Content): void {
    const { node, name } = location;
    const { volume, inode: dir } = this.#namespace.parent(location);
    if (volume !== storedIn) throw new FsError("ESTALE", "the path changed during the write");
    volume.edit((editor) => {
      if (node) editor.setContent(current(editor, node.inode), content);
      else editor.create(current(editor, dir), name, newAttributes(S_IFREG | 0o644, editor.time), content);
    });
  }

  #hold(volume: Volume, content: Content): number {
    this.#held.set(++this.#lastHandle, { volume, content });
    return this.#lastHandle;
  }

  #take(handle: number): { volume: Volume; content: Content } {
    const held = this.#held.get(handle);
    if (!held) throw new FsError("ESTALE");
    this.#held.delete(handle);
    return held;
  }
}

const isNull = (node: Node | undefined): boolean => node?.volume.device === 0 && fileType(node.inode) === S_IFCHR;

function checkRegular({ inode }: Node): void {
  if (isDirectory(inode)) throw new FsError("EISDIR");
  if (!isFile(inode)) throw new FsError("ENXIO", "pipes, sockets and devices work only on a mount");
}
