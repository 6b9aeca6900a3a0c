import { defineAgent } from "durable-workspace/loop";
import { configuredModel, type ModelConfig } from "./model.ts";

const SYSTEM = `You are a coding agent. Your working directory is /workspace, and it lasts between conversations.
Read before you edit, and run the project's tests before you say that a change works.
Keep what is worth knowing next time in memory.`;

export const codingAgent = (config: ModelConfig) =>
  defineAgent({
    // A function, so that a missing key fails the turn and not the whole workspace.
    model: () => configuredModel(config),
    system: SYSTEM,
    memory: true,
    maxSteps: 40,
    // It shows how a turn waits for a person. It is no barrier, since a script can push under another name.
    needsApproval: ({ tool, input }) => tool === "exec" && /\bgit\b.*\bpush\b/.test(JSON.stringify(input)),
  });
