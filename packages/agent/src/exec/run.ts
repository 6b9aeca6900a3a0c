/** Starts commands and waits for them, in the ways that work in the object, on a stub and over a connection alike. */
import { errorCode } from "../../../core/src/errors.ts";
import type { RemoteExecHandle } from "../../../workspace/src/api.ts";
import type { ExecOptions, ExecResult } from "../../../workspace/src/index.ts";
import type { ToolWorkspace } from "../tool.ts";

export const DEFAULT_TIMEOUT_MS = 10 * 60_000;
/** A command keeps its container up, and billed, so a server that is forgotten must end too. */
export const BACKGROUND_TIMEOUT_MS = 60 * 60_000;

export type Running<Value> = Pick<RemoteExecHandle<Value>, "id" | "result" | "kill"> & Partial<Disposable>;
export type StartOptions = Pick<ExecOptions, "backend" | "cwd" | "env" | "timeoutMs" | "session" | "signal">;

/** The backend that a command will run on, started. With none named, the first that can run all of it. */
export async function readyBackend(workspace: ToolWorkspace, command: string, options: StartOptions): Promise<string> {
  const { cwd, env, session, signal } = options;
  const named = options.backend === "auto" ? undefined : options.backend;
  const backend = named ?? (await workspace.shell.choose(command, { cwd, env, session }));
  // A signal cannot cross RPC, and a call that is cancelled while a container starts must run nothing.
  await workspace.ready(backend);
  signal?.throwIfAborted();
  return backend;
}

export async function start(
  workspace: ToolWorkspace,
  command: string,
  options: StartOptions,
): Promise<Running<string>> {
  const { signal: _, ...rest } = options;
  const backend = await readyBackend(workspace, command, options);
  return workspace.shell.exec(command, { ...rest, backend, encoding: "utf8" });
}

/** Settles as `work` does, and calls `onAbort` meanwhile if the signal aborts. If that fails, so does this. */
async function watching<T>(
  work: Promise<T>,
  signal: AbortSignal | undefined,
  onAbort: () => Promise<void>,
): Promise<T> {
  let listener = (): void => {};
  const failure = new Promise<never>((_, reject) => {
    listener = () => void onAbort().catch(reject);
  });
  signal?.addEventListener("abort", listener);
  if (signal?.aborted) listener();
  try {
    return await Promise.race([work, failure]);
  } finally {
    signal?.removeEventListener("abort", listener);
  }
}

/** The signal kills the command. A handle that came over RPC is disposed, or it would keep the object awake. */
export async function finish<Value>(run: Running<Value>, signal?: AbortSignal): Promise<ExecResult<Value>> {
  try {
    return await watching(run.result(), signal, () => run.kill());
  } finally {
    run[Symbol.dispose]?.();
  }
}

/** Whether the command printed the line before it ended or the time was over. The signal ends only the wait. */
export async function printed(
  { shell }: ToolWorkspace,
  id: string,
  line: string | RegExp,
  { signal, ...options }: { after?: number; timeoutMs: number; signal?: AbortSignal },
): Promise<boolean> {
  try {
    await watching(shell.waitFor(id, line, options), signal, async () => signal?.throwIfAborted());
    return true;
  } catch (error) {
    if (errorCode(error) === "TIMEOUT" || errorCode(error) === "EXEC_ENDED") return false;
    throw error;
  }
}

/** Waits until the command ends, for `timeoutMs` at most. */
export async function linger(
  workspace: ToolWorkspace,
  id: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<void> {
  // No command prints this.
  await printed(workspace, id, crypto.randomUUID(), { timeoutMs, signal });
}
