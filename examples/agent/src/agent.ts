import { generateText, type LanguageModel, stepCountIs } from "ai";
import type { WorkspaceStub } from "durable-workspace";
import { createAiTools } from "durable-workspace/agent";

const MAX_STEPS = 40;

const SYSTEM = `You are a coding agent. Your working directory is /workspace, and it lasts between conversations.
Read before you edit, and run the project's tests before you say that a change works.
Keep what is worth knowing next time in memory.`;

/** One turn. All that it changes carries one label, so the turn can be shown or undone as a whole. */
export async function runTurn(workspace: WorkspaceStub, model: LanguageModel, prompt: string) {
  const label = `turn-${crypto.randomUUID()}`;
  const marked = await workspace.as({ actor: "agent", label });
  const { persona, tasks } = await workspace.memory.introspect();
  const { text, steps } = await generateText({
    model,
    system: `${SYSTEM}\n\nFrom memory: ${JSON.stringify({ persona, tasks })}`,
    prompt,
    tools: await createAiTools(marked),
    stopWhen: stepCountIs(MAX_STEPS),
  });
  return { text, label, calls: steps.flatMap((step) => step.toolCalls.map((call) => call.toolName)) };
}
