/** Reads a shell pattern. Nothing is an error: what is not well formed stands for itself. */
import { Refusal } from "../../process/src/errors.ts";
import { asciiOnly, isWord, namedClass } from "./characters.ts";

export interface GlobOptions {
  /** Only a written `/` matches a slash (FNM_PATHNAME). */
  pathname?: boolean;
  /** Only a written `.` matches a dot at the start, or with `pathname` after a slash (FNM_PERIOD). */
  period?: boolean;
  ignoreCase?: boolean;
  /** A backslash is an ordinary character (FNM_NOESCAPE). */
  noEscape?: boolean;
  /** A match may stop before a slash (FNM_LEADING_DIR). */
  leadingDirectory?: boolean;
  /** `?(a|b)`, `*(a|b)`, `+(a|b)`, `@(a|b)` and `!(a|b)`. */
  extglob?: boolean;
  /** With `pathname`, two stars that are a whole name match any number of names, as in git. */
  globstar?: boolean;
}

export type GlobNode =
  | { kind: "character"; point: number }
  /** `?`, `*`, and a `**` that crosses slashes. */
  | { kind: "any" | "star" | "anything" }
  | { kind: "set"; has(point: number): boolean }
  | { kind: "group"; operator: string; choices: GlobNode[][] };

const MAX_NESTING = 50;
const MAX_WILDCARDS = 500;

/** Bash has these beside POSIX's. */
const MORE_CLASSES = new Map([
  ["word", isWord],
  ["ascii", asciiOnly(() => true)],
]);

const pointOf = (character: string): number => character.codePointAt(0) ?? 0;

export function parseGlob(pattern: string, options: GlobOptions): GlobNode[] {
  const text = [...pattern];
  let wildcards = 0;

  /** The set that opens at `start`, and the place after it. */
  function bracket(start: number, limit: number): [GlobNode, number] | undefined {
    const negated = text[start + 1] === "!" || text[start + 1] === "^";
    const first = start + (negated ? 2 : 1);
    const tests: ((character: string) => boolean)[] = [];
    let at = first;
    const member = (): number => {
      const delimiter = text[at + 1];
      if (text[at] === "[" && (delimiter === "." || delimiter === "=")) {
        if (text[at + 3] === delimiter && text[at + 4] === "]") {
          at += 5;
          return pointOf(text[at - 3] ?? "");
        }
      }
      if (text[at] === "\\" && !options.noEscape) at++;
      return pointOf(text[at++] ?? "");
    };
    while (at < limit && (text[at] !== "]" || at === first)) {
      const [whole = "", name] =
        (text[at] === "[" && /^\[:([a-z]*)\\?:\]/.exec(text.slice(at, at + 16).join(""))) || [];
      if (name !== undefined) {
        const test = MORE_CLASSES.get(name) ?? namedClass(name, false);
        tests.push((character) => test?.(pointOf(character)) ?? false);
        at += whole.length;
        continue;
      }
      const low = member();
      const isRange = text[at] === "-" && at + 1 < limit && text[at + 1] !== "]";
      if (isRange) at++;
      const high = isRange ? member() : low;
      const within = (character: string): boolean => pointOf(character) >= low && pointOf(character) <= high;
      tests.push(options.ignoreCase ? (c) => within(c) || within(c.toLowerCase()) || within(c.toUpperCase()) : within);
    }
    if (at >= limit) return undefined;
    const has = (point: number): boolean => tests.some((test) => test(String.fromCodePoint(point))) !== negated;
    return [{ kind: "set", has }, at + 1];
  }

  /** The places of the parenthesis at `start`, of its bars, and of its partner. */
  function groupBounds(start: number, limit: number): number[] | undefined {
    const bounds = [start];
    for (let at = start + 1, depth = 0; at < limit; at++) {
      const character = text[at];
      if (character === "\\") at++;
      else if (character === "[") at = (bracket(at, limit)?.[1] ?? at + 1) - 1;
      else if (character === "(") depth++;
      else if (character === "|" && depth === 0) bounds.push(at);
      else if (character === ")" && depth-- === 0) return [...bounds, at];
    }
    return undefined;
  }

  function sequence(start: number, limit: number, depth: number): GlobNode[] {
    const nodes: GlobNode[] = [];
    for (let at = start; at < limit; ) {
      const character = text[at] ?? "";
      const opensGroup = options.extglob && text[at + 1] === "(" && "?*+@!".includes(character);
      if (((opensGroup || "*[".includes(character)) && ++wildcards > MAX_WILDCARDS) || depth > MAX_NESTING) {
        throw new Refusal("a wildcard pattern is too complex for this shell");
      }
      const bounds = opensGroup ? groupBounds(at + 1, limit) : undefined;
      const set = character === "[" ? bracket(at, limit) : undefined;
      if (bounds) {
        const choices = bounds.slice(1).map((end, i) => sequence((bounds[i] ?? 0) + 1, end, depth + 1));
        nodes.push({ kind: "group", operator: character, choices });
        at = (bounds.at(-1) ?? 0) + 1;
      } else if (set) {
        nodes.push(set[0]);
        at = set[1];
      } else if (character === "*") at = stars(at, nodes);
      else if (character === "?") {
        nodes.push({ kind: "any" });
        at++;
      } else {
        if (character === "\\" && !options.noEscape && at + 1 < limit) at++;
        nodes.push({ kind: "character", point: pointOf(text[at++] ?? "") });
      }
    }
    return nodes;
  }

  function stars(start: number, nodes: GlobNode[]): number {
    let end = start + 1;
    while (text[end] === "*" && !(options.extglob && text[end + 1] === "(")) end++;
    const isName = (text[start - 1] ?? "/") === "/" && (text[end] ?? "/") === "/";
    if (!options.globstar || end - start < 2 || !isName) nodes.push({ kind: "star" });
    else if (end === text.length) nodes.push({ kind: "anything" });
    else {
      const names: GlobNode[] = [{ kind: "anything" }, { kind: "character", point: pointOf("/") }];
      nodes.push({ kind: "group", operator: "?", choices: [names] });
      end++;
    }
    return end;
  }

  return sequence(0, text.length, 0);
}
