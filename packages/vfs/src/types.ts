/** The public types of `fs`. Results are plain data, so that they cross Workers RPC. */
import type { Point } from "./point.ts";

export type FileType = "file" | "directory" | "symlink" | "fifo" | "socket" | "block-device" | "character-device";

/** These methods stay behind when a result crosses Workers RPC or JSON; `type` says the same. */
export interface TypeTests {
  isFile(): boolean;
  isDirectory(): boolean;
  isSymbolicLink(): boolean;
  isFIFO(): boolean;
  isSocket(): boolean;
  isBlockDevice(): boolean;
  isCharacterDevice(): boolean;
}

export interface StatData {
  type: FileType;
  size: number;
  /** File type and permission bits, as in `st_mode`. */
  mode: number;
  ino: number;
  nlink: number;
  uid: number;
  gid: number;
  rdev: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  atime: Date;
  mtime: Date;
  ctime: Date;
  /** Equal exactly when the bytes are equal. */
  etag: string;
  /** The revision that last changed it. */
  rev: number;
}
export type Stats = StatData & TypeTests;

export interface DirentData {
  name: string;
  /** The absolute path of its directory. */
  parentPath: string;
  path: string;
  type: FileType;
  size: number;
  mode: number;
  mtimeMs: number;
  /** Where a symlink points. */
  target?: string;
}
export type Dirent = DirentData & TypeTests;

export type TextEncoding = "utf8" | "utf-8" | "latin1" | "base64" | "hex";
export type FileData = string | ArrayBuffer | ArrayBufferView;
export type FileSource = FileData | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array | string>;
/** A date, or seconds since 1970, as in `node:fs`. */
export type TimeLike = Date | number;

export interface AtOptions {
  /** Reads the tree as it was then. */
  at?: Point;
}

export interface ReadOptions extends AtOptions {
  /** The first byte. */
  start?: number;
  /** The last byte, inclusive. */
  end?: number;
  signal?: AbortSignal;
}

export interface WriteOptions {
  encoding?: TextEncoding | null;
  /** The permissions of a new file; 0o644 by default. No umask applies. */
  mode?: number;
  flag?: "w" | "wx" | "a" | "ax";
  /** Write only if the file's `etag` is this one; "*" asks only that it exists. Otherwise ETAG_MISMATCH. */
  ifMatch?: string;
  /** Make missing parent directories. */
  recursive?: boolean;
  mtime?: TimeLike;
  /** Gives this write a checkpoint of its own, for `history.diff({ exec })` and `history.undo({ exec })`. */
  exec?: string;
  signal?: AbortSignal;
}

export interface WriteResult {
  rev: number;
  size: number;
  etag: string;
}

export interface ReaddirOptions extends AtOptions {
  withFileTypes?: boolean;
  /** Include everything below, as relative paths. */
  recursive?: boolean;
  /** Start after this name. Names come in byte order, and a page shorter than `limit` is the last. */
  after?: string;
  limit?: number;
}

export interface MkdirOptions {
  recursive?: boolean;
  mode?: number;
}

export interface RmOptions {
  recursive?: boolean;
  force?: boolean;
}

export interface CpOptions {
  recursive?: boolean;
  /** Replace existing files; true by default. */
  force?: boolean;
  /** With `force: false`, fail on an existing file and do not skip it. */
  errorOnExist?: boolean;
  preserveTimestamps?: boolean;
  /** Copy what symlinks point to. */
  dereference?: boolean;
}

export interface FindOptions {
  /** Globs. One with no slash is tried on each name, and any other on the path below the start. */
  glob?: string | string[];
  /** Globs for what to leave out, with all that is below it. */
  exclude?: string | string[];
  type?: FileType;
  /** 1 lists only the start's own entries. */
  maxDepth?: number;
  limit?: number;
  /** From the previous result. */
  cursor?: string;
}

export interface FindResult {
  entries: Dirent[];
  /** Set when the search stopped early. Pass it back to go on. */
  cursor?: string;
}

export interface GrepOptions extends Omit<FindOptions, "type"> {
  /** Take the pattern as plain text. */
  literal?: boolean;
  ignoreCase?: boolean;
  /** How many lines to give before and after each match. */
  context?: number;
  /** 1 lists each matching file once. */
  maxPerFile?: number;
  /** Count the files that were searched and skipped. */
  tally?: boolean;
}

/** Of one call, and of the entries that `glob` and `exclude` let through. */
export interface GrepTally {
  searched: number;
  binary: number;
  symlinks: number;
}

