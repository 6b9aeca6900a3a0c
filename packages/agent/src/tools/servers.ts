/** `logs` and `kill`, for a command that `exec` left in the background. */
import * as z from "zod";
import { errorCode } from "../../../core/src/errors.ts";
import type { ExecInfo } from "../../../workspace/src/index.ts";
import { shorten } from "../bounds.ts";
import { boundedOutput } from "../exec/report.ts";
import { finish, printed } from "../exec/run.ts";
import { defineTool, type ToolContext, ToolError, type ToolWorkspace } from "../tool.ts";

export const WAIT_MS = 60_000;
const RUNNING_NAMED = 10;

const id = z.string().min(1).max(128).describe("From the result of exec");
export const waitFor = z.string().min(1).max(1000).optional();

/** A model that has lost an id gets those that it could have meant. */
async function infoOf({ shell }: ToolWorkspace, id: string): Promise<ExecInfo> {
  try {
    return await shell.info(id);
  } catch (error) {
    if (errorCode(error) !== "UNKNOWN_EXEC") throw error;
    const running = await shell.list({ limit: RUNNING_NAMED });
    const names = running.map((one) => `${one.id} (${shorten([one.command].flat().join(" "), 80)})`).join(", ");
    throw new ToolError(
      "UNKNOWN_EXEC",
      `no command has the id ${id}. ${names ? `These run: ${names}` : "None is running."}`,
    );
  }
}

function stateOf({ id, backend, status, exitCode, changeCount, uncertain, error }: ExecInfo) {
  return {
    id,
    backend,
    status,
    exitCode,
    error: error?.message,
    changeCount,
    undo: changeCount && !uncertain ? { exec: id } : undefined,
  };
}

/** What it has printed after `after`, once it has printed `text`, ended, or had `timeoutMs` for that. */
export async function progressOf(
  { workspace, budget, signal }: ToolContext,
  id: string,
  { after, text, timeoutMs = WAIT_MS }: { after?: number; text?: string; timeoutMs?: number },
) {
  const found = text === undefined ? undefined : await printed(workspace, id, text, { after, timeoutMs, signal });
  const logs = await workspace.shell.logs(id, { after, encoding: "utf8" });
  const runs = logs.status === "running";
  const notes = [
    found === false && `It ${runs ? "has not printed" : "ended without printing"} ${JSON.stringify(text)}.`,
    runs &&
      `It still runs. For newer output, call logs with ${JSON.stringify({ id, after: logs.seq })}. kill stops it.`,
  ];
  const note = notes.filter(Boolean).join(" ") || undefined;
  return { ...stateOf(logs), ...boundedOutput(logs, budget, { hint: after ? "path" : "offset" }), seq: logs.seq, note };
}

export const logs = defineTool({
  name: "logs",
  access: "read",
  description:
    "Show what a command has printed so far, and whether it still runs. It waits only if you give `waitFor`.",
  input: z.strictObject({
    id,
    after: z.int().min(0).optional().describe("The `seq` of an earlier result, for only what came since"),
    waitFor: waitFor.describe("Wait for a line with this text"),
    timeoutMs: z
      .int()
      .min(1)
      .max(10 * WAIT_MS)
      .optional()
      .describe("How long to wait; a minute by default"),
  }),
  async run({ id, waitFor: text, ...options }, context) {
    if (options.timeoutMs && !text) throw new ToolError("EINVAL", "`timeoutMs` needs `waitFor`");
    await infoOf(context.workspace, id);
    return progressOf(context, id, { ...options, text });
  },
  logged: ({ id }) => ({ exec: id }),
});

export const kill = defineTool({
  name: "kill",
  access: "destroy",
  description: "Stop a command that runs in the background, with all its processes, and wait until it has ended.",
  input: z.strictObject({ id }),
  async run({ id }, { workspace }) {
    const before = await infoOf(workspace, id);
    if (before.status !== "running") return { ...stateOf(before), note: "It had ended already." };
    await finish(await workspace.shell.get(id), AbortSignal.abort());
    return stateOf(await workspace.shell.info(id));
  },
  logged: ({ id }) => ({ exec: id }),
});
