/** The synchronous functions of `fs`, without the `Sync` in their names. fs.ts makes the other forms from them. */
import { Buffer } from "node:buffer";
import type { Access } from "../../../../process/src/files/open-file.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { bytesOf } from "./bytes.ts";
import {
  absolute,
  Dirent,
  failure,
  isDirectory,
  onFile,
  pathText,
  Stats,
  statIfPresent,
  statOf,
} from "./file-system.ts";
import { ask, coded, onlyOptions, refuse } from "./host.ts";
import { path as paths, place } from "./path.ts";

interface Options {
  encoding?: BufferEncoding | null;
  flag?: string;
  mode?: number | string;
  recursive?: boolean;
  force?: boolean;
  withFileTypes?: boolean;
  throwIfNoEntry?: boolean;
}
type Given = Options | BufferEncoding | null;
type Position = number | bigint | null;

const EXECUTE = 1;
const COPY_EXCLUSIVE = 1;

const ACCESS: Record<string, Access> = {
  r: "read",
  rs: "read",
  0: "read",
  w: "write",
  a: "append",
  wx: "create",
  ax: "create",
  "r+": "update",
  "w+": "update",
};

function optionsOf(name: string, given: Given | undefined, known: string): Options {
  onlyOptions(`fs.${name}`, given, known);
  return typeof given === "string" ? { encoding: given } : (given ?? {});
}

const modeOf = (mode: number | string): number => (typeof mode === "string" ? Number.parseInt(mode, 8) : mode);
const timeOf = (time: Date | number | string): number => (time instanceof Date ? time.getTime() : Number(time) * 1000);

function inUtf8(name: string, given: Given | undefined, known = ""): Options {
  const options = optionsOf(name, given, `encoding ${known}`);
  if (options.encoding && !/^utf-?8$/i.test(options.encoding))
    refuse(`the encoding ${options.encoding} for fs.${name}`);
  return options;
}

function open(file: unknown, flag: string | number = "r", mode: number | string = 0o666): number {
  const access = ACCESS[flag] ?? refuse(`the flag ${flag} for opening a file`);
  return onFile("open", file, (path) => {
    if (flag === "r+") statOf(path);
    if (flag === "w+") ask("replaceFile", [path], new Uint8Array());
    return ask("open", [path, access, modeOf(mode) & ~place.umask]);
  });
}

function close(descriptor: number): void {
  onFile("close", descriptor, () => ask("close", [descriptor]));
}

/** Null stands for the descriptor's own position. */
const placeOf = (position: Position | undefined): number | null =>
  position === undefined || position === null || position < 0 ? null : Number(position);

function read(descriptor: number, buffer: Uint8Array, ...rest: [(number | object)?, number?, Position?]): number {
  const given = typeof rest[0] === "object" ? rest[0] : { offset: rest[0], length: rest[1], position: rest[2] };
  const {
    offset = 0,
    length = buffer.byteLength - offset,
    position,
  } = (given ?? {}) as Record<string, number | undefined>;
  return onFile("read", descriptor, () => {
    const bytes = new Uint8Array(ask<ArrayBuffer>("read", [descriptor, placeOf(position), length]));
    bytesOf(buffer).set(bytes, offset);
    return bytes.length;
  });
}

function write(descriptor: number, data: unknown, ...rest: [number?, (number | string)?, Position?]): number {
  if (typeof rest[0] === "object" && rest[0] !== null) refuse("the options of fs.write");
  const isText = typeof data === "string";
  const offset = rest[0] ?? 0;
  const bytes = isText
    ? bytesOf(data, rest[1] as string)
    : bytesOf(data).subarray(offset, offset + Number(rest[1] ?? Infinity));
  return onFile("write", descriptor, () => {
    ask("writeAt", [descriptor, placeOf(isText ? rest[0] : rest[2])], bytes);
    return bytes.length;
  });
}

