import { type Access, OWNER } from "../../core/src/access.ts";
import type { Core } from "../../core/src/core.ts";
import { withPath } from "../../core/src/errors.ts";
import {
  type Content,
  decodeName,
  EMPTY_CONTENT,
  FsError,
  type Inode,
  isSymlink,
  type Origin,
  type Pin,
} from "../../dofs/src/index.ts";
import { appends, checkSignal, isFileData, textCodec, toCount } from "./arguments.ts";
import { prepareBatch } from "./batch.ts";
import { extend, piecesOf, resize } from "./bytes-in.ts";
import { contentOf, readBytes, readPieces, readStream } from "./bytes-out.ts";
import { Committer } from "./committer.ts";
import { copyJob } from "./copy.ts";
import { type Derivation, type Edit, previewWrite } from "./edit.ts";
import { grep } from "./grep.ts";
import { optionsOf } from "./options.ts";
import { lookup } from "./paths.ts";
import { removeJob } from "./remove.ts";
import { find } from "./search.ts";
import type * as T from "./types.ts";
import { direntOf, statsOf, viewAt } from "./view.ts";
import type { ReadVolume } from "./volume.ts";
import { walk } from "./walk.ts";
import { LogWatcher } from "./watch.ts";

/** The most that `readFile` holds in memory. A stream has no limit. */
const MAX_WHOLE_READ_BYTES = 32 * 1024 * 1024;
const MAX_WHOLE_LISTING = 200_000;
const EXEC_ID = /^[^\p{Cc}\p{Cs}]{1,128}$/u;

type ReadEncoding = T.TextEncoding | "bytes";

const isMissing = (error: unknown): boolean =>
  error instanceof FsError && (error.code === "ENOENT" || error.code === "ENOTDIR");

/** The files of one workspace, with every commit marked by one origin. */
export class Fs implements T.WorkspaceFs {
  private readonly view: ReadVolume;
  private readonly commit: Committer;

  constructor(
    readonly core: Core,
    private readonly origin: Origin = {},
    /** It keeps to the paths of this caller. The rights are for whoever makes it to check. */
    readonly access: Access = OWNER,
  ) {
    this.view = viewAt(core.store, undefined, access);
    this.commit = new Committer(core, origin, undefined, access);
  }

  readFile(path: string, options?: T.ReadOptions & { encoding?: null }): Promise<ReadableStream<Uint8Array>>;
  readFile(path: string, options: T.TextEncoding | (T.ReadOptions & { encoding: T.TextEncoding })): Promise<string>;
  readFile(path: string, options: "bytes" | (T.ReadOptions & { encoding: "bytes" })): Promise<Uint8Array>;
  readFile(path: string, input?: ReadEncoding | (T.ReadOptions & { encoding?: ReadEncoding | null })) {
    return this.call("open", path, async (): Promise<ReadableStream<Uint8Array> | string | Uint8Array> => {
      const options = optionsOf("readFile", input);
      const { encoding, start = 0, end = Number.POSITIVE_INFINITY, signal } = options;
      checkSignal(signal);
      const content = contentOf(lookup(this.viewAt(options), path).node);
      const first = Math.min(toCount("start", start), content.size);
      const last = end === Number.POSITIVE_INFINITY ? end : toCount("end", end, start);
      const span = { start: first, stop: Math.min(last + 1, content.size) };
      if (!encoding) return readStream(this.core.chunks, content, span, signal);
      if (span.stop - span.start > MAX_WHOLE_READ_BYTES) {
        throw new FsError("EFBIG", `over ${MAX_WHOLE_READ_BYTES} bytes, so read it as a stream or in ranges`);
      }
      const bytes = await readBytes(this.core.chunks, content, span);
      checkSignal(signal);
      return encoding === "bytes" ? bytes : textCodec(encoding).decode(bytes);
    });
  }

  writeFile(path: string, data: T.FileSource, input?: T.TextEncoding | T.WriteOptions): Promise<T.WriteResult> {
    return this.call("open", path, () => {
      const options = optionsOf("writeFile", input);
      return this.pinned((pin) => this.write(path, data, options, pin));
    });
  }

  appendFile(path: string, data: T.FileSource, input?: T.TextEncoding | T.WriteOptions): Promise<T.WriteResult> {
    return this.call("open", path, () => {
      const options = optionsOf("appendFile", input);
      return this.pinned((pin) => this.write(path, data, { ...options, flag: options.flag ?? "a" }, pin));
    });
  }

  truncate(path: string, length = 0): Promise<void> {
    return this.call("open", path, () =>
      this.pinned(async (pin) => {
        const size = toCount("length", length);
        const derivation: Derivation = { compute: (base) => resize(this.core.chunks, pin, base, size) };
        await this.commit.derived((edit) => edit.truncate(path, derivation));
      }),
    );
  }

