/** The shell across Workers RPC, which carries functions but no stream of objects and no AbortSignal. */
import { WorkspaceError } from "../errors.ts";
import { createHandle } from "./handle.ts";
import type * as api from "./types.ts";

/** A handle whose events come from `next()`, one for each call. */
export interface RemoteExecHandle<Value = string | Uint8Array>
  extends Pick<api.ExecHandle<Value>, "id" | "result" | "kill"> {
  next(): Promise<IteratorResult<api.ExecEvent<Value>, undefined>>;
  /** Stops reading events. The command goes on. */
  return(): Promise<IteratorResult<api.ExecEvent<Value>, undefined>>;
}

export interface ShellRpc extends Pick<api.ShellApi, "info" | "list" | "backends"> {
  exec<E extends api.ExecEncoding = undefined>(
    command: string | string[],
    options?: Omit<api.ExecOptions<E>, "signal">,
  ): Promise<RemoteExecHandle<api.ExecOutput<E>>>;
  get<E extends api.ExecEncoding = undefined>(
    id: string,
    options?: api.AttachOptions<E>,
  ): Promise<RemoteExecHandle<api.ExecOutput<E>>>;
}

const DONE = { done: true, value: undefined } as const;

export function shellForRpc(shell: api.ShellApi): ShellRpc {
  return {
    exec: async (command, options) => handleForRpc(await shell.exec(command, options)),
    get: async (id, options) => handleForRpc(await shell.get(id, options)),
    info: (id) => shell.info(id),
    list: (options) => shell.list(options),
    backends: () => shell.backends(),
  };
}

/** For the caller's side: gives back handles that are streams, and the `signal` option. */
export function shellFromRpc(remote: ShellRpc): api.ShellApi {
  return {
    async exec(command, { signal, ...options } = {}) {
      if (signal?.aborted) throw new WorkspaceError("ABORT_ERR", "the command was aborted before it started");
      const handle = handleFromRpc(await remote.exec(command, options));
      // A kill fails only when the backend is lost, and the result says so.
      const kill = (): void => void handle.kill().catch(() => {});
      if (signal?.aborted) kill();
      else signal?.addEventListener("abort", kill, { once: true });
      return handle;
    },
    get: async (id, options) => handleFromRpc(await remote.get(id, options)),
    info: async (id) => remote.info(id),
    list: async (options) => remote.list(options),
    backends: async () => remote.backends(),
  };
}

function handleForRpc<Value>(handle: api.ExecHandle<Value>): RemoteExecHandle<Value> {
  const reader = handle.getReader();
  return {
    id: handle.id,
    result: () => handle.result(),
    kill: (signal) => handle.kill(signal),
    async next() {
      const { done, value } = await reader.read();
      return done ? DONE : { done: false, value };
    },
    return: () => reader.cancel().then(() => DONE),
  };
}

function handleFromRpc<Value>(remote: RemoteExecHandle<Value>): api.ExecHandle<Value> {
  return createHandle({
    id: remote.id,
    events: () => remote,
    result: async () => remote.result(),
    kill: async (signal) => remote.kill(signal),
  });
}