function writeFile(file: unknown, data: unknown, given?: Given, usualFlag = "w"): void {
  const { encoding, flag = usualFlag, mode } = optionsOf("writeFile", given, "encoding flag mode flush");
  const bytes = bytesOf(data, encoding);
  if (typeof file === "number") write(file, bytes);
  else if (
    flag === "w" &&
    mode === undefined &&
    place.umask === 0o022 &&
    !absolute(pathText(file)).startsWith("/dev/")
  ) {
    onFile("open", file, (path) => ask("replaceFile", [path], bytes));
  } else {
    // A file is written whole here, so whether it could also be read makes no difference.
    const descriptor = open(file, flag.replace(/^([aw]x?)\+$/, "$1"), mode);
    try {
      write(descriptor, bytes);
    } finally {
      close(descriptor);
    }
  }
}

function readFile(file: unknown, given?: Given): Buffer | string {
  const { encoding, flag = "r" } = optionsOf("readFile", given, "encoding flag");
  if (flag !== "r") refuse(`the flag ${flag} for fs.readFile`);
  const isOpen = typeof file === "number";
  const content = onFile(isOpen ? "read" : "open", file, (path) => {
    try {
      return Buffer.from(ask<ArrayBuffer>("readFile", [isOpen ? file : path]));
    } catch (error) {
      if (isOpen || !isDirectory(statIfPresent(path))) throw error;
      return onFile("read", 0, (): never => {
        throw error;
      });
    }
  });
  return encoding ? content.toString(encoding) : content;
}

const stat = (name: "stat" | "lstat") => (file: unknown, given?: Given) => {
  const { throwIfNoEntry = true } = optionsOf(name, given, "throwIfNoEntry");
  const info = onFile(name, file, (path) => (throwIfNoEntry ? statOf : statIfPresent)(path, name === "stat"));
  return info && new Stats(info);
};

function readdir(directory: unknown, given?: Given): (string | Dirent)[] {
  const { recursive, withFileTypes } = inUtf8("readdir", given, "withFileTypes recursive");
  const top = pathText(directory);
  const found: (string | Dirent)[] = [];
  const pending = [""];
  for (const below of pending) {
    const parent = below ? paths.join(top, below) : top;
    for (const [name, mode] of onFile("scandir", parent, (path) => ask<[string, number][]>("list", [path]))) {
      const relative = below ? `${below}/${name}` : name;
      found.push(withFileTypes ? new Dirent(name, parent, mode) : relative);
      if (recursive && isDirectory(withFileTypes ? { mode } : statIfPresent(absolute(`${parent}/${name}`))))
        pending.push(relative);
    }
  }
  return found;
}

function mkdir(directory: unknown, given?: Options | number): string | undefined {
  const { recursive, mode = 0o777 } =
    typeof given === "object" ? optionsOf("mkdir", given, "recursive mode") : { recursive: false, mode: given };
  const make = (name: string): string | undefined => {
    if (recursive && isDirectory(statIfPresent(absolute(name)))) return undefined;
    const parent = paths.dirname(name);
    const first = recursive && !statIfPresent(absolute(parent)) ? make(parent) : undefined;
    if (!first || !statIfPresent(absolute(name))) ask("mkdir", [absolute(name), modeOf(mode) & ~place.umask]);
    return recursive ? (first ?? name) : undefined;
  };
  return onFile("mkdir", directory, () => make(pathText(directory)));
}