  stat(path: string, options?: T.AtOptions): Promise<T.Stats> {
    return this.call("stat", path, () =>
      statsOf(this.core.store, lookup(this.viewAt(optionsOf("stat", options)), path).node),
    );
  }

  lstat(path: string, options?: T.AtOptions): Promise<T.Stats> {
    return this.call("lstat", path, () =>
      statsOf(this.core.store, lookup(this.viewAt(optionsOf("lstat", options)), path, false).node),
    );
  }

  exists(path: string, options?: T.AtOptions): Promise<boolean> {
    return this.call(
      "stat",
      path,
      () => this.realpathIfAny(path, this.viewAt(optionsOf("exists", options))) !== undefined,
    );
  }

  realpath(path: string, options?: T.AtOptions): Promise<string> {
    return this.call("realpath", path, () => lookup(this.viewAt(optionsOf("realpath", options)), path).path);
  }

  readlink(path: string, options?: T.AtOptions): Promise<string> {
    return this.call("readlink", path, () => {
      const { node } = lookup(this.viewAt(optionsOf("readlink", options)), path, false);
      if (!isSymlink(node)) throw new FsError("EINVAL");
      return decodeName(node.content.inline);
    });
  }

  readdir(path: string, options?: T.ReaddirOptions & { withFileTypes?: false }): Promise<string[]>;
  readdir(path: string, options: T.ReaddirOptions & { withFileTypes: true }): Promise<T.Dirent[]>;
  readdir(path: string, options?: T.ReaddirOptions) {
    return this.call("scandir", path, (): (string | T.Dirent)[] => {
      const { withFileTypes, recursive = false, after, limit, at } = optionsOf("readdir", options);
      const pageSize = limit === undefined ? undefined : toCount("limit", limit, 1, MAX_WHOLE_LISTING);
      const listing: (string | T.Dirent)[] = [];
      const view = this.viewAt({ at });
      for (const visit of walk(view, lookup(view, path), { after, pageSize, enter: () => recursive })) {
        if (listing.length === MAX_WHOLE_LISTING) {
          throw new FsError("E2BIG", `over ${MAX_WHOLE_LISTING} entries, so page with \`limit\` and \`after\``);
        }
        listing.push(withFileTypes ? direntOf(visit.parentPath, visit.name, visit.node) : visit.relative);
        if (listing.length === limit) break;
      }
      return listing;
    });
  }

  mkdir(path: string, input?: number | T.MkdirOptions): Promise<string | undefined> {
    return this.change("mkdir", path, (edit) => {
      const options = optionsOf("mkdir", input);
      const first = edit.mkdir(path, options);
      return options.recursive ? first : undefined;
    });
  }

  rm(path: string, options?: T.RmOptions & { ifMatch?: string }): Promise<void> {
    return this.call("rm", path, () => this.commit.inSteps(removeJob(path, optionsOf("rm", options))));
  }

  rmdir(path: string, options?: object): Promise<void> {
    return this.change("rmdir", path, (edit) => {
      optionsOf("rmdir", options);
      edit.rmdir(path);
    });
  }

  unlink(path: string): Promise<void> {
    return this.change("unlink", path, (edit) => edit.unlink(path));
  }

  rename(from: string, to: string): Promise<void> {
    return this.change("rename", from, (edit) => edit.rename(from, to), to);
  }

  cp(from: string, to: string, options?: T.CpOptions): Promise<void> {
    const copy = (): Promise<void> => this.commit.inSteps(copyJob(from, to, optionsOf("cp", options)), { grows: true });
    return this.call("cp", from, copy, to);
  }

  symlink(target: string, path: string, type?: string): Promise<void> {
    const make = (edit: Edit): void => {
      optionsOf("symlink", type);
      edit.symlink(target, path);
    };
    return this.change("symlink", target, make, path);
  }

  link(from: string, to: string): Promise<void> {
    return this.change("link", from, (edit) => edit.link(from, to), to);
  }

  chmod(path: string, mode: number | string): Promise<void> {
    return this.change("chmod", path, (edit) => edit.chmod(path, mode));
  }

  utimes(path: string, atime: T.TimeLike, mtime: T.TimeLike): Promise<void> {
    return this.change("utime", path, (edit) => edit.utimes(path, atime, mtime));
  }

  lutimes(path: string, atime: T.TimeLike, mtime: T.TimeLike): Promise<void> {
    return this.change("lutime", path, (edit) => edit.utimes(path, atime, mtime, false));
  }

