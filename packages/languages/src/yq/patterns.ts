/** The operators that take a regular expression. */
import type { Matcher } from "re2js";
import { ToolError } from "../../../process/src/errors.ts";
import { byteLength } from "../../../process/src/text.ts";
import type { Context, Operator, Operators } from "./context.ts";
import type { Expression } from "./expression.ts";
import { boolean, integer, lacks, Node, nothing, string, textOf, tooMuch } from "./node.ts";

/** A match cannot rest. It takes up to as many steps as the text's length times the pattern's. */
const MAX_MATCH_STEPS = 5_000_000;

/** yq's patterns are Go's, which this library is a port of. */
async function compile(context: Context, source: Expression | undefined) {
  const { RE2JS, RE2JSException } = await import("re2js");
  const pattern = (await context.readOnly.first(source))?.value ?? "";
  try {
    const compiled = RE2JS.compile(pattern);
    return (text: string) => {
      if (text.length * compiled.programSize() > MAX_MATCH_STEPS) throw tooMuch();
      context.due(text.length * compiled.programSize());
      return compiled.matcher(text);
    };
  } catch (error) {
    throw error instanceof RE2JSException ? new ToolError(error.message) : error;
  }
}

const substitute: Operator = async (context, { operands: [both] }) => {
  if (both?.operator !== "," && both?.operator !== ";") throw lacks("sub without two arguments");
  const matcherOf = await compile(context, both.operands[0]);
  const template = (await context.first(both.operands[1]))?.value ?? "";
  return context.each(context.nodes, async (node) => {
    const text = textOf(node, "substitute with");
    const matcher = matcherOf(text);
    const group = (name: string): string => {
      const number = /^\d+$/.test(name) ? Number(name) : (matcher.pattern().namedGroups()[name] ?? Infinity);
      return (number <= matcher.groupCount() && matcher.group(number)) || "";
    };
    let [result, end] = ["", -1];
    while (matcher.find()) {
      // An empty match right after another does not count.
      if (matcher.end() === end) continue;
      const replacement = template.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (whole, braced, bare) =>
        whole === "$$" ? "$" : group(braced ?? bare),
      );
      result += context.held(text.slice(Math.max(0, end), matcher.start()) + replacement);
      end = matcher.end();
      if (context.due(text.length - end)) await context.call.rest();
    }
    return node.replacedBy(string(result + text.slice(Math.max(0, end))));
  });
};

/** An operator of the form `match(PATTERN; FLAGS)`. `describe` gives the result for the match that was just found. */
const matching =
  (describe: (matcher: Matcher, text: string) => Node): Operator =>
  async (context, { operator, operands: [given] }) => {
    const [pattern, flagsSource] = given?.operator === ";" ? given.operands : [given];
    const flags = (await context.first(flagsSource))?.value ?? "";
    if (/[^g]/.test(flags)) throw new ToolError(`unrecognised match params '${flags}'; to ignore case, use (?i)`);
    const matcherOf = await compile(context, pattern);
    return context.each(context.nodes, async (node) => {
      const text = textOf(node, "match with");
      const matcher = matcherOf(text);
      if (operator === "test") return node.replacedBy(boolean(matcher.find()));
      const results: Node[] = [];
      for (let end = -1; (flags || end < 0) && matcher.find(); end = matcher.end()) {
        if (matcher.end() !== end) results.push(node.replacedBy(describe(matcher, text)));
        if (context.due(text.length, results)) await context.call.rest();
      }
      return results;
    });
  };

const mapOf = (entries: [string, Node][], tag = "!!map"): Node =>
  new Node("map", tag).adopt(entries.flatMap(([key, value]) => [string(key), value]));
const groupText = (matcher: Matcher, group: number): Node =>
  matcher.start(group) < 0 ? nothing() : string(matcher.group(group) ?? "");

/** The name of each group, or "" where it has none. */
function groupNames(matcher: Matcher): string[] {
  const names = Array<string>(matcher.groupCount()).fill("");
  for (const [name, number] of Object.entries(matcher.pattern().namedGroups())) names[number - 1] = name;
  return names;
}

/** Places are counted in bytes. */
function placeOf(matcher: Matcher, text: string, group: number): [string, Node][] {
  const start = matcher.start(group);
  return [
    ["string", groupText(matcher, group)],
    ["offset", integer(start < 0 ? start : byteLength(text.slice(0, start)))],
    ["length", integer(byteLength(matcher.group(group) ?? ""))],
  ];
}

const match = matching((matcher, text) => {
  const captures = groupNames(matcher).map((name, i) => {
    const entries = placeOf(matcher, text, i + 1);
    return mapOf(name ? [...entries, ["name", string(name)]] : entries, "");
  });
  return mapOf([...placeOf(matcher, text, 0), ["captures", new Node("seq", "").adopt(captures)]]);
});

export const PATTERN_OPERATORS: Operators = {
  sub: substitute,
  test: match,
  match,
  capture: matching((matcher) => mapOf(groupNames(matcher).map((name, i) => [name, groupText(matcher, i + 1)]))),
};
