/** The public types of `workspace.shell`. docs/reference/commands.md explains them. */
import type { Revision } from "../../../dofs/src/index.ts";
import type { TerminalSize } from "../../../rpc/src/protocol.ts";

export type { TerminalSize };

/** Text with "utf8", and otherwise bytes. */
export type ExecEncoding = "utf8" | undefined;
export type ExecOutput<E extends ExecEncoding> = E extends "utf8" ? string : Uint8Array;

export interface ExecOptions<E extends ExecEncoding = ExecEncoding> {
  /** A backend's id, or "auto" for the first backend that can run the whole script. */
  backend?: string;
  /** A second `exec` with this id attaches to the first, and runs nothing. */
  id?: string;
  /** Commands with one name share their working folder and exported variables, and stay on one backend. */
  session?: string;
  cwd?: string;
  /** Never stored or logged, like `stdin`. */
  env?: Record<string, string>;
  /** Values to mask in this command's text and output, beside the workspace's own. Never stored. */
  redact?: string[];
  stdin?: string | Uint8Array | ReadableStream<Uint8Array>;
  encoding?: E;
  timeoutMs?: number;
  /** Kills the command. */
  signal?: AbortSignal;
}

export type ChooseOptions = Pick<ExecOptions, "cwd" | "env" | "session">;

export interface AttachOptions<E extends ExecEncoding = ExecEncoding> {
  /** Where the stream starts: at the beginning (the default), with what is new, or after this `seq`. */
  resume?: "full" | "tail" | number;
  encoding?: E;
}

export type ExecEvent<Value = string | Uint8Array> =
  | {
      id: string;
      seq: number;
      name: "stdout" | "stderr";
      value: Value;
      /** The bytes of this stream, just before `value`, that are no longer stored. */
      skipped?: number;
    }
  | { id: string; seq: number; name: "exit"; value: number };

export interface ExecChange {
  path: string;
  type: "added" | "modified" | "deleted" | "renamed";
  from?: string;
}

export interface ExecConflict {
  path: string;
  /** Where the content that did not win can be found. */
  kept: string;
}

export interface OutputCut {
  /** An index into the result's text or bytes. */
  at: number;
  /** How many bytes are missing there. */
  bytes: number;
}

export interface SessionResult {
  /** Where the session's next command starts. */
  cwd: string;
  /** The session has nothing of this command, whose shell was killed or replaced, or exported too much. */
  unsaved?: true;
}

export interface ExecResult<Value = string | Uint8Array> {
  id: string;
  /** Where it ran. */
  backend: string;
  exitCode: number;
  stdout: Value;
  stderr: Value;
  /** A revision that holds all that the command wrote. */
  rev: Revision;
  /** The first of them, if there are fewer here than `changeCount` says. */
  changes: ExecChange[];
  changeCount: number;
  /** The backend could not tell who made some changes, so `changes` may lack some, and undo refuses. */
  uncertain?: true;
  conflicts: ExecConflict[];
  timedOut?: true;
  truncated?: { stdout?: OutputCut; stderr?: OutputCut };
  /** Present if the command had a `session`. */
  session?: SessionResult;
}

/** Reading the stream is optional, and cancelling it leaves the command running. */
export type ExecHandle<Value = string | Uint8Array> = ReadableStream<ExecEvent<Value>> & {
  readonly id: string;
  result(): Promise<ExecResult<Value>>;
  /** Sends SIGTERM unless told otherwise. */
  kill(signal?: string): Promise<void>;
};

export interface TerminalOptions<E extends ExecEncoding = ExecEncoding>
  extends Omit<ExecOptions<E>, "stdin" | "signal">,
    Partial<TerminalSize> {
  /** The default is an interactive bash. */
  command?: string | string[];
}

export interface TerminalControls {
  /** Types into the terminal. Ctrl-C is "\x03". */
  write(data: string | Uint8Array): Promise<void>;
  resize(size: TerminalSize): Promise<void>;
}

/** All of its output is `stdout`. */
export type TerminalHandle<Value = string | Uint8Array> = ExecHandle<Value> & TerminalControls;

/** Where some input stands in all that one writer sends. The terminal drops what it has had already. */
export interface InputPlace {
  writer: string;
  offset: number;
}

export interface ExecInfo {
  id: string;
  /** Cut short if it is long. */
  command: string | string[];
  backend: string;
  cwd: string;
  actor?: string;
  label?: string;
  terminal?: true;
  status: "running" | "exited" | "failed";
  /** The `seq` of its latest output. */
  seq: number;
  /** Milliseconds since 1970. */
  startedAt: number;
  endedAt?: number;
  exitCode?: number;
  changeCount?: number;
  uncertain?: true;
  error?: { code: string; message: string };
}

export interface LogsOptions<E extends ExecEncoding = ExecEncoding> {
  /** The `seq` of an earlier answer, for only what came since. */
  after?: number;
  encoding?: E;
}

/** A command's entry, with its output up to the entry's `seq`. */
export type ExecLogs<Value = string | Uint8Array> = ExecInfo &
  Pick<ExecResult<Value>, "stdout" | "stderr" | "truncated">;

export interface WaitForOptions {
  /** Only lines after this `seq`. By default, those that were printed before the call count too. */
  after?: number;
  /** The default is a minute. The command runs on after it. */
  timeoutMs?: number;
}

export interface MatchedLine {
  name: "stdout" | "stderr";
  /** Without its line end and its colours. */
  line: string;
  seq: number;
}

export interface ListOptions {
  /** Also the commands that are over. */
  all?: boolean;
  limit?: number;
}

export interface BackendInfo {
  id: string;
  description: string;
}

export interface ShellApi {
  /** Runs a bash script or an argument vector. Resolves once the backend is up, without waiting for the command. */
  exec<E extends ExecEncoding = undefined>(
    command: string | string[],
    options?: ExecOptions<E>,
  ): Promise<ExecHandle<ExecOutput<E>>>;
  /** The id of the backend that `backend: "auto"` would take now. It runs nothing, and starts no container. */
  choose(command: string | string[], options?: ChooseOptions): Promise<string>;
  get<E extends ExecEncoding = undefined>(id: string, options?: AttachOptions<E>): Promise<ExecHandle<ExecOutput<E>>>;
  info(id: string): Promise<ExecInfo>;
  /** What a command has printed so far. It never waits. */
  logs<E extends ExecEncoding = undefined>(id: string, options?: LogsOptions<E>): Promise<ExecLogs<ExecOutput<E>>>;
  /** The first line of output that holds the text, or matches the pattern. Fails with TIMEOUT or EXEC_ENDED. */
  waitFor(id: string, line: string | RegExp, options?: WaitForOptions): Promise<MatchedLine>;
  /** Opens a pseudo-terminal on a daemon. With the `id` of one that is there, it attaches to that. */
  terminal<E extends ExecEncoding = undefined>(options?: TerminalOptions<E>): Promise<TerminalHandle<ExecOutput<E>>>;
  /** Types into a terminal. */
  write(id: string, data: string | Uint8Array, place?: InputPlace): Promise<void>;
  resize(id: string, size: TerminalSize): Promise<void>;
  /** The commands that run, newest first. */
  list(options?: ListOptions): Promise<ExecInfo[]>;
  /** The default comes first. */
  backends(): Promise<BackendInfo[]>;
}
