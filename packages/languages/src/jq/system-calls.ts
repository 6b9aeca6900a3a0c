/** The files as jq's C library sees them. jq opens files only to read them. */
import { S_IFIFO } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { concat, encodeText, toLatin1 } from "../../../process/src/text.ts";
import type { HostFunction, Instance } from "../wasm/instance.ts";
import { LACKING_FORMAT } from "./builtins.ts";

/** As WASI numbers them. */
const ERRNO = {
  EACCES: 2,
  EBADF: 8,
  EINVAL: 28,
  EIO: 29,
  EISDIR: 31,
  ELOOP: 32,
  ENAMETOOLONG: 37,
  ENOENT: 44,
  ENOTDIR: 54,
  ENOTTY: 59,
  ERANGE: 68,
  ESPIPE: 70,
};
const STAT = { bytes: 96, mode: 4, size: 24 };
const DESCRIPTOR_STATUS_BYTES = 24;
const NO_FOLLOW = 0x100;
const STDOUT = 1;
const STDERR = 2;
const OUTPUT_BLOCK = 4096;

interface Source {
  /** A directory opens, and fails at the first read. */
  file: OpenFile | undefined;
  info(): Promise<FileInfo>;
}

function errnoOf(error: unknown): number {
  if (!(error instanceof FileError)) throw error;
  return (ERRNO as Record<string, number>)[error.code] ?? ERRNO.EIO;
}

/** Linux's calls return the negative of an error's number, and WASI's return it as it is. */
const linux = (work: Promise<number>): Promise<number> => work.catch((error) => -errnoOf(error));

export class SystemCalls {
  private readonly sources = new Map<number, Source>();
  /** Bytes that were read for a descriptor and not yet asked for. C asks for 1 KiB at a time, and a pause is dear. */
  private readonly ahead = new Map<number, Uint8Array>();
  private nextDescriptor = 3;
  private readonly held: Uint8Array[] = [];
  private heldSize = 0;
  private readonly block: number;

  constructor(
    private readonly instance: Instance,
    private readonly call: Call,
  ) {
    this.block = call.args.operands.includes("--unbuffered") ? 1 : OUTPUT_BLOCK;
    const input = call.process.descriptors.get(0)?.retain();
    if (input) this.sources.set(0, { file: input, info: () => input.info() });
  }

  readonly functions: Record<string, HostFunction> = {
    open: (_directory, path = 0) => linux(this.open(this.instance.text(path))),
    close: (descriptor = 0) => (this.sources.has(descriptor) ? this.close(descriptor).then(() => 0) : 0),
    read: (descriptor = 0, vectors = 0, count = 0, result = 0) => {
      const give = () => this.give(descriptor, this.buffers(vectors, count), result);
      return this.ahead.get(descriptor)?.length
        ? give()
        : this.fill(descriptor).then((errno) => errno || give(), errnoOf);
    },
    write: (descriptor = 0, vectors = 0, count = 0, result = 0) => {
      const bytes = new Uint8Array(concat(this.buffers(vectors, count)));
      if (descriptor === STDOUT) this.hold(bytes);
      else this.complain(bytes);
      this.instance.setWord(result, bytes.length);
      return this.call.due(bytes.length) ? this.call.rest().then(() => 0) : 0;
    },
    stat: (path = 0, address = 0) => this.statPath(path, address, true),
    lstat: (path = 0, address = 0) => this.statPath(path, address, false),
    fstatat: (_directory, path = 0, address = 0, flags = 0) => this.statPath(path, address, !(flags & NO_FOLLOW)),
    fstat: (descriptor = 0, address = 0) => {
      const source = this.sources.get(descriptor);
      return source ? this.stat(source.info(), address) : this.writeStat({ mode: S_IFIFO, size: 0 }, address);
    },
    readlink: (_directory, path = 0, address = 0, size = 0) =>
      linux(
        this.call.files.readlink(this.path(path)).then((target) => {
          const bytes = encodeText(target).subarray(0, size);
          this.instance.bytes.set(bytes, address);
          return bytes.length;
        }),
      ),
    getcwd: (address = 0, size = 0) => {
      const { cwd } = this.call.process;
      return encodeText(cwd).length < size ? this.instance.setText(address, cwd) - address : -ERRNO.ERANGE;
    },
    descriptorStatus: (_descriptor, address = 0) =>
      void this.instance.bytes.fill(0, address, address + DESCRIPTOR_STATUS_BYTES),
    fcntl: () => 0,
    ioctl: () => -ERRNO.ENOTTY,
    seek: () => ERRNO.ESPIPE,
  };

