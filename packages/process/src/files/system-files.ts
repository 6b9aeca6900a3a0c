/** /bin, /usr/bin and /dev. Every command looks at them, so they cost no round trip. */
import { S_IFCHR, S_IFDIR, S_IFREG } from "../../../dofs/src/model.ts";
import { splitPath } from "../paths.ts";
import type { Entry, FileInfo } from "../protocol.ts";
import { FileError } from "./file-error.ts";
import { type Descriptors, NO_BYTES, OpenFile, systemInfo } from "./open-file.ts";

const OWNED = /^\/(bin|usr\/bin|dev)(\/|$)/;
const STANDARD = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
const PIECE = 65_536;
const random = (): Uint8Array => crypto.getRandomValues(new Uint8Array(PIECE));
const DEVICES = new Map<string, () => Uint8Array>([
  ["/dev/null", () => NO_BYTES],
  ["/dev/zero", () => new Uint8Array(PIECE)],
  ["/dev/random", random],
  ["/dev/urandom", random],
]);

class Device extends OpenFile {
  constructor(private readonly give: () => Uint8Array) {
    super();
  }

  override async write(): Promise<void> {}

  override async info(): Promise<FileInfo> {
    return systemInfo(S_IFCHR | 0o666);
  }

  protected override async readMore(): Promise<Uint8Array> {
    return this.give();
  }
}

export const openNull = (): OpenFile => new Device(() => NO_BYTES);

/** The number of the descriptor that a path such as /dev/stdin or /dev/fd/63 names. */
export function descriptorAt(path: string): number | undefined {
  if (/^\/dev\/fd\/\d+$/.test(path)) return Number(splitPath(path)[1]);
  return STANDARD.includes(path) ? STANDARD.indexOf(path) : undefined;
}

export class SystemFiles {
  private readonly directories: Map<string, string[]>;

  constructor(programs: string[]) {
    const devices = ["/dev/fd", ...STANDARD, ...DEVICES.keys()].map((path) => splitPath(path)[1]).sort();
    this.directories = new Map([
      ["/bin", programs],
      ["/usr/bin", programs],
      ["/dev", devices],
      ["/dev/fd", []],
    ]);
  }

  owns(path: string): boolean {
    return OWNED.test(path);
  }

  stat(path: string): FileInfo {
    const [directory, name] = splitPath(path);
    if (this.directories.has(name ? path : directory)) return systemInfo(S_IFDIR | 0o755);
    if (!this.directories.get(directory)?.includes(name)) throw new FileError("ENOENT", path);
    return systemInfo(directory === "/dev" ? S_IFCHR | 0o666 : S_IFREG | 0o755);
  }

  list(path: string): Entry[] {
    this.stat(path);
    const directory = path.replace(/\/$/, "");
    const names = this.directories.get(directory);
    if (!names) throw new FileError("ENOTDIR", path);
    return names.map((name) => ({ ...this.stat(`${directory}/${name}`), name }));
  }

  open(path: string, writing: boolean, descriptors: Descriptors): OpenFile {
    const held = descriptors.get(descriptorAt(path) ?? -1);
    if (held) return held.retain();
    const device = DEVICES.get(path);
    if (device) return new Device(device);
    if (writing) throw new FileError("EACCES", path, "only /workspace and /tmp can be written");
    if (this.directories.has(path)) throw new FileError("EISDIR", path);
    this.stat(path);
    return openNull();
  }
}
