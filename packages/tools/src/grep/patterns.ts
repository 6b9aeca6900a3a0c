/** Gathers grep's patterns, and compiles them into one. */
import type { Arguments } from "../../../process/src/arguments.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { type Charset, fromWord } from "../../../process/src/line-reader.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import { Regex, RegexError, type RegexOptions, type RegexSyntax, widthAt } from "../../../regex/src/index.ts";
import { tooCostly } from "../../../regex/src/steps.ts";
import { WordList } from "../../../regex/src/word-list.ts";
import type { Matcher } from "./search.ts";

const SYNTAXES: Record<string, RegexSyntax> = { E: "egrep", F: "fixed", G: "grep", P: "perl" };

/** From this many on, plain strings are looked up, and not compiled. */
const MANY = 200;
const UNITS_PER_PATTERN = 100;
const MAX_RESCANNED = 10_000_000;
/** What a string costs beside its characters, once it is in the sets. */
const BYTES_PER_PATTERN = 100;

export const fileOperands = (args: Arguments): string[] => args.operands.slice(args.has("e", "f") ? 0 : 1);

const writtenPatterns = (args: Arguments): string[] =>
  args.has("e", "f") ? args.values("e") : args.operands.slice(0, 1);

/** The lines of a file that an option names. */
export async function* linesOfOptionFile(call: Call, name: string, charset: Charset): AsyncGenerator<string, void> {
  try {
    for await (const bytes of call.wholeLines(name)) {
      for (const line of charset.decode(bytes).replace(/\n$/, "").split("\n")) {
        yield line;
        if (call.due(UNITS_PER_PATTERN)) await call.rest();
      }
    }
  } catch (error) {
    throw error instanceof FileError ? new ToolError(`${name}: ${error.reason}`) : error;
  }
}

/** Each line is a pattern. */
export async function readPatterns(call: Call, charset: Charset): Promise<string[]> {
  const lists = writtenPatterns(call.args).map((list) => fromWord(list, charset));
  if (lists.length === 0 && !call.args.has("f")) throw new ToolError("no pattern was given: see grep --help");
  const patterns = new Set(lists.flatMap((list) => list.split("\n")));
  let size = 0;
  for (const name of call.args.values("f")) {
    for await (const line of linesOfOptionFile(call, name, charset)) {
      patterns.add(line);
      size += line.length + BYTES_PER_PATTERN;
      if (size > MAX_DATA_BYTES) throw tooLarge("the list of patterns");
    }
  }
  return [...patterns];
}

function optionsOf(args: Arguments, count: number): RegexOptions {
  const [syntax = "grep", other] = new Set(args.given.flatMap(([key]) => SYNTAXES[key] ?? []));
  if (other) throw new ToolError("conflicting matchers specified");
  if (syntax === "perl" && count > 1) throw new ToolError("the -P option only supports a single pattern");
  const whole = args.has("x") ? "text" : args.has("w") ? "word" : undefined;
  return { syntax, whole, ignoreCase: args.last("i", "no-ignore-case") === "i" };
}

export async function compile(call: Call, patterns: string[], { bytes }: Charset): Promise<Matcher> {
  const options = { ...optionsOf(call.args, patterns.length), bytes, pace: call.machine.pace };
  const isPlain = (pattern: string): boolean =>
    WordList.takes(pattern, options) && (options.syntax === "fixed" || !/[$()*+.?[\\^{|]/.test(pattern));
  if (patterns.length >= MANY && patterns.every(isPlain)) {
    const shortest = patterns.reduce((least, { length }) => Math.min(least, length), Infinity);
    const list = new WordList(shortest, options);
    for (const pattern of patterns) {
      list.add(pattern);
      if (call.due(UNITS_PER_PATTERN + pattern.length)) await call.rest();
    }
    return list;
  }
  try {
    const regex = new Regex(patterns, options);
    for (const warning of regex.warnings) call.warn(`warning: ${warning}`);
    const skipsEmptyWords = options.whole === "word" && !bytes && ["grep", "egrep"].includes(options.syntax);
    if (!skipsEmptyWords || !regex.test("")) return regex;
    return withoutShortenedEmptyWords(regex, new Regex(patterns, { ...options, whole: undefined }));
  } catch (error) {
    throw error instanceof RegexError ? new ToolError(error.message) : error;
  }
}

/** For -w, GNU's shortens a match until it is a word, but never to nothing. */
function withoutShortenedEmptyWords(words: Regex, plain: Regex): Matcher {
  const test = (text: string): boolean => {
    for (let match = words.find(text), tries = 1; match; tries++) {
      const [start, end] = match;
      if (end > start || plain.find(text, start)?.[1] === start) return true;
      if (tries * text.length > MAX_RESCANNED) throw tooCostly();
      match = words.find(text, start + widthAt(text, start));
    }
    return false;
  };
  return { test, find: words.find.bind(words), scout: words.scout.bind(words) };
}

/** Throws the refusal that a pattern in the script would meet. */
export function foresee({ args }: Foresight): void {
  const patterns = writtenPatterns(args).flatMap((list) => (list.includes(UNKNOWN) ? [] : list.split("\n")));
  try {
    if (patterns.length < MANY) new Regex(patterns, optionsOf(args, patterns.length));
  } catch (error) {
    // GNU's would fail in the same way.
    if (!(error instanceof ToolError || error instanceof RegexError)) throw error;
  }
}
