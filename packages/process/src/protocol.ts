/**
 * What the shell (shell/) and the workspace that hosts it (host/) say to each other. Only plain data crosses,
 * so the two may be in different isolates. Paths are absolute, in the shell's view.
 */

import type { Errno } from "../../dofs/src/errors.ts";
import type { Output, Verdict } from "../../exec/src/backend.ts";
import type { SessionEnd, SessionVariables } from "../../rpc/src/session-state.ts";
import type { Instant } from "./time/calendar.ts";

export const MIB = 1024 * 1024;
/** The most that a tool holds whole. It may need several copies, and an isolate has 128 MB. */
export const MAX_DATA_BYTES = 32 * MIB;
/** The most file content or output in one message. */
export const PIECE_BYTES = 4 * MIB;
/** Larger files are read only when asked for. */
export const MAX_PREFETCHED_FILE_BYTES = 256 * 1024;

export interface FileInfo {
  /** File type and permission bits. */
  mode: number;
  size: number;
  nlink: number;
  dev: number;
  ino: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  /** The nanoseconds within the second, which the milliseconds hold only roughly. `timeOf` joins the two. */
  atimeNs: number;
  mtimeNs: number;
  ctimeNs: number;
  /** Where a symlink points. */
  target?: string;
}

export interface Entry extends FileInfo {
  name: string;
}

/** See packed-entries.ts. */
export interface PackedEntries {
  names: string;
  numbers: Float64Array;
  targets: string[];
}

export interface Listing {
  path: string;
  entries: PackedEntries;
  /** False if there are entries after these. */
  done: boolean;
}

/** The small files of a directory, from the name `from` on. */
export interface FileRun {
  directory: string;
  from: string;
}

export interface FileBatch {
  paths: string[];
  sizes: number[];
  /** All the contents, end to end: one buffer crosses much faster than many. */
  bytes: Uint8Array;
  /** How many of the runs were read to their end. */
  finished: number;
}

export interface CopyOptions {
  recursive?: boolean;
  /** Keep exact modes, times, and hard links within the tree. */
  preserve?: boolean;
  /** Copy what the source points to, if it is a symlink. Links below it are copied as links. */
  follow?: boolean;
  /** Leave existing files alone. */
  keep?: boolean;
  /** With `preserve`: copy each name of a hard-linked file as a file of its own. */
  splitLinks?: boolean;
  /** 022 by default. */
  umask?: number;
}

export type Removable = "file" | "directory" | "either" | "tree";

/** Each time may be given in either form. */
export interface AttributeChange {
  mode?: number;
  atimeMs?: number;
  mtimeMs?: number;
  atime?: Instant;
  mtime?: Instant;
}

/**
 * One entry of `Files.writeMany`. The first four make missing parents, and replace what has the name unless that is a
 * directory. They never write through a symlink in the last place. `File` says how a file's bytes are given.
 */
export type Write<File = { bytes: Uint8Array }> = AttributeChange & { path: string } & (
    | ({ type: "file" } & File)
    | { type: "directory" }
    | { type: "symlink"; target: string }
    | { type: "link"; from: string }
    | { type: "remove"; what: Exclude<Removable, "tree"> }
    | { type: "attributes" }
  );

/** A file takes the next `size` bytes of its message, after what `stage` has taken. */
export type PackedWrite = Write<{ size: number; staged?: number }>;

/** Gives a file new content, or adds to it, and makes missing parents. Without `bytes` it removes the file, if any. */
export interface Update {
  path: string;
  bytes?: Uint8Array;
  append?: boolean;
  /** After a removal, the directories below this one that are left empty go too. */
  pruneTo?: string;
}

/** The file ends with these bytes. Without them, there is no such file. */
export interface Expectation {
  path: string;
  ending?: Uint8Array;
}

export interface Failure {
  code: Errno;
  detail: string;
  /** The path leads to this one in /bin or /dev, which only the shell knows. */
  leadsTo?: string;
}

export interface OpenRequest {
  /** Send the first piece, and say when the content changes. */
  reads: boolean;
  /** Given for writing: the mode of the file, if it has to be made. */
  mode?: number;
  /** The name must be free. */
  exclusive?: boolean;
}

export interface Piece {
  bytes: Uint8Array;
  /** Of the whole file. */
  size: number;
}

export interface Opened {
  /** Names the inode, whatever becomes of the path. */
  handle: number;
  info: FileInfo;
  bytes: Uint8Array;
  created: boolean;
  /** The free bytes of the file's volume, if it is opened for writing. */
  room: number;
}

/** A write or a truncation. */
export type Alteration = { at: number | "end"; bytes: Uint8Array } | { size: number };

export interface Altered {
  info: FileInfo;
  room: number;
  /** The files' version right before and after. This file is all that differs between the two. */
  before: number;
  after: number;
}

