import type { Tools } from "../../../process/src/tool.ts";

export const JQ_TOOLS: Tools = {
  jq: {
    usage: "[OPTION]... FILTER [FILE]...",
    notes: "This is jq 1.8.2 itself, with all of its options. It has 64 MiB of memory, and no time zone but UTC.",
    options: [],
    order: "own",
    noHelp: true,
    failure: 2,
    run: async (call) => (await import("./run.ts")).run(call),
  },
};