function rm(file: unknown, given?: Options): void {
  const { force, recursive } = optionsOf("rm", given, "force recursive maxRetries retryDelay");
  const info = onFile("lstat", file, (path) => (force ? statIfPresent : statOf)(path, false));
  if (isDirectory(info) && !recursive) {
    throw coded(Error, "ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${file}`);
  }
  if (info) onFile("rm", file, (path) => ask("remove", [path, "tree"]));
}

function copyFile(from: unknown, to: unknown, flags = 0): void {
  const copy = (source: string, target: string): void => {
    const { mode } = statOf(source);
    if (flags & COPY_EXCLUSIVE && statIfPresent(target, false)) throw failure("EEXIST");
    ask("replaceFile", [target], new Uint8Array(ask<ArrayBuffer>("readFile", [source])));
    ask("setAttributes", [target, { mode: mode & 0o7777 }]);
  };
  onFile("copyfile", from, copy, to);
}

function cp(from: unknown, to: unknown, given?: Options & { filter?(from: string, to: string): unknown }): void {
  const { recursive, force = true } = optionsOf("cp", given, "recursive force filter");
  const [source, target] = [pathText(from), pathText(to)];
  const wanted = given?.filter ? given.filter(source, target) : true;
  if (wanted instanceof Promise) refuse("a filter for fs.cp that returns a promise");
  if (!wanted) return;
  const info = onFile("lstat", source, (path) => statOf(path, false));
  if (info.target !== undefined) refuse("fs.cp for a symlink");
  if (`${paths.resolve(target)}/`.startsWith(`${paths.resolve(source)}/`)) {
    throw coded(Error, "ERR_FS_CP_EINVAL", `Invalid src or dest: cannot copy ${source} to itself`);
  }
  if (isDirectory(info) && !recursive)
    throw coded(Error, "ERR_FS_EISDIR", `Path is a directory: ${source} (not copied)`);
  mkdir(paths.dirname(target), { recursive: true });
  if (isDirectory(info)) {
    mkdir(target, { recursive: true, mode: info.mode & 0o7777 });
    for (const name of readdir(source)) cp(paths.join(source, `${name}`), paths.join(target, `${name}`), given);
  } else if (force || !statIfPresent(absolute(target))) copyFile(source, target);
}

const setAttributes = (syscall: string, file: unknown, change: object): void =>
  onFile(syscall, file, (path) => ask("setAttributes", [path, change]));

export const operations = {
  open,
  close,
  read,
  write,
  readFile,
  readdir,
  mkdir,
  rm,
  copyFile,
  cp,
  writeFile: (file: unknown, data: unknown, given?: Given) => writeFile(file, data, given),
  appendFile: (file: unknown, data: unknown, given?: Given) => writeFile(file, data, given, "a"),
  stat: stat("stat"),
  lstat: stat("lstat"),
  fstat(descriptor: number, given?: Given): Stats {
    optionsOf("fstat", given, "");
    return new Stats(onFile("fstat", descriptor, () => ask<FileInfo>("fstat", [descriptor])));
  },
  access: (file: unknown, mode = 0): void =>
    onFile("access", file, (path) => {
      if (!(statOf(path).mode & 0o111) && mode & EXECUTE) throw failure("EACCES");
    }),
  realpath(file: unknown, given?: Given): string {
    inUtf8("realpath", given);
    return onFile("lstat", paths.resolve(pathText(file)), (path) => ask("realpath", [path]));
  },
  readlink(file: unknown, given?: Given): string {
    inUtf8("readlink", given);
    return onFile("readlink", file, (path) => ask("readlink", [path]));
  },
  unlink: (file: unknown): void => onFile("unlink", file, (path) => ask("remove", [path, "file"])),
  rmdir(directory: unknown, given?: Options): void {
    const { recursive } = optionsOf("rmdir", given, "recursive maxRetries retryDelay");
    onFile("rmdir", directory, (path) =>
      ask("remove", [path, recursive && isDirectory(statOf(path)) ? "tree" : "directory"]),
    );
  },
  rename: (from: unknown, to: unknown): void =>
    onFile("rename", from, (...both) => ask("rename", both), pathText(to, "newPath")),
  link: (from: unknown, to: unknown): void =>
    onFile("link", from, (...both) => ask("link", both), pathText(to, "newPath")),
  symlink: (target: unknown, file: unknown): void =>
    onFile("symlink", target, (_, path) => ask("symlink", [pathText(target), path]), pathText(file)),
  chmod: (file: unknown, mode: number | string) => setAttributes("chmod", file, { mode: modeOf(mode) & 0o7777 }),
  utimes: (file: unknown, atime: Date, mtime: Date) =>
    setAttributes("utime", file, { atimeMs: timeOf(atime), mtimeMs: timeOf(mtime) }),
  truncate(file: unknown, size = 0): void {
    const bytes = Buffer.alloc(size);
    (readFile(file) as Buffer).copy(bytes);
    writeFile(file, bytes);
  },
  mkdtemp(prefix: string, given?: Given): string {
    inUtf8("mkdtemp", given);
    const name = prefix + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
    mkdir(name, 0o700);
    return name;
  },
};