export interface FileOperations {
  /** Does nothing: its reply's `version` is the answer. */
  check(): void;
  stat(path: string, follow: boolean): FileInfo;
  realpath(path: string): string;
  /** A page of `path`. Then, until `budget` entries are used, whole listings of `others` and of all below. */
  list(path: string, after: string, others: string[], budget: number): Listing[];
  /** The first piece of a file. If there is more, `handle` holds the content still for `readOn`. */
  read(path: string): Promise<{ bytes: Uint8Array; size: number; handle?: number }>;
  readOn(handle: number, offset: number): Promise<Uint8Array>;
  /** At most a piece, of a file of any size. */
  readRange(path: string, offset: number, length: number): Promise<Uint8Array>;
  readMany(runs: FileRun[], maxFiles: number): Promise<FileBatch>;
  /** Adds a piece to content that `write` will finish, so that a large file too appears all at once. */
  stage(path: string, bytes: Uint8Array, handle?: number): Promise<number>;
  write(path: string, bytes: Uint8Array, handle?: number, mode?: number): Promise<void>;
  append(path: string, bytes: Uint8Array): Promise<void>;
  /** Opens a path, or once more what a handle names. */
  open(file: string | number, request: OpenRequest): Promise<Opened>;
  readAt(handle: number, offset: number, length: number): Promise<Piece>;
  statOpen(handle: number): FileInfo;
  /** All in one commit. */
  alter(handle: number, alterations: Alteration[]): Promise<Altered>;
  writeMany(writes: PackedWrite[], bytes: Uint8Array): Promise<(FileInfo | Failure | undefined)[]>;
  /** All in one commit. It changes nothing if a path is not as expected, and then gives that path. */
  update(updates: Update[], expected: Expectation[]): Promise<string | undefined>;
  /** Makes an empty file or directory, by the type in `mode`. The name must be free. */
  create(path: string, mode: number): Promise<void>;
  makeDirectories(path: string): Promise<void>;
  symlink(target: string, path: string, replace: boolean): Promise<void>;
  link(from: string, path: string, replace: boolean): Promise<void>;
  remove(path: string, what: Removable): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  copy(from: string, to: string, options: CopyOptions): Promise<void>;
  setAttributes(path: string, change: AttributeChange, follow?: boolean): Promise<void>;
}

export type Operation = keyof FileOperations;
export type Arguments<Op extends Operation> = Parameters<FileOperations[Op]>;
export type Outcome<Op extends Operation> = Awaited<ReturnType<FileOperations[Op]>>;

/** A refusal is a value, since workerd logs whatever is thrown across RPC and may drop its code. */
export type Reply<Value> = ({ value: Value } | Failure) & {
  version: number;
  /** The handles whose content is no longer what was read through them. */
  changed?: number[];
};

export interface FileHost {
  /** `version` grows with every change to the files, whoever made it. `closed` handles ride along, to save a call. */
  files<Op extends Operation>(operation: Op, args: Arguments<Op>, closed?: number[]): Promise<Reply<Outcome<Op>>>;
}

export interface HttpRequest {
  url: string;
  method: string;
  headers: [string, string][];
  body?: Uint8Array;
  followRedirects: boolean;
  timeoutMs?: number;
  /** Take a response of any size, a piece at a time. */
  inPieces?: boolean;
}

/** Asks for the next piece of a response, by the `rest` of the last. */
export interface HttpContinuation {
  rest: number;
}

export interface HttpResponse {
  url: string;
  status: number;
  statusText: string;
  headers: Record<string, string>;
  body: Uint8Array;
  /** Given while more may follow. */
  rest?: number;
}

/** All that one command can reach. */
export interface ShellHost extends FileHost {
  /** The next piece of standard input, or null at its end. */
  input(): Promise<Uint8Array | null>;
  output(output: Output[]): Promise<void>;
  request(request: HttpRequest | HttpContinuation): Promise<HttpResponse | { error: string }>;
  /** Whether `request` would take this URL. */
  allows(url: string): Promise<boolean>;
  /** Resolves when the command is killed, times out or is over. */
  stopped(): Promise<void>;
  /** The number of the next signal, or null once the command is over. Before the first call, a signal stops it. */
  nextSignal(): Promise<number | null>;
}

export interface Ending {
  exitCode: number;
  /** What was not yet sent. Stored together with the exit, it saves a wait for the disk. */
  output: Output[];
  session?: SessionEnd;
}

export interface Job {
  command: string | string[];
  cwd: string;
  env: Record<string, string>;
  session?: SessionVariables;
  hasInput: boolean;
  network: boolean;
  /** What to say after "command not found". */
  advice: string;
}

/** The shell, as its host calls it. */
export interface RemoteShell {
  run(job: Job, host: ShellHost): Promise<Ending>;
  /** Reads the script, and the scripts that it names, and runs nothing. */
  judge(job: Job, host: ShellHost): Promise<Verdict>;
}
