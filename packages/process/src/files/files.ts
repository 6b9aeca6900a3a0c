import { PERMISSION_BITS, S_IFDIR, S_IFREG } from "../../../dofs/src/model.ts";
import type { Arguments, CopyOptions, Entry, FileHost, FileInfo, Operation, Removable } from "../protocol.ts";
import { FileError, ifPresent } from "./file-error.ts";
import { type Descriptors, NO_BYTES, type OpenFile } from "./open-file.ts";
import { RemoteFiles } from "./remote-files.ts";
import { FileReader, FileWriter } from "./stored-file.ts";
import { SystemFiles } from "./system-files.ts";

/** As in the redirections `<`, `>` and `>>`. The last two make a missing file. */
export type Access = "read" | "write" | "append";

/** The process that opens a file. */
export interface Opener {
  umask: number;
  descriptors: Descriptors;
}

/** The files as every process of one command sees them. Paths are absolute, and a failure is a `FileError`. */
export class Files {
  readonly remote: RemoteFiles;
  private readonly system: SystemFiles;
  private readonly unflushed = new Set<OpenFile>();

  /** `programs` are the names in /bin, sorted. */
  constructor(host: FileHost, programs: string[]) {
    this.remote = new RemoteFiles(host);
    this.system = new SystemFiles(programs);
  }

  /** Stores all that open files still hold back. */
  async flush(): Promise<void> {
    for (const file of this.unflushed) await file.flush();
  }

  async open(path: string, access: Access, { umask, descriptors }: Opener): Promise<OpenFile> {
    if (this.system.owns(path)) return this.system.open(path, access !== "read", descriptors);
    if (access === "read") return new FileReader(this.remote, path, await this.read(path));
    await this.flush();
    const isNew = umask !== 0o022 && !(await ifPresent(this.stat(path)));
    await this.remote.write(path, NO_BYTES, access === "append");
    if (isNew) await this.setAttributes(path, { mode: 0o666 & ~umask });
    return new FileWriter(this.remote, path, this.unflushed);
  }

  async stat(path: string, follow = true): Promise<FileInfo> {
    if (this.system.owns(path)) return this.system.stat(path);
    await this.flush();
    return this.remote.stat(path, follow);
  }

  /** In the order of their names' bytes. `deep` says that all below will be wanted too. */
  async list(path: string, deep = false): Promise<Entry[]> {
    if (this.system.owns(path)) return this.system.list(path);
    await this.flush();
    return this.remote.list(path, deep);
  }

  async realpath(path: string): Promise<string> {
    if (!this.system.owns(path)) return this.remote.realpath(path);
    this.system.stat(path);
    return path;
  }

  async readlink(path: string): Promise<string> {
    const { target } = await this.stat(path, false);
    if (target === undefined) throw new FileError("EINVAL", path);
    return target;
  }

  /** The whole of a stored file. A tool reads its operands through `Call`, which also knows devices and `-`. */
  async read(path: string): Promise<Uint8Array> {
    await this.flush();
    return this.remote.read(path);
  }

  /** Gives a stored file all of its new content in one commit, or leaves it as it was. */
  async write(path: string, bytes: Uint8Array): Promise<void> {
    await this.flush();
    await this.remote.write(path, bytes, false);
  }

  /** Makes an empty file. The name must be free. */
  create(path: string, mode: number): Promise<void> {
    return this.change(path, "create", path, S_IFREG | (mode & PERMISSION_BITS));
  }

  mkdir(path: string, mode: number): Promise<void> {
    return this.change(path, "create", path, S_IFDIR | (mode & PERMISSION_BITS));
  }

  makeDirectories(path: string): Promise<void> {
    return this.change(path, "makeDirectories", path);
  }

  remove(path: string, what: Removable): Promise<void> {
    return this.change(path, "remove", path, what);
  }

  rename(from: string, to: string): Promise<void> {
    return this.change(from, "rename", from, to);
  }

  copy(from: string, to: string, options: CopyOptions): Promise<void> {
    return this.change(to, "copy", from, to, options);
  }

  symlink(target: string, path: string, replace = false): Promise<void> {
    return this.change(path, "symlink", target, path, replace);
  }

  link(from: string, path: string, replace = false): Promise<void> {
    return this.change(path, "link", from, path, replace);
  }

  setAttributes(path: string, change: Arguments<"setAttributes">[1]): Promise<void> {
    return this.change(path, "setAttributes", path, change);
  }

  /** What was written earlier is stored first, so a change that destroys something fails if that does. */
  private async change<Op extends Operation>(path: string, operation: Op, ...args: Arguments<Op>): Promise<void> {
    await this.flush();
    await this.remote.change(path, operation, ...args);
  }
}
