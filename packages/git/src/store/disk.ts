/** The shell's files as git wants them: paths are bytes, and a missing file is no error. */
import { isDirectory, isSymlink, PERMISSION_BITS } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { FileError, ifPresent } from "../../../process/src/files/file-error.ts";
import { NO_BYTES } from "../../../process/src/files/open-file.ts";
import {
  type Entry,
  type Expectation,
  type FileInfo,
  MIB,
  type Update,
  type Write,
} from "../../../process/src/protocol.ts";
import { decodeText, toLatin1 } from "../../../process/src/text.ts";
import type { Foresight } from "../../../process/src/tool.ts";
import { fromText, toText } from "../bytes.ts";

export type { Expectation, Update };

/** The workspace stores a batch without a rest. One of this size takes it some tens of milliseconds. */
const BATCH_FILES = 200;
const BATCH_BYTES = MIB;
const UNITS_PER_WRITE = 10_000;

/** A file, a symlink or a directory, by its mode. */
export interface NewFile {
  path: string;
  mode: number;
  bytes?: Uint8Array;
}

/** All that is needed to judge a call before it runs. */
export class DiskReader {
  constructor(private readonly reader: Foresight["files"]) {}

  stat(path: string, follow = true): Promise<FileInfo | undefined> {
    return ifPresent(this.reader.stat(toText(path), follow));
  }

  async isDirectory(path: string): Promise<boolean> {
    const info = await this.stat(path);
    return info !== undefined && isDirectory(info);
  }

  async list(path: string, deep = false): Promise<Entry[]> {
    const entries = (await ifPresent(this.reader.list(toText(path), deep))) ?? [];
    return entries.map((entry) =>
      fromText(entry.name) === entry.name ? entry : { ...entry, name: fromText(entry.name) },
    );
  }

  /** Undefined for a directory too. */
  async read(path: string): Promise<Uint8Array | undefined> {
    try {
      return await ifPresent(this.reader.read(toText(path)));
    } catch (error) {
      if (error instanceof FileError && error.code === "EISDIR") return undefined;
      throw error;
    }
  }

  async readText(path: string): Promise<string | undefined> {
    const bytes = await this.read(path);
    return bytes && toLatin1(bytes);
  }
}

export class Disk extends DiskReader {
  constructor(private readonly call: Call) {
    super(call.files);
  }

  due(units: number): boolean {
    return this.call.due(units);
  }

  rest(): Promise<void> {
    return this.call.rest();
  }

  async readRange(path: string, start: number, length: number): Promise<Uint8Array> {
    // The workspace may share this thread, so its work counts too.
    if (this.due(length)) await this.rest();
    return this.call.files.remote.ask(toText(path), "readRange", toText(path), start, length);
  }

  async realpath(path: string): Promise<string | undefined> {
    const real = await ifPresent(this.call.files.realpath(toText(path)));
    return real && fromText(real);
  }

  /** One commit. It changes nothing if a path is not as expected, and resolves to that path. */
  async update(updates: Update[], expected: Expectation[] = []): Promise<string | undefined> {
    // A view would carry its whole buffer to the workspace.
    const copy = (bytes: Uint8Array | undefined) => bytes && new Uint8Array(bytes);
    const unexpected = await this.call.files.update(
      updates.map(({ path, bytes, append, pruneTo }) => ({
        path: toText(path),
        bytes: copy(bytes),
        append,
        pruneTo: pruneTo && toText(pruneTo),
      })),
      expected.map(({ path, ending }) => ({ path: toText(path), ending: copy(ending) })),
    );
    return unexpected && fromText(unexpected);
  }

  /** Each replaces what has its name, unless that is a directory. */
  async writeAll(files: Iterable<NewFile> | AsyncIterable<NewFile>): Promise<void> {
    let [batch, size] = [[] as Write[], 0];
    const send = async (): Promise<void> => {
      const failure = (await this.call.files.writeMany(batch)).find((result) => result instanceof FileError);
      if (failure) throw failure;
      const units = UNITS_PER_WRITE * batch.length + size;
      [batch, size] = [[], 0];
      if (this.due(units)) await this.rest();
    };
    for await (const { path: name, mode, bytes = NO_BYTES } of files) {
      if (this.due(2000 + bytes.length)) await this.rest();
      const [path, permissions] = [toText(name), mode & PERMISSION_BITS];
      if (isSymlink({ mode })) batch.push({ type: "symlink", path, target: decodeText(bytes) });
      else if (isDirectory({ mode })) batch.push({ type: "directory", path, mode: permissions });
      else batch.push({ type: "file", path, mode: permissions, bytes });
      size += bytes.length;
      if (batch.length >= BATCH_FILES || size >= BATCH_BYTES) await send();
    }
    await send();
  }

  /** Removes the files and empty directories that exist, and then each of `ifEmpty` that is empty. */
  async removeAll(paths: string[], ifEmpty: string[] = []): Promise<void> {
    const removal =
      (what: "either" | "directory") =>
      (path: string): Write => ({ type: "remove", what, path: toText(path) });
    const results = await this.call.files.writeMany([
      ...paths.map(removal("either")),
      ...ifEmpty.map(removal("directory")),
    ]);
    const failure = results
      .slice(0, paths.length)
      .find((result) => result instanceof FileError && result.code !== "ENOENT");
    if (failure) throw failure;
  }

  rename(from: string, to: string): Promise<void> {
    return this.call.files.rename(toText(from), toText(to));
  }

  copyTree(from: string, to: string): Promise<void> {
    return this.call.files.copy(toText(from), toText(to), { recursive: true });
  }

  async removeTree(path: string): Promise<void> {
    await ifPresent(this.call.files.remove(toText(path), "tree"));
  }
}