  find(path = "/workspace", input?: string | T.FindOptions): Promise<T.FindResult> {
    return this.call("find", path, () => {
      const options = optionsOf("find", input);
      return find(this.view, lookup(this.view, path), options);
    });
  }

  grep(pattern: string | RegExp, path = "/workspace", input?: T.GrepOptions): Promise<T.GrepResult> {
    return this.call("grep", path, () => {
      const options = optionsOf("grep", input);
      return grep(this.view, this.core.chunks, pattern, lookup(this.view, path), options);
    });
  }

  watch(path = "/workspace", input?: T.WatchOptions): T.Watcher {
    this.core.closed.throwIfAborted();
    try {
      const options = optionsOf("watch", input);
      return new LogWatcher(this.core, this.watchedPath(path, options.after !== undefined), options, this.access);
    } catch (error) {
      throw withPath(error, "watch", path);
    }
  }

  batch(operations: T.BatchOperation[], options?: Pick<T.WriteOptions, "exec">): Promise<{ rev: number }> {
    return this.call("batch", "/", () =>
      this.pinned(async (pin) => {
        const commit = this.committerFor(optionsOf("batch", options).exec);
        const { rev } = await commit.derived(await prepareBatch(this.core, pin, operations, this.view));
        return { rev };
      }),
    );
  }

  private async write(path: string, data: T.FileSource, options: T.WriteOptions, pin: Pin): Promise<T.WriteResult> {
    const { store, chunks } = this.core;
    const result = ({ rev, value }: { rev: number; value: Inode }): T.WriteResult => ({
      rev,
      size: value.content.size,
      etag: store.tagOf(value),
    });
    const commit = this.committerFor(options.exec);
    checkSignal(options.signal);
    const pieces = piecesOf(data, options);
    const place = (edit: Edit, source: Content | Derivation): Inode => {
      checkSignal(options.signal);
      return edit.write(path, source, options);
    };
    const present = previewWrite(store, path, options, this.view);
    if (!appends(options.flag)) {
      const content = await extend(chunks, pin, EMPTY_CONTENT, pieces, present?.content);
      return result(commit.now((edit) => place(edit, content)));
    }
    const derivation: Derivation = { compute: (base) => extend(chunks, pin, base, pieces) };
    if (!isFileData(data)) {
      // A stream can be read once. If the file changes meanwhile, the bytes are read back from the first try.
      const base: Content = present?.content ?? EMPTY_CONTENT;
      const first = await derivation.compute(base);
      derivation.known = { base, result: first };
      derivation.compute = (current) =>
        extend(chunks, pin, current, readPieces(chunks, first, { start: base.size, stop: first.size }));
    }
    return result(await commit.derived((edit) => place(edit, derivation)));
  }

  private committerFor(exec: string | undefined): Committer {
    if (exec !== undefined && !(typeof exec === "string" && EXEC_ID.test(exec))) {
      throw new FsError("EINVAL", "exec must be a string of 1 to 128 printable characters");
    }
    if (exec === undefined) return this.commit;
    return new Committer(this.core, { ...this.origin, exec: this.access.commandId(exec) }, undefined, this.access);
  }

  /** A watcher that resumes must still hear that its path was removed. */
  private watchedPath(path: string, mayBeGone: boolean): string {
    const real = mayBeGone ? this.realpathIfAny(path) : lookup(this.view, path).path;
    if (real !== undefined) return real;
    const [, parent = "", name] = /^(.*\/)?([^/]+)\/*$/s.exec(path) ?? [];
    if (name === undefined) throw new FsError("ENOENT");
    return `${this.watchedPath(parent || ".", true).replace(/\/$/, "")}/${name}`;
  }

  private viewAt(options?: T.AtOptions): ReadVolume {
    return options?.at === undefined ? this.view : viewAt(this.core.store, options.at, this.access);
  }

  private realpathIfAny(path: string, view = this.view): string | undefined {
    try {
      return lookup(view, path).path;
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
  }

  private async pinned<R>(work: (pin: Pin) => Promise<R>): Promise<R> {
    const pin = this.core.chunks.pin();
    try {
      return await this.commit.withRoom(() => work(pin));
    } catch (error) {
      if (pin.hashes.size > 0 && !this.core.closed.aborted) this.core.store.garbage.raise();
      throw error;
    } finally {
      pin.release();
    }
  }

  private change<R>(syscall: string, path: string, work: (edit: Edit) => R, dest?: string): Promise<R> {
    return this.call(syscall, path, () => this.commit.withRoom(() => this.commit.now(work).value), dest);
  }

  private async call<R>(syscall: string, path: string, work: () => R | Promise<R>, dest?: string): Promise<R> {
    this.core.closed.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      throw withPath(error, syscall, path, dest);
    }
  }
}
