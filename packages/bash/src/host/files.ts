/** The shell's file operations. The file layer does the work; here are the pieces, `/dev/null` and `mv` across volumes. */
import { type Access, OWNER } from "../../../core/src/access.ts";
import type { Core } from "../../../core/src/core.ts";
import {
  type Content,
  EMPTY_CONTENT,
  FsError,
  type Inode,
  isDirectory,
  isFile,
  isSymlink,
  type Origin,
} from "../../../dofs/src/index.ts";
import {
  type Alteration,
  type Altered,
  type Arguments,
  type AttributeChange,
  type CopyOptions,
  type Expectation,
  type Failure,
  type FileBatch,
  type FileHost,
  type FileInfo,
  type FileOperations,
  type FileRun,
  type Listing,
  MAX_DATA_BYTES,
  MIB,
  type Opened,
  type OpenRequest,
  type Operation,
  type Outcome,
  type PackedWrite,
  PIECE_BYTES,
  type Piece,
  type Removable,
  type Update,
} from "../../../process/src/protocol.ts";
import { Committer, type TreeJob } from "../../../vfs/src/committer.ts";
import { copyJob } from "../../../vfs/src/copy.ts";
import type { Derivation, Edit } from "../../../vfs/src/edit.ts";
import { shellFenceOf } from "../../../vfs/src/fence.ts";
import { LiveVolume } from "../../../vfs/src/live-volume.ts";
import type { MemoryVolume } from "../../../vfs/src/memory-volume.ts";
import { Namespace } from "../../../vfs/src/namespace.ts";
import { existing, type Location, locate, lookup, targetOf } from "../../../vfs/src/paths.ts";
import { removeJob } from "../../../vfs/src/remove.ts";
import type { Volume } from "../../../vfs/src/volume.ts";
import { infoOf, listMany, readMany } from "./batches.ts";
import { contentAt, type Held, ManyWrites, removeEntry, storedAttributes, volumeFor } from "./many-writes.ts";
import { OpenInodes } from "./open-inodes.ts";
import { locateStored, lookupKnown, SystemPath } from "./system-paths.ts";
import { update } from "./update.ts";

/** Serves one command's file operations. Once `over` aborts it commits nothing, even from a call that is under way. */
export function fileHost(
  core: Core,
  scratch: MemoryVolume,
  origin: Origin,
  over: AbortSignal,
  access: Access = OWNER,
): FileHost {
  const pin = core.chunks.pin();
  over.addEventListener("abort", () => pin.release());
  const fence = shellFenceOf(access);
  const namespace = new Namespace(new LiveVolume(core, pin, fence), scratch, fence);
  const checkRunning = (): void => {
    if (over.aborted || core.terms.isOver(access.terms)) throw new FsError("EIO", "the command is over");
  };
  const commit = new Committer(core, origin, { namespace, checkRunning });
  const opened = new OpenInodes(namespace, commit, core.chunks);
  over.addEventListener("abort", () => opened.closeAll());
  const operations = new Files(namespace, commit, opened);
  let running = 0;
  return {
    async files<Op extends Operation>(operation: Op, args: Arguments<Op>, closed: number[] = []) {
      // Taken first: if a commit slips in, the shell distrusts this reply and does not trust a stale one.
      const version = over.aborted ? -1 : namespace.version;
      let outcome: { value: Outcome<Op> } | Failure;
      running++;
      try {
        checkRunning();
        for (const handle of closed) opened.close(handle);
        opened.refresh();
        outcome = { value: await Reflect.apply(operations[operation], operations, args) };
      } catch (error) {
        if (!(error instanceof FsError)) throw error;
        outcome = { code: error.code, detail: error.detail };
        if (error instanceof SystemPath) outcome.leadsTo = error.path;
      } finally {
        // What was stored is named by a commit now, or is garbage. A long command must not hold all that it ever wrote.
        if (--running === 0 && !operations.holdsContent) pin.hashes.clear();
      }
      return { ...outcome, version, changed: opened.takeChanged() };
    },
  };
}

class Files implements FileOperations {
  readonly #namespace: Namespace;
  readonly #commit: Committer;
  readonly #opened: OpenInodes;
  readonly #held = new Map<number, Held>();
  #lastHandle = 0;

  constructor(namespace: Namespace, commit: Committer, opened: OpenInodes) {
    this.#namespace = namespace;
    this.#commit = commit;
    this.#opened = opened;
  }

  get holdsContent(): boolean {
    return this.#held.size > 0;
  }

  check(): void {}

