/** An OpenAI-compatible chat server on loopback, which plays a script. */
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface ModelRequest {
  messages: { role: string; content: string | null; tool_calls?: { function: { arguments: string } }[] }[];
  tools?: { function: { name: string } }[];
  /** The last message from the user. */
  prompt: string;
  /** How many replies the model has given since that. */
  step: number;
  /** What the tools have answered since that. */
  results: string[];
  /** 1, and one more each time that this step of this prompt is asked for again. */
  attempt: number;
}

export interface ModelReply {
  text?: string;
  /** Each is a tool's name and its input. A string is sent as it is. */
  calls?: [name: string | undefined, input: unknown][];
  finish?: string;
  /** Stops after the content: by breaking the connection, by ending the body, or by saying no more. */
  cut?: "reset" | "end" | "stall";
  /** Answers with an error instead. */
  status?: number;
  headers?: Record<string, string>;
}

export interface ModelServer {
  /** The `baseURL` of a provider. */
  url: string;
  requests: ModelRequest[];
  stop(): Promise<void>;
}

function answer(response: ServerResponse, { text, calls = [], finish, cut, status, headers }: ModelReply): void {
  if (status) {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify({ error: { message: `scripted ${status}` } }));
    return;
  }
  const chunk = (delta: object, more?: object, reason?: string): string =>
    `data: ${JSON.stringify({ id: "c", choices: [{ index: 0, delta, finish_reason: reason }], ...more })}\n\n`;
  // As some real servers do, it gives the same ids in every reply.
  const toolCalls = calls.map(([name, input], index) => {
    const call = { name, arguments: typeof input === "string" ? input : JSON.stringify(input) };
    return chunk({ tool_calls: [{ index, id: `call_${index}`, type: "function", function: call }] });
  });
  const content = [
    chunk({ role: "assistant" }),
    ...(text?.split(/(?= )/) ?? []).map((word) => chunk({ content: word })),
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.write([...content, ...toolCalls].join(""), () => cut === "reset" && response.destroy());
  if (cut === "end") response.end();
  if (cut) return;
  const usage = { prompt_tokens: 10, completion_tokens: 2, total_tokens: 12 };
  response.end(`${chunk({}, { usage }, finish ?? (calls.length > 0 ? "tool_calls" : "stop"))}data: [DONE]\n\n`);
}

export async function startModel(
  script: (request: ModelRequest) => ModelReply | Promise<ModelReply>,
): Promise<ModelServer> {
  const requests: ModelRequest[] = [];
  const server = createServer(async (incoming, response) => {
    // A client that is killed may leave half of a request.
    const body = (await json(incoming).catch(() => undefined)) as ModelRequest | undefined;
    if (!body) return;
    const [asked, ...since] = body.messages.slice(body.messages.findLastIndex(({ role }) => role === "user"));
    const prompt = asked?.content ?? "";
    const step = since.filter(({ role }) => role === "assistant").length;
    const results = since.flatMap(({ role, content }) => (role === "tool" ? [content ?? ""] : []));
    const attempt = 1 + requests.filter((one) => one.prompt === prompt && one.step === step).length;
    const request = { ...body, prompt, step, results, attempt };
    requests.push(request);
    answer(response, await script(request));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    async stop() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}
