import { ToolError } from "../../../process/src/errors.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import type { RegexSyntax } from "../../../regex/src/index.ts";
import { parseFormat } from "./formats.ts";
import { parseCommand, UnknownWord } from "./syntax.ts";
import { compileRegex, syntaxOf } from "./tests.ts";

/** Throws what a `find` would be refused for, and names the commands that it starts. */
export function foreseeFind({ args, runs, doubt }: Foresight): void {
  try {
    let syntax: RegexSyntax = "emacs";
    for (const { name, values } of parseCommand(args.operands).primaries) {
      const [value = ""] = values;
      if (name.startsWith("-exec")) runs(values.slice(0, -1).map((word) => word.replaceAll("{}", UNKNOWN)));
      else if (value.includes(UNKNOWN)) continue;
      else if (name === "-regextype") syntax = syntaxOf(value);
      else if (name.endsWith("regex")) compileRegex(value, { syntax });
      else if (name === "-printf") parseFormat(value, () => {});
    }
  } catch (error) {
    if (error instanceof UnknownWord) doubt("a part of find's expression is not known until the script runs");
    // A mistake fails in the same way on any backend.
    else if (!(error instanceof ToolError)) throw error;
  }
}