export interface GrepMatch {
  path: string;
  /** Counts from 1. */
  line: number;
  text: string;
  /** Set when `text` is only the part of a long line around the match. */
  truncated?: true;
  before?: string[];
  after?: string[];
}

export interface GrepResult {
  matches: GrepMatch[];
  tally?: GrepTally;
  /** Set when the search stopped early. Pass it back to go on. */
  cursor?: string;
}

export interface WatchOptions {
  /** Start after this sequence number; by default, now. */
  after?: number;
  /** Include everything below the path; true by default. */
  recursive?: boolean;
  signal?: AbortSignal;
}

export interface FileChange {
  path: string;
  type: "added" | "modified" | "deleted" | "renamed";
  from?: string;
}

/** All that one commit changed under the watched path. */
export interface WatchEvent {
  seq: number;
  time: number;
  actor?: string;
  label?: string;
  exec?: string;
  changes: FileChange[];
}

export interface Watcher extends AsyncIterableIterator<WatchEvent> {
  /** How far the log has been read. As `after`, it resumes with no gap. */
  readonly cursor: number;
  close(): void;
}

export type BatchOperation =
  | ({ op: "writeFile" | "appendFile"; path: string; data: FileData } & Omit<WriteOptions, "signal" | "exec">)
  | ({ op: "mkdir"; path: string } & MkdirOptions)
  | ({ op: "rm"; path: string; ifMatch?: string } & RmOptions)
  | { op: "rmdir"; path: string }
  | { op: "rename" | "link"; from: string; to: string }
  | ({ op: "cp"; from: string; to: string } & CpOptions)
  | { op: "symlink"; target: string; path: string }
  | { op: "chmod"; path: string; mode: number }
  | { op: "utimes"; path: string; atime: TimeLike; mtime: TimeLike }
  | { op: "truncate"; path: string; length?: number };

/** A relative path is resolved against `/workspace`. The class is `Fs` in fs.ts: `new Fs(core, origin)`. */
export interface WorkspaceFs {
  readFile(path: string, options?: ReadOptions & { encoding?: null }): Promise<ReadableStream<Uint8Array>>;
  readFile(path: string, options: TextEncoding | (ReadOptions & { encoding: TextEncoding })): Promise<string>;
  readFile(path: string, options: "bytes" | (ReadOptions & { encoding: "bytes" })): Promise<Uint8Array>;
  writeFile(path: string, data: FileSource, options?: TextEncoding | WriteOptions): Promise<WriteResult>;
  appendFile(path: string, data: FileSource, options?: TextEncoding | WriteOptions): Promise<WriteResult>;
  truncate(path: string, length?: number): Promise<void>;

  stat(path: string, options?: AtOptions): Promise<Stats>;
  lstat(path: string, options?: AtOptions): Promise<Stats>;
  exists(path: string, options?: AtOptions): Promise<boolean>;
  realpath(path: string, options?: AtOptions): Promise<string>;
  readlink(path: string, options?: AtOptions): Promise<string>;
  readdir(path: string, options?: ReaddirOptions & { withFileTypes?: false }): Promise<string[]>;
  readdir(path: string, options: ReaddirOptions & { withFileTypes: true }): Promise<Dirent[]>;

  /** With `recursive`, resolves to the first directory that it made. */
  mkdir(path: string, options?: number | MkdirOptions): Promise<string | undefined>;
  rm(path: string, options?: RmOptions & { ifMatch?: string }): Promise<void>;
  rmdir(path: string): Promise<void>;
  unlink(path: string): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  cp(from: string, to: string, options?: CpOptions): Promise<void>;
  symlink(target: string, path: string): Promise<void>;
  link(from: string, to: string): Promise<void>;
  chmod(path: string, mode: number | string): Promise<void>;
  utimes(path: string, atime: TimeLike, mtime: TimeLike): Promise<void>;
  lutimes(path: string, atime: TimeLike, mtime: TimeLike): Promise<void>;

  find(path?: string, options?: string | FindOptions): Promise<FindResult>;
  grep(pattern: string | RegExp, path?: string, options?: GrepOptions): Promise<GrepResult>;
  watch(path?: string, options?: WatchOptions): Watcher;
  /** All of the operations become one revision, or none of them happens. */
  batch(operations: BatchOperation[], options?: Pick<WriteOptions, "exec">): Promise<{ rev: number }>;
}
