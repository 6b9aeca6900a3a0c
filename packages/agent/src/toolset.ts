/** Binds the tools to a workspace: checks each call's input, runs it, and logs it. */
import * as z from "zod";
import { checkOptions } from "../../core/src/options.ts";
import { type Allowed, hasRight } from "../../core/src/rights.ts";
import { mayLog, mayUse } from "./allowed.ts";
import { DEFAULT_BUDGET, shorten } from "./bounds.ts";
import { inputRefusal, refusal, withNearMatches } from "./refusal.ts";
import type { ToolAccess, ToolContext, ToolDefinition, ToolError, ToolWorkspace } from "./tool.ts";
import { applyPatch } from "./tools/apply-patch.ts";
import { edit, write } from "./tools/change.ts";
import { execTool } from "./tools/exec.ts";
import { fork, merge } from "./tools/forks.ts";
import { diff, snapshot, undo } from "./tools/history.ts";
import { memoryTool } from "./tools/memory.ts";
import { read } from "./tools/read.ts";
import { find, grep, list } from "./tools/search.ts";
import { kill, logs } from "./tools/servers.ts";

const MIN_BUDGET = 1000;
const MAX_LOGGED = 256;

export interface ToolOptions {
  /** Leaves out all that writes, `exec` included. `memory` keeps `recall` and `introspect`. */
  readOnly?: boolean;
  /** About how many characters of content one result holds. 24,000 by default. */
  maxOutputChars?: number;
  /** Added to each command's environment, and never logged. A command can still print it. */
  env?: Record<string, string>;
  /** The name of a session in which `exec` keeps its working folder and exported variables. */
  session?: string;
  /** Adds `fork` and `merge`. A model can then make workspaces under any name that `beforeFork` allows. */
  forks?: boolean;
}

export interface AgentTool {
  name: string;
  description: string;
  /** JSON Schema, draft 7. */
  inputSchema: { type: "object"; [keyword: string]: unknown };
  access: ToolAccess;
  /** Resolves to JSON, or rejects with a `ToolError`. Pictures for the model are the result's `images`. */
  handler(input: unknown, options?: { signal?: AbortSignal }): Promise<Record<string, unknown>>;
  /** A result as a model should read it. */
  toText(result: Record<string, unknown>): string;
}

/** The call has happened by now, so a log that cannot be written must not make it look failed. */
async function log(workspace: ToolWorkspace, tool: string, data: Record<string, unknown>): Promise<void> {
  const fields = Object.entries(data).flatMap(([field, value]) =>
    value === undefined ? [] : [[field, typeof value === "string" ? shorten(value, MAX_LOGGED) : value]],
  );
  try {
    await workspace.events.append({ kind: "tool", key: tool, data: { tool, ...Object.fromEntries(fields) } });
  } catch (error) {
    console.error(`durable-workspace: a call of ${tool} was not logged`, error);
  }
}

async function call(
  tool: ToolDefinition,
  given: unknown,
  context: ToolContext,
  allowed: Allowed,
): Promise<Record<string, unknown>> {
  const started = Date.now();
  const parsed = tool.input.safeParse(given ?? {});
  let output: object | undefined;
  let failure: ToolError | undefined;
  try {
    if (!parsed.success) throw inputRefusal(tool.name, parsed.error);
    context.signal?.throwIfAborted();
    output = await tool.run(parsed.data, context);
    // Drops undefined fields, and the disposer that RPC puts on a result.
    return JSON.parse(JSON.stringify(output));
  } catch (error) {
    failure = await withNearMatches(refusal(error), parsed.data, context.workspace);
    throw failure;
  } finally {
    const about = parsed.success ? tool.logged?.(parsed.data, output) : undefined;
    const outcome = { ok: !failure, error: failure?.code, durationMs: Date.now() - started };
    if (mayLog(allowed)) await log(context.workspace, tool.name, { ...outcome, ...about });
  }
}

async function definitions(
  workspace: ToolWorkspace,
  allowed: Allowed,
  { readOnly = false, session, forks }: ToolOptions,
): Promise<ToolDefinition[]> {
  const backends = hasRight(allowed, "exec") ? await workspace.shell.backends() : [];
  const exec = backends.length > 0 && !readOnly ? [execTool(backends, session), logs, kill] : [];
  const memory = memoryTool(readOnly || !hasRight(allowed, "write"));
  const all = [read, write, edit, applyPatch, list, find, grep, ...exec, snapshot, diff, undo, memory];
  if (forks) all.push(fork, merge);
  return all.filter((tool) => (!readOnly || tool.access === "read") && mayUse(allowed, tool));
}

const BUDGET_RULE = `must be a whole number, at least ${MIN_BUDGET}`;
const OPTIONS = z.strictObject({
  readOnly: z.boolean().optional(),
  maxOutputChars: z.int(BUDGET_RULE).min(MIN_BUDGET, BUDGET_RULE).optional(),
  env: z.record(z.string(), z.string()).optional(),
  session: z.string().min(1).max(100).optional(),
  forks: z.boolean().optional(),
} satisfies Record<keyof ToolOptions, z.ZodType>);

/** A misspelt `readOnly` would hand a model the tools that write. */
export function checkToolOptions(call: string, options: ToolOptions | undefined): ToolOptions {
  try {
    return checkOptions(call, OPTIONS, options);
  } catch (error) {
    throw refusal(error);
  }
}

/** It is async because `exec` describes the backends that the workspace has. With none, `exec` is left out. */
export async function createTools(workspace: ToolWorkspace, options?: ToolOptions): Promise<AgentTool[]> {
  const { maxOutputChars: budget = DEFAULT_BUDGET, env, ...chosen } = checkToolOptions("createTools", options);
  const allowed = await workspace.grants.self();
  return (await definitions(workspace, allowed, chosen)).map((definition) => {
    const { name, description, access, input } = definition;
    return {
      name,
      description,
      access,
      inputSchema: { ...z.toJSONSchema(input, { target: "draft-7", io: "input" }), type: "object" },
      handler: (given, { signal } = {}) => call(definition, given, { workspace, budget, env, signal }, allowed),
      toText: (result) => definition.text?.(result) ?? JSON.stringify(result),
    };
  });
}

export async function registerTools(
  registry: { register(tool: AgentTool): unknown },
  workspace: ToolWorkspace,
  options?: ToolOptions,
): Promise<void> {
  for (const tool of await createTools(workspace, options)) await registry.register(tool);
}