  stat(path: string, follow: boolean): FileInfo {
    return infoOf(this.#namespace, lookupKnown(this.#namespace, path, follow).node);
  }

  realpath(path: string): string {
    return lookupKnown(this.#namespace, path).path;
  }

  list(path: string, after: string, others: string[], budget: number): Listing[] {
    return listMany(this.#namespace, path, after, others, budget);
  }

  async read(path: string): Promise<{ bytes: Uint8Array; size: number; handle?: number }> {
    const { node } = lookupKnown(this.#namespace, path);
    this.#checkRegular(node);
    const { content } = node;
    if (content.size > MAX_DATA_BYTES) {
      throw new FsError("EFBIG", `too large for this shell, which reads at most ${MAX_DATA_BYTES / MIB} MiB of a file`);
    }
    const volume = this.#namespace.volumeOf(node);
    const bytes = await volume.read(content, { start: 0, stop: Math.min(content.size, PIECE_BYTES) });
    const handle = bytes.length < content.size ? this.#hold({ volume, content }) : undefined;
    return { bytes, size: content.size, handle };
  }

  readOn(handle: number, start: number): Promise<Uint8Array> {
    const held = this.#take(handle);
    const stop = Math.min(start + PIECE_BYTES, held.content.size);
    if (stop < held.content.size) this.#held.set(handle, held);
    return held.volume.read(held.content, { start, stop });
  }

  readRange(path: string, offset: number, length: number): Promise<Uint8Array> {
    const { node } = lookupKnown(this.#namespace, path);
    this.#checkRegular(node);
    const stop = Math.min(offset + Math.min(length, PIECE_BYTES), node.content.size);
    return this.#namespace.volumeOf(node).read(node.content, { start: Math.min(offset, stop), stop });
  }

  readMany(runs: FileRun[], maxFiles: number): Promise<FileBatch> {
    return readMany(this.#namespace, runs, maxFiles);
  }

  async stage(path: string, bytes: Uint8Array, handle?: number): Promise<number> {
    return this.#hold(await this.#store(volumeFor(this.#namespace, path), path, bytes, handle));
  }

  async write(path: string, bytes: Uint8Array, handle?: number, mode?: number): Promise<void> {
    const planned = this.#forWriting(path);
    if (planned.node === this.#namespace.nullDevice) return;
    const { volume, content } = await this.#store(this.#namespace.holderOf(planned), path, bytes, handle);
    await this.#change((edit) => this.#put(edit, path, volume, content, mode));
  }

  async append(path: string, bytes: Uint8Array): Promise<void> {
    const planned = this.#forWriting(path);
    if (planned.node && (bytes.length === 0 || planned.node === this.#namespace.nullDevice)) return;
    const volume = this.#namespace.holderOf(planned);
    const compute = (base: Content): Promise<Content> => volume.extend(base, bytes);
    const base = planned.node?.content ?? EMPTY_CONTENT;
    const derivation: Derivation = { compute, known: { base, result: await compute(base) } };
    await this.#commit.derived((edit) => this.#put(edit, path, volume, derivation));
  }

  async open(file: string | number, request: OpenRequest): Promise<Opened> {
    if (typeof file === "number") return this.#opened.reopen(file, request);
    const { mode, exclusive } = request;
    const find = (): Inode | undefined => {
      const location = locateStored(this.#namespace, file, !exclusive);
      if (mode !== undefined && location.slash) throw new FsError("EISDIR");
      if (mode !== undefined && !location.node) return undefined;
      if (exclusive) throw new FsError("EEXIST");
      const { node } = existing(location);
      this.#checkRegular(node);
      if (mode !== undefined && node !== this.#namespace.nullDevice) this.#namespace.writable(node);
      return node;
    };
    const present = find();
    if (present) return this.#opened.open(present, request, false);
    // Making room can take a while, and another writer may make the file meanwhile.
    return this.#commit.withRoom(() => {
      const found = find();
      const node = found ?? this.#commit.now((edit) => edit.write(file, EMPTY_CONTENT, { mode })).value;
      return this.#opened.open(node, request, !found);
    });
  }

  readAt(handle: number, offset: number, length: number): Promise<Piece> {
    return this.#opened.read(handle, offset, length);
  }

  statOpen(handle: number): FileInfo {
    return this.#opened.stat(handle);
  }

  alter(handle: number, alterations: Alteration[]): Promise<Altered> {
    return this.#opened.alter(handle, alterations);
  }

  writeMany(writes: PackedWrite[], bytes: Uint8Array): Promise<(FileInfo | Failure | undefined)[]> {
    return new ManyWrites(this.#namespace, writes, bytes, (handle) => this.#take(handle)).run(this.#commit);
  }

  update(updates: Update[], expected: Expectation[]): Promise<string | undefined> {
    return update(this.#namespace, this.#commit, updates, expected);
  }

  create(path: string, mode: number): Promise<void> {
    return this.#change((edit) => edit.make(path, mode));
  }

  makeDirectories(path: string): Promise<void> {
    return this.#change((edit) => edit.mkdir(path, { recursive: true }));
  }

  symlink(target: string, path: string, replace: boolean): Promise<void> {
    return this.#change((edit) => edit.symlink(target, path, replace));
  }

  link(from: string, path: string, replace: boolean): Promise<void> {
    return this.#change((edit) => edit.link(from, path, replace));
  }

  async remove(path: string, what: Removable): Promise<void> {
    if (what === "tree") return this.#commit.inSteps(removeJob(path, { recursive: true }));
    this.#commit.now((edit) => removeEntry(edit, path, what));
  }

  async rename(from: string, to: string): Promise<void> {
    const { tree } = this.#namespace;
    const leadsTo = isSymlink(lookup(tree, from, false).node) && targetOf(tree, from);
    if (leadsTo && leadsTo.path === locate(tree, to, { follow: false }).path) {
      throw new FsError("EINVAL", "they are the same file, and the link would replace its own target");
    }
    try {
      return await this.#change((edit) => edit.rename(from, to));
    } catch (error) {
      if (!(error instanceof FsError && error.code === "EXDEV")) throw error;
    }
    // Between /tmp and /workspace. The source goes only once the copy is whole.
    // A plain file is overwritten in one commit, so `mv /tmp/new old` never leaves `old` missing.
    const { node } = lookup(this.#namespace.tree, from, false);
    const present = locate(this.#namespace.tree, to, { follow: false }).node;
    const inPlace = isFile(node) && present && isFile(present) && present.nlink === 1;
    if (present && !inPlace) await this.remove(to, isDirectory(node) ? "directory" : "file");
    await this.copy(from, to, { recursive: true, preserve: true });
    await this.remove(from, "tree");
  }

  copy(from: string, to: string, { recursive, keep, follow = false, ...gnu }: CopyOptions): Promise<void> {
    const { nullDevice } = this.#namespace;
    let job: TreeJob | undefined;
    const step: TreeJob = (edit, budget) => {
      if (!job) {
        const source = lookup(edit.tree, from, follow).node;
        if (edit.locate(to, source === nullDevice || isFile(source)).node === nullDevice) return true;
        if (source === nullDevice) return Boolean(edit.write(to, EMPTY_CONTENT, {}));
        job = copyJob(from, to, { recursive, force: !keep, gnu: { ...gnu, follow } });
      }
      return job(edit, budget);
    };
    return this.#commit.inSteps(step, { grows: true });
  }

  setAttributes(path: string, change: AttributeChange, follow = true): Promise<void> {
    return this.#change((edit) => edit.setAttributes(path, storedAttributes(change), follow));
  }

  async #change(work: (edit: Edit) => unknown): Promise<void> {
    await this.#commit.withRoom(() => this.#commit.now(work));
  }

  #checkRegular(node: Inode): void {
    if (isDirectory(node)) throw new FsError("EISDIR");
    if (isFile(node) || node === this.#namespace.nullDevice) return;
    throw new FsError("ENXIO", "pipes, sockets and devices work only on a mount");
  }

  #forWriting(path: string): Location {
    const location = locate(this.#namespace.tree, path, { follow: true });
    if (location.node) this.#checkRegular(location.node);
    return location;
  }

  async #store(planned: Volume, path: string, bytes: Uint8Array, handle: number | undefined): Promise<Held> {
    const begun = handle === undefined ? undefined : this.#take(handle);
    const volume = begun?.volume ?? planned;
    const previous = contentAt(this.#namespace, path);
    return { volume, content: await volume.extend(begun?.content ?? EMPTY_CONTENT, bytes, previous) };
  }

  #put(edit: Edit, path: string, storedIn: Volume, content: Content | Derivation, mode?: number): void {
    const moved = this.#namespace.holderOf(edit.locate(path, true)) !== storedIn;
    if (moved) throw new FsError("ESTALE", "the path changed during the write");
    edit.write(path, content, { mode });
  }

  #hold(held: Held): number {
    this.#held.set(++this.#lastHandle, held);
    return this.#lastHandle;
  }

  #take(handle: number): Held {
    const held = this.#held.get(handle);
    if (!held) throw new FsError("ESTALE");
    this.#held.delete(handle);
    return held;
  }
}
