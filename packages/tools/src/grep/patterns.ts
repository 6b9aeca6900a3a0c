/** Gathers grep's patterns, and compiles them into one. */
import type { Arguments } from "../../../process/src/arguments.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { type Charset, fromWord } from "../../../process/src/line-reader.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import { Regex, RegexError, type RegexOptions, type RegexSyntax } from "../../../regex/src/index.ts";

const SYNTAXES: Record<string, RegexSyntax> = { E: "egrep", F: "fixed", G: "grep", P: "perl" };

export const fileOperands = (args: Arguments): string[] => args.operands.slice(args.has("e", "f") ? 0 : 1);

const writtenPatterns = (args: Arguments): string[] =>
  args.has("e", "f") ? args.values("e") : args.operands.slice(0, 1);

/** The bytes of a file that an option names. */
export async function readOptionFile(call: Call, name: string): Promise<Uint8Array> {
  const bytes = await orFailure(call.readAll(name));
  if (bytes instanceof FileError) throw new ToolError(`${name}: ${bytes.reason}`);
  return bytes;
}

/** Each line is a pattern. */
export async function readPatterns(call: Call, charset: Charset): Promise<string[]> {
  const lists = writtenPatterns(call.args).map((list) => fromWord(list, charset));
  if (lists.length === 0 && !call.args.has("f")) throw new ToolError("no pattern was given: see grep --help");
  for (const name of call.args.values("f")) {
    const text = charset.decode(await readOptionFile(call, name));
    if (text) lists.push(text.replace(/\n$/, ""));
  }
  return [...new Set(lists.flatMap((list) => list.split("\n")))];
}

export function compile(patterns: string[], args: Arguments, options: Pick<RegexOptions, "bytes" | "pace">): Regex {
  const [syntax = "grep", other] = new Set(args.given.flatMap(([key]) => SYNTAXES[key] ?? []));
  if (other) throw new ToolError("conflicting matchers specified");
  if (syntax === "perl" && patterns.length > 1) throw new ToolError("the -P option only supports a single pattern");
  const ignoreCase = args.last("i", "no-ignore-case") === "i";
  const whole = args.has("x") ? "text" : args.has("w") ? "word" : undefined;
  try {
    return new Regex(patterns, { ...options, syntax, ignoreCase, whole });
  } catch (error) {
    throw error instanceof RegexError ? new ToolError(error.message) : error;
  }
}

/** Throws the refusal that a pattern in the script would meet. */
export function foresee({ args }: Foresight): void {
  const known = writtenPatterns(args).filter((list) => !list.includes(UNKNOWN));
  try {
    compile(
      known.flatMap((list) => list.split("\n")),
      args,
      {},
    );
  } catch (error) {
    // GNU's would fail in the same way.
    if (!(error instanceof ToolError)) throw error;
  }
}
