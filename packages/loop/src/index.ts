/** `durable-workspace/loop`. It runs on any runtime, and loads the AI SDK only when an agent calls its model. */

export { defineAgent } from "./agent/agent.ts";
export { Conversation, type Turn } from "./agent/conversation.ts";
export type { TokenUsage } from "./agent/events.ts";
export type { AgentOptions, TurnContext } from "./agent/options.ts";
export { EffectError } from "./attempt.ts";
export { copyToD1, type D1CopyOptions } from "./d1-copy.ts";
export type { LoopEvent } from "./ledger.ts";
export { defineLoop } from "./loop.ts";
export type * from "./types.ts";
