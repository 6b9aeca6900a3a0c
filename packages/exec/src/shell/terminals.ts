/** The calls for terminals. A terminal is a command on a daemon whose input and output are a pseudo-terminal. */
import type { Access } from "../../../core/src/access.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { Backend, TerminalSize } from "../backend.ts";
import type { Backends } from "./backends.ts";
import { checkControl } from "./callers.ts";
import type { ExecRecord } from "./exec-table.ts";
import type * as api from "./types.ts";
import { bytesOf, randomId, typist } from "./typist.ts";

const SHELL = ["bash", "-i"];
const USUAL_SIZE: TerminalSize = { cols: 80, rows: 24 };
/** One that somebody forgot would keep its container up for ever. */
const DEFAULT_TIMEOUT_MS = 12 * 3_600_000;

export type StartOptions<E extends api.ExecEncoding = api.ExecEncoding> = api.ExecOptions<E> & { pty?: TerminalSize };

/** The shell, as one caller sees it. */
export interface TerminalHost extends Pick<api.ShellApi, "get"> {
  exec<E extends api.ExecEncoding>(
    command: string | string[],
    options: StartOptions<E>,
  ): Promise<api.ExecHandle<api.ExecOutput<E>>>;
  has(id: string): boolean;
  /** Throws for a command that the caller cannot see. */
  record(id: string): ExecRecord;
  /** The backend that a session began on. */
  homeOf(session: string): string | undefined;
}

export function terminalCalls(
  shell: TerminalHost,
  places: Backends,
  access: Access,
): Pick<api.ShellApi, "terminal" | "write" | "resize"> {
  /** Undefined once the terminal has ended. */
  function backendOf(id: string): [exec: string, backend: Backend | undefined] {
    const record = shell.record(id);
    checkControl(record, access);
    if (!record.start.terminal) throw new WorkspaceError("EINVAL", `command "${id}" is not a terminal`);
    return [access.commandId(id), record.outcome ? undefined : places.named(record.start.backend)];
  }

  async function write(id: string, data: string | Uint8Array, place?: api.InputPlace): Promise<void> {
    const [exec, backend] = backendOf(id);
    await backend?.type?.(exec, bytesOf(data), place?.writer ?? randomId(), place?.offset ?? 0);
  }

  async function resize(id: string, size: TerminalSize): Promise<void> {
    const [exec, backend] = backendOf(id);
    await backend?.resize?.(exec, size);
  }

  function firstDaemon(): string {
    const backend = places.all().find((one) => one.type);
    if (backend) return backend.id;
    throw new WorkspaceError("NO_BACKEND", "a terminal needs a container, or a wsd that is attached with --backend");
  }

  async function terminal<E extends api.ExecEncoding = undefined>(
    given: api.TerminalOptions<E> = {},
  ): Promise<api.TerminalHandle<api.ExecOutput<E>>> {
    const { command, cols, rows, timeoutMs = DEFAULT_TIMEOUT_MS, ...options } = given;
    const { id, session, encoding } = options;
    const pty = { cols: cols ?? USUAL_SIZE.cols, rows: rows ?? USUAL_SIZE.rows };
    const isOpen = id !== undefined && shell.has(id);
    const place = (): string => options.backend ?? (session && shell.homeOf(session)) ?? firstDaemon();
    const handle =
      isOpen && command === undefined
        ? await shell.get(id, { encoding })
        : await shell.exec(command ?? SHELL, { ...options, timeoutMs, pty, backend: isOpen ? undefined : place() });
    backendOf(handle.id);
    if (isOpen && cols && rows) await resize(id, pty);
    return Object.assign(handle, {
      write: typist((data, at) => write(handle.id, data, at)),
      resize: (size: TerminalSize) => resize(handle.id, size),
    });
  }

  return { terminal, write, resize };
}
