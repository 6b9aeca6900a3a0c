/** `durable-workspace/agent`. It runs on any runtime, and imports neither the MCP SDK nor the AI SDK. */

export type { WorkspaceApi } from "../../workspace/src/api.ts";
export { type AiSdkTool, createAiTools } from "./ai-sdk.ts";
export type { Picture } from "./picture.ts";
export { type ToolAccess, ToolError, type ToolWorkspace } from "./tool.ts";
export { type AgentTool, createTools, registerTools, type ToolOptions } from "./toolset.ts";
