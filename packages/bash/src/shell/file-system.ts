import { Buffer } from "node:buffer";
import type { BufferEncoding, ByteString, FileContent, FsStat, IFileSystem } from "just-bash";
import { isDirectory, isFile, isSymlink, PERMISSION_BITS, S_IFDIR, S_IFREG } from "../../../dofs/src/model.ts";
import { FileError, ifPresent } from "../../../process/src/files/file-error.ts";
import { RemoteFiles } from "../../../process/src/files/remote-files.ts";
import { resolvePath } from "../../../process/src/paths.ts";
import type { CopyOptions, Entry, FileHost, FileInfo, Removable } from "../../../process/src/protocol.ts";
import { decodeText, encodeText, toLatin1 } from "../../../process/src/text.ts";
import { SystemFiles } from "./system-files.ts";

type Encoding = BufferEncoding | { encoding?: BufferEncoding | null } | undefined;

/** The workspace as just-bash's file system, with the few more operations that our own commands need. */
export class ShellFileSystem implements IFileSystem {
  readonly remote: RemoteFiles;
  readonly system: SystemFiles;

  constructor(host: FileHost, commands: string[] = []) {
    this.remote = new RemoteFiles(host);
    this.system = new SystemFiles(commands);
  }

  resolvePath(base: string, path: string): string {
    return resolvePath(base, path);
  }

  /** Only just-bash's `ls` calls this, and ours stands in for it. */
  getAllPaths(): string[] {
    return [];
  }

  async info(path: string, follow: boolean): Promise<FileInfo> {
    return this.system.owns(path) ? this.system.stat(path) : this.remote.stat(path, follow);
  }

  /** `deep` says that all below will be wanted too. */
  async entries(path: string, deep = false): Promise<Entry[]> {
    return this.system.owns(path) ? this.system.list(path) : this.remote.list(path, deep);
  }

  async exists(path: string): Promise<boolean> {
    return (await ifPresent(this.info(path, true))) !== undefined;
  }

  async stat(path: string): Promise<FsStat> {
    return toStat(path, await this.info(path, true));
  }

  async lstat(path: string): Promise<FsStat> {
    return toStat(path, await this.info(path, false));
  }

  async readlink(path: string): Promise<string> {
    const { target } = await this.info(path, false);
    if (target === undefined) throw new FileError("EINVAL", path);
    return target;
  }

  async realpath(path: string): Promise<string> {
    if (!this.system.owns(path)) return this.remote.realpath(path);
    this.system.stat(path);
    return path;
  }

  async readdir(path: string): Promise<string[]> {
    return (await this.entries(path)).map(({ name }) => name);
  }

  async readdirWithFileTypes(path: string) {
    return (await this.entries(path)).map((entry) => ({
      name: entry.name,
      isFile: isFile(entry),
      isDirectory: isDirectory(entry),
      isSymbolicLink: isSymlink(entry),
    }));
  }

  async readFileBuffer(path: string): Promise<Uint8Array> {
    return this.system.owns(path) ? this.system.read(path) : this.remote.read(path);
  }

  async readFileBytes(path: string): Promise<ByteString> {
    return toLatin1(await this.readFileBuffer(path)) as unknown as ByteString;
  }

  async readFile(path: string, options?: Encoding): Promise<string> {
    const bytes = await this.readFileBuffer(path);
    const encoding = byteEncoding(options);
    return encoding ? Buffer.from(bytes).toString(encoding) : decodeText(bytes);
  }

  writeFile(path: string, content: FileContent, options?: Encoding): Promise<void> {
    return this.write(path, toBytes(content, options), false);
  }

  appendFile(path: string, content: FileContent, options?: Encoding): Promise<void> {
    return this.write(path, toBytes(content, options), true);
  }

  mkdir(path: string, { recursive }: { recursive?: boolean } = {}): Promise<void> {
    if (recursive) return this.remote.change(path, "makeDirectories", path);
    return this.createExclusive(path, { mode: 0o755, directory: true });
  }

  createExclusive(path: string, { mode, directory }: { mode: number; directory?: boolean }): Promise<void> {
    return this.remote.change(path, "create", path, (directory ? S_IFDIR : S_IFREG) | (mode & PERMISSION_BITS));
  }

  async remove(path: string, what: Removable): Promise<void> {
    return this.system.owns(path) ? this.system.remove(path) : this.remote.change(path, "remove", path, what);
  }

  async rm(path: string, { recursive, force }: { recursive?: boolean; force?: boolean } = {}): Promise<void> {
    const removal = this.remove(path, recursive ? "tree" : "either");
    await (force ? ifPresent(removal) : removal);
  }

  async copy(from: string, to: string, options: CopyOptions): Promise<void> {
    if (this.system.owns(from) || this.system.owns(to)) return this.writeFile(to, await this.readFileBuffer(from));
    return this.remote.change(to, "copy", from, to, options);
  }

  cp(from: string, to: string, { recursive }: { recursive?: boolean } = {}): Promise<void> {
    return this.copy(from, to, { recursive, follow: !recursive });
  }

  mv(from: string, to: string): Promise<void> {
    return this.remote.change(from, "rename", from, to);
  }

  symlink(target: string, path: string, replace = false): Promise<void> {
    return this.remote.change(path, "symlink", target, path, replace);
  }

  link(from: string, path: string, replace = false): Promise<void> {
    return this.remote.change(path, "link", from, path, replace);
  }

  chmod(path: string, mode: number): Promise<void> {
    return this.remote.change(path, "setAttributes", path, { mode });
  }

  async utimes(path: string, atime: Date, mtime: Date): Promise<void> {
    if (path === "/dev/null") return;
    await this.remote.change(path, "setAttributes", path, { atimeMs: atime.getTime(), mtimeMs: mtime.getTime() });
  }

  private async write(path: string, bytes: Uint8Array, append: boolean): Promise<void> {
    return this.system.owns(path) ? this.system.write(path, bytes, append) : this.remote.write(path, bytes, append);
  }
}

function toStat(path: string, info: FileInfo): FsStat {
  return {
    isFile: isFile(info),
    isDirectory: isDirectory(info),
    isSymbolicLink: isSymlink(info),
    mode: info.mode & PERMISSION_BITS,
    size: info.size,
    mtime: new Date(info.mtimeMs),
    // System files have no inode number.
    identity: `${info.dev}:${info.ino || path}`,
  };
}

/** Undefined for UTF-8. */
function byteEncoding(options: Encoding): BufferEncoding | undefined {
  const encoding = typeof options === "string" ? options : options?.encoding;
  return !encoding || encoding === "utf8" || encoding === "utf-8" ? undefined : encoding;
}

function toBytes(content: FileContent, options: Encoding): Uint8Array {
  if (typeof content !== "string") return content;
  const encoding = byteEncoding(options);
  return encoding ? Buffer.from(content, encoding) : encodeText(content);
}
