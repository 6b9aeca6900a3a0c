/** The API as it crosses Workers RPC. */

import type { Marks } from "../../core/src/origin.ts";
import type * as shell from "../../exec/src/shell/types.ts";
import { fsForRpc, type RemoteFs } from "./remote-fs.ts";
import type { WorkspaceView } from "./workspace.ts";

/** A stream of objects cannot cross, so the caller asks for each event. */
export interface RemoteExecHandle<Value> extends Pick<shell.ExecHandle<Value>, "id" | "result" | "kill"> {
  next(): Promise<IteratorResult<shell.ExecEvent<Value>, undefined>>;
}

export interface RemoteShell extends Omit<shell.ShellApi, "exec" | "get"> {
  exec<E extends shell.ExecEncoding = undefined>(
    command: string | string[],
    options?: Omit<shell.ExecOptions<E>, "signal">,
  ): Promise<RemoteExecHandle<shell.ExecOutput<E>> & Disposable>;
  get<E extends shell.ExecEncoding = undefined>(
    id: string,
    options?: shell.AttachOptions<E>,
  ): Promise<RemoteExecHandle<shell.ExecOutput<E>> & Disposable>;
}

function handleForRpc<Value>(handle: shell.ExecHandle<Value>): RemoteExecHandle<Value> & Disposable {
  const reader = handle.getReader();
  return {
    id: handle.id,
    result: () => handle.result(),
    kill: (signal) => handle.kill(signal),
    async next() {
      const { done, value } = await reader.read();
      return done ? { done, value: undefined } : { done, value };
    },
    // A reader that left must not hold the command back. If the stream failed, `result()` tells of that.
    [Symbol.dispose]: () => void Promise.allSettled([reader.cancel()]),
  };
}

function shellForRpc(api: shell.ShellApi): RemoteShell {
  return {
    exec: async (...given) => handleForRpc(await api.exec(...given)),
    get: async (...given) => handleForRpc(await api.get(...given)),
    info: api.info,
    list: api.list,
    backends: api.backends,
  };
}

/** `object.stub()` with exact types. Those that Workers derives for RPC keep only a method's last overload. */
export async function getWorkspace(object: { stub(): unknown }): Promise<WorkspaceStub & Disposable> {
  return (await object.stub()) as WorkspaceStub & Disposable;
}

type SameOverRpc =
  | "history"
  | "archive"
  | "events"
  | "memory"
  | "projections"
  | "setTitle"
  | "ports"
  | "ready"
  | "push"
  | "pull"
  | "status"
  | "close"
  | "destroy";

export interface WorkspaceStub extends Pick<WorkspaceView, SameOverRpc> {
  readonly fs: RemoteFs;
  readonly shell: RemoteShell;
  /** A handler is code in the object, so a watcher is registered there. */
  readonly watchers: Omit<WorkspaceView["watchers"], "register">;
  as(marks: Marks): WorkspaceStub;
}

export function stubOf(view: WorkspaceView): WorkspaceStub {
  return {
    get fs() {
      return fsForRpc(view.fs);
    },
    get shell() {
      return shellForRpc(view.shell);
    },
    get history() {
      return view.history;
    },
    get archive() {
      return view.archive;
    },
    get events() {
      return view.events;
    },
    get memory() {
      return view.memory;
    },
    get projections() {
      return view.projections;
    },
    get watchers() {
      const { list, remove } = view.watchers;
      return { list, remove };
    },
    get ports() {
      return view.ports;
    },
    as: (...given) => view.as(...given).stub(),
    setTitle: (...given) => view.setTitle(...given),
    ready: (...given) => view.ready(...given),
    push: (...given) => view.push(...given),
    pull: (...given) => view.pull(...given),
    status: (...given) => view.status(...given),
    close: (...given) => view.close(...given),
    destroy: (...given) => view.destroy(...given),
  };
}
