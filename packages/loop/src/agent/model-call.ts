/** One call of the model. The AI SDK neither retries nor runs tools here, since the loop must log both. */
import type { ModelMessage, StepResult, ToolSet } from "ai";
import { FINISHED_STATES } from "../../../core/src/task-states.ts";
import { EffectError, messageOf } from "../attempt.ts";
import type { EffectContext } from "../types.ts";
import { type AgentEvents, type Call, MAX_CALLS } from "./events.ts";
import { type Agent, type TurnContext, toolsOf } from "./options.ts";
import { readTranscript } from "./transcript.ts";

const TASKS_IN_PROMPT = 50;
const PASSING_STATUSES = [408, 409, 429];
const HOPELESS = /^AI_(LoadAPIKey|LoadSetting|InvalidPrompt|InvalidArgument|NoSuchModel|Unsupported\w+)Error$/;

const hopeless = (message: string): Error => new EffectError(message, { retry: false });

/** A bundler lets an import with a `catch` stay unresolved, so a loop with no agent needs no AI SDK. */
const loadSdk = () =>
  import("ai").catch((error: unknown) => {
    throw hopeless(`an agent needs the package "ai", which did not load (${messageOf(error)})`);
  });

interface ProviderError {
  name?: string;
  statusCode?: number;
  responseHeaders?: Record<string, string>;
  cause?: ProviderError;
}

/** `Retry-After` is seconds, or a date. */
function askedWait({ "retry-after-ms": ms, "retry-after": after = "" }: Record<string, string> = {}): number {
  return Number(ms) || Number(after) * 1000 || Date.parse(after) - Date.now() || 0;
}

function judged(error: unknown): Error {
  const { name = "", statusCode = 0, responseHeaders, cause }: ProviderError = Object(error);
  const isRefused = statusCode >= 400 && statusCode < 500 && !PASSING_STATUSES.includes(statusCode);
  const what = statusCode >= 400 ? `the model's server answered ${statusCode}` : "the model call failed";
  // For a broken connection, only the cause says so.
  const detail = cause && statusCode < 400 ? ` (${messageOf(cause)})` : "";
  return new EffectError(`${what}: ${messageOf(error)}${detail}`, {
    retry: !isRefused && !HOPELESS.test(name),
    retryAfterMs: askedWait(responseHeaders ?? cause?.responseHeaders),
    cause: error,
  });
}

async function systemPrompt({ system, memory }: Agent, context: TurnContext): Promise<string | undefined> {
  const parts = [typeof system === "function" ? await system(context) : system];
  if (memory) {
    const { persona, tasks } = await context.workspace.memory.introspect({ limit: TASKS_IN_PROMPT });
    const open = tasks.filter(({ state }) => !FINISHED_STATES.includes(state));
    const openTasks = open.map(({ id, description, state }) => ({ id, description, state }));
    parts.push(`From your memory: ${JSON.stringify({ persona, openTasks })}`);
  }
  return parts.filter(Boolean).join("\n\n") || undefined;
}

async function needsApproval(agent: Agent, tools: ToolSet, call: Call, context: TurnContext, messages: ModelMessage[]) {
  const { tool, input, toolCallId } = call;
  const { needsApproval: rule = [] } = agent;
  if (typeof rule === "function" ? await rule({ tool, input }, context) : rule.includes(tool)) return true;
  const own = tools[tool]?.needsApproval;
  return Boolean(typeof own === "function" ? await own(input, { toolCallId, messages }) : own);
}

export async function callModel(
  agent: Agent,
  events: AgentEvents,
  context: TurnContext,
  step: number,
  effect: EffectContext,
) {
  const { workspace, conversation: scope, turn } = context;
  const { streamText } = await loadSdk();
  const tools = await toolsOf(agent, context);
  // A misspelt name would let the real tool run unasked.
  const unknown = Array.isArray(agent.needsApproval) && agent.needsApproval.find((name) => !Object.hasOwn(tools, name));
  if (unknown) throw hopeless(`needsApproval names "${unknown}", and the tools are ${Object.keys(tools).join(", ")}`);
  const messages = await readTranscript(workspace, events, {
    scope,
    current: turn,
    maxCharacters: agent.historyCharacters,
  });
  if (!messages) throw hopeless("the turn's message was archived");
  const declared = Object.entries(tools).map(([name, tool]) => [
    name,
    { ...tool, execute: undefined, needsApproval: undefined },
  ]);
  const model = typeof agent.model === "function" ? await agent.model(context) : agent.model;
  const system = await systemPrompt(agent, context);

  let reply: StepResult<ToolSet> | undefined;
  try {
    const stream = streamText({
      ...{ ...agent.settings, model, system, messages, tools: Object.fromEntries(declared) as ToolSet },
      abortSignal: effect.signal,
      maxRetries: 0,
      // The stream gives the error too. By default the SDK would print it, with the whole prompt.
      onError: () => {},
    });
    for await (const part of stream.fullStream) {
      if (part.type === "error") throw part.error;
      if (part.type === "text-delta") agent.onText?.(part.text, { ...context, step, attempt: effect.attempt });
    }
    [reply] = await stream.steps;
  } catch (error) {
    throw judged(error);
  }
  if (!reply || reply.finishReason === "error" || (reply.finishReason === "other" && !reply.rawFinishReason)) {
    throw new Error("the model's stream ended before its reply did");
  }

  const asked = reply.toolCalls.filter(({ providerExecuted }) => !providerExecuted);
  if (asked.length > MAX_CALLS)
    throw new Error(`the model made ${asked.length} calls at once; ${MAX_CALLS} is the most`);
  const calls: Call[] = [];
  for (const [index, { toolCallId, toolName: tool, input, invalid, error }] of asked.entries()) {
    const call: Call = { id: `${turn}.${step}.${index + 1}`, toolCallId, tool, input };
    if (invalid) call.invalid = messageOf(error);
    else if (await needsApproval(agent, tools, call, context, messages)) call.needsApproval = true;
    calls.push(call);
  }
  const said = reply.response.messages.find(({ role }) => role === "assistant")?.content;
  // Providers refuse a conversation in which a call's input is not an object.
  const content = (Array.isArray(said) ? said : []).map((part) =>
    part.type === "tool-call" && Object(part.input).constructor !== Object ? { ...part, input: {} } : part,
  );
  const { inputTokens = 0, outputTokens = 0 } = reply.usage;
  const usage = { inputTokens: inputTokens || 0, outputTokens: outputTokens || 0 };
  effect.emit(events.make("reply", { text: reply.text, content, calls, finish: reply.finishReason, usage }));
  for (const { id, tool, input, needsApproval } of calls) {
    if (needsApproval) effect.emit(events.make("ask", { id, tool, input }));
  }
}
