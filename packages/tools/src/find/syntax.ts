/** Reads the command line of `find`. It looks at no file, and at no value of a test. */
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { quoteWord } from "../../../process/src/quoting.ts";
import { UNKNOWN } from "../../../process/src/tool.ts";

export type Expression =
  { kind: "and" | "or" | "list"; parts: Expression[] } | { kind: "not"; part: Expression } | Primary;

export interface Primary {
  kind: "primary";
  name: string;
  /** Of `-exec`, the command and the `;` or `+` after it. */
  values: string[];
}

export interface Command {
  /** Which symlinks are followed: none, those among the starts, or all. */
  links: "-P" | "-H" | "-L";
  starts: string[];
  expression: Expression;
  /** In the order that they were written. */
  primaries: Primary[];
}

const dashed = (text: string): string[] => text.split(/\s+/).map((name) => `-${name}`);

const WITHOUT_VALUE = dashed(`d daystart delete depth empty executable false follow ignore_readdir_race ls mount
  nogroup noignore_readdir_race noleaf nouser nowarn print print0 prune quit readable true writable xdev`);
const WITH_VALUE = dashed(`amin anewer atime cmin cnewer ctime gid group ilname iname inum ipath iregex iwholename
  links lname maxdepth mindepth mmin mtime name newer path perm printf regex regextype samefile size type uid user
  wholename xtype`);
const REFUSED = dashed(
  `context files0-from fls fprint fprint0 fprintf fstype help -help ok okdir used version -version warn`,
);
/** Where there is none of these, `-print` is understood. */
export const OUTPUTS = dashed("delete exec execdir ls print print0 printf");
export const ACTIONS = [...OUTPUTS, "-prune", "-quit"];
export const GLOBAL_OPTIONS =
  dashed(`d daystart depth follow ignore_readdir_race maxdepth mindepth mount noignore_readdir_race noleaf
  nowarn regextype xdev`);
export const NEWER = /^-newer([acm])([acmt])$/;
const OPERATORS = { list: [","], or: ["-o", "-or"], and: ["-a", "-and"] };
const BINARY = Object.values(OPERATORS).flat();
const MAX_NESTING = 200;

/** A word that only running the script would tell stands where a test or an operator should. */
export class UnknownWord extends Error {}

