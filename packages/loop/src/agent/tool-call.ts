/** Runs one of the model's tool calls, so that its work is done once however often it is cut off. */
import type { JSONValue, Tool } from "ai";
import { errorCode } from "../../../core/src/errors.ts";
import type { ShellApi, WorkspaceView } from "../../../workspace/src/index.ts";
import { EffectError } from "../attempt.ts";
import type { EffectContext } from "../types.ts";
import { takeBack, workSince } from "./cut-work.ts";
import type { AgentEvents, Call } from "./events.ts";
import { type Agent, type TurnContext, toolsOf } from "./options.ts";
import { readTranscript, type ToolOutput } from "./transcript.ts";

const MAX_ERROR_CHARACTERS = 8000;
const BACKEND_FAULTS = ["BACKEND_LOST", "BACKEND_UNAVAILABLE"];

const refusal = (text: string): ToolOutput => ({ type: "error-text", value: text.slice(0, MAX_ERROR_CHARACTERS) });

/** A view whose first command gets this id. If a command has that id already, it is joined and not run again. */
function withCommandId(workspace: WorkspaceView, id: string): WorkspaceView {
  const unused = [id];
  const exec: ShellApi["exec"] = (command, options) =>
    workspace.shell.exec(command, { ...options, id: options?.id ?? unused.pop() });
  return new Proxy(workspace, {
    get: (target, name) => (name === "shell" ? { ...target.shell, exec } : Reflect.get(target, name)),
  });
}

async function findCall(events: AgentEvents, { workspace, conversation }: TurnContext, id: string): Promise<Call> {
  const reply = await workspace.events.latest({ scope: conversation, kind: events.kind("reply") });
  const call = events.read("reply", reply)?.calls.find((one) => one.id === id);
  if (!call) throw new EffectError("the reply that made this call was archived", { retry: false });
  return call;
}

/** Deals with what earlier attempts left. It gives a command to join, or why the call must not be run again. */
async function recover(events: AgentEvents, context: TurnContext, call: Call, since: number) {
  const { workspace, conversation: scope, turn } = context;
  const undone = await workspace.events.latest({ scope, kind: events.kind("undone"), after: since });
  const work = await workSince(workspace, turn, undone?.seq ?? since);
  if (work.length === 0) return {};
  // A daemon's command goes on while the object restarts.
  const command = work.length === 1 ? work[0]?.command : undefined;
  if (command?.id.startsWith(`${call.id}.`) && command.status !== "failed") return { join: command.id };
  const problem = await takeBack(workspace, work);
  if (problem !== undefined) return { problem };
  await workspace.events.append(events.make("undone", { id: call.id, execs: work.map(({ exec }) => exec) }, { scope }));
  return {};
}

async function execute(tool: Tool, ...[input, options]: Parameters<NonNullable<Tool["execute"]>>): Promise<ToolOutput> {
  let output: unknown = await tool.execute?.(input, options);
  // A tool that streams gives its result last.
  if (Symbol.asyncIterator in Object(output)) for await (output of output as AsyncIterable<unknown>);
  if (tool.toModelOutput) return tool.toModelOutput({ toolCallId: options.toolCallId, input, output });
  return typeof output === "string"
    ? { type: "text", value: output }
    : { type: "json", value: (output ?? null) as JSONValue };
}

async function outputOf(agent: Agent, events: AgentEvents, context: TurnContext, call: Call, effect: EffectContext) {
  if (call.invalid !== undefined) return refusal(`Nothing was done. ${call.invalid}`);
  const { join, problem } = effect.attempt > 1 ? await recover(events, context, call, effect.since) : {};
  if (problem !== undefined) {
    return refusal(`The call was cut off, and not run again, since its changes could not all be undone: ${problem}`);
  }
  const { workspace, conversation: scope, turn } = context;
  const view = call.tool === "exec" ? withCommandId(workspace, join ?? `${call.id}.${effect.attempt}`) : workspace;
  const tools = await toolsOf(agent, { ...context, workspace: view });
  const tool = Object.hasOwn(tools, call.tool) ? tools[call.tool] : undefined;
  if (!tool?.execute) return refusal(`Nothing was done. The tool ${call.tool} cannot be run here.`);
  // An application's tool gets what the model was sent, so not the reply with this call, nor that reply's results.
  const history = { scope, current: turn, maxCharacters: agent.historyCharacters };
  const messages = (agent.tools && (await readTranscript(workspace, events, history))?.slice(0, -2)) || [];
  try {
    effect.signal.throwIfAborted();
    return await execute(tool, call.input, { toolCallId: call.toolCallId, messages, abortSignal: effect.signal });
  } catch (error) {
    const code = errorCode(error) ?? "";
    // With no command of its own, as when it reads a server's log, another attempt would only fail alike.
    const isCutOff = BACKEND_FAULTS.includes(code) && (await workSince(workspace, turn, effect.since)).length > 0;
    if (isCutOff || code === "CLOSED" || error instanceof EffectError) throw error;
    return refusal(error instanceof Error ? error.message : String(error));
  }
}

export async function callTool(
  agent: Agent,
  events: AgentEvents,
  context: TurnContext,
  id: string,
  effect: EffectContext,
) {
  const call = await findCall(events, context, id);
  effect.emit(
    events.make("result", { id, tool: call.tool, output: await outputOf(agent, events, context, call, effect) }),
  );
}

export async function refuseCall(
  events: AgentEvents,
  context: TurnContext,
  id: string,
  why: string,
  effect: EffectContext,
) {
  const { tool } = await findCall(events, context, id);
  effect.emit(events.make("result", { id, tool, output: refusal(why) }));
}
