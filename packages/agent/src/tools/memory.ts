import * as z from "zod";
import type { MemorySummary, RecallResult } from "../../../workspace/src/index.ts";
import { leading } from "../bounds.ts";
import { defineTool, type ToolDefinition } from "../tool.ts";

const READING = {
  recall:
    "{ query, depth?, limit?, label? } finds entities, tasks and traits by their words, and gives the facts around " +
    "them. Query by names, not sentences. `label` alone gives one conversation's facts.",
  introspect:
    "{} gives counts, the best-connected entities, the open tasks and the persona. Start a conversation here.",
};
const WRITING = {
  commit: "{ triplets: [{ subject, relation, object }] } stores facts. Keep names short, and spell each one way.",
  purge: "{ subject?, relation?, object?, label? } forgets for good the facts that match every field exactly.",
  persona_update: '{ attributes: { name: value }, of?: "agent" | "user" } sets lasting traits.',
  persona_clear: "{ attributes?: [name], of? } removes those traits, or all.",
  task_create: "{ id, description, state?, entities? } starts a task that outlasts this conversation.",
  task_set_state: "{ id, state }: pending, in_progress, blocked, done or cancelled.",
  task_link_info: "{ id, entities } links a task to entities and file paths.",
  task_delete: "{ id }",
};

/** Some providers need to be told an object's properties. The workspace checks them for each action. */
const text = { type: "string" } as const;
const PROPERTIES = {
  triplets: {
    type: "array",
    items: {
      type: "object",
      properties: { subject: text, relation: text, object: text },
      required: ["subject", "relation", "object"],
    },
  },
  query: text,
  depth: { type: "integer" },
  limit: { type: "integer" },
  label: text,
  subject: text,
  relation: text,
  object: text,
  attributes: { anyOf: [{ type: "object" }, { type: "array", items: text }] },
  of: { type: "string", enum: ["agent", "user"] },
  id: text,
  description: text,
  state: text,
  entities: { type: "array", items: text },
};

function boundedRecall(result: RecallResult, budget: number): object {
  const facts = leading(result.facts, budget);
  if (facts.length < result.facts.length) {
    const note = `Only ${facts.length} of ${result.facts.length} facts fit. Recall a narrower query, or one entity.`;
    return { ...result, facts, truncated: true, note };
  }
  return result.truncated ? { ...result, note: "There are more. Raise limit, or recall a narrower query." } : result;
}

function boundedSummary(summary: MemorySummary, budget: number): object {
  const tasks = leading(summary.tasks, budget / 2);
  const note = tasks.length < summary.taskCount ? 'Not all tasks are listed. Recall "task" or a state.' : undefined;
  return { ...summary, top: leading(summary.top, budget / 4), tasks, note };
}

export function memoryTool(readOnly: boolean): ToolDefinition {
  const actions = { ...READING, ...(readOnly ? {} : WRITING) };
  return defineTool({
    name: "memory",
    access: readOnly ? "read" : "destroy",
    description: [
      "Long-term memory: a graph of facts that lasts across conversations. The actions and their params:",
      ...Object.entries(actions).map(([action, usage]) => `- ${action} ${usage}`),
    ].join("\n"),
    input: z.strictObject({
      action: z.enum(Object.keys(actions)),
      params: z.looseObject({}).meta({ properties: PROPERTIES }).optional(),
    }),
    async run({ action, params }, { workspace, budget }) {
      const result = await workspace.memory.run(action, params);
      if (action === "recall") return boundedRecall(result as RecallResult, budget);
      return action === "introspect" ? boundedSummary(result as MemorySummary, budget) : result;
    },
    logged: ({ action }) => ({ action }),
  });
}
