/**
 * The tools that stand in for just-bash's own. Those follow symlinks where they must not, show made-up modes
 * and link counts, walk a whole tree before they move it, pass over hidden files, and search slowly.
 */
import { type Command, defineCommand } from "just-bash";
import type { ShellFileSystem } from "../file-system.ts";
import { cp, ln, mv, rm } from "./changes.ts";
import { cmp, diff } from "./compare.ts";
import { find } from "./find.ts";
import { egrep, fgrep, grep } from "./grep.ts";
import { ls } from "./ls.ts";
import { stat } from "./stat.ts";
import { type Tool, ToolError, toCommand } from "./tool.ts";
import { wrappers } from "./wrappers.ts";
import { xargs } from "./xargs.ts";

/** A stage of a pipeline ends before the next starts, so `yes` has to stop. */
const YES_LINES = 100_000;

const realpath: Tool = {
  usage: "[-e] FILE...",
  letters: "e",
  long: { "canonicalize-existing": "e" },
  async run(call) {
    if (call.operands.length === 0) throw new ToolError("missing operand");
    for (const operand of call.operands) {
      await call.attempt(operand, async () => {
        call.stdout += `${await call.fs.realpath(call.path(operand))}\n`;
      });
    }
  },
};

const TOOLS = { cmp, cp, diff, egrep, fgrep, find, grep, ln, ls, mv, realpath, rm, stat, xargs };

export const OWN_COMMANDS = Object.keys(TOOLS);

export function ownCommands(fs: ShellFileSystem): Command[] {
  return [
    ...Object.entries(TOOLS).map(([name, tool]) => toCommand(name, tool, fs)),
    ...wrappers(fs),
    defineCommand("yes", async (args) => ({
      stdout: `${args.join(" ") || "y"}\n`.repeat(YES_LINES),
      stderr: "",
      exitCode: 0,
    })),
  ];
}
