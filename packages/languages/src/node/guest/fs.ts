/** The modules `fs` and `fs/promises`. */
import { Buffer } from "node:buffer";
import { Readable, Writable } from "node:stream";
import { absolute, Dirent, pathText, Stats, statIfPresent, TYPES } from "./file-system.ts";
import { operations } from "./fs-sync.ts";
import { type Callback, callable, define, onlyOptions } from "./host.ts";
import { complete } from "./lacking.ts";
import { completions } from "./loop.ts";
import { URL } from "./url.ts";

const PIECE = 65_536;

const constants = complete("fs.constants", {
  ...TYPES,
  F_OK: 0,
  X_OK: 1,
  W_OK: 2,
  R_OK: 4,
  COPYFILE_EXCL: 1,
  O_RDONLY: 0,
  O_WRONLY: 1,
  O_RDWR: 2,
  O_CREAT: 64,
  O_EXCL: 128,
  O_TRUNC: 512,
  O_APPEND: 1024,
});

/** Does the work in a later turn of the loop, as a thread would. */
function later<T>(work: () => T, done: (error: Error | null, value?: T) => void): void {
  completions.push(() => {
    let value: T;
    try {
      value = work();
    } catch (error) {
      return done(error as Error);
    }
    if (value === undefined) done(null);
    else done(null, value);
  });
}

const promised = <T>(work: () => T): Promise<T | undefined> =>
  new Promise((resolve, reject) => later(work, (error, value) => (error ? reject(error) : resolve(value))));

function existsSync(file: unknown): boolean {
  const isPath =
    (typeof file === "string" && !file.includes("\0")) || file instanceof URL || file instanceof Uint8Array;
  return isPath && statIfPresent(absolute(pathText(file))) !== undefined;
}

interface StreamOptions {
  encoding?: BufferEncoding;
  flags?: string;
  mode?: number;
  highWaterMark?: number;
}

/** What both kinds of stream do to open and close their file. */
function lifetime(file: unknown, given: StreamOptions | BufferEncoding | undefined, usualFlags: string) {
  onlyOptions("a file's stream", given, "encoding flags mode highWaterMark");
  const options = typeof given === "string" ? { encoding: given } : (given ?? {});
  const state = { fd: -1 };
  const hooks = {
    highWaterMark: options.highWaterMark ?? PIECE,
    construct(this: Readable | Writable, callback: (error: Error | null) => void): void {
      later(
        () => operations.open(file, options.flags ?? usualFlags, options.mode),
        (error, fd = -1) => {
          state.fd = fd;
          callback(error);
          if (!error) for (const event of ["open", "ready"]) this.emit(event, fd);
        },
      );
    },
    destroy(error: Error | null, callback: (error: Error | null) => void): void {
      later(
        () => state.fd >= 0 && operations.close(state.fd),
        (second) => callback(error ?? second),
      );
    },
  };
  return { state, hooks, encoding: options.encoding };
}

function createReadStream(file: unknown, given?: StreamOptions): Readable {
  const { state, hooks, encoding } = lifetime(file, given, "r");
  const stream = new Readable({
    ...hooks,
    encoding,
    read(size) {
      const buffer = Buffer.alloc(size);
      later(
        () => operations.read(state.fd, buffer),
        (error, length = 0) => {
          extras.bytesRead += length;
          if (error) stream.destroy(error);
          else stream.push(length > 0 ? buffer.subarray(0, length) : null);
        },
      );
    },
  });
  const extras = Object.assign(stream, {
    path: file,
    bytesRead: 0,
    close: (done?: Callback) => stream.destroy().once("close", done ?? (() => {})),
  });
  return stream;
}

function createWriteStream(file: unknown, given?: StreamOptions): Writable {
  const { state, hooks, encoding } = lifetime(file, given, "w");
  const write = (bytes: Buffer, callback: (error: Error | null) => void): void =>
    later(() => (extras.bytesWritten += operations.write(state.fd, bytes)), callback);
  const stream = new Writable({
    ...hooks,
    defaultEncoding: encoding,
    write: (bytes, _encoding, callback) => write(bytes, callback),
    writev: (chunks, callback) => write(Buffer.concat(chunks.map(({ chunk }) => chunk)), callback),
  });
  const extras = Object.assign(stream, {
    path: file,
    bytesWritten: 0,
    close: (done?: Callback) => stream.end().once("close", done ?? (() => {})),
  });
  return stream;
}

async function openHandle(file: unknown, flag?: string, mode?: number): Promise<object> {
  const fd = (await promised(() => operations.open(file, flag, mode))) ?? -1;
  const bound =
    (work: unknown) =>
    (...args: unknown[]) =>
      promised(() => (work as Callback)(fd, ...args));
  return complete("FileHandle", {
    fd,
    close: bound(operations.close),
    stat: bound(operations.fstat),
    readFile: bound(operations.readFile),
    writeFile: bound(operations.writeFile),
    appendFile: bound(operations.appendFile),
    read: async (buffer: unknown, ...rest: unknown[]) => ({
      bytesRead: await bound(operations.read)(buffer, ...rest),
      buffer,
    }),
    write: async (buffer: unknown, ...rest: unknown[]) => ({
      bytesWritten: await bound(operations.write)(buffer, ...rest),
      buffer,
    }),
  });
}

const exists = (file: unknown, callback: Callback): void =>
  later(
    () => existsSync(file),
    (_, found) => callback(found),
  );
define(exists, { [Symbol.for("nodejs.util.promisify.custom")]: (file: unknown) => promised(() => existsSync(file)) });

export const promises: Record<string, unknown> = { constants, open: openHandle };
export const fs: Record<string, unknown> = {
  constants,
  promises,
  Stats,
  Dirent,
  exists,
  existsSync,
  createReadStream,
  createWriteStream,
  F_OK: 0,
  X_OK: 1,
  W_OK: 2,
  R_OK: 4,
};

for (const [name, work] of Object.entries(operations) as [string, Callback][]) {
  const movesBytes = name === "read" || name === "write";
  const withCallback = (...args: unknown[]): void => {
    const done = name === "close" && args.length < 2 ? () => {} : callable("cb", args.pop());
    later(() => work(...args), movesBytes ? (error, size) => done(error, size, args[1]) : done);
  };
  Object.assign(fs, { [name]: withCallback, [`${name}Sync`]: work });
  if (name === "realpath") for (const form of [withCallback, work]) Object.assign(form, { native: form });
  if (!movesBytes && !/^(open|close|fstat)$/.test(name))
    promises[name] = (...args: unknown[]) => promised(() => work(...args));
}
