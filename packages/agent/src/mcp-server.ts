/** The tools on the official MCP SDK, for any transport. */
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/cfworker";
import { shorten } from "./bounds.ts";
import { picturesOf } from "./picture.ts";
import { refusal } from "./refusal.ts";
import type { ToolWorkspace } from "./tool.ts";
import { type AgentTool, checkToolOptions, createTools, type ToolOptions } from "./toolset.ts";

/** A test holds this equal to package.json, which the published declarations cannot import. */
const SERVER_INFO = { name: "durable-workspace", version: "0.1.0" };
/** A client that asked for progress waits as long as it keeps coming. */
const PROGRESS_MS = 10_000;

const INSTRUCTIONS =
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

/** A server that is not yet connected to a transport. */
export function createMcpServer(workspace: ToolWorkspace, options?: ToolOptions): Server {
  checkToolOptions("createMcpServer", options);
  const server = new Server(
    SERVER_INFO,
    // The SDK's default validator compiles schemas with eval, which workerd refuses.
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS, jsonSchemaValidator: new CfWorkerJsonSchemaValidator() },
  );
  server.setRequestHandler(ListToolsRequestSchema, async () => ({
    tools: (await createTools(workspace, options)).map(listed),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const tools = await createTools(workspace, options);
    const tool = tools.find(({ name }) => name === params.name);
    if (!tool) {
      const names = tools.map(({ name }) => name).join(", ");
      throw new McpError(ErrorCode.InvalidParams, `there is no tool ${shorten(params.name, 100)}; use one of ${names}`);
    }
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const timer = setInterval(() => {
      if (progressToken === undefined) return;
      const notice = { method: "notifications/progress", params: { progressToken, progress: ++progress } } as const;
      sendNotification(notice).catch((error) => server.onerror?.(error));
    }, PROGRESS_MS);
    return resultOf(tool, params.arguments, signal).finally(() => clearInterval(timer));
  });
  return server;
}
