/** What an agent is made with. docs/reference/agent-loop.md explains it. */
import type { LanguageModel, streamText, ToolSet } from "ai";
import * as z from "zod";
import { createAiTools, type ToolOptions } from "../../../agent/src/index.ts";
import { callback, checkOptions } from "../../../core/src/options.ts";
import type { WorkspaceView } from "../../../workspace/src/index.ts";
import { LIMITS, NAME, TIMEOUT } from "../plan.ts";
import type { LoopLimits } from "../types.ts";
import { DEFAULT_HISTORY_CHARACTERS } from "./transcript.ts";

const SETTINGS = [
  ...["maxOutputTokens", "temperature", "topP", "topK", "presencePenalty", "frequencyPenalty", "stopSequences"],
  ...["seed", "headers", "providerOptions"],
] as const;

export interface TurnContext {
  /** Marked with the agent as its actor, and the turn as its label. */
  workspace: WorkspaceView;
  conversation: string;
  turn: string;
}

type Later<Value> = (context: TurnContext) => Value | Promise<Value>;

export interface AgentOptions extends LoopLimits {
  /** "agent" by default. It is the actor of its work, and part of its labels, events and routes. */
  name?: string;
  model: LanguageModel | Later<LanguageModel>;
  system?: string | Later<string>;
  /** Adds the memory's persona and open tasks to the system prompt. */
  memory?: boolean;
  /** For the workspace's own tools. */
  toolOptions?: ToolOptions | Later<ToolOptions>;
  /** Gives all the tools that the model may call. By default they are the workspace's own. */
  tools?(own: ToolSet, context: TurnContext): ToolSet | Promise<ToolSet>;
  /** The tools, or the calls, that wait for a person. A tool's own `needsApproval` counts too. */
  needsApproval?:
    | readonly string[]
    | ((call: { tool: string; input: unknown }, context: TurnContext) => boolean | Promise<boolean>);
  /** The model's replies in one turn. 100 by default. */
  maxSteps?: number;
  /** How much of a conversation the model is sent, as JSON. Only whole earlier turns are left out. */
  historyCharacters?: number;
  /** For one attempt at a model call. Ten minutes by default. */
  modelTimeoutMs?: number;
  /** Passed to the AI SDK. */
  settings?: Pick<Parameters<typeof streamText>[0], (typeof SETTINGS)[number]>;
  /** Hears the model's text as it streams. A retry starts it again, with a higher `attempt`. */
  onText?(text: string, context: TurnContext & { step: number; attempt: number }): void;
}

const OPTIONS = LIMITS.extend({
  name: NAME.default("agent"),
  model: z.custom((value) => typeof value === "string" || Object(value) === value, "expected an AI SDK model"),
  system: z.union([z.string(), callback]).optional(),
  memory: z.boolean().optional(),
  toolOptions: z.union([z.record(z.string(), z.unknown()), callback]).optional(),
  tools: callback.optional(),
  needsApproval: z.union([z.array(z.string()), callback]).optional(),
  maxSteps: z.int().min(1).default(100),
  historyCharacters: z.int().min(0).default(DEFAULT_HISTORY_CHARACTERS),
  modelTimeoutMs: TIMEOUT.optional(),
  settings: z.strictObject(Object.fromEntries(SETTINGS.map((name) => [name, z.unknown().optional()]))).optional(),
  onText: callback.optional(),
} satisfies Record<Exclude<keyof AgentOptions, keyof LoopLimits>, z.ZodType>);

export type Agent = AgentOptions & Required<Pick<AgentOptions, "name" | "maxSteps" | "historyCharacters">>;

export const checkAgent = (options: AgentOptions): Agent => checkOptions("defineAgent", OPTIONS, options) as Agent;

/** They are made for each step, since they describe the backends that the workspace has now. */
export async function toolsOf(agent: Agent, context: TurnContext): Promise<ToolSet> {
  const options = typeof agent.toolOptions === "function" ? await agent.toolOptions(context) : agent.toolOptions;
  const own = (await createAiTools(context.workspace, options)) as ToolSet;
  return agent.tools ? agent.tools(own, context) : own;
}
