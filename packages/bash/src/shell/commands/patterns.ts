/**
 * Globs and regular expressions, as grep and find spell them. A kill cannot interrupt a match, so the native engine
 * gets only patterns with no repeats, and the rest run on RE2, in time linear in the text.
 */
import { RE2JS } from "re2js";
import { faultOf } from "../pattern-error.ts";
import { ToolError } from "./tool.ts";

export type Dialect = "fixed" | "basic" | "emacs" | "extended" | "perl";

export interface PatternOptions {
  dialect: Dialect;
  ignoreCase?: boolean;
  /** What a match has to fill. */
  whole?: "word" | "line";
}

export interface LinePattern {
  /** A place at or after `from` in the first line that may match, or -1. */
  scout(text: string, from: number): number;
  test(line: string): boolean;
  /** The parts of the line that match and are not empty. */
  parts(line: string): Iterable<string>;
}

const WORD = "\\p{L}\\p{N}_";
const CLASSES: Record<string, string> = {
  alnum: "\\p{L}\\p{Nd}",
  alpha: "\\p{L}",
  blank: " \\t",
  cntrl: "\\p{Cc}",
  digit: "0-9",
  graph: "\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}",
  lower: "\\p{Ll}",
  print: "\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Zs}",
  punct: "\\p{P}\\p{S}",
  space: " \\t-\\r",
  upper: "\\p{Lu}",
  xdigit: "0-9A-Fa-f",
};
const ESCAPES: Record<string, string> = {
  w: `[${WORD}]`,
  W: `[^${WORD}]`,
  s: `[${CLASSES.space}]`,
  S: `[^${CLASSES.space}]`,
  b: "\\b",
  B: "\\B",
  "<": "\\b",
  ">": "\\b",
  "`": "^",
  "'": "$",
};
/** The operators that a dialect writes with a backslash. Without one they are plain characters. */
const BACKSLASHED = { basic: "(){|+?", emacs: "(){|", extended: "" };
const SET = String.raw`(?:\]|(?!\]))(?:\[:[a-z]+:\]|(?!\[:[a-z]+:\])[^\]])*`;
const GLOB_TOKENS = new RegExp(String.raw`\[(?:[!^]|(?![!^]))${SET}\]|\\?.`, "gsu");
const POSIX_TOKENS = new RegExp(String.raw`\[(?:\^|(?!\^))${SET}\]|\\?.`, "gsu");
const RE2_TOKENS =
  /\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\[]|\[(?!:\^?[a-z]+:\]))*\]|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\\d+|\\.|\(\?(?:<?[=!]|:)|\{\d+,?\d*\}|./gsu;
const PLAIN_TOKEN = /^(?:\\[\\^$.*+?()[\]{}|]|[^\\^$.*+?()[\]{}|])$/u;
const MAX_SCOUTED = 64;

const quote = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** A bracket expression, in words that both engines read. */
function setSource(token: string, negators: string): string {
  const negated = negators.includes(token.charAt(1));
  const members = token.slice(negated ? 2 : 1, -1).replace(/\[:([a-z]+):\](-?)|[\\[\]^]/g, (member, name, dash) => {
    if (name === undefined) return `\\${member}`;
    if (!Object.hasOwn(CLASSES, name)) throw new ToolError(`invalid character class '${name}'`);
    return CLASSES[name] + (dash && "\\-");
  });
  return `[${negated ? "^" : ""}${members}]`;
}

/** `*` matches a slash and a leading dot too. */
export function compileGlob(glob: string, ignoreCase = false): (text: string) => boolean {
  const runs = [""];
  for (const token of glob.match(GLOB_TOKENS) ?? []) {
    if (token === "*") runs.push("");
    else if (token.length > 1 && token.startsWith("[")) runs.push(runs.pop() + setSource(token, "!^"));
    else runs.push(runs.pop() + (token === "?" ? "." : quote(token.replace(/^\\(?=.)/s, ""))));
  }
  // What lies between two stars has a fixed length, so its first occurrence is always the best.
  const steps = runs.map((run, i) => {
    const flags = `${i === 0 ? "y" : "g"}su${ignoreCase ? "i" : ""}`;
    return checked(glob, () => new RegExp(i === runs.length - 1 ? `${run}$` : run, flags));
  });
  return (text) => {
    let at = 0;
    for (const step of steps) {
      step.lastIndex = at;
      if (!step.test(text)) return false;
      at = step.lastIndex;
    }
    return true;
  };
}

function checked<T>(pattern: string, compile: () => T): T {
  try {
    return compile();
  } catch (error) {
    throw new ToolError(faultOf(pattern, error instanceof Error ? error.message : String(error)));
  }
}

function fromPosix(pattern: string, dialect: keyof typeof BACKSLASHED): string {
  const tokens = [...pattern.matchAll(POSIX_TOKENS)];
  const operatorOf = (token = ""): string | undefined => {
    const symbol = token.slice(-1);
    const spelling = BACKSLASHED[dialect].includes(symbol) ? `\\${symbol}` : symbol;
    return token && token === spelling && "(){|+?*^$.".includes(symbol) ? symbol : undefined;
  };
  const interval = dialect === "extended" ? /(\d*)(,\d*)?\}/y : /(\d*)(,\d*)?\\\}/y;
  const groups: number[] = [];
  let source = "";
  /** Where the thing that a repeat would apply to starts in `source`. */
  let atom: number | undefined;
  let repeated = false;
  let skipTo = 0;
  for (const [i, { 0: token, index }] of tokens.entries()) {
    if (index < skipTo) continue;
    const operator = operatorOf(token);
    let repeat = operator && "*+?".includes(operator) ? operator : undefined;
    if (operator === "{") {
      interval.lastIndex = index + token.length;
      const [, least, most = ""] = interval.exec(pattern) ?? [];
      if (least || most) [repeat, skipTo] = [`{${least || 0}${most}}`, interval.lastIndex];
    }
    if (repeat && atom !== undefined) {
      // RE2 would refuse a second repeat, or read it as "as few as possible".
      source = repeated ? `${source.slice(0, atom)}(?:${source.slice(atom)})${repeat}` : source + repeat;
      repeated = true;
      continue;
    }
    if (repeat && dialect === "extended") continue;
    const atStart = atom === undefined;
    const atEnd = i === tokens.length - 1 || /[)|]/.test(operatorOf(tokens[i + 1]?.[0]) ?? "");
    [atom, repeated] = [source.length, false];
    if (operator === "(") groups.push(source.length);
    if (operator === "(" || operator === "|" || (operator === "^" && (atStart || dialect === "extended"))) {
      source += operator === "(" ? "(?:" : operator;
      atom = undefined;
    } else if (operator === ")" && (groups.length > 0 || dialect !== "extended")) {
      if (groups.length === 0) throw new ToolError(`invalid pattern '${pattern}': unmatched \\)`);
      source += ")";
      atom = groups.pop();
    } else if (operator === "." || (operator === "$" && (atEnd || dialect === "extended"))) source += operator;
    else source += atomSource(token, pattern);
  }
  if (groups.length > 0) throw new ToolError(`invalid pattern '${pattern}': unmatched (`);
  return source;
}

