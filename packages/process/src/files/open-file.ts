import { S_IFIFO } from "../../../dofs/src/model.ts";
import type { FileInfo } from "../protocol.ts";
import { FileError } from "./file-error.ts";

export const NO_BYTES: Uint8Array = new Uint8Array();

/** The attributes of what is not stored anywhere: a pipe, a device or a built-in program. */
export const systemInfo = (mode: number, ino = 0): FileInfo => ({
  mode,
  size: 0,
  nlink: 1,
  dev: 3,
  ino,
  atimeMs: 0,
  mtimeMs: 0,
  ctimeMs: 0,
  atimeNs: 0,
  mtimeNs: 0,
  ctimeNs: 0,
});

/**
 * As in the redirections `<`, `>`, `>>` and `<>`. All but the first make a missing file. "create" writes to a name
 * that must be free.
 */
export type Access = "read" | "write" | "append" | "update" | "create";

/** Above the numbers of the devices and the built-in programs. */
let lastPipe = 10_000;

export const badDescriptor = (): FileError => new FileError("EBADF", "");

/**
 * What a descriptor names: a file, one end of a pipe, or a device. Descriptors that are copies of one another share
 * it, and with it the position. Whoever opens or retains it releases it. Nobody changes bytes that passed through it.
 */
export abstract class OpenFile {
  /** True of a regular file: a read never waits for another process. */
  readonly seekable: boolean = false;
  private holders = 1;
  private pipeNumber: number | undefined;
  private readonly returned: Uint8Array[] = [];

  /** The next bytes, however many are at hand. Empty at the end. */
  async read(signal: AbortSignal): Promise<Uint8Array> {
    return this.returned.pop() ?? this.readMore(signal);
  }

  /** Gives back the end of what was just read, for the next reader. */
  unread(bytes: Uint8Array): void {
    if (bytes.length > 0) this.returned.push(bytes);
  }

  /** Throws `Killed` on a pipe that nobody reads. A file may hold the bytes back until `flush`. */
  write(_bytes: Uint8Array, _signal: AbortSignal): Promise<void> {
    return Promise.reject(badDescriptor());
  }

  async flush(): Promise<void> {}

  async info(): Promise<FileInfo> {
    this.pipeNumber ??= ++lastPipe;
    return systemInfo(S_IFIFO | 0o600, this.pipeNumber);
  }

  /** An `info` that costs nothing, but whose size and times may be old. It tells the type, and which file it is. */
  identity(): Promise<FileInfo> {
    return this.info();
  }

  /** Where the next read or write happens, in bytes from the start of a seekable file. */
  get position(): number {
    return 0;
  }

  /** It may go past the end. A write there leaves zeros before it. */
  seek(_position: number): void {
    throw new FileError("ESPIPE", "");
  }

  /** Cuts a regular file short, or extends it with zeros. The position stays. */
  truncate(_size: number): Promise<void> {
    return Promise.reject(new FileError("EINVAL", ""));
  }

  /** What opening /dev/fd/N gives. As on Linux, a regular file is opened anew, and anything else is shared. */
  async reopen(_access: Access): Promise<OpenFile> {
    return this.retain();
  }

  retain(): this {
    this.holders++;
    return this;
  }

  /** The last release closes it, and throws if what was written could not be stored. */
  async release(): Promise<void> {
    if (--this.holders === 0) await this.close();
  }

  protected readMore(_signal: AbortSignal): Promise<Uint8Array> {
    return Promise.reject(badDescriptor());
  }

  protected close(): Promise<void> {
    return this.flush();
  }
}

/** Input that is known in advance, such as a here-document. */
export class FixedInput extends OpenFile {
  constructor(bytes: Uint8Array) {
    super();
    this.unread(bytes);
  }

  protected override async readMore(): Promise<Uint8Array> {
    return NO_BYTES;
  }
}

export type Descriptors = ReadonlyMap<number, OpenFile>;
