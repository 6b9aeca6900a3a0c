/** Two converters that just-bash supplies as they are. They load on first use. */
import type { Tool, Tools } from "../../../process/src/tool.ts";

const borrowed = (usage: string, does: string): Tool => ({
  usage,
  options: [],
  notes: `${does} It is just-bash's own, and \`--help\` lists its options. It reads at most 4 MiB of UTF-8.`,
  order: "own",
  noHelp: true,
  run: async (call) => (await import("./run.ts")).run(call),
});

export const BORROWED_TOOLS: Tools = {
  "html-to-markdown": borrowed("[OPTION]... [FILE]", "Converts HTML to Markdown."),
  xan: borrowed("COMMAND [OPTION]... [FILE]", "Works on CSV."),
};
