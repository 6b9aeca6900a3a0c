/** What a conversation logs. Each kind is `loop.NAME.` and one of these names, and its scope is the conversation. */
import * as z from "zod";
import type { EventInput, LiveEvent } from "../../../workspace/src/index.ts";
import { loopKind } from "../ledger.ts";

export const MAX_CALLS = 100;
export const MAX_REASON = 500;

const tokens = z.number().min(0);
const USAGE = z.object({ inputTokens: tokens, outputTokens: tokens });
export type TokenUsage = z.infer<typeof USAGE>;

const callId = z.string().max(128);
const CALL = z.object({
  /** Ours. A provider's `toolCallId` may repeat. */
  id: callId,
  toolCallId: z.string(),
  tool: z.string(),
  input: z.unknown().optional(),
  /** Why the call cannot be run. */
  invalid: z.string().optional(),
  needsApproval: z.boolean().optional(),
});
export type Call = z.infer<typeof CALL>;

const ENDING = z.object({ status: z.enum(["done", "failed", "cancelled"]), reason: z.string().optional() });
export type Ending = z.infer<typeof ENDING>;

const EVENTS = {
  message: z.object({ text: z.string().min(1) }),
  reply: z.object({
    text: z.string(),
    /** The assistant's message for the AI SDK, with what a provider wants back, such as signed reasoning. */
    content: z.array(z.unknown()),
    calls: z.array(CALL).max(MAX_CALLS),
    finish: z.string().max(64),
    usage: USAGE,
  }),
  ask: CALL.pick({ id: true, tool: true, input: true }),
  decision: z.object({ id: callId, approved: z.boolean(), reason: z.string().max(MAX_REASON).optional() }),
  result: z.object({ id: callId, tool: z.string(), output: z.unknown() }),
  undone: z.object({ id: callId, execs: z.array(z.string()) }),
  cancel: z.object({ turn: z.string().optional() }),
  end: ENDING.extend({ text: z.string().optional(), steps: z.number(), usage: USAGE }),
};

export type EventName = keyof typeof EVENTS;
export type DataOf<Name extends EventName> = z.infer<(typeof EVENTS)[Name]>;

/** The events of the agent with this name. */
export class AgentEvents {
  constructor(readonly agent: string) {}

  kind(name: EventName): string {
    return `${loopKind(this.agent)}.${name}`;
  }

  make<Name extends EventName>(name: Name, data: DataOf<Name>, fields?: Pick<EventInput, "scope" | "key">): EventInput {
    return { ...fields, kind: this.kind(name), data };
  }

  /** Undefined for an event of another kind, or of another shape. */
  read<Name extends EventName>(name: Name, event: LiveEvent | undefined): DataOf<Name> | undefined {
    return event?.kind === this.kind(name) ? (EVENTS[name].safeParse(event.data).data as DataOf<Name>) : undefined;
  }

  /** A turn's label, from its message's sequence number. */
  turnOf({ seq }: { seq: number }): string {
    return `${this.agent}-${seq}`;
  }
}
