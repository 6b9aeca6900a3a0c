import { Regex, RegexError } from "../../../regex/src/index.ts";
import { toText } from "../bytes.ts";
import { fatal } from "../errors.ts";
import type { Invocation } from "../invocation.ts";

const SYNTAXES = { E: "extended", F: "fixed", P: "perl", G: "basic" } as const;

/** Tests a line of bytes against any of the patterns, by the options `-E`, `-F`, `-P`, `-i` and `-w`. */
export function lineMatcher(git: Invocation, patterns: string[], fallback: "G" | "E" = "G"): (line: string) => boolean {
  const { args, call } = git;
  const syntax = SYNTAXES[(args.last("E", "F", "P") as keyof typeof SYNTAXES | undefined) ?? fallback];
  const whole = git.line.name === "grep" && args.has("w") ? "word" : undefined;
  try {
    const regex = new Regex(patterns.map(toText), {
      syntax,
      ignoreCase: args.has("i"),
      whole,
      pace: call.machine.pace,
    });
    return (line) => regex.test(toText(line));
  } catch (error) {
    throw error instanceof RegexError ? fatal(`'${patterns[0]}': ${error.message}`) : error;
  }
}