export function parseCommand(args: string[]): Command {
  const rest = args.toReversed();
  let links: Command["links"] = "-P";
  for (let word = rest.at(-1); word === "-P" || word === "-H" || word === "-L"; word = rest.at(-1)) {
    links = word;
    rest.pop();
  }
  if (/^-[DO]/.test(rest.at(-1) ?? "")) throw new Refusal(`this shell does not have the option ${rest.at(-1)}`);
  if (rest.at(-1) === "--") rest.pop();
  const starts: string[] = [];
  while (rest.length > 0 && !/^(-.|[(!]$)/s.test(rest.at(-1) ?? "")) starts.push(rest.pop() ?? "");
  const parser = new Parser(rest);
  const expression: Expression = rest.length > 0 ? parser.sequence("list", 0) : { kind: "and", parts: [] };
  if (rest.length > 0) throw new ToolError("you have too many ')'");
  checkOrder(expression);
  return { links, starts: starts.length > 0 ? starts : ["."], expression, primaries: parser.primaries };
}

function hasAction(expression: Expression): boolean {
  if (expression.kind === "primary") return ACTIONS.includes(expression.name);
  return expression.kind === "not" ? hasAction(expression.part) : expression.parts.some(hasAction);
}

/** GNU's takes a group for mere tests if its only action is followed by two or more of them. */
const hidesAction = (expression: Expression): boolean =>
  "parts" in expression && expression.parts.length > 2 && expression.parts.findLastIndex(hasAction) === 0;

/** GNU's moves cheap tests to the front, even across a comma or an action, where that changes the answer. */
function checkOrder(expression: Expression): void {
  if (expression.kind === "primary") return;
  const parts = expression.kind === "not" ? [expression.part] : expression.parts;
  if (expression.kind === "list" && !parts.every(hasAction)) {
    throw new Refusal("this shell has the operator ',' only between parts that each have an action");
  }
  const hidden = parts.findIndex(hidesAction);
  if (hidden >= 0 && parts.slice(hidden + 1).some((part) => !hasAction(part))) {
    throw new Refusal("this shell has no test after a group that starts with its only action");
  }
  for (const part of parts) checkOrder(part);
}

class Parser {
  readonly primaries: Primary[] = [];

  /** `rest` has the next word last. */
  constructor(private readonly rest: string[]) {}

  sequence(kind: keyof typeof OPERATORS, depth: number): Expression {
    const { rest } = this;
    const parts: Expression[] = [];
    for (let after: string | undefined; ; ) {
      if (after !== undefined && (rest.length === 0 || rest.at(-1) === ")")) {
        throw new ToolError(`expected an expression after '${after}'`);
      }
      parts.push(kind === "and" ? this.factor(depth) : this.sequence(kind === "list" ? "or" : "and", depth));
      const next = rest.at(-1);
      after = next !== undefined && OPERATORS[kind].includes(next) ? rest.pop() : undefined;
      const goesOn = kind === "and" && next !== undefined && next !== ")" && !BINARY.includes(next);
      if (after !== undefined || goesOn) continue;
      return parts.length === 1 && parts[0] ? parts[0] : { kind, parts };
    }
  }

  private factor(depth: number): Expression {
    const { rest } = this;
    if (depth > MAX_NESTING) throw new Refusal(`this shell nests an expression at most ${MAX_NESTING} deep`);
    const word = rest.pop();
    if (word === undefined || word === ")") throw new ToolError("invalid expression; an expression is missing");
    if (BINARY.includes(word)) {
      throw new ToolError(`invalid expression; you have used a binary operator '${word}' with nothing before it.`);
    }
    if (word === "!" || word === "-not") return { kind: "not", part: this.factor(depth + 1) };
    if (word === "(") {
      const inner = this.sequence("list", depth + 1);
      if (rest.pop() === ")") return inner;
      throw new ToolError("invalid expression; I was expecting to find a ')' somewhere but did not see one.");
    }
    const primary: Primary = { kind: "primary", name: word, values: this.valuesOf(word) };
    this.primaries.push(primary);
    return primary;
  }

  private valuesOf(name: string): string[] {
    if (WITHOUT_VALUE.includes(name)) return [];
    if (name === "-exec" || name === "-execdir") return this.command(name);
    if (WITH_VALUE.includes(name) || NEWER.test(name)) {
      const value = this.rest.pop();
      if (value === undefined) throw new ToolError(`missing argument to \`${name}'`);
      return [value];
    }
    if (name.includes(UNKNOWN)) throw new UnknownWord();
    if (REFUSED.includes(name) || /^-newer(B.|.B)$/.test(name)) throw new Refusal(`this shell does not have ${name}`);
    if (name.startsWith("-")) throw new ToolError(`unknown predicate \`${name}'`);
    throw new ToolError(`paths must precede expression: \`${name}'`);
  }

  private command(name: string): string[] {
    const values: string[] = [];
    for (let word = this.rest.pop(); word !== undefined; word = this.rest.pop()) {
      const gathers = word === "+" && values.at(-1)?.includes("{}");
      if (word === ";" && values.length === 0) throw new ToolError(`invalid argument \`;' to \`${name}'`);
      if (gathers && values.filter((value) => value.includes("{}")).length > 1) {
        throw new ToolError(`Only one instance of {} is supported with ${name} ... +`);
      }
      if (gathers && values.at(-1) !== "{}") {
        throw new ToolError(`In ${quoteWord(`${name} ... {} +`)} the ‘{}’ must appear by itself`);
      }
      values.push(word);
      if (gathers || word === ";") return values;
    }
    throw new ToolError(`missing argument to \`${name}'`);
  }
}
