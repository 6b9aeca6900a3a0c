/** An agent, as a loop's rules and effects: message, model call, tool calls, answer. */
import type { Extension } from "../../../workspace/src/index.ts";
import { defineLoop } from "../loop.ts";
import type { EffectContext, Loop, Rule } from "../types.ts";
import { stopCommand } from "./cut-work.ts";
import { AgentEvents, type DataOf } from "./events.ts";
import { callModel } from "./model-call.ts";
import { type AgentOptions, checkAgent, type TurnContext } from "./options.ts";
import { agentRoutes } from "./routes.ts";
import { type ConversationState, stateOf } from "./state.ts";
import { callTool, refuseCall } from "./tool-call.ts";

/** Well past the `exec` tool's own timeout. */
const TOOL_TIMEOUT_MS = 6 * 60 * 60_000;

type TurnRule = Rule<{ conversation: ConversationState }>;
type Step<Input> = Input & { turn: string };

const endTurn =
  (maxSteps: number): TurnRule =>
  ({ conversation }) => {
    const [open] = conversation.turns;
    if (!open) return [];
    const { turn, steps, usage, calls, failedEnds = 0 } = open;
    const tooLong = { status: "failed", reason: `the model had not answered after ${steps} steps, which is maxSteps` };
    const ending = open.ending ?? (steps >= maxSteps && calls.length === 0 ? tooLong : undefined);
    if (!ending) return [];
    const input = { turn, ...ending, steps, usage };
    return [{ type: "end", key: `${turn}.end.${failedEnds}`, label: turn, input, interrupts: true }];
  };

const runTools: TurnRule = ({ conversation }, { earlier }) => {
  const [open] = conversation.turns;
  const call = open?.calls[0];
  if (earlier.length > 0 || !open || !call || call.awaitsApproval) return [];
  const { turn } = open;
  const { id, refusal } = call;
  if (refusal !== undefined)
    return [{ type: "refuse", key: `${id}.refuse`, label: turn, input: { turn, id, refusal } }];
  return [{ type: "tool", key: id, label: turn, input: { turn, id }, timeoutMs: TOOL_TIMEOUT_MS }];
};

const askModel =
  (timeoutMs?: number): TurnRule =>
  ({ conversation }, { earlier }) => {
    const [open] = conversation.turns;
    if (earlier.length > 0 || !open || open.calls.length > 0) return [];
    const { turn } = open;
    const step = open.steps + 1;
    return [{ type: "model", key: `${turn}.${step}`, label: turn, input: { turn, step }, timeoutMs }];
  };

const contextOf = (turn: string, { workspace, scope = "" }: EffectContext): TurnContext => ({
  workspace,
  conversation: scope,
  turn,
});

async function finishTurn(events: AgentEvents, { turn, ...end }: Step<DataOf<"end">>, effect: EffectContext) {
  const { workspace, scope } = effect;
  if (end.status === "cancelled") {
    const commands = (await workspace.shell.list()).filter(({ label }) => label === turn);
    await Promise.all(commands.map(({ id }) => stopCommand(workspace, id)));
  }
  const last = end.steps > 0 ? await workspace.events.latest({ scope, kind: events.kind("reply") }) : undefined;
  const reply = events.read("reply", last);
  effect.emit(events.make("end", { ...end, text: reply?.calls.length === 0 ? reply.text : undefined }, { key: turn }));
}

/** Its result is a workspace's options of the same names. */
export function defineAgent(options: AgentOptions): Loop & { extensions: Extension[] } {
  const agent = checkAgent(options);
  const { name, retry, budget, concurrency } = agent;
  const events = new AgentEvents(name);
  const loop = defineLoop({
    ...{ name, retry, budget, concurrency },
    per: "scope",
    projections: { conversation: stateOf(events) },
    rules: [endTurn(agent.maxSteps), runTools, askModel(agent.modelTimeoutMs)],
    effects: {
      model: ({ turn, step }: Step<{ step: number }>, effect) =>
        callModel(agent, events, contextOf(turn, effect), step, effect),
      tool: ({ turn, id }: Step<{ id: string }>, effect) =>
        callTool(agent, events, contextOf(turn, effect), id, effect),
      refuse: ({ turn, id, refusal }: Step<{ id: string; refusal: string }>, effect) =>
        refuseCall(events, contextOf(turn, effect), id, refusal, effect),
      end: (end: Step<DataOf<"end">>, effect) => finishTurn(events, end, effect),
    },
  });
  return { ...loop, extensions: [agentRoutes(name)] };
}
