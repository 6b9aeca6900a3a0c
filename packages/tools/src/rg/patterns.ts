import type { Arguments } from "../../../process/src/arguments.ts";
import { ToolError } from "../../../process/src/errors.ts";
import type { Pace } from "../../../process/src/pace.ts";
import { Regex, RegexError } from "../../../regex/src/index.ts";

export interface Matcher {
  regex: Regex;
  /** Whether a match may go on over the end of a line. */
  spansLines: boolean;
}

/** Escapes, named classes, and the names and flags of groups. */
const NOT_LITERAL = /\\[pP](?:\{[^}]*\}|.)|\\[A-Za-z]|\[:\^?[a-z]+:\]|\(\?P?<\w+>|\(\?[A-Za-z-]+/g;
const NEWLINE = /^(?:\n|\\n|\\x0[aA]|\[\\n\])$/;
const PIECES = /\[\^?\]?(?:\\.|\[:[a-z]+:\]|[^\]\\])*\]|\\x0[aA]|\\.|./gs;
const MAY_TOUCH_NEWLINE = /^(?:[\n^$]|\\[nsWDPAz]|\\x0[aA]|\[\^(?!.*\\[ns]).*|\[(?!\^).*(?:\\[nsWD]|:space:).*)$/s;

export const takesPatternOperand = (args: Arguments): boolean => !args.has("e", "f", "files");

export const writtenPatterns = (args: Arguments): string[] =>
  takesPatternOperand(args) ? args.operands.slice(0, 1) : args.values("e");

export function compile(patterns: string[], args: Arguments, pace?: Pace): Matcher {
  const fixed = args.last("F", "no-fixed-strings") === "F";
  const perl = args.last("P", "no-pcre2") === "P";
  const multiline = args.last("U", "no-multiline") === "U";
  const dotAll = multiline && args.has("multiline-dotall");
  const sources = fixed ? patterns.map((pattern) => pattern.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&")) : patterns;
  const pieces = sources.flatMap((source) => source.match(PIECES) ?? []);
  if (!multiline && !perl && pieces.some((piece) => NEWLINE.test(piece))) {
    throw new ToolError('the literal "\\n" is not allowed in a regex. Use -U to match across lines');
  }
  if (patterns.some((pattern) => /[\udc80-\udcff]/u.test(pattern)))
    throw new ToolError("found invalid UTF-8 in pattern");
  const casing = args.last("s", "i", "S");
  const literals = sources.map((source) => source.replace(/\\\\/g, "/").replace(NOT_LITERAL, "")).join("");
  const isLower = /[^.*+?()|^$]/.test(literals) && !/\p{Uppercase}/u.test(literals);
  const boundary = args.last("w", "x");
  const hasDotAll = pieces.includes(".") && (dotAll || sources.some((source) => /\(\?[a-z]*s/.test(source)));
  try {
    const regex = new Regex(dotAll ? sources.map((source) => `(?s)${source}`) : sources, {
      syntax: perl ? "perl" : "rust",
      ignoreCase: casing === "i" || (casing === "S" && isLower),
      multiline: true,
      unicode: true,
      whole: boundary === "w" ? "word" : boundary === "x" ? "line" : undefined,
      pace,
    });
    const touches = perl || hasDotAll || boundary === "x" || pieces.some((piece) => MAY_TOUCH_NEWLINE.test(piece));
    return { regex, spansLines: multiline && touches };
  } catch (error) {
    throw error instanceof RegexError ? new ToolError(`regex parse error: ${error.message}`) : error;
  }
}
