/** `durable-workspace/agent/mcp`: MCP over streamable HTTP, behind the workspace's token. */
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import {
  CancelledNotificationSchema,
  isJSONRPCRequest,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { RIGHTS } from "../../core/src/rights.ts";
import { type RouteCall, readQuery } from "../../core/src/route.ts";
import type { Extension } from "../../workspace/src/index.ts";
import { createMcpServer, toolCalls } from "./mcp-server.ts";
import { checkToolOptions, type ToolOptions } from "./toolset.ts";

export { createMcpServer };

const SESSION = "mcp-session-id";
const Query = z.strictObject({
  readOnly: z.stringbool().default(false),
  session: z.string().min(1).max(100).optional(),
});

/**
 * Adds `POST /mcp`. Each request gets a server of its own, so a client outlives a restart of the object. The session
 * id holds no state: it only tells whose request a cancellation means.
 */
export function mcpRoutes(given?: ToolOptions): Extension {
  const options = checkToolOptions("mcpRoutes", given);
  return (workspace) => {
    const running = new Map<string, () => Promise<void>>();

    async function handle(call: RouteCall): Promise<Response> {
      const { request, url, origin } = call;
      const query = readQuery(url, Query);
      const asked = { readOnly: query.readOnly || options.readOnly, session: query.session ?? options.session };
      const session = request.headers.get(SESSION) ?? crypto.randomUUID();
      const keyOf = (id: unknown): string => JSON.stringify([session, id]);
      const served = [workspace({ actor: "mcp", ...origin }, call), { ...options, ...asked }] as const;
      const revision = request.headers.get("mcp-protocol-version");
      if (revision !== null && !SUPPORTED_PROTOCOL_VERSIONS.includes(revision)) {
        const { answerRequest } = await import("./mcp-2026.ts");
        return answerRequest(request, toolCalls(...served), (id, cancel) => {
          if (cancel) running.set(keyOf(id), cancel);
          else running.delete(keyOf(id));
        });
      }
      const server = createMcpServer(...served);
      const transport = new WebStandardStreamableHTTPServerTransport();
      server.setNotificationHandler(CancelledNotificationSchema, async ({ params }) => {
        const cancel = running.get(keyOf(params.requestId));
        running.delete(keyOf(params.requestId));
        await cancel?.();
      });
      // Closing a server aborts its handlers and ends its response.
      transport.onmessage = (message) => {
        if (isJSONRPCRequest(message)) running.set(keyOf(message.id), () => server.close());
      };
      const send = transport.send.bind(transport);
      transport.send = (message, sending) => {
        if (!("method" in message)) running.delete(keyOf(message.id));
        return send(message, sending);
      };
      await server.connect(transport);
      const response = await transport.handleRequest(request);
      response.headers.set(SESSION, session);
      return response;
    }

    // Each tool works on the caller's own view, which checks its rights.
    return [{ method: "POST", path: "/mcp", right: RIGHTS, narrows: true, handle }];
  };
}
