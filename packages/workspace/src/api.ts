/** The types of the whole API, in the object and away from it. */

import type { ArchiveApi } from "../../archive/src/types.ts";
import type { ViewOptions } from "../../core/src/origin.ts";
import type { EventsApi, ObjectsApi, ValuesApi } from "../../events/src/types.ts";
import type * as shell from "../../exec/src/shell/types.ts";
import type { GrantsApi } from "../../grants/src/types.ts";
import type { HistoryApi } from "../../history/src/types.ts";
import type { ProjectionsApi, WatchersApi } from "../../live/src/types.ts";
import type { Projected } from "../../live/src/values.ts";
import type { MemoryApi } from "../../memory/src/types.ts";
import type { PortsApi } from "../../ports/src/types.ts";
import type * as fs from "../../vfs/src/types.ts";
import type { GitApi } from "./git/types.ts";
import type { WorkspaceMeter } from "./meter.ts";
import type { WorkspaceStatus } from "./status.ts";
import type { DestroyOptions } from "./tombstone.ts";

/** What a `Workspace`, a stub from `getWorkspace` and a connection from `connect` all are. */
export interface WorkspaceApi {
  readonly fs: fs.WorkspaceFs;
  readonly shell: shell.ShellApi;
  readonly git: GitApi;
  readonly history: HistoryApi;
  readonly archive: ArchiveApi;
  readonly events: EventsApi;
  readonly objects: ObjectsApi;
  readonly values: ValuesApi;
  readonly memory: MemoryApi;
  readonly projections: ProjectionsApi;
  /** A handler is code in the object, so a watcher is registered there. */
  readonly watchers: Omit<WatchersApi, "register">;
  readonly ports: PortsApi;
  readonly grants: GrantsApi;
  /** The same workspace, with each commit and command marked, or with only the rights of a grant. */
  as(options: ViewOptions): WorkspaceApi;
  /** Sets the `title` projection. */
  setTitle(title: string): Promise<Projected<string | null>>;
  /** Starts a backend now, so that its first command does not wait. */
  ready(backend?: string): Promise<void>;
  /** Resolves once the backend sees every change so far. */
  push(backend?: string): Promise<void>;
  /** Resolves once all that was written on the backend so far is committed. */
  pull(backend?: string): Promise<void>;
  status(): Promise<WorkspaceStatus>;
  /** What it has used over its life. */
  meter(): Promise<WorkspaceMeter>;
  /** Stops the backends and the watchers, and the files stay. On a connection it ends only the connection. */
  close(): Promise<void>;
  /** Removes all that the workspace stores. The next call finds a new, empty one, unless this is `permanent`. */
  destroy(options?: DestroyOptions): Promise<void>;
}

type NamesOf<Key extends keyof WorkspaceApi> = WorkspaceApi[Key] extends (...args: never) => unknown
  ? Key
  : `${Key}.${keyof WorkspaceApi[Key] & string}`;

/** The table of calls has exactly these, so a method that is not declared there does not compile. */
export type CallName =
  | Exclude<{ [Key in keyof WorkspaceApi]: NamesOf<Key> }[keyof WorkspaceApi], "as">
  | "watchers.register"
  | "history._peer";

/** A stream of objects cannot cross Workers RPC, so the caller asks for each event. */
export interface RemoteExecHandle<Value> extends Pick<shell.ExecHandle<Value>, "id" | "result" | "kill"> {
  next(): Promise<IteratorResult<shell.ExecEvent<Value>, undefined>>;
}

export interface RemoteShell extends Omit<shell.ShellApi, "exec" | "get" | "terminal"> {
  terminal<E extends shell.ExecEncoding = undefined>(
    options?: shell.TerminalOptions<E>,
  ): Promise<RemoteExecHandle<shell.ExecOutput<E>> & shell.TerminalControls & Disposable>;
  exec<E extends shell.ExecEncoding = undefined>(
    command: string | string[],
    options?: Omit<shell.ExecOptions<E>, "signal">,
  ): Promise<RemoteExecHandle<shell.ExecOutput<E>> & Disposable>;
  get<E extends shell.ExecEncoding = undefined>(
    id: string,
    options?: shell.AttachOptions<E>,
  ): Promise<RemoteExecHandle<shell.ExecOutput<E>> & Disposable>;
}

export interface RemoteWatcher {
  next(): Promise<IteratorResult<fs.WatchEvent>>;
  close(): Promise<void>;
}

export interface RemoteFs extends Omit<fs.WorkspaceFs, "stat" | "lstat" | "readdir" | "find" | "watch"> {
  stat(path: string, options?: fs.AtOptions): Promise<fs.StatData>;
  lstat(path: string, options?: fs.AtOptions): Promise<fs.StatData>;
  readdir(path: string, options?: fs.ReaddirOptions & { withFileTypes?: false }): Promise<string[]>;
  readdir(path: string, options: fs.ReaddirOptions & { withFileTypes: true }): Promise<fs.DirentData[]>;
  find(path?: string, options?: string | fs.FindOptions): Promise<{ entries: fs.DirentData[]; cursor?: string }>;
  watch(path?: string, options?: fs.WatchOptions): Promise<RemoteWatcher>;
}

/** What `object.stub()` gives: the part of the API that Workers RPC can carry. `getWorkspace` adds the rest. */
export interface WorkspaceStub extends Omit<WorkspaceApi, "fs" | "shell" | "as"> {
  readonly fs: RemoteFs;
  readonly shell: RemoteShell;
  as(options: ViewOptions): WorkspaceStub;
}

export type ResumingHandle<Value> = shell.ExecHandle<Value> & RemoteExecHandle<Value> & Disposable;
export type ResumingWatcher = RemoteWatcher & fs.Watcher & Disposable;

/** What `getWorkspace` and `connect` give. It is a `WorkspaceApi`, and also a `WorkspaceStub`. */
export interface RemoteWorkspace extends Omit<WorkspaceApi, "fs" | "shell" | "as">, Disposable {
  readonly fs: Omit<fs.WorkspaceFs, "watch"> & {
    /** Use it at once, or await it to learn that it has started. */
    watch(path?: string, options?: fs.WatchOptions): ResumingWatcher & Promise<ResumingWatcher>;
  };
  readonly shell: Omit<shell.ShellApi, "exec" | "get" | "terminal"> & {
    terminal<E extends shell.ExecEncoding = undefined>(
      options?: shell.TerminalOptions<E>,
    ): Promise<ResumingHandle<shell.ExecOutput<E>> & shell.TerminalControls>;
    exec<E extends shell.ExecEncoding = undefined>(
      command: string | string[],
      options?: shell.ExecOptions<E>,
    ): Promise<ResumingHandle<shell.ExecOutput<E>>>;
    get<E extends shell.ExecEncoding = undefined>(
      id: string,
      options?: shell.AttachOptions<E>,
    ): Promise<ResumingHandle<shell.ExecOutput<E>>>;
  };
  as(options: ViewOptions): RemoteWorkspace;
}
