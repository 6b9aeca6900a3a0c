/** Judges one call by the declaration of its tool or builtin. */
import { BUILTINS, checkRedirection, foreseeBuiltin } from "../../../../interpreter/src/index.ts";
import { Arguments } from "../../../../process/src/arguments.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import { type Foresight, type Tool, UNKNOWN } from "../../../../process/src/tool.ts";
import type { Step } from "./steps.ts";

/** The names that `Steps` gives to what is no command. */
const SYNTAX = new Set(["", "=", "for", "[["]);
/** These change no file, whatever their arguments. */
const HARMLESS = new Set(
  ": [ basename cat cd cut date diff dirname echo export false grep head ls printf pwd read set sleep tail test tr true wc".split(
    " ",
  ),
);

export const isBuiltin = (name: string): boolean => SYNTAX.has(name) || BUILTINS.has(name);

export const mayChangeFiles = ({ argv: [name = ""], writes }: Step): boolean =>
  writes.some((path) => !path.startsWith("/dev/")) || !(SYNTAX.has(name) || HARMLESS.has(name));

export const isLiteral = (words: string[]): boolean => !words.some((word) => word.includes(UNKNOWN));

/** The refusal that the step would meet, if any. A mistake that the real tool would report too is none. */
export async function refusalOf(
  { argv, reads, writes }: Step,
  tool: Tool | undefined,
  foresight: Omit<Foresight, "args">,
): Promise<Refusal | undefined> {
  const [name = "", ...words] = argv;
  try {
    for (const path of [...reads, ...writes]) checkRedirection(path);
    if (name === "coproc" || name === "select") throw new Refusal(`this shell does not have ${name}`);
    if (!tool) foreseeBuiltin(argv);
    else if (words[0] !== "--help" || tool.noHelp) {
      const args = new Arguments(words, tool);
      await tool.foresee?.({ ...foresight, args });
    }
    return undefined;
  } catch (error) {
    if (error instanceof ToolError || error instanceof FileError) return undefined;
    if (!(error instanceof Refusal)) throw error;
    error.program ??= tool && name;
    return error;
  }
}
