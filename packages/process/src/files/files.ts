import { PERMISSION_BITS, S_IFDIR, S_IFREG } from "../../../dofs/src/model.ts";
import type {
  Arguments,
  AttributeChange,
  CopyOptions,
  Entry,
  Expectation,
  FileHost,
  FileInfo,
  Operation,
  Removable,
  Update,
  Write,
} from "../protocol.ts";
import { tooLarge } from "./capture.ts";
import { FileError, ifPresent } from "./file-error.ts";
import { type Access, type Descriptors, NO_BYTES, type OpenFile } from "./open-file.ts";
import { Places } from "./places.ts";
import { LeadsToSystem, RemoteFiles } from "./remote-files.ts";
import { StoredFiles } from "./stored-file.ts";
import { readOnly, SystemFiles } from "./system-files.ts";
import { type Written, writeMany } from "./write-many.ts";

export type { Access, Written };

/** The process that opens a file. */
export interface Opener {
  umask: number;
  descriptors: Descriptors;
}

/**
 * The files as every process of one command sees them. Paths are absolute, and a failure is a `FileError`. Writes to
 * open files wait a little, but no call can tell: they are sent before any look at those files, and before any change.
 */
export class Files {
  readonly remote: RemoteFiles;
  readonly places = new Places((path) => ifPresent(this.realpath(path)));
  private readonly system: SystemFiles;
  private readonly stored: StoredFiles;

  /** `programs` are the names in /bin, sorted. */
  constructor(host: FileHost, programs: string[]) {
    this.remote = new RemoteFiles(host);
    this.system = new SystemFiles(programs);
    this.stored = new StoredFiles(this.remote);
  }

  /** Stores all that open files still hold back. Each of them reports its own failure. */
  flush(): Promise<void> {
    return this.stored.pending.flush();
  }

  /** As `flush`, but it throws if an open file has lost a write. */
  async sync(path = ""): Promise<void> {
    await this.flush();
    this.stored.pending.checkAll(path);
  }

  open(path: string, access: Access, { umask, descriptors }: Opener): Promise<OpenFile> {
    const stored = (): Promise<OpenFile> => this.stored.open(path, access, umask);
    return this.either(path, stored, (at) => this.system.open(at, access, descriptors));
  }

  /** Give the process's `descriptors` where the path may be one of them, such as /dev/stdin. */
  stat(path: string, follow = true, descriptors?: Descriptors): Promise<FileInfo> {
    const stored = async (): Promise<FileInfo> => {
      const info = await this.remote.stat(path, follow);
      if (!this.stored.pending.touches(info)) return info;
      await this.flush();
      return this.remote.stat(path, follow);
    };
    return this.either(path, stored, (at) => this.system.stat(at, follow, descriptors));
  }

  /** In the order of their names' bytes. `deep` says that all below will be wanted too. */
  list(path: string, deep = false): Promise<Entry[]> {
    const { pending } = this.stored;
    // The cache knows a directory by the path that its entries' paths start with.
    const directory = path.replace(/(?<=.)\/\.?$/s, "");
    const stored = async (): Promise<Entry[]> => {
      const entries = await this.remote.list(directory, deep);
      if (pending.isEmpty || !entries.some((entry) => pending.touches(entry))) return entries;
      await this.flush();
      return this.remote.list(directory, deep);
    };
    return this.either(directory, stored, (at) => this.system.list(at));
  }

  realpath(path: string): Promise<string> {
    const system = async (at: string): Promise<string> => {
      await this.system.stat(at, true);
      return at.replace(/\/$/, "");
    };
    return this.either(path, () => this.remote.realpath(path), system);
  }

  async readlink(path: string): Promise<string> {
    const { target } = await this.stat(path, false);
    if (target === undefined) throw new FileError("EINVAL", path);
    return target;
  }

  /** The whole of a stored file. A tool reads its operands through `Call`, which also knows devices and `-`. */
  read(path: string): Promise<Uint8Array> {
    const stored = async (): Promise<Uint8Array> => {
      if (!this.stored.pending.isEmpty) await this.stat(path);
      return this.remote.read(path).catch((error) => {
        throw error instanceof FileError && error.code === "EFBIG" ? tooLarge(path) : error;
      });
    };
    return this.either(path, stored, async (at) => {
      await this.system.open(at, "read");
      if (at !== "/dev/null") throw tooLarge(path);
      return NO_BYTES;
    });
  }

  /** Gives a stored file all of its new content in one commit, or leaves it as it was. `mode` is for a new file. */
  async write(path: string, bytes: Uint8Array, mode?: number): Promise<void> {
    await this.sync(path);
    await this.remote.write(path, bytes, false, mode);
  }

  /**
   * Makes many changes in order, a thousand or 4 MiB to a commit. It resolves to a result for each, and a failure is
   * one of those: look at them. Only lack of room is thrown, and then an unknown number of the first writes are done.
   */
  async writeMany(writes: Iterable<Write> | AsyncIterable<Write>): Promise<Written[]> {
    await this.sync();
    return writeMany(this.remote, writes);
  }

  /** Makes a few changes in one commit. It changes nothing if a path is not as expected, and resolves to that path. */
  async update(updates: Update[], expected: Expectation[]): Promise<string | undefined> {
    await this.sync();
    return this.remote.change(updates[0]?.path ?? "", "update", updates, expected);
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
    return this.places.follow(from, to, () => this.change(from, "rename", from, to));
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

  setAttributes(path: string, change: AttributeChange, follow = true): Promise<void> {
    return this.change(path, "setAttributes", path, change, follow);
  }

  /** Asks the host, unless the path is in /bin or /dev or turns out to lead there. */
  private either<T>(path: string, stored: () => Promise<T>, system: (path: string) => Promise<T>): Promise<T> {
    if (this.system.owns(path)) return system(path);
    return stored().catch((error) => {
      if (error instanceof LeadsToSystem) return system(error.leadsTo);
      throw error;
    });
  }

  /** What was written earlier is stored first, so a change that destroys something fails if that does. */
  private async change<Op extends Operation>(path: string, operation: Op, ...args: Arguments<Op>): Promise<void> {
    if (this.system.owns(path) && ["remove", "rename", "setAttributes"].includes(operation)) {
      await this.system.stat(path, false);
      throw readOnly(path);
    }
    await this.sync(path);
    await this.remote.change(path, operation, ...args);
  }
}
