/** What a tool is made of. Each is defined once, and toolset.ts binds it to a workspace. */
import * as z from "zod";
import type { WorkspaceApi, WorkspaceStub } from "../../workspace/src/api.ts";

/** A workspace, a stub or a connection, or what `object.stub()` gives. */
export type ToolWorkspace = WorkspaceApi | WorkspaceStub;

/** "write" only adds. "destroy" may replace or remove what was there. */
export type ToolAccess = "read" | "write" | "destroy";

export interface ToolContext {
  workspace: ToolWorkspace;
  /** How many characters of content one result may hold. */
  budget: number;
  env?: Record<string, string>;
  signal?: AbortSignal;
}

export interface ToolDefinition<Input = unknown, Output extends object = object> {
  name: string;
  description: string;
  access: ToolAccess;
  input: z.ZodType<Input>;
  run(input: Input, context: ToolContext): Promise<Output>;
  /** The result as a model reads it. JSON by default. */
  text?(output: Output): string;
  /** What the call's event holds. Never content, patterns or output, which may hold secrets. */
  logged?(input: Input, output: Output | undefined): Record<string, string | undefined>;
}

export const defineTool = <Input, Output extends object>(
  tool: ToolDefinition<Input, Output>,
): ToolDefinition<Input, Output> => tool;

/** A refusal. Its message starts with its code, and says what to try next. */
export class ToolError extends Error {
  override readonly name = "ToolError";

  constructor(
    readonly code: string,
    detail: string,
    options?: ErrorOptions,
  ) {
    super(`${code}: ${detail}`, options);
  }
}

export const pathField = z.string().min(1).max(4096).describe("Absolute, or relative to /workspace");

export const textField = z.string().refine((text) => !/\p{Cs}/u.test(text), "holds half of a surrogate pair");

/** The id under which one call's changes are committed, and undone. */
export const newId = (tool: string): string => `${tool}-${crypto.randomUUID().replaceAll("-", "").slice(0, 12)}`;

/** A backend may mount the workspace anywhere, so a relative path is the one that also works in commands. */
export const shownPath = (path: string): string => path.replace(/^\/workspace\/(?=.)/s, "");