  async closeAll(): Promise<void> {
    this.call.print(concat(this.held));
    for (const descriptor of this.sources.keys()) await this.close(descriptor);
  }

  /** Writes stdout in whole blocks, as glibc does. That decides where a complaint lands with `2>&1`. */
  private hold(bytes: Uint8Array): void {
    this.held.push(bytes);
    this.heldSize += bytes.length;
    if (this.heldSize < this.block) return;
    const all = concat(this.held.splice(0));
    this.heldSize %= this.block;
    this.call.print(all.subarray(0, all.length - this.heldSize));
    this.held.push(all.subarray(all.length - this.heldSize));
  }

  private complain(bytes: Uint8Array): void {
    const [, format] = LACKING_FORMAT.exec(toLatin1(bytes)) ?? [];
    if (format) {
      throw new Refusal(
        `this shell's ${format} lacks a part of that format (such as %Z, %k, %l, %P or a width), or the year is not from 1000 to 9999`,
      );
    }
    this.call.print(bytes, STDERR);
  }

  private path(address: number): string {
    return this.call.path(this.instance.text(address));
  }

  private async open(name: string): Promise<number> {
    const path = this.call.path(name);
    const file = await this.call.files.open(path, "read", this.call.process).catch((error) => {
      if (errnoOf(error) !== ERRNO.EISDIR) throw error;
      return undefined;
    });
    this.sources.set(this.nextDescriptor, { file, info: () => file?.info() ?? this.call.files.stat(path) });
    return this.nextDescriptor++;
  }

  private async close(descriptor: number): Promise<void> {
    const file = this.sources.get(descriptor)?.file;
    const unused = this.ahead.get(descriptor);
    this.sources.delete(descriptor);
    this.ahead.delete(descriptor);
    if (unused) file?.unread(unused);
    await file?.release();
  }

  private async fill(descriptor: number): Promise<number> {
    const source = this.sources.get(descriptor);
    if (!source?.file) return source ? ERRNO.EISDIR : ERRNO.EBADF;
    this.ahead.set(descriptor, await this.call.read(source.file));
    return 0;
  }

  private give(descriptor: number, buffers: Uint8Array[], result: number): number {
    const bytes = this.ahead.get(descriptor) ?? new Uint8Array();
    let given = 0;
    for (const buffer of buffers) {
      const part = bytes.subarray(given, given + buffer.length);
      buffer.set(part);
      given += part.length;
    }
    this.ahead.set(descriptor, bytes.subarray(given));
    this.instance.setWord(result, given);
    return 0;
  }

  /** An array of `struct iovec`: an address and a length each. */
  private buffers(vectors: number, count: number): Uint8Array[] {
    return Array.from({ length: count }, (_, i) => {
      const start = this.instance.word(vectors + 8 * i);
      return this.instance.bytes.subarray(start, start + this.instance.word(vectors + 8 * i + 4));
    });
  }

  private statPath(path: number, address: number, follow: boolean): Promise<number> {
    return this.stat(this.call.files.stat(this.path(path), follow), address);
  }

  private stat(lookup: Promise<FileInfo>, address: number): Promise<number> {
    return linux(lookup.then((info) => this.writeStat(info, address)));
  }

  private writeStat({ mode, size }: Pick<FileInfo, "mode" | "size">, address: number): number {
    this.instance.bytes.fill(0, address, address + STAT.bytes);
    this.instance.setWord(address + STAT.mode, mode);
    this.instance.setWord(address + STAT.size, size);
    return 0;
  }
}
