/** Passes MCP messages between stdio and the workspace's `/mcp` route, where the tools run. */
import { text } from "node:stream/consumers";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ErrorCode, isJSONRPCRequest, type JSONRPCMessage, type RequestId } from "@modelcontextprotocol/sdk/types.js";
import type { Client } from "../../client/client.ts";
import { serverEvents } from "../../client/server-events.ts";
import { messageOf } from "../../errors.ts";
import { onStopSignal } from "../../signals.ts";

export interface RelayOptions {
  readOnly?: boolean;
  session?: string;
  actor?: string;
  label?: string;
}

const warn = (error: unknown): void => void process.stderr.write(`dws mcp: ${messageOf(error).split("\n")[0]}\n`);

/** From the revision 2026-07-28 on, a request names its revision, and HTTP must repeat that and more in headers. */
function headersOf(message: JSONRPCMessage): Record<string, string> {
  if (!isJSONRPCRequest(message)) return {};
  const { name, _meta: meta } = message.params ?? {};
  const revision = meta?.["io.modelcontextprotocol/protocolVersion"];
  if (typeof revision !== "string") return {};
  const encoded = (value: string): string =>
    /^[!-~]+$/.test(value) ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
  return {
    "mcp-protocol-version": encoded(revision),
    "mcp-method": encoded(message.method),
    ...(typeof name === "string" && { "mcp-name": encoded(name) }),
  };
}

/** Resolves once the input has ended and all is answered, or after a signal to stop. */
export async function relay(
  client: Client,
  { readOnly, session: shell, actor = "", label = "" }: RelayOptions,
): Promise<void> {
  const stdio = new StdioServerTransport();
  const unanswered = new Set<RequestId>();
  const inFlight = new Set<Promise<void>>();
  const headers = {
    accept: "application/json, text/event-stream",
    "mcp-session-id": crypto.randomUUID(),
    "x-actor": encodeURIComponent(actor),
    "x-label": encodeURIComponent(label),
  };

  async function* post(json: JSONRPCMessage): AsyncGenerator<JSONRPCMessage> {
    const own = headersOf(json);
    const call = { json, headers: { ...headers, ...own }, query: { readOnly, session: shell } };
    // That revision sends a protocol error with a status to match, and the client must see the error itself.
    const response = await client.send("POST", "/mcp", { ...call, takes: "mcp-method" in own ? [400, 404] : [] });
    if (response.headers["content-type"]?.includes("json")) {
      const reply = JSON.parse(await text(client.bytes(response))) as JSONRPCMessage | { error?: { message?: string } };
      if (!("jsonrpc" in reply)) throw new Error(reply.error?.message ?? `the server answered ${response.statusCode}`);
      return yield reply;
    }
    for await (const { data } of serverEvents(client.bytes(response))) yield data as JSONRPCMessage;
  }

  async function forward(message: JSONRPCMessage): Promise<void> {
    const id = isJSONRPCRequest(message) ? message.id : undefined;
    if (id !== undefined) unanswered.add(id);
    if ("method" in message && message.method === "notifications/cancelled") {
      unanswered.delete(message.params?.requestId as RequestId);
    }
    let why = "the server ended its reply before it answered";
    try {
      for await (const reply of post(message)) {
        if (id !== undefined && !("method" in reply)) unanswered.delete(id);
        await stdio.send(reply);
      }
    } catch (error) {
      why = messageOf(error);
      warn(error);
    }
    if (id === undefined || !unanswered.delete(id)) return;
    await stdio.send({ jsonrpc: "2.0", id, error: { code: ErrorCode.InternalError, message: why } });
  }

  // A wrong address or token ends the command now, with its one line.
  await client.check();
  stdio.onerror = (error) => warn(`a line of input is not an MCP message: ${error.message}`);
  stdio.onmessage = (message) => {
    const work = forward(message).finally(() => inFlight.delete(work));
    inFlight.add(work);
  };
  let release = (): void => {};
  const stopped = new Promise<void>((resolve) => {
    release = onStopSignal(() => resolve());
  });
  const ended = new Promise((resolve) => process.stdin.once("end", resolve)).then(() => Promise.all(inFlight));
  await stdio.start();
  await Promise.race([ended, stopped]);
  release();
  const cancel = (requestId: RequestId) =>
    forward({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
  await Promise.all([...unanswered].map(cancel));
  await stdio.close();
}
