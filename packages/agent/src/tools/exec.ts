import { z } from "zod";
import type { BackendInfo, ExecResult } from "../../../workspace/src/index.ts";
import { leading, wholeAt } from "../bounds.ts";
import { defineTool, pathField, type ToolDefinition, type ToolWorkspace } from "../tool.ts";

const DEFAULT_TIMEOUT_MS = 10 * 60_000;
const CHANGES_SHOWN = 50;
const OUTPUT_PATH = /^exec:\/\/(.+)\/(stdout|stderr)$/;

type Stream = "stdout" | "stderr";

interface Running {
  result(): Promise<ExecResult<string>>;
  kill(): Promise<void>;
}

/** A handle that came over RPC is disposed, or it would keep the object awake. */
async function finish(run: Running & Partial<Disposable>, signal?: AbortSignal): Promise<ExecResult<string>> {
  let kill = (): void => {};
  const failedKill = new Promise<never>((_, reject) => {
    kill = () => void run.kill().catch(reject);
  });
  signal?.addEventListener("abort", kill);
  if (signal?.aborted) kill();
  try {
    return await Promise.race([run.result(), failedKill]);
  } finally {
    signal?.removeEventListener("abort", kill);
    run[Symbol.dispose]?.();
  }
}

function outputOf(result: ExecResult<string>, stream: Stream): string {
  const text = result[stream];
  const cut = result.truncated?.[stream];
  return cut ? `${text.slice(0, cut.at)}\n[${cut.bytes} bytes were not stored]\n${text.slice(cut.at)}` : text;
}

/** A command's whole output, if `path` names it. Paging through it spares running the command again. */
export async function storedOutput(
  workspace: ToolWorkspace,
  path: string,
): Promise<{ blob: Blob; note?: string } | undefined> {
  const [, id, stream] = OUTPUT_PATH.exec(path) ?? [];
  if (id === undefined) return undefined;
  return {
    blob: new Blob([outputOf(await finish(await workspace.shell.get(id, { encoding: "utf8" })), stream as Stream)]),
  };
}

/** Keeps more of the end, where a failure is usually told. */
function bounded(result: ExecResult<string>, stream: Stream, budget: number): string {
  const text = outputOf(result, stream);
  if (text.length <= budget) return text;
  const head = text.slice(0, wholeAt(text, Math.floor(budget / 3)));
  const tail = text.slice(wholeAt(text, text.length - (budget - head.length)));
  const cut = text.length - head.length - tail.length;
  const how = `read the path exec://${result.id}/${stream} with offset ${head.split(/\r\n|\r|\n/).length}`;
  return `${head}\n[${cut} characters were cut here. To see them, ${how}]\n${tail}`;
}

function report(result: ExecResult<string>, budget: number) {
  const { id, backend, exitCode, changeCount, uncertain, timedOut } = result;
  const changes = leading(result.changes.slice(0, CHANGES_SHOWN), budget / 5);
  const conflicts = leading(result.conflicts, budget / 10);
  const room = Math.max(budget / 2, budget - JSON.stringify([changes, conflicts]).length);
  const share = (other: string): number => Math.floor(Math.max(room / 2, room - other.length));
  const notes = [
    timedOut && "The command ran out of time and was killed. Raise timeoutMs if it needs longer.",
    uncertain &&
      "Something else was at work on this backend, which cannot tell who changed what. The command may have changed " +
        "more than is listed, and undo will refuse it.",
    changes.length < changeCount && `${changes.length} of ${changeCount} changes are listed; diff shows all.`,
    conflicts.length > 0 && `${result.conflicts.length} writes met someone else's; \`kept\` holds the other version.`,
  ];
  return {
    id,
    backend,
    exitCode,
    stdout: bounded(result, "stdout", share(result.stderr)),
    stderr: bounded(result, "stderr", share(result.stdout)),
    changes,
    changeCount,
    uncertain,
    conflicts,
    timedOut,
    undo: changeCount > 0 && !uncertain ? { exec: id } : undefined,
    note: notes.filter(Boolean).join(" ") || undefined,
  };
}

export function execTool(backends: BackendInfo[]): ToolDefinition {
  const lines = backends.map(({ id, description }) => `- ${id}: ${description}`);
  return defineTool({
    name: "exec",
    access: "destroy",
    description: [
      "Run a bash script in the workspace, and get its exit code, output and the files that it changed. Use relative " +
        "paths. Each call is a new shell with no input. The result's `undo` is the input for the undo and diff tools.",
      "All backends see the same workspace, but each has its own /tmp. Leave `backend` out, and the whole script runs " +
        "on the first of these that can run it:",
      ...lines,
    ].join("\n"),
    input: z.strictObject({
      command: z.string().min(1),
      // Not an enum: a daemon that attaches later is a backend too.
      backend: z
        .string()
        .min(1)
        .optional()
        .describe(backends.map(({ id }) => id).join(" or ")),
      cwd: pathField.optional(),
      timeoutMs: z.int().min(1).default(DEFAULT_TIMEOUT_MS),
    }),
    async run({ command, ...options }, { workspace, budget, env, signal }) {
      const named = options.backend === "auto" ? undefined : options.backend;
      const backend = named ?? (await workspace.shell.choose(command, { cwd: options.cwd, env }));
      // A signal cannot cross RPC, and a call that is cancelled while a container starts must run nothing.
      await workspace.ready(backend);
      signal?.throwIfAborted();
      const run = await workspace.shell.exec(command, { ...options, backend, env, encoding: "utf8" });
      return report(await finish(run, signal), budget);
    },
    logged: (_, output) => ({ exec: output?.id }),
  });
}
