import { S_IFIFO } from "../../../dofs/src/model.ts";
import type { FileInfo } from "../protocol.ts";
import { FileError } from "./file-error.ts";

export const NO_BYTES: Uint8Array = new Uint8Array();

/** The attributes of what is not stored anywhere: a pipe, a device or a built-in program. */
export const systemInfo = (mode: number): FileInfo => ({
  mode,
  size: 0,
  nlink: 1,
  dev: 3,
  ino: 0,
  atimeMs: 0,
  mtimeMs: 0,
  ctimeMs: 0,
});

export const badDescriptor = (): FileError => new FileError("EBADF", "");

/**
 * What a descriptor names: a file, one end of a pipe, or a device. Descriptors that are copies of one another share
 * it, and with it the position. Whoever opens or retains it releases it. Nobody changes bytes that passed through it.
 */
export abstract class OpenFile {
  /** True of a regular file: a read never waits for another process. */
  readonly seekable: boolean = false;
  private holders = 1;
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
    return systemInfo(S_IFIFO | 0o600);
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
