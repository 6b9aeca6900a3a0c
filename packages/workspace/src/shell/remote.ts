/** The shell across Workers RPC, which carries byte streams but no stream of objects and no AbortSignal. */
import { fromByteString, toByteString } from "../../../dofs/src/bytes.ts";
import { errorCode, WorkspaceError } from "../errors.ts";
import { createHandle, streamOf } from "./handle.ts";
import type * as api from "./types.ts";

/** Every call names its command, so the caller holds no stub that it would have to dispose of. */
export interface ShellRpc extends Pick<api.ShellApi, "info" | "list" | "backends"> {
  start(command: string | string[], options: Omit<api.ExecOptions, "signal">): Promise<string>;
  /** One line of JSON for each event, with bytes as base64. A failure is the last line. */
  events(id: string, options: api.AttachOptions): Promise<ReadableStream<Uint8Array>>;
  result(id: string, encoding: api.ExecEncoding): Promise<api.ExecResult>;
  kill(id: string, signal?: string): Promise<void>;
}

type Line = api.ExecEvent<string> | { name: "error"; message: string };

export const toBase64 = (bytes: Uint8Array): string => btoa(toByteString(bytes));
export const fromBase64 = (text: string): Uint8Array => fromByteString(atob(text));

export function shellForRpc(shell: api.ShellApi): ShellRpc {
  return {
    start: async (command, options) => (await shell.exec(command, options)).id,
    events: async (id, options) => {
      const handle = await shell.get(id, options);
      return streamOf(() => linesOf(handle));
    },
    result: async (id, encoding) => (await shell.get(id, { encoding })).result(),
    kill: async (id, signal) => (await shell.get(id)).kill(signal),
    info: (id) => shell.info(id),
    list: (options) => shell.list(options),
    backends: () => shell.backends(),
  };
}

export function shellFromRpc(remote: ShellRpc): api.ShellApi {
  const attach = <E extends api.ExecEncoding>(id: string, resume: api.AttachOptions["resume"], encoding?: E) =>
    createHandle({
      id,
      events: () => eventsOf(remote.events(id, { resume, encoding }), Boolean(encoding)),
      result: async () => remote.result(id, encoding),
      kill: async (signal) => remote.kill(id, signal),
    }) as api.ExecHandle<api.ExecOutput<E>>;
  return {
    async exec(command, { signal, ...options } = {}) {
      if (signal?.aborted) throw new WorkspaceError("ABORT_ERR", "the command was aborted before it started");
      const handle = attach(await remote.start(command, options), "full", options.encoding);
      // A kill fails only when the backend is lost, and the result says so.
      const kill = (): void => void handle.kill().catch(() => {});
      if (signal?.aborted) kill();
      else signal?.addEventListener("abort", kill, { once: true });
      return handle;
    },
    async get(id, { resume, encoding } = {}) {
      const { seq } = await remote.info(id);
      return attach(id, resume === "tail" ? seq : resume, encoding);
    },
    info: async (id) => remote.info(id),
    list: async (options) => remote.list(options),
    backends: async () => remote.backends(),
  };
}

async function* linesOf(handle: api.ExecHandle): AsyncGenerator<Uint8Array> {
  const encoder = new TextEncoder();
  const line = (value: unknown): Uint8Array => encoder.encode(`${JSON.stringify(value)}\n`);
  try {
    for await (const event of handle) {
      yield line(event.value instanceof Uint8Array ? { ...event, value: toBase64(event.value) } : event);
    }
  } catch (error) {
    yield line({ name: "error", message: error instanceof Error ? error.message : String(error) });
  }
}

async function* eventsOf(lines: Promise<ReadableStream<Uint8Array>>, asText: boolean): AsyncGenerator<api.ExecEvent> {
  const decoder = new TextDecoder();
  let partial = "";
  for await (const bytes of await lines) {
    const texts = decoder.decode(bytes, { stream: true }).split("\n");
    texts[0] = partial + texts[0];
    partial = texts.pop() ?? "";
    for (const text of texts) {
      const line: Line = JSON.parse(text);
      if (line.name === "error") {
        const code = errorCode(new Error(line.message)) ?? "EIO";
        throw new WorkspaceError(code, line.message.replace(`${code}: `, ""));
      }
      yield line.name === "exit" || asText ? line : { ...line, value: fromBase64(line.value) };
    }
  }
}
