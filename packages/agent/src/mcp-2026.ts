/** MCP from the revision 2026-07-28 on, which has no handshake and another SDK. It loads when a client first asks for it. */
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { INSTRUCTIONS, SERVER_INFO, type ToolCalls } from "./mcp-server.ts";

const KEEP_ALIVE_MS = 1000;

/** `running` hears how to cancel the request that has this id, and hears again, with nothing, once it is over. */
export async function answerRequest(
  request: Request,
  tools: ToolCalls,
  running: (id: unknown, cancel?: () => Promise<void>) => void,
): Promise<Response> {
  const createServer = (): Server => {
    const server = new Server(SERVER_INFO, { capabilities: { tools: {} }, instructions: INSTRUCTIONS });
    // Both SDKs describe the same JSON, each with types of its own.
    server.setRequestHandler("tools/list", () => tools.list() as never);
    server.setRequestHandler("tools/call", ({ params }, { mcpReq: { id, signal, notify } }) => {
      running(id, () => server.close());
      return tools.call(params, signal, notify).finally(() => running(id)) as never;
    });
    return server;
  };
  // A client cancels by hanging up. workerd shows that only by failing a write to a stream of its own making.
  const handler = createMcpHandler(createServer, { legacy: "reject", responseMode: "sse", keepAliveMs: KEEP_ALIVE_MS });
  const response = await handler.fetch(request);
  if (!response.body) return response;
  const { readable, writable } =
    "IdentityTransformStream" in globalThis ? new IdentityTransformStream() : new TransformStream();
  void Promise.allSettled([response.body.pipeTo(writable)]);
  return new Response(readable, response);
}
