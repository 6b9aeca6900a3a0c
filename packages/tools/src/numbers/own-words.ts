import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";

/** The operands of a tool to which a word with a dash is a word like any other. */
export function ownWords({ args: { operands } }: Call): string[] {
  if (operands.length === 1 && operands[0] === "--version") {
    throw new Refusal("this shell does not have the option --version");
  }
  const words = operands.slice(operands[0] === "--" ? 1 : 0);
  if (words.length === 0) throw new ToolError("missing operand");
  return words;
}
