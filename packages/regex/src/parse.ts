/** Picks the parser and the rules of matching for a syntax. */
import type { Pace } from "../../process/src/pace.ts";
import { asciiOnly, foldAscii, foldUnicode, isUnicodeWord, isWord, remembering, toUpper } from "./characters.ts";
import { parsePerl } from "./perl-syntax.ts";
import { DIALECTS } from "./posix-dialects.ts";
import { parsePosix } from "./posix-syntax.ts";
import { MAX_INSTRUCTIONS, type Rules, tooBig } from "./program.ts";
import { assertion, choice, type Node, type Parsed, sequence } from "./tree.ts";

/**
 * - `basic`, `extended`: as `regcomp` reads them, for bash's `=~` and find's `posix-basic` and `posix-extended`.
 * - `sed`, `sed-extended`, `grep`, `egrep`, `expr` (also nl's), `emacs` (find's default): those tools' variants.
 * - `awk`: gawk's, with its escapes such as `\n`, `\/`, `\101` and `\y`.
 * - `fixed`: no operators.
 * - `perl` (PCRE2) and `rust` (ripgrep's default): the first match wins, where in all others the longest does.
 */
export type RegexSyntax = keyof typeof DIALECTS | "fixed" | "perl" | "rust";

export interface RegexOptions {
  syntax: RegexSyntax;
  ignoreCase?: boolean;
  /** `^` and `$` match at each newline too. In POSIX syntaxes `.` and `[^a]` then match none. */
  multiline?: boolean;
  /** For LC_ALL=C: pattern and text are Latin-1 strings of bytes, and only ASCII has classes and case. */
  bytes?: boolean;
  /** For `perl`: `\w`, `\d`, `\s` and `\b` reach beyond ASCII, as they always do in `rust`. */
  unicode?: boolean;
  /** A match must be the whole text or line, or have no word's character on either side. */
  whole?: "text" | "line" | "word";
  /** Hears of the work done, so that the caller's next `call.due` knows of it. */
  pace?: Pick<Pace, "due">;
}

const isAsciiWord = remembering(asciiOnly(isWord));
const isLocaleWord = remembering(isWord);
const isAnyWord = remembering(isUnicodeWord);

export function rulesOf({ syntax, bytes, unicode }: RegexOptions): Rules {
  const longest = syntax !== "perl" && syntax !== "rust";
  if (bytes) return { longest, fold: foldAscii, isWord: isAsciiWord };
  if (longest) return { longest, fold: toUpper, isWord: isLocaleWord };
  return { longest, fold: foldUnicode, isWord: unicode || syntax === "rust" ? isAnyWord : isAsciiWord };
}

function parseOne(pattern: string, options: RegexOptions): Parsed {
  const { syntax, ignoreCase = false, multiline = false, bytes = false, unicode = false } = options;
  if (syntax === "perl" || syntax === "rust") {
    const rust = syntax === "rust";
    return parsePerl(pattern, { rust, ignoreCase, multiline, bytes, unicode: !bytes && (unicode || rust) });
  }
  if (syntax === "fixed") {
    const chars = Array.from(
      pattern,
      (char): Node => ({ type: "char", point: char.codePointAt(0) ?? 0, fold: ignoreCase }),
    );
    return { tree: sequence(chars), groups: 0, names: new Map(), warnings: [] };
  }
  const fold = ignoreCase ? rulesOf(options).fold : undefined;
  return parsePosix(pattern, { dialect: DIALECTS[syntax], fold, multiline, bytes });
}

const SIDES = {
  text: ["textStart", "textEnd"],
  line: ["lineStart", "lineEnd"],
  word: ["notAfterWord", "notBeforeWord"],
} as const;

export function parse(patterns: readonly string[], options: RegexOptions): Parsed {
  if (patterns.reduce((size, pattern) => size + pattern.length + 1, 0) > MAX_INSTRUCTIONS) throw tooBig();
  const all = patterns.map((pattern) => parseOne(pattern, options));
  const tree = choice(all.map((parsed) => parsed.tree));
  const sides = options.whole && SIDES[options.whole];
  return {
    tree: sides ? sequence([assertion(sides[0]), tree, assertion(sides[1])]) : tree,
    groups: all.reduce((most, { groups }) => Math.max(most, groups), 0),
    names: new Map(all.flatMap(({ names }) => [...names])),
    warnings: all.flatMap(({ warnings }) => warnings),
  };
}
