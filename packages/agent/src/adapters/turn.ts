/** What every adapter stands on: the workspace as the present turn sees it, with files and commands as the tools have them. */
import * as z from "zod";
import { checkOptions } from "../../../core/src/options.ts";
import { readText, wellFormed } from "../../../core/src/text.ts";
import type { WorkspaceApi } from "../../../workspace/src/api.ts";
import type { ExecEncoding, ExecOptions, ExecResult, WorkspaceFs, WriteOptions } from "../../../workspace/src/index.ts";
import { DEFAULT_BUDGET } from "../bounds.ts";
import { BACKGROUND_TIMEOUT_MS, DEFAULT_TIMEOUT_MS, finish, readyBackend } from "../exec/run.ts";
import { writablePlace } from "../paths.ts";
import { inputRefusal, refusal, withNearMatches } from "../refusal.ts";
import { bytesFor, storedText } from "../text/stored.ts";
import type { ToolDefinition } from "../tool.ts";

/** A function is called at the first use, for a class field that cannot await. */
export type WorkspaceSource = WorkspaceApi | (() => WorkspaceApi | Promise<WorkspaceApi>);

export interface TurnOptions {
  /** Marks the turn's changes, for `history.undo({ label })`. A function is asked at each call, so that one agent can serve many turns. */
  label: string | (() => string | undefined);
}

export interface AdapterOptions extends TurnOptions {
  /** Where commands run. By default, the first backend that can run each script. */
  backend?: string;
  /** Added to each command's environment. */
  env?: Record<string, string>;
  /** For a command that the framework gives no limit: 10 minutes, or an hour if it may be left running. */
  timeoutMs?: number;
}

const label = z.union(
  [z.string().min(1), z.custom((value) => typeof value === "function")],
  "name the turn, so that it can be undone",
);
const OPTIONS = z.strictObject({
  label,
  backend: z.string().optional(),
  env: z.record(z.string(), z.string()).optional(),
  timeoutMs: z.int().min(1).optional(),
} satisfies Record<keyof AdapterOptions, z.ZodType>);

export const ABOUT =
  "A durable workspace. Its files are under /workspace, and only there. Commands are bash scripts that start there; use relative paths in them.";

type CommandOptions<E extends ExecEncoding> = Pick<
  ExecOptions<E>,
  "cwd" | "env" | "timeoutMs" | "signal" | "stdin" | "encoding"
>;

export class Turn {
  private opened: WorkspaceApi | undefined;
  private latest: { label: string; view: WorkspaceApi } | undefined;

  constructor(
    call: string,
    private readonly source: WorkspaceSource,
    private readonly options: AdapterOptions,
  ) {
    checkOptions(call, OPTIONS, options);
  }

  async view(): Promise<WorkspaceApi> {
    const { source, options } = this;
    const label = typeof options.label === "function" ? options.label() : options.label;
    this.opened ??= typeof source === "function" ? await source() : source;
    if (label === undefined) return this.opened;
    if (this.latest?.label !== label) this.latest = { label, view: this.opened.as({ label }) };
    return this.latest.view;
  }

  async fs(): Promise<WorkspaceFs> {
    return (await this.view()).fs;
  }

  /** The files, once it is known that a command would see a change at each of these paths. */
  async changing(paths: string[], options?: { follow: boolean }): Promise<WorkspaceFs> {
    const fs = await this.fs();
    for (const path of paths) await writablePlace(fs, path, options);
    return fs;
  }

  /** In whatever encoding it has, with its own line ends. */
  async readText(path: string): Promise<string> {
    const bytes = await (await this.fs()).readFile(path, "bytes");
    return wellFormed(readText(bytes)?.text ?? new TextDecoder().decode(bytes));
  }

  /** Text keeps the encoding and the BOM that `readText` took off. Missing parents are made unless `recursive` is false. */
  async write(
    path: string,
    data: string | Uint8Array | ReadableStream<Uint8Array>,
    options: WriteOptions = {},
  ): Promise<void> {
    const fs = await this.changing([path]);
    let content = data;
    if (typeof data === "string") {
      const { encoding, bom } = (await storedText(fs, path))?.format ?? { encoding: "utf-8", bom: false };
      const format = { encoding, bom: bom && options.flag !== "a" && !data.startsWith("\ufeff") };
      content = bytesFor(path, wellFormed(data), format, "the text");
    }
    await fs.writeFile(path, content, { ...options, recursive: options.recursive ?? true });
  }

  /** Starts a command that may be left running. The signal is the caller's to watch from then on. */
  async spawn<E extends ExecEncoding = undefined>(
    command: string,
    { signal, ...given }: CommandOptions<E>,
    usualMs = BACKGROUND_TIMEOUT_MS,
  ) {
    const view = await this.view();
    const env = { ...this.options.env, ...given.env };
    const backend = await readyBackend(view, command, { backend: this.options.backend, cwd: given.cwd, env, signal });
    return view.shell.exec<E>(command, {
      ...given,
      backend,
      env,
      timeoutMs: given.timeoutMs || this.options.timeoutMs || usualMs,
    });
  }

  async run(command: string, options: Omit<CommandOptions<"utf8">, "encoding"> = {}): Promise<ExecResult<string>> {
    return finish(await this.spawn(command, { ...options, encoding: "utf8" }, DEFAULT_TIMEOUT_MS), options.signal);
  }

  /** Does the work of one of our tools, and fails as it would. */
  async tool<Input, Output extends object>(
    tool: ToolDefinition<Input, Output>,
    given: object,
    budget = DEFAULT_BUDGET,
  ): Promise<Output> {
    const workspace = await this.view();
    const parsed = tool.input.safeParse(given);
    if (!parsed.success) throw inputRefusal(tool.name, parsed.error);
    try {
      return await tool.run(parsed.data, { workspace, budget });
    } catch (error) {
      throw await withNearMatches(refusal(error), given, workspace);
    }
  }
}

/** A command's input, and the end that a framework writes to. */
export function inputPipe(): {
  stdin: ReadableStream<Uint8Array>;
  write(data: Uint8Array | string): void;
  close(): void;
} {
  let controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  const stdin = new ReadableStream<Uint8Array>({
    start: (given) => {
      controller = given;
    },
    cancel: () => {
      controller = undefined;
    },
  });
  return {
    stdin,
    write(data) {
      if (!controller) throw new Error("the command takes no more input");
      controller.enqueue(typeof data === "string" ? new TextEncoder().encode(data) : data);
    },
    close() {
      controller?.close();
      controller = undefined;
    },
  };
}
