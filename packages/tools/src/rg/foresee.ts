import { ToolError } from "../../../process/src/errors.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import { typeFilter } from "./file-types.ts";
import { compile, writtenPatterns } from "./patterns.ts";

export function foresee({ args }: Foresight): void {
  try {
    typeFilter(args);
    const known = writtenPatterns(args).filter((pattern) => !pattern.includes(UNKNOWN));
    compile(known, args);
  } catch (error) {
    // ripgrep would fail in the same way.
    if (!(error instanceof ToolError)) throw error;
  }
}
