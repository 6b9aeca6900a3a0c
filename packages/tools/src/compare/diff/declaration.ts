import { type Tool, UNKNOWN } from "../../../../process/src/tool.ts";
import { SYNTAX } from "./syntax.ts";

export const diff: Tool = {
  usage: "[OPTION]... FILE FILE",
  ...SYNTAX,
  notes: "Line formats take %L, %l and %dn, and group formats %<, %> and %=. A file has at most a million lines.",
  failure: 2,
  async foresee({ args }) {
    const { checkFormats } = await import("./merged.ts");
    if (!args.given.some(([, value]) => value?.includes(UNKNOWN))) checkFormats(args);
  },
  run: async (call) => (await import("./walk.ts")).run(call),
};
