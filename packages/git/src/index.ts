import type { Tools } from "../../process/src/tool.ts";
import { SUBCOMMANDS } from "./subcommands.ts";

export const GIT_TOOLS: Tools = {
  git: {
    usage: "[-C DIRECTORY] [-c NAME=VALUE] [--no-pager] SUBCOMMAND [ARGUMENT]...",
    options: [],
    order: "own",
    failure: 128,
    notes:
      `Subcommands: ${Object.keys(SUBCOMMANDS).join(", ")}. \`git SUBCOMMAND --help\` lists the options of one. ` +
      "It refuses hooks, filters such as LFS, submodules, linked worktrees, sparse checkouts, signing and SSH.",
    foresee: async (call) => (await import("./foresee.ts")).foresee(call),
    run: async (call) => (await import("./run.ts")).run(call),
  },
};
