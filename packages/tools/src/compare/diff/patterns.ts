import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { decodeText } from "../../../../process/src/text.ts";
import { Regex, RegexError } from "../../../../regex/src/index.ts";

export type LineTest = (line: Uint8Array) => Promise<boolean>;

/** Whether a line matches any of the patterns of -I or -F. Undefined if there are none. */
export function lineTest(call: Call, patterns: string[]): LineTest | undefined {
  if (patterns.length === 0) return undefined;
  try {
    const regex = new Regex(patterns, { syntax: "basic", pace: call.machine.pace });
    return async (line) => {
      if (call.due(50)) await call.rest();
      return regex.test(decodeText(line.at(-1) === 10 ? line.subarray(0, -1) : line));
    };
  } catch (error) {
    throw error instanceof RegexError ? new ToolError(`${patterns.join("\\|")}: ${error.message}`) : error;
  }
}
