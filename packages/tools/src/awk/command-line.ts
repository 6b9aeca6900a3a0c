/** Finds the program in a command line. */
import type { Arguments } from "../../../process/src/arguments.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { lacking } from "./syntax/tokens.ts";

export interface CommandLine {
  sources: ({ text: string } | { file: string })[];
  operands: string[];
  inPlace: boolean;
}

export function readCommandLine(args: Arguments): CommandLine {
  const included = args.values("i");
  if (included.some((name) => name !== "inplace" && name !== "inplace.awk"))
    throw lacking("libraries, but for inplace");
  const sources = args.given.flatMap(([key, value = ""]): CommandLine["sources"] =>
    key === "f" ? [{ file: value }] : key === "e" ? [{ text: value }] : [],
  );
  const operands = [...args.operands];
  if (sources.length === 0) {
    const text = operands.shift();
    if (text === undefined) throw new ToolError("usage: awk [options] 'program' file ...", 1);
    sources.push({ text });
  }
  return { sources, operands, inPlace: included.length > 0 };
}
