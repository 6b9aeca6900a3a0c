/** The tools on the official MCP SDK, for any transport. */
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  type CallToolRequest,
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
  type ProgressNotification,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/cfworker";
import { shorten } from "./bounds.ts";
import { picturesOf } from "./picture.ts";
import { refusal } from "./refusal.ts";
import type { ToolWorkspace } from "./tool.ts";
import { type AgentTool, checkToolOptions, createTools, type ToolOptions } from "./toolset.ts";

/** A test holds this equal to package.json, which the published declarations cannot import. */
export const SERVER_INFO = { name: "durable-workspace", version: "0.1.0" };
/** A client that asked for progress waits as long as it keeps coming. */
const PROGRESS_MS = 10_000;

export const INSTRUCTIONS =
  "These tools work on a durable workspace, not on the local disk. Paths are relative to /workspace. Its files and " +
  "memory outlast this conversation, so start with the memory tool's introspect action.";

function listed({ name, description, inputSchema, access }: AgentTool): Tool {
  const hints = { readOnlyHint: access === "read", destructiveHint: access === "destroy" };
  return { name, description, inputSchema, annotations: { ...hints, openWorldHint: name === "exec" } };
}

/** A refusal is a result and not a protocol error, so that the model gets to read it. */
async function resultOf(tool: AgentTool, input: unknown, signal: AbortSignal): Promise<CallToolResult> {
  try {
    const result = await tool.handler(input, { signal });
    const { images: _, ...structuredContent } = result;
    const images = picturesOf(result).map(({ mediaType, data }) => ({
      type: "image" as const,
      mimeType: mediaType,
      data,
    }));
    return { content: [{ type: "text", text: tool.toText(result) }, ...images], structuredContent };
  } catch (error) {
    return { content: [{ type: "text", text: refusal(error).message }], isError: true };
  }
}

/** What a server of any revision answers with. */
export interface ToolCalls {
  list(): Promise<{ tools: Tool[] }>;
  call(
    params: Pick<CallToolRequest["params"], "name" | "arguments"> & { _meta?: { progressToken?: string | number } },
    signal: AbortSignal,
    notify: (notice: ProgressNotification) => Promise<void>,
  ): Promise<CallToolResult>;
}

export function toolCalls(workspace: ToolWorkspace, options?: ToolOptions): ToolCalls {
  return {
    list: async () => ({ tools: (await createTools(workspace, options)).map(listed) }),
    async call(params, signal, notify) {
      const tools = await createTools(workspace, options);
      const tool = tools.find(({ name }) => name === params.name);
      if (!tool) {
        const names = tools.map(({ name }) => name).join(", ");
        throw new McpError(
          ErrorCode.InvalidParams,
          `there is no tool ${shorten(params.name, 100)}; use one of ${names}`,
        );
      }
      const progressToken = params._meta?.progressToken;
      let progress = 0;
      const timer = setInterval(() => {
        if (progressToken === undefined) return;
        // It fails only if the client has gone, and then so does the answer.
        void Promise.allSettled([
          notify({ method: "notifications/progress", params: { progressToken, progress: ++progress } }),
        ]);
      }, PROGRESS_MS);
      return resultOf(tool, params.arguments, signal).finally(() => clearInterval(timer));
    },
  };
}

/** A server that is not yet connected to a transport. It speaks the revisions that begin with a handshake. */
export function createMcpServer(workspace: ToolWorkspace, options?: ToolOptions): Server {
  checkToolOptions("createMcpServer", options);
  const server = new Server(
    SERVER_INFO,
    // The SDK's default validator compiles schemas with eval, which workerd refuses.
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS, jsonSchemaValidator: new CfWorkerJsonSchemaValidator() },
  );
  const tools = toolCalls(workspace, options);
  server.setRequestHandler(ListToolsRequestSchema, tools.list);
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) =>
    tools.call(params, signal, sendNotification),
  );
  return server;
}
