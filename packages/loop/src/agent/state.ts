/** Where each conversation stands. It holds no text, which stays in the log. */
import type { LiveEvent, ProjectionDefinition } from "../../../workspace/src/index.ts";
import { loopEvent, loopKind } from "../ledger.ts";
import { type AgentEvents, type DataOf, type Ending, MAX_REASON, type TokenUsage } from "./events.ts";

export const MAX_TURNS = 100;
const MAX_KEY = 400;

export interface OpenCall {
  id: string;
  awaitsApproval?: boolean;
  /** What the model is told in place of a result. */
  refusal?: string;
}

export interface OpenTurn {
  turn: string;
  /** Its message's key, by which a second copy is known. */
  key?: string;
  /** How often the model has replied. */
  steps: number;
  usage: TokenUsage;
  /** The last reply's calls that have no result yet. */
  calls: OpenCall[];
  ending?: Ending;
  /** It was cancelled while it waited, and only its place in the line remains. */
  dropped?: true;
  /** How often logging the end has failed. */
  failedEnds?: number;
}

export interface ConversationState {
  /** The first is under way, and the others wait for it. */
  turns: OpenTurn[];
  /** Of all turns so far. */
  usage: TokenUsage;
}

export const stateName = (agent: string): string => `${agent}.conversation`;

const NO_USAGE = { inputTokens: 0, outputTokens: 0 };
const sum = (a: TokenUsage, b: TokenUsage): TokenUsage => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
});

const CUT_SHORT: Record<string, string> = {
  length: "the answer was cut at the model's limit on output",
  "content-filter": "the provider's content filter stopped the answer",
};

function takeReply(turn: OpenTurn, { calls, finish, usage }: DataOf<"reply">): void {
  turn.steps++;
  turn.usage = sum(turn.usage, usage);
  turn.calls = calls.map(({ id, needsApproval }) => ({ id, awaitsApproval: needsApproval || undefined }));
  if (calls.length > 0) return;
  turn.ending ??= Object.hasOwn(CUT_SHORT, finish)
    ? { status: "failed", reason: CUT_SHORT[finish] }
    : { status: "done" };
}

function takeDecision(turn: OpenTurn, { id, approved, reason }: DataOf<"decision">): void {
  const call = turn.calls.find((one) => one.id === id && one.awaitsApproval);
  if (!call) return;
  call.awaitsApproval = undefined;
  if (!approved) call.refusal = `A person denied this call, so it was not run. ${reason ?? ""}`.trim();
}

/** A tool that cannot be run is the model's to work around. Any other failure ends the turn. */
function takeFailure(turn: OpenTurn, type: string, error: string): void {
  const [call] = turn.calls;
  const reason = error.slice(0, MAX_REASON);
  if (type === "end") turn.failedEnds = (turn.failedEnds ?? 0) + 1;
  else if (type === "tool" && call) call.refusal = `The call failed, and may have done part of its work: ${reason}`;
  else turn.ending ??= { status: "failed", reason };
}

export function stateOf(events: AgentEvents): ProjectionDefinition<string, ConversationState> {
  function fold(state: ConversationState, event: LiveEvent): ConversationState {
    const { turns } = state;
    if (events.read("message", event)) {
      const key = event.key?.slice(0, MAX_KEY);
      const isNew = key === undefined || turns.every((turn) => turn.key !== key);
      if (isNew && turns.length < MAX_TURNS)
        turns.push({ turn: events.turnOf(event), key, steps: 0, usage: NO_USAGE, calls: [] });
    }
    const cancel = events.read("cancel", event);
    for (const turn of cancel ? turns : []) {
      if (turn.turn !== (cancel?.turn ?? turn.turn)) continue;
      turn.ending ??= { status: "cancelled" };
      if (turn !== turns[0]) turn.dropped = true;
    }
    const [turn] = turns;
    const decision = events.read("decision", event);
    if (turn && decision) takeDecision(turn, decision);
    if (!turn || event.label !== turn.turn) return state;

    const reply = events.read("reply", event);
    if (reply) {
      takeReply(turn, reply);
      state.usage = sum(state.usage, reply.usage);
    }
    const result = events.read("result", event);
    if (result) turn.calls = turn.calls.filter(({ id }) => id !== result.id);
    const own = loopEvent(events.agent, event);
    if (own?.phase === "failed") takeFailure(turn, own.type, own.error);
    if (events.read("end", event)) turns.shift();
    return state;
  }
  const names = ["message", "reply", "decision", "result", "cancel", "end"] as const;
  const kinds = [loopKind(events.agent), ...names.map((name) => events.kind(name))];
  return { name: stateName(events.agent), kinds, per: "scope", initial: { turns: [], usage: NO_USAGE }, fold };
}
