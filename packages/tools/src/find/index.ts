import type { Tool, Tools } from "../../../process/src/tool.ts";
import { xargs } from "./xargs.ts";

const find: Tool = {
  usage: "[-H | -L | -P] [PATH]... [EXPRESSION]",
  order: "own",
  options: [],
  notes:
    "It has GNU's operators, tests and actions, except -context, -files0-from, -fls, -fprint*, -fstype, -ok, -okdir, " +
    "-used, -warn and birth times. It visits a directory's entries in the order of their names.",
  foresee: async (call) => (await import("./foresee.ts")).foreseeFind(call),
  run: async (call) => (await import("./search.ts")).search(call),
};

export const FIND_TOOLS: Tools = { find, xargs };
