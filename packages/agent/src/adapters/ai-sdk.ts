/** `durable-workspace/agent/ai-sdk`: version 7 of the Vercel AI SDK. Its types are matched by their shape. */
import { FILE_ENCODINGS, linesOf, showText } from "../../../core/src/text.ts";
import type { ExecHandle, FileType } from "../../../workspace/src/index.ts";
import { type AiSdkTool, aiToolsOf } from "../ai-sdk.ts";
import { wholeAt } from "../bounds.ts";
import { outputOf } from "../exec/report.ts";
import { finish } from "../exec/run.ts";
import { unlessMissing } from "../paths.ts";
import { bytesFor } from "../text/stored.ts";
import { ToolError } from "../tool.ts";
import { ABOUT, type AdapterOptions, inputPipe, Turn, type WorkspaceSource } from "./turn.ts";
import { type TurnToolOptions, turnTools } from "./turn-tools.ts";

export type { AdapterOptions, TurnToolOptions, WorkspaceSource };

type FilePart = { type: "file"; mediaType: string; data: { type: "data"; data: string } };

/** For `tools`. */
export async function aiSdkTools(
  workspace: WorkspaceSource,
  options: TurnToolOptions,
): Promise<Record<string, AiSdkTool<FilePart>>> {
  const tools = await turnTools("aiSdkTools", workspace, options);
  return aiToolsOf(
    tools,
    ({ mediaType, data }): FilePart => ({ type: "file", mediaType, data: { type: "data", data } }),
  );
}

interface Place {
  path: string;
  abortSignal?: AbortSignal;
}

interface Command {
  command: string;
  workingDirectory?: string;
  env?: Record<string, string>;
  abortSignal?: AbortSignal;
}

export interface SandboxProcess {
  stdout: ReadableStream<Uint8Array>;
  stderr: ReadableStream<Uint8Array>;
  wait(): Promise<{ exitCode: number }>;
  kill(): Promise<void>;
}
type WithInput = SandboxProcess & { stdin: WritableStream<Uint8Array> };

const orNull = async <T>(work: Promise<T>, codes?: string[]): Promise<T | null> =>
  (await unlessMissing(work, codes)) ?? null;
const kindOf = (type: FileType): "file" | "directory" | "other" =>
  type === "file" || type === "directory" ? type : "other";
const isUtf8 = (label = "utf-8"): boolean => /^utf-?8$/i.test(label);

function encodingOf(label: string) {
  const name = label
    .toLowerCase()
    .replace(/^utf(?=16)/, "utf-")
    .replace(/^(latin1|iso-8859-1)$/, "windows-1252");
  const encoding = FILE_ENCODINGS.find((known) => known === name);
  if (!encoding)
    throw new ToolError("EINVAL", `unknown encoding "${label}"; use ${FILE_ENCODINGS.join(", ")} or latin1`);
  return encoding;
}

/** Each stream attaches by itself when it is first read, so one that nobody reads holds nothing in memory. */
function outputStream(turn: Turn, id: string, name: "stdout" | "stderr"): ReadableStream<Uint8Array> {
  let run: (ExecHandle<Uint8Array> & Partial<Disposable>) | undefined;
  let reader: ReturnType<typeof readerOf> | undefined;
  const readerOf = (handle: ExecHandle<Uint8Array>) => handle.getReader();
  return new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        run ??= await (await turn.view()).shell.get(id);
        reader ??= readerOf(run);
        for (let step = await reader.read(); !step.done; step = await reader.read()) {
          if (step.value.name === "exit" || step.value.name !== name) continue;
          if (step.value.skipped)
            controller.enqueue(new TextEncoder().encode(`\n[${step.value.skipped} bytes were not stored]\n`));
          return controller.enqueue(step.value.value);
        }
        run[Symbol.dispose]?.();
        controller.close();
      },
      async cancel() {
        await reader?.cancel();
        run?.[Symbol.dispose]?.();
      },
    },
    { highWaterMark: 0 },
  );
}

