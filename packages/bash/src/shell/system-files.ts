import { S_IFCHR, S_IFDIR, S_IFREG } from "../../../dofs/src/model.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { splitPath } from "../../../process/src/paths.ts";
import { type Entry, type FileInfo, MIB } from "../../../process/src/protocol.ts";
import { fromLatin1, toLatin1 } from "../../../process/src/text.ts";

const OWNED = /^\/(bin|usr\/bin|dev)(\/|$)/;
const DEVICES = ["null", "random", "stderr", "stdin", "stdout", "urandom", "zero"];
const MAX_RANDOM_VALUES = 65_536;

/** The standard streams of the command that is running, as byte strings. */
export interface Streams {
  stdin: string;
  stdout: string;
  stderr: string;
  /** How much an endless device gives. A read takes a whole file, so there has to be an end. */
  deviceBytes: number;
}

export const newStreams = (stdin = "", deviceBytes = MIB): Streams => ({ stdin, stdout: "", stderr: "", deviceBytes });

/** /bin, /usr/bin and /dev. Every command looks at them, so they cost no round trip. */
export class SystemFiles {
  streams = newStreams();
  private readonly directories: Map<string, Set<string>>;
  /** The /dev/fd/N of process substitutions. */
  private readonly pipes = new Map<string, Uint8Array>();

  constructor(commands: string[]) {
    const programs = new Set(commands.toSorted());
    this.directories = new Map([
      ["/bin", programs],
      ["/usr/bin", programs],
      ["/dev", new Set(["fd", ...DEVICES])],
      ["/dev/fd", new Set()],
    ]);
  }

  owns(path: string): boolean {
    return OWNED.test(path);
  }

  stat(path: string): FileInfo {
    const [directory, name] = splitPath(path);
    const info = {
      size: this.pipes.get(path)?.length ?? 0,
      nlink: 1,
      dev: 3,
      ino: 0,
      atimeMs: 0,
      mtimeMs: 0,
      ctimeMs: 0,
      atimeNs: 0,
      mtimeNs: 0,
      ctimeNs: 0,
    };
    if (this.directories.has(path)) return { ...info, mode: S_IFDIR | 0o755 };
    if (this.pipes.has(path)) return { ...info, mode: S_IFREG | 0o600 };
    if (!this.directories.get(directory)?.has(name)) throw new FileError("ENOENT", path);
    return { ...info, mode: directory === "/dev" ? S_IFCHR | 0o666 : S_IFREG | 0o755 };
  }

  list(path: string): Entry[] {
    this.stat(path);
    const names = this.directories.get(path);
    if (!names) throw new FileError("ENOTDIR", path);
    return [...names].map((name) => ({ ...this.stat(`${path}/${name}`), name }));
  }

  read(path: string): Uint8Array {
    if (this.directories.has(path)) throw new FileError("EISDIR", path);
    if (path === "/dev/stdin" || path === "/dev/fd/0") return fromLatin1(this.streams.stdin);
    if (path === "/dev/zero") return new Uint8Array(this.streams.deviceBytes);
    if (path === "/dev/random" || path === "/dev/urandom") return randomBytes(this.streams.deviceBytes);
    this.stat(path);
    return this.pipes.get(path) ?? new Uint8Array();
  }

  write(path: string, bytes: Uint8Array, append: boolean): void {
    const [directory, name] = splitPath(path);
    if (path === "/dev/stdout" || path === "/dev/fd/1") this.streams.stdout += toLatin1(bytes);
    else if (path === "/dev/stderr" || path === "/dev/fd/2") this.streams.stderr += toLatin1(bytes);
    else if (directory === "/dev/fd" && /^\d\d+$/.test(name)) {
      const before = append ? this.pipes.get(path) : undefined;
      this.pipes.set(path, before ? fromLatin1(toLatin1(before) + toLatin1(bytes)) : bytes);
    } else if (directory !== "/dev" || !DEVICES.includes(name)) throw readOnly(path);
  }

  remove(path: string): void {
    if (!this.pipes.delete(path)) throw readOnly(path);
  }
}

const readOnly = (path: string): FileError => new FileError("EACCES", path, "only /workspace and /tmp can be written");

function randomBytes(size: number): Uint8Array {
  const bytes = new Uint8Array(size);
  for (let at = 0; at < size; at += MAX_RANDOM_VALUES)
    crypto.getRandomValues(bytes.subarray(at, at + MAX_RANDOM_VALUES));
  return bytes;
}
