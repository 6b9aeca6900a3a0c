/** A user's program. Its first run kills itself in the middle of a command, and its second finishes the turn. */
import assert from "node:assert/strict";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Conversation, defineAgent } from "durable-workspace/loop";
import { Workspace } from "durable-workspace/node";

const [file, driver, baseURL, run] = process.argv.slice(2);
const model = createOpenAICompatible({ name: "local", baseURL })("scripted");
const ws = new Workspace({ file, driver, ...defineAgent({ model, retry: { firstMs: 1 } }) });

const ticket = await ws.objects.create({ type: "ticket", externalId: "T-1" });
const chat = new Conversation(ws, ticket.id);
const { turn } = await chat.send("go", { id: "first" });
if (run === "first") {
  const { hash } = await ws.values.put({ answer: 42 });
  await ws.events.append({ kind: "note", scope: "notes", object: ticket.id, data: hash });
  while (!(await ws.fs.exists("log"))) await new Promise((resolve) => setTimeout(resolve, 10));
  process.kill(process.pid, "SIGKILL");
}

await ws.fs.writeFile("go", "");
const { text } = await chat.wait(turn);
await ws.history.gc({ graceMs: 0 });
const note = await ws.events.latest({ scope: "notes" });
assert.deepEqual([note.object, await ws.values.get(note.data)], [ticket.id, { value: { answer: 42 } }]);
console.log(JSON.stringify([text, await ws.fs.readFile("log", "utf8")]));
await ws.close();