/** For `experimental_sandbox`. */
export function aiSdkSandbox(workspace: WorkspaceSource, options: AdapterOptions) {
  const turn = new Turn("aiSdkSandbox", workspace, options);
  const write = ({
    path,
    content,
    abortSignal,
  }: Place & { content: string | Uint8Array | ReadableStream<Uint8Array> }) =>
    turn.write(path, content, { signal: abortSignal });

  function spawn(given: Command & { stdin: true }): Promise<WithInput>;
  function spawn(given: Command & { stdin?: boolean }): Promise<SandboxProcess>;
  async function spawn({
    command,
    workingDirectory: cwd,
    env,
    abortSignal: signal,
    stdin,
  }: Command & { stdin?: boolean }) {
    const input = stdin ? inputPipe() : undefined;
    const run = await turn.spawn(command, { cwd, env, signal, stdin: input?.stdin });
    let isOver = false;
    const ended = finish(run, signal).finally(() => {
      isOver = true;
    });
    // A failure is for whoever calls `wait`, and nobody need call it.
    void Promise.allSettled([ended]);
    return {
      stdout: outputStream(turn, run.id, "stdout"),
      stderr: outputStream(turn, run.id, "stderr"),
      ...(input && {
        stdin: new WritableStream<Uint8Array>({ write: input.write, close: input.close, abort: input.close }),
      }),
      async wait() {
        const { exitCode } = await ended;
        signal?.throwIfAborted();
        return { exitCode };
      },
      kill: async () => (isOver ? undefined : run.kill()),
    };
  }

  return {
    description: ABOUT,
    readFile: async ({ path, abortSignal }: Place) => orNull((await turn.fs()).readFile(path, { signal: abortSignal })),
    readBinaryFile: async ({ path, abortSignal }: Place) =>
      orNull((await turn.fs()).readFile(path, { encoding: "bytes", signal: abortSignal })),
    async readTextFile({
      path,
      encoding = "utf-8",
      startLine = 1,
      endLine,
    }: Place & { encoding?: string; startLine?: number; endLine?: number }) {
      const named = async (): Promise<string> =>
        showText(await (await turn.fs()).readFile(path, "bytes"), encodingOf(encoding));
      const text = await orNull(isUtf8(encoding) ? turn.readText(path) : named());
      if (text === null || (startLine === 1 && endLine === undefined)) return text;
      const lines = linesOf(text);
      const range = lines.slice(Math.max(0, startLine - 1), endLine).join("");
      // The SDK's own sandboxes join lines, so a range that stops early has no last ending.
      return endLine !== undefined && endLine <= lines.length ? range.replace(/\r?\n$|\r$/, "") : range;
    },
    writeFile: (given: Place & { content: ReadableStream<Uint8Array> }) => write(given),
    writeBinaryFile: (given: Place & { content: Uint8Array }) => write(given),
    async writeTextFile({ encoding = "utf-8", ...given }: Place & { content: string; encoding?: string }) {
      if (isUtf8(encoding)) return write(given);
      return write({
        ...given,
        content: bytesFor(given.path, given.content, { encoding: encodingOf(encoding), bom: false }, "content"),
      });
    },
    async stat({ path }: Place) {
      const stat = await orNull((await turn.fs()).stat(path));
      return stat && { type: kindOf(stat.type), size: stat.size };
    },
    async listDirectory({ path }: Place) {
      const entries = await orNull((await turn.fs()).readdir(path, { withFileTypes: true }), ["ENOENT"]);
      return (
        entries?.map(({ name, type }) => ({ name, type: type === "symlink" ? type : kindOf(type) }) as const) ?? null
      );
    },
    async deleteFile({ path }: Place) {
      const fs = await turn.changing([path], { follow: false });
      return (await unlessMissing(fs.unlink(path).then(() => true))) ?? false;
    },
    spawn,
    async run({
      command,
      workingDirectory: cwd,
      env,
      abortSignal: signal,
      maxOutputLength,
    }: Command & { maxOutputLength?: number }) {
      const result = await turn.run(command, { cwd, env, signal });
      signal?.throwIfAborted();
      const [stdout, stderr] = [outputOf(result, "stdout"), outputOf(result, "stderr")];
      if (maxOutputLength === undefined) return { exitCode: result.exitCode, stdout, stderr };
      const cut = (text: string): string => text.slice(0, wholeAt(text, maxOutputLength));
      return {
        exitCode: result.exitCode,
        stdout: cut(stdout),
        stderr: cut(stderr),
        stdoutLength: stdout.length,
        stderrLength: stderr.length,
      };
    },
  };
}
