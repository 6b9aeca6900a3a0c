/** /bin, /usr/bin and /dev. Every command looks at them, so they cost no round trip. */
import { isDirectory, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG } from "../../../dofs/src/model.ts";
import { Refusal } from "../errors.ts";
import { joinPath, splitPath } from "../paths.ts";
import type { Entry, FileInfo } from "../protocol.ts";
import { FileError } from "./file-error.ts";
import { type Access, type Descriptors, NO_BYTES, OpenFile, systemInfo } from "./open-file.ts";

const OWNED = /^\/(bin|usr\/bin|dev)(\/|$)/;
const DOTS = /\/\.\.?(\/|$)/;
const STANDARD = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
const PIECE = 65_536;
const zeros = (): Uint8Array => new Uint8Array(PIECE);
const random = (): Uint8Array => crypto.getRandomValues(new Uint8Array(PIECE));
const DEVICES = new Map<string, () => Uint8Array>([
  ["/dev/null", () => NO_BYTES],
  ["/dev/zero", zeros],
  ["/dev/full", zeros],
  ["/dev/random", random],
  ["/dev/urandom", random],
]);
const DIRECTORIES = ["/bin", "/usr/bin", "/dev", "/dev/fd"];
/** A place here gives the inode number. The programs follow. */
const FIXED = [...DIRECTORIES, ...DEVICES.keys(), ...STANDARD];

const fixedInfo = (path: string, mode: number): FileInfo => systemInfo(mode, FIXED.indexOf(path) + 1);

export const readOnly = (path: string): FileError =>
  new FileError("EACCES", path, "only /workspace and /tmp can be written");

class Device extends OpenFile {
  constructor(private readonly path: string) {
    super();
  }

  override async write(bytes: Uint8Array): Promise<void> {
    if (this.path === "/dev/full" && bytes.length > 0) throw new FileError("ENOSPC", this.path);
  }

  override async info(): Promise<FileInfo> {
    return fixedInfo(this.path, S_IFCHR | 0o666);
  }

  override seek(): void {}

  protected override async readMore(): Promise<Uint8Array> {
    return DEVICES.get(this.path)?.() ?? NO_BYTES;
  }
}

export const openNull = (): OpenFile => new Device("/dev/null");

/** The number of the descriptor that a path such as /dev/stdin or /dev/fd/63 names. */
export function descriptorAt(path: string): number | undefined {
  if (/^\/dev\/fd\/\d+$/.test(path)) return Number(splitPath(path)[1]);
  return STANDARD.includes(path) ? STANDARD.indexOf(path) : undefined;
}

export class SystemFiles {
  constructor(private readonly programs: string[]) {}

  /** A path with `.` or `..` in it goes to the host, which hands it back if it ends here. */
  owns(path: string): boolean {
    return OWNED.test(path) && !DOTS.test(path);
  }

  /** Without `descriptors`, each of those counts as a pipe. */
  async stat(path: string, follow: boolean, descriptors?: Descriptors): Promise<FileInfo> {
    const number = descriptorAt(path);
    if (number === undefined) return this.infoOf(path);
    if (!follow && STANDARD.includes(path)) return { ...fixedInfo(path, S_IFLNK | 0o777), target: `fd/${number}` };
    if (!descriptors) return systemInfo(S_IFIFO | 0o600, FIXED.length + this.programs.length + 1 + number);
    const file = descriptors.get(number);
    if (!file) throw new FileError("ENOENT", path);
    return file.info();
  }

  async list(path: string): Promise<Entry[]> {
    if (!isDirectory(await this.stat(path, true))) throw new FileError("ENOTDIR", path);
    const directory = path.replace(/\/$/, "");
    const fixed = FIXED.map(splitPath).flatMap(([above, name]) => (above === directory ? [name] : []));
    const names = directory.endsWith("/bin") ? this.programs : fixed.sort();
    return Promise.all(names.map(async (name) => ({ ...(await this.stat(joinPath(directory, name), false)), name })));
  }

  async open(path: string, access: Access, descriptors?: Descriptors): Promise<OpenFile> {
    const held = descriptors?.get(descriptorAt(path) ?? -1);
    if (held) return held.reopen(access);
    if (DEVICES.has(path) && access !== "create") return new Device(path);
    if (DIRECTORIES.includes(path.replace(/\/$/, ""))) throw new FileError("EISDIR", path);
    if (descriptorAt(path) !== undefined) throw new FileError("ENOENT", path);
    if (access !== "read") throw DEVICES.has(path) ? new FileError("EEXIST", path) : readOnly(path);
    this.infoOf(path);
    throw new Refusal(`${path} is built into this shell, and has no bytes to read`);
  }

  private infoOf(path: string): FileInfo {
    const [directory, name] = splitPath(path);
    if (DIRECTORIES.includes(path)) return fixedInfo(path, S_IFDIR | 0o755);
    if (DEVICES.has(path)) return fixedInfo(path, S_IFCHR | 0o666);
    if (!DIRECTORIES.includes(directory)) {
      if (descriptorAt(directory) === undefined) this.infoOf(directory);
      throw new FileError("ENOTDIR", path);
    }
    if (name === "") return this.infoOf(directory);
    const place = directory.endsWith("/bin") ? this.programs.indexOf(name) : -1;
    if (place < 0) throw new FileError("ENOENT", path);
    return systemInfo(S_IFREG | 0o755, FIXED.length + 1 + place);
  }
}
