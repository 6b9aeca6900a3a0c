/** Globs and search patterns. All run in time linear in their input, so none can hang the object. */
import { RE2JS } from "re2js";
import { FsError } from "../../dofs/src/index.ts";

const MAX_PATTERN_LENGTH = 4096;
const MAX_PROGRAM_SIZE = 5000;
const METACHARACTERS = /[\\^$.*+?()[\]{}|]/g;
const GLOB_TOKENS = /\\(.)|(?<=^|[/{,])\*\*(?:\/|(?=$|[,}]))|\*+|\[([!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]|./gsu;

export interface Pattern {
  /** The most work that one character of input can cause. */
  cost: number;
  test(text: string): boolean;
  /** Where the first match starts in a text that has one. */
  indexIn(text: string): number;
  /** Whether `test` on many lines at once finds all that it would find line by line. */
  testsBlocks: boolean;
}

export interface Globs {
  cost: number;
  test(entry: { name: string; relative: string; parentPath?: string }): boolean;
}

const quote = (text: string): string => text.replace(METACHARACTERS, "\\$&");

function checkLength(what: string, text: unknown): void {
  if (typeof text !== "string") throw new FsError("EINVAL", `${what} must be a string`);
  if (text.length > MAX_PATTERN_LENGTH) throw new FsError("E2BIG", `${what} is over ${MAX_PATTERN_LENGTH} characters`);
}

function compile(what: string, source: () => string, flags: number): RE2JS {
  let program: RE2JS;
  try {
    program = RE2JS.compile(source(), flags);
  } catch (error) {
    throw new FsError("EINVAL", `${what} is not valid (${error instanceof Error ? error.message : error})`);
  }
  if (program.programSize() > MAX_PROGRAM_SIZE) throw new FsError("E2BIG", `${what} is too complex`);
  return program;
}

/** Glob libraries emit lookaheads, which need a backtracking engine. */
function globSource(glob: string): string {
  let braces = 0;
  const source = glob.replace(GLOB_TOKENS, (token, escaped?: string, negated?: string, set?: string, at = 0) => {
    if (escaped) return quote(escaped);
    if (set) return `[${negated ? "^/" : ""}${set.replace(/^[\]-]/, "\\$&")}]`;
    if (token === "**/") return "(?:.*/)?";
    if (token === "**" && /^$|[/{,]/.test(glob.charAt(at - 1)) && /^$|[,}]/.test(glob.charAt(at + 2))) return ".*";
    if (token.startsWith("*")) return "[^/]*";
    if (token === "?") return "[^/]";
    if (token === "{") braces++;
    else if (token === "}" && braces > 0) braces--;
    else return token === "," && braces > 0 ? "|" : quote(token);
    return token === "{" ? "(?:" : ")";
  });
  if (braces > 0) throw new FsError("EINVAL", `the glob "${glob}" has a "{" with no "}"`);
  return `(?:${source})`;
}

export function compileGlobs(input: string | string[] | undefined): Globs | undefined {
  const globs = [input ?? []].flat();
  if (globs.length === 0) return undefined;
  for (const glob of globs) checkLength("a glob", glob);
  checkLength("the list of globs", globs.join());
  const union = (some: string[]): RE2JS | undefined => {
    const source = some.map((glob) => globSource(glob.replace(/^\.?\//, ""))).join("|");
    return some.length > 0 ? compile("a glob", () => source, RE2JS.DOTALL) : undefined;
  };
  const trimmed = globs.map((glob) => glob.replace(/\/$/, ""));
  const byName = union(trimmed.filter((glob) => !glob.includes("/")));
  const byPath = union(trimmed.filter((glob) => glob.includes("/")));
  // A leading slash anchors a glob at the start, as in .gitignore. Callers also mean the root by it.
  const fromRoot = union(trimmed.filter((glob) => glob.startsWith("/workspace/")));
  return {
    cost: (byName?.programSize() ?? 0) + (byPath?.programSize() ?? 0) + (fromRoot?.programSize() ?? 0),
    test: ({ name, relative, parentPath }) =>
      Boolean(
        byName?.testExact(name) ||
          byPath?.testExact(relative) ||
          (parentPath && fromRoot?.testExact(`${parentPath.slice(1)}/${name}`)),
      ),
  };
}

export function compilePattern(input: string | RegExp, options: { literal?: boolean; ignoreCase?: boolean }): Pattern {
  const source = input instanceof RegExp ? input.source : input;
  const ignoreCase = options.ignoreCase || (input instanceof RegExp && input.ignoreCase);
  checkLength("the pattern", source);
  if (options.literal || quote(source) === source) {
    // Plain text cannot backtrack, and the native engine is many times faster.
    const native = new RegExp(quote(source), ignoreCase ? "i" : "");
    return {
      cost: Math.ceil((source.length + 1) / 16),
      test: (text) => native.test(text),
      indexIn: (text) => text.search(native),
      testsBlocks: true,
    };
  }
  const program = compile(
    "the pattern, in RE2 syntax,",
    () => (input instanceof RegExp ? RE2JS.translateRegExp(source) : source),
    RE2JS.MULTILINE | (ignoreCase ? RE2JS.CASE_INSENSITIVE : 0),
  );
  return {
    cost: program.programSize(),
    test: (text) => program.test(text),
    indexIn(text) {
      const matcher = program.matcher(text);
      return matcher.find() ? matcher.start() : 0;
    },
    testsBlocks: !/\\[Az]|\(\?[a-zA-Z]*-/.test(source),
  };
}
