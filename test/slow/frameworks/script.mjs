/** The job that every framework's model does, and a model for the AI SDK that plays a list of tool calls. */
export const PROGRAM = 'require("fs").writeFileSync("out.txt", "sum " + (2 + 3)); console.log("ran " + 6 * 7);\n';
export const RUN = "node src/sum.cjs";
/** It leaves a file to show that it started, and never ends by itself. */
export const SERVER = "echo up > server.txt; echo listening $((40 + 4)); sleep 600";

/**
 * `calls` holds `[tool, input]`, or a function that makes one from all that the model has seen.
 * @param {(seen: string) => void} onEnd
 */
export function scriptedModel(calls, onEnd) {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  let step = 0;
  function answer({ prompt }) {
    const seen = JSON.stringify(prompt.filter(({ role }) => role === "tool"));
    const call = calls[step++];
    const [toolName, input] = (typeof call === "function" ? call(seen) : call) ?? [];
    if (!toolName) onEnd(seen);
    const parts = toolName
      ? [{ type: "tool-call", toolCallId: `call-${step}`, toolName, input: JSON.stringify(input) }]
      : [];
    return { parts, finishReason: { unified: toolName ? "tool-calls" : "stop" } };
  }
  return {
    specificationVersion: "v4",
    provider: "scripted",
    modelId: "scripted",
    supportedUrls: {},
    async doGenerate(options) {
      const { parts, finishReason } = answer(options);
      return {
        content: parts.length > 0 ? parts : [{ type: "text", text: "Done." }],
        finishReason,
        usage,
        warnings: [],
      };
    },
    async doStream(options) {
      const { parts, finishReason } = answer(options);
      const text = [
        { type: "text-start", id: "t" },
        { type: "text-delta", id: "t", delta: "Done." },
        { type: "text-end", id: "t" },
      ];
      const all = [
        { type: "stream-start", warnings: [] },
        ...(parts.length > 0 ? parts : text),
        { type: "finish", finishReason, usage },
      ];
      const start = (controller) => {
        for (const part of all) controller.enqueue(part);
        controller.close();
      };
      return { stream: new ReadableStream({ start }) };
    },
  };
}
