/** The files and streams, for the library's `fs` and `process`. Paths are absolute. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import type { Access } from "../../../process/src/files/files.ts";
import { badDescriptor, NO_BYTES, type OpenFile } from "../../../process/src/files/open-file.ts";
import { absolutePath } from "../../../process/src/paths.ts";
import type { Removable } from "../../../process/src/protocol.ts";
import { sleep, unlessKilled } from "../../../process/src/signals.ts";
import type { Service } from "./services.ts";

const FIRST_DESCRIPTOR = 17;
const MAX_OPEN_FILES = 1024;

export class FileCalls {
  readonly services: Record<string, Service>;
  private readonly opened = new Map<number, OpenFile>();
  private nextDescriptor = FIRST_DESCRIPTOR;
  /** A read of stdin that a timer overtook. */
  private input: Promise<Uint8Array> | undefined;
  private readonly over = new AbortController();

  constructor(private readonly call: Call) {
    const { files, process } = call;
    const at = (path: string): string => absolutePath("/", path);
    this.services = {
      stat: (path: string, follow: boolean) => files.stat(at(path), follow, process.descriptors),
      fstat: (descriptor: number) => this.file(descriptor).info(),
      list: async (path: string) => (await files.list(at(path))).map(({ name, mode }) => [name, mode]),
      realpath: (path: string) => files.realpath(at(path)),
      readlink: (path: string) => files.readlink(at(path)),
      mkdir: (path: string, mode: number) => files.mkdir(at(path), mode),
      remove: (path: string, what: Removable) => files.remove(at(path), what),
      rename: (from: string, to: string) => files.rename(at(from), at(to)),
      symlink: (target: string, path: string) => files.symlink(target, at(path)),
      link: (from: string, path: string) => files.link(at(from), at(path)),
      setAttributes: (path: string, change: object) => files.setAttributes(at(path), change),
      readFile: (target: string | number) => this.readFile(typeof target === "string" ? at(target) : target),
      replaceFile: (path: string, bytes: Uint8Array) => files.write(at(path), bytes),
      open: (path: string, access: Access, mode: number) => this.open(at(path), access, mode),
      close: (descriptor: number) => this.close(descriptor),
      read: (descriptor: number, position: number | null, size: number) =>
        this.at(descriptor, position, async (file) => {
          const bytes = await call.read(file);
          file.unread(bytes.subarray(size));
          return bytes.subarray(0, size);
        }),
      write: (descriptor: number, data: string | Uint8Array) =>
        call.print(typeof data === "string" ? wellFormed(data) : data, descriptor),
      writeAt: async (descriptor: number, position: number | null, bytes: Uint8Array) => {
        await call.flush();
        await this.at(descriptor, position, (file) => file.write(bytes, process.signal));
      },
      wait: (ms: number | null, forInput: boolean) => this.wait(ms, forInput),
    };
  }

  async closeAll(): Promise<void> {
    this.over.abort();
    await Promise.allSettled([this.input]);
    for (const descriptor of this.opened.keys()) await this.close(descriptor);
  }

  private file(descriptor: number): OpenFile {
    return this.opened.get(descriptor) ?? this.call.descriptor(descriptor);
  }

  private async readFile(target: string | number): Promise<Uint8Array> {
    const file = typeof target === "string" ? await this.call.open(target) : this.file(target).retain();
    try {
      return await this.call.readAll(file);
    } finally {
      await file.release();
    }
  }

  /** A read or write at a given position leaves the descriptor's own where it was. */
  private async at<T>(descriptor: number, position: number | null, move: (file: OpenFile) => Promise<T>): Promise<T> {
    const file = this.file(descriptor);
    if (position === null) return move(file);
    const own = file.position;
    file.seek(position);
    return move(file).finally(() => file.seek(own));
  }

  private async open(path: string, access: Access, mode: number): Promise<number> {
    const { files, process } = this.call;
    if (this.opened.size >= MAX_OPEN_FILES)
      throw new Refusal(`this shell's node has at most ${MAX_OPEN_FILES} files open`);
    const isNew = access !== "read" && !(await ifPresent(files.stat(path)));
    this.opened.set(this.nextDescriptor, await files.open(path, access, { ...process, umask: ~mode & 0o777 }));
    if (isNew && mode & 0o111) await files.setAttributes(path, { mode });
    return this.nextDescriptor++;
  }

  private async close(descriptor: number): Promise<void> {
    const file = this.opened.get(descriptor);
    if (!file && descriptor > 2) throw badDescriptor();
    this.opened.delete(descriptor);
    await file?.release();
  }

  /** Resolves to the next bytes of stdin if they come first. Null waits for them however long it takes. */
  private async wait(ms: number | null, forInput: boolean): Promise<Uint8Array | undefined> {
    const { signal, descriptors } = this.call.process;
    await this.call.flush();
    const timer = new AbortController();
    const waits: Promise<Uint8Array | undefined>[] = [];
    if (forInput) {
      this.input ??= descriptors.get(0)?.read(this.over.signal) ?? Promise.resolve(NO_BYTES);
      waits.push(this.input);
    }
    if (ms !== null) waits.push(sleep(ms, timer.signal).then(() => undefined));
    try {
      const bytes = await unlessKilled(Promise.race(waits), signal);
      if (bytes) this.input = undefined;
      return bytes;
    } finally {
      timer.abort();
    }
  }
}

/** Node writes half of a surrogate pair as U+FFFD. To the shell it would stand for a byte. */
const wellFormed = (text: string): string => text.replace(/\p{Surrogate}/gu, "\ufffd");
