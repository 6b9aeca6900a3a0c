/** The public types of `workspace.shell`. docs/commands.md explains them. */
import type { Revision } from "../../../dofs/src/index.ts";

/** Text with "utf8", and otherwise bytes. */
export type ExecEncoding = "utf8" | undefined;
export type ExecOutput<E extends ExecEncoding> = E extends "utf8" ? string : Uint8Array;

export interface ExecOptions<E extends ExecEncoding = ExecEncoding> {
  /** A backend's id, or "auto" for the first backend that can run the whole script. */
  backend?: string;
  /** A second `exec` with this id attaches to the first, and runs nothing. */
  id?: string;
  cwd?: string;
  /** Never stored or logged, like `stdin`. */
  env?: Record<string, string>;
  stdin?: string | Uint8Array | ReadableStream<Uint8Array>;
  encoding?: E;
  timeoutMs?: number;
  /** Kills the command. */
  signal?: AbortSignal;
}

export type ChooseOptions = Pick<ExecOptions, "cwd" | "env">;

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
}

/** Reading the stream is optional, and cancelling it leaves the command running. */
export type ExecHandle<Value = string | Uint8Array> = ReadableStream<ExecEvent<Value>> & {
  readonly id: string;
  result(): Promise<ExecResult<Value>>;
  /** Sends SIGTERM unless told otherwise. */
  kill(signal?: string): Promise<void>;
};

export interface ExecInfo {
  id: string;
  /** Cut short if it is long. */
  command: string | string[];
  backend: string;
  cwd: string;
  actor?: string;
  label?: string;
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
  /** The commands that run, newest first. */
  list(options?: ListOptions): Promise<ExecInfo[]>;
  /** The default comes first. */
  backends(): Promise<BackendInfo[]>;
}
