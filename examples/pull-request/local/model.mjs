/** An OpenAI-compatible server that plays the sample's scripts. */
import { json } from "node:stream/consumers";
import { listen } from "./listen.mjs";
import { SCRIPTS } from "./sample.mjs";

const UNKNOWN = "I am a script, and know only the sample's tasks. Set MODEL_URL and MODEL for a real model.";

export const startModel = () =>
  listen(async (request, response) => {
    const { messages } = /** @type {{ messages: { role: string, content: string }[] }} */ (await json(request));
    const asked = messages.findLastIndex(({ role }) => role === "user");
    const step = messages.slice(asked).filter(({ role }) => role === "assistant").length;
    const reply = SCRIPTS.get(messages[asked]?.content ?? "")?.[step] ?? UNKNOWN;
    const calls = (typeof reply === "string" ? [] : reply).map(({ tool: name, input }, index) => {
      return { index, id: `${step}-${index}`, type: "function", function: { name, arguments: JSON.stringify(input) } };
    });
    const delta = calls.length > 0 ? { tool_calls: calls } : { content: reply };
    const choices = [{ index: 0, delta, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`);
  });