function atomSource(token: string, pattern: string): string {
  if (token === "[" || token === "\\") throw new ToolError(`invalid pattern '${pattern}': unmatched ${token}`);
  if (/^\\[1-9]/.test(token)) throw new ToolError(faultOf(pattern));
  if (token.startsWith("[")) return setSource(token, "^");
  return token.startsWith("\\") ? (ESCAPES[token.slice(1)] ?? quote(token.slice(1))) : quote(token);
}

/** The top-level alternatives of an RE2 pattern, each as its tokens, with a group as one token. */
function branchesOf(source: string): string[][] {
  const branches: string[][] = [[]];
  let depth = 0;
  for (const token of source.match(RE2_TOKENS) ?? []) {
    const branch = branches.at(-1) ?? [];
    if (depth > 0) branch.push(branch.pop() + token);
    else if (token === "|") branches.push([]);
    else branch.push(token);
    if (token.startsWith("(")) depth++;
    else if (token === ")") depth--;
  }
  return branches;
}

/** The longest plain text that every match of the branch holds. */
function requiredText(branch: string[]): string {
  let longest = "";
  let run = "";
  for (const [i, token] of branch.entries()) {
    run = PLAIN_TOKEN.test(token) && !/^[*?{]/.test(branch[i + 1] ?? "") ? run + token : "";
    if (run.length > longest.length) longest = run;
  }
  return longest;
}

/** RE2 cannot look around. But `\K`, a leading `(?<=)` and a final `(?=)` only say which part of a match to show. */
function splitShown(source: string): [before: string, shown: string, after: string] {
  const [tokens = [], ...others] = branchesOf(source);
  if (others.length > 0) return ["", source, ""];
  const after = tokens.at(-1)?.startsWith("(?=") ? `(?:${tokens.pop()?.slice(3)}` : "";
  const behind = tokens[0]?.startsWith("(?<=") ? `(?:${tokens.shift()?.slice(4)}` : "";
  const kept = tokens.splice(tokens.lastIndexOf("\\K") + 1);
  return [behind + tokens.slice(0, -1).join(""), kept.join(""), after];
}

/** Matches where any of `patterns` does. */
export function compilePatterns(patterns: string[], { dialect, ignoreCase, whole }: PatternOptions): LinePattern {
  if (patterns.length === 0) return { scout: () => -1, test: () => false, parts: () => [] };
  const translate = (pattern: string): string => {
    if (dialect === "fixed") return quote(pattern);
    if (dialect !== "perl") return fromPosix(pattern, dialect);
    return pattern.replace(/\\Q(.*?)(?:\\E|$)|\\./gs, (token, text) => (text === undefined ? token : quote(text)));
  };
  const source = patterns.map(translate).join("|");
  const branches = branchesOf(source);
  const required = branches.map(requiredText);
  const setsFlags = dialect === "perl" && /\(\?[a-zA-Z-]+\)/.test(source);
  const scouted = !setsFlags && required.length <= MAX_SCOUTED && !required.includes("");
  const scout = new RegExp(scouted ? required.join("|") : "", ignoreCase ? "giu" : "g");
  const plain = scouted && !whole && required.join("|") === source;

  const [before, shown, after] = dialect === "perl" ? splitShown(source) : ["", source, ""];
  const [open, close] = { word: [`(?:^|[^${WORD}])`, `(?:[^${WORD}]|$)`], line: ["^", "$"], any: ["", ""] }[
    whole ?? "any"
  ];
  const flags =
    RE2JS.DOTALL | (ignoreCase ? RE2JS.CASE_INSENSITIVE : 0) | (dialect === "perl" ? 0 : RE2JS.LONGEST_MATCH);
  // A flag such as (?i) lasts to the end of its group, and has to reach `after`.
  const carried = /^\(\?[a-zA-Z-]+\)/.exec(shown)?.[0] ?? "";
  const full = `${open}${before}${carried}(?P<shown>${shown})${after}${close}`;
  const compile = (): RE2JS => checked(patterns.join("\n"), () => RE2JS.compile(full, flags));
  let program = plain ? undefined : compile();
  const find = (text: string, from: number): number => {
    scout.lastIndex = from;
    return scout.exec(text)?.index ?? -1;
  };
  return {
    scout: scouted ? find : (_, from) => from,
    test: (line) => (!scouted || find(line, 0) >= 0) && (plain || program?.test(line) === true),
    *parts(line) {
      program ??= compile();
      const matcher = program.matcher(line);
      for (let at = 0; at < line.length && matcher.find(at); ) {
        const [start, end] = [matcher.start("shown"), matcher.end("shown")];
        if (end > start) yield line.slice(start, end);
        at = end > at ? end : at + ((line.codePointAt(at) ?? 0) > 0xffff ? 2 : 1);
      }
    },
  };
}
