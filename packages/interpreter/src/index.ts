import type { Tool, Tools } from "../../process/src/tool.ts";
import { runShell } from "./execution/start.ts";
import { PROGRAMS } from "./programs.ts";

export { BUILTINS, foreseeBuiltin } from "./builtins/index.ts";
export { readInvocation } from "./execution/invocation.ts";
export { checkRedirection } from "./execution/redirections.ts";
export { REFUSED_VARIABLES } from "./state/computed.ts";
export { REFUSED_OPTIONS } from "./state/options.ts";
export { parse } from "./syntax/parser.ts";
export { ParseError } from "./syntax/scanner.ts";
export type * from "./syntax/tree.ts";

const bash: Tool = {
  usage: "[OPTION]... [-c SCRIPT [NAME] | FILE] [ARGUMENT]...",
  options: [],
  order: "own",
  notes: "It takes the options of set, -O for those of shopt, -c, -s, -l and --posix. help lists its builtins.",
  failure: 2,
  run: runShell,
};

export const SHELL_TOOLS: Tools = { ...PROGRAMS, bash, sh: { ...bash, notes: "bash in POSIX mode." } };
