import * as z from "zod";
import type { BackendInfo } from "../../../workspace/src/index.ts";
import { report } from "../exec/report.ts";
import {
  BACKGROUND_TIMEOUT_MS,
  DEFAULT_TIMEOUT_MS,
  finish,
  linger,
  type Running,
  type StartOptions,
  start,
} from "../exec/run.ts";
import { defineTool, pathField, type ToolContext, type ToolDefinition, ToolError } from "../tool.ts";
import { progressOf, waitFor } from "./servers.ts";

/** Long enough for most servers to fail on a taken port or a typing error. */
const FIRST_LOOK_MS = 1000;
/** Its text tells nothing, so it is given to a real machine if there is one. */
const ANY_SCRIPT = '"$1"';

/**
 * A session stays where it began. Begun on the lightest backend by `ls`, it could never run `npm`, so it begins on one
 * that can run anything. Another backend that the model names gets a session of its own.
 */
async function inSession(
  { workspace }: ToolContext,
  session: string,
  named: string | undefined,
): Promise<StartOptions> {
  const home = await workspace.shell.choose(ANY_SCRIPT, { session });
  const backend = named === undefined || named === "auto" ? home : named;
  return { backend, session: backend === home ? session : `${session}@${backend}` };
}

async function leaveRunning(context: ToolContext, run: Running<string>, text: string | undefined) {
  try {
    if (text === undefined) await linger(context.workspace, run.id, FIRST_LOOK_MS, context.signal);
    return await progressOf(context, run.id, { text });
  } catch (error) {
    // The model never learns the id of a call that was cancelled.
    if (context.signal?.aborted) await run.kill();
    throw error;
  } finally {
    run[Symbol.dispose]?.();
  }
}

export function execTool(backends: BackendInfo[], session: string | undefined): ToolDefinition {
  const lines = backends.map(({ id, description }) => `- ${id}: ${description}`);
  return defineTool({
    name: "exec",
    access: "destroy",
    description: [
      "Run a bash script in the workspace, and get its exit code, output and the files that it changed. Use relative " +
        (session === undefined
          ? "paths. Each call is a new shell with no input."
          : "paths. It has no input. The working folder and exported variables carry over to your next call.") +
        " The result's `undo` is the input for the undo and diff tools.",
      "For a server or a watcher, give `background` and do not use &. The result's `id` is then for logs and kill.",
      "All backends see the same workspace, but each has its own /tmp. Leave `backend` out, and the whole script runs " +
        `on the first of these that can run ${session === undefined ? "it" : "any script"}:`,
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
      timeoutMs: z
        .int()
        .min(1)
        .optional()
        .describe("Kills it then; 10 minutes by default, and an hour in the background"),
      background: z.boolean().optional().describe("Leave it running, and give its first output"),
      waitFor: waitFor.describe("With background: wait up to a minute for a line with this text, such as listening"),
    }),
    async run({ command, background, waitFor: text, ...given }, context) {
      const { workspace, budget, env, signal } = context;
      if (text !== undefined && !background) throw new ToolError("EINVAL", "`waitFor` needs `background`");
      // It ends at a time that the model does not know, so it must not move the session to another folder.
      const isApart = background && session !== undefined;
      if (isApart && given.cwd)
        throw new ToolError("EINVAL", "in the background, begin the command with cd in place of `cwd`");
      const timeoutMs = given.timeoutMs ?? (background ? BACKGROUND_TIMEOUT_MS : DEFAULT_TIMEOUT_MS);
      const place = session === undefined ? {} : await inSession(context, session, given.backend);
      const run = await start(workspace, isApart ? `(\n${command}\n)` : command, {
        ...given,
        ...place,
        timeoutMs,
        env,
        signal,
      });
      return background ? leaveRunning(context, run, text) : report(await finish(run, signal), budget);
    },
    logged: (_, output) => ({ exec: output?.id }),
  });
}
