import type { WorkspaceApi } from "../../../workspace/src/api.ts";
import { ToolError } from "../tool.ts";
import { type AgentTool, createTools, type ToolOptions } from "../toolset.ts";
import { Turn, type TurnOptions, type WorkspaceSource } from "./turn.ts";

export type TurnToolOptions = TurnOptions & ToolOptions;

/** Our own tools, of which each call works under the label that its turn has by then. */
export async function turnTools(
  call: string,
  source: WorkspaceSource,
  { label, ...options }: Partial<TurnToolOptions> = {},
): Promise<AgentTool[]> {
  const turn = new Turn(call, source, { label } as TurnOptions);
  const made = new WeakMap<WorkspaceApi, AgentTool[]>();
  async function present(): Promise<AgentTool[]> {
    const view = await turn.view();
    const tools = made.get(view) ?? (await createTools(view, options));
    made.set(view, tools);
    return tools;
  }
  return (await present()).map((tool) => ({
    ...tool,
    async handler(input, given) {
      const own = (await present()).find(({ name }) => name === tool.name);
      if (!own) throw new ToolError("ENOTSUP", `the workspace no longer offers ${tool.name}`);
      return own.handler(input, given);
    },
  }));
}
