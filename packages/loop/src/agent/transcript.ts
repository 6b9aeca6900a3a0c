/** Reads a conversation back from the log, as messages for the AI SDK. */
import type { AssistantContent, ModelMessage, ToolResultPart } from "ai";
import type { WorkspaceApi, WorkspaceEvent } from "../../../workspace/src/index.ts";
import type { AgentEvents } from "./events.ts";

export const DEFAULT_HISTORY_CHARACTERS = 200_000;

export type ToolOutput = ToolResultPart["output"];

/** Providers refuse a conversation in which a call has no result. */
const NO_RESULT: ToolOutput = {
  type: "error-text",
  value: "The turn ended before this call had a result. It may have done none, part or all of its work.",
};

function messagesOf(events: AgentEvents, text: string, logged: WorkspaceEvent[]): ModelMessage[] {
  const results = logged.flatMap((event) => events.read("result", event) ?? []);
  const outputs = new Map(results.map(({ id, output }) => [id, output as ToolOutput]));
  const messages: ModelMessage[] = [{ role: "user", content: text }];
  for (const { content, calls } of logged.flatMap((event) => events.read("reply", event) ?? [])) {
    if (content.length > 0) messages.push({ role: "assistant", content: content as AssistantContent });
    const parts = calls.map(({ id, toolCallId, tool }): ToolResultPart => {
      return { type: "tool-result", toolCallId, toolName: tool, output: outputs.get(id) ?? NO_RESULT };
    });
    if (parts.length > 0) messages.push({ role: "tool", content: parts });
  }
  return messages;
}

export interface TranscriptOptions {
  scope: string;
  /** The turn that is under way. It is given whole, whatever its size. */
  current?: string;
  /** Earlier turns are left out, oldest first, to keep within this much JSON. */
  maxCharacters: number;
}

/** Undefined if the current turn's message has been archived. */
export async function readTranscript(
  workspace: Pick<WorkspaceApi, "events">,
  events: AgentEvents,
  { scope, current, maxCharacters }: TranscriptOptions,
): Promise<ModelMessage[] | undefined> {
  const wanted = (["reply", "result", "end"] as const).map((name) => events.kind(name));
  const byTurn = new Map<string | undefined, WorkspaceEvent[]>();
  const turns: ModelMessage[][] = [];
  let characters = 0;
  let hasCurrent = current === undefined;
  let before: number | undefined;
  // A message may be sent during the turn before its own, so events are sorted into turns by their labels.
  do {
    const page = await workspace.events.query({ scope, before, reverse: true, limit: 200 });
    before = page.next;
    for (const event of page.events) {
      if (wanted.includes(event.kind)) byTurn.set(event.label, [event, ...(byTurn.get(event.label) ?? [])]);
      const message = events.read("message", event);
      if (!message) continue;
      const turn = events.turnOf(event);
      const logged = byTurn.get(turn) ?? [];
      // The model never sees a message that is still waiting, or that was cancelled before it replied.
      if (turn !== current && logged.every((one) => events.read("end", one)?.status === "cancelled")) continue;
      const messages = messagesOf(events, message.text, logged);
      characters += JSON.stringify(messages).length;
      if (characters > maxCharacters && turns.length > 0) return hasCurrent ? turns.flat() : undefined;
      turns.unshift(messages);
      hasCurrent ||= turn === current;
    }
  } while (before !== undefined);
  return hasCurrent ? turns.flat() : undefined;
}
