/** The tools in the shape that the Vercel AI SDK takes, with no import of it. */
import { type Picture, picturesOf } from "./picture.ts";
import type { ToolWorkspace } from "./tool.ts";
import { type AgentTool, createTools, type ToolOptions } from "./toolset.ts";

/** A Standard Schema that also gives its JSON Schema. */
interface InputSchema {
  "~standard": {
    version: 1;
    vendor: string;
    validate(value: unknown): { value: unknown };
    jsonSchema: Record<"input" | "output", () => Record<string, unknown>>;
  };
}

type ModelOutput<Image> =
  { type: "text"; value: string } | { type: "content"; value: ({ type: "text"; text: string } | Image)[] };

export interface AiSdkTool<Image = { type: "image-data" } & Picture> {
  description: string;
  inputSchema: InputSchema;
  execute(input: unknown, options?: { abortSignal?: AbortSignal }): Promise<Record<string, unknown>>;
  toModelOutput(call: { output: Record<string, unknown> }): ModelOutput<Image>;
}

/** It lets all input through: the handler refuses with a shorter message than the SDK's, and logs the call. */
function schemaOf({ inputSchema }: AgentTool): InputSchema {
  const copy = () => structuredClone(inputSchema);
  const jsonSchema = { input: copy, output: copy };
  return { "~standard": { version: 1, vendor: "durable-workspace", validate: (value) => ({ value }), jsonSchema } };
}

/** Versions 6 and 7 of the SDK each have their own part for a picture. */
export function aiToolsOf<Image>(
  tools: AgentTool[],
  partOf: (picture: Picture) => Image,
): Record<string, AiSdkTool<Image>> {
  const adapt = (tool: AgentTool): AiSdkTool<Image> => ({
    description: tool.description,
    inputSchema: schemaOf(tool),
    execute: (input, call) => tool.handler(input, { signal: call?.abortSignal }),
    toModelOutput({ output }) {
      const [text, images] = [tool.toText(output), picturesOf(output).map(partOf)];
      return images.length > 0
        ? { type: "content", value: [{ type: "text", text }, ...images] }
        : { type: "text", value: text };
    },
  });
  return Object.fromEntries(tools.map((tool) => [tool.name, adapt(tool)]));
}

/** For the `tools` of `generateText`, `streamText` or an agent. */
export async function createAiTools(
  workspace: ToolWorkspace,
  options?: ToolOptions,
): Promise<Record<string, AiSdkTool>> {
  return aiToolsOf(await createTools(workspace, options), (picture) => ({ type: "image-data" as const, ...picture }));
}
