/** Lists what a script would run, in order, as far as its text tells. */
import type { Command, Condition, Part, Redirection, Simple, Word } from "../../../../interpreter/src/index.ts";
import { absolutePath } from "../../../../process/src/paths.ts";
import { UNKNOWN } from "../../../../process/src/tool.ts";

export interface Step {
  /** Empty where there are only redirections or assignments. A word may hold `UNKNOWN`. */
  argv: string[];
  /** The files that it redirects from and to. */
  reads: string[];
  writes: string[];
  /** Whether it runs once the steps before it have succeeded. One in a branch or a function may never run. */
  sure: boolean;
  /** Whether the script looks at its status, and so may be ready for a failure. */
  tested: boolean;
  cwd: string | undefined;
}

type Place = Pick<Step, "sure" | "tested">;

/** A command that asks a question, so that what follows its `&&` is a branch. */
const ASKS = new Set(["[", "test", "command", "type", "which", "hash", "grep", "cmp", "false"]);
const LEAVES = new Set(["exit", "return", "break", "continue", "exec"]);
const BRANCH: Place = { sure: false, tested: false };

export class Steps {
  readonly all: Step[] = [];
  readonly functions = new Set<string>();
  /** The variables that it reads or sets by name. */
  readonly variables = new Set<string>();
  private mayHaveLeft = false;

  constructor(
    script: Command,
    private cwd: string | undefined,
  ) {
    this.command(script, { sure: true, tested: false });
  }

  private command(node: Command, place: Place): void {
    switch (node.kind) {
      case "simple":
        this.simple(node, place);
        break;
      case "list":
        for (const { command, background } of node.items) this.within(background, () => this.command(command, place));
        break;
      case "pipeline":
        for (const stage of node.commands) {
          this.within(node.commands.length > 1, () =>
            this.command(stage, { ...place, tested: place.tested || node.negated }),
          );
        }
        break;
      case "chain": {
        let { sure } = place;
        const links = [{ operator: "&&", command: node.first }, ...node.rest];
        const lastFallback = links.findLastIndex(({ operator }) => operator === "||");
        for (const [i, { operator, command }] of links.entries()) {
          sure &&= operator === "&&";
          this.command(command, { sure, tested: place.tested || i < lastFallback });
          sure &&= command.kind === "simple" && !ASKS.has(command.words[0]?.literal ?? "");
        }
        break;
      }
      case "group":
      case "subshell":
        this.within(node.kind === "subshell", () => this.command(node.body, place));
        break;
      case "if":
      case "while":
      case "until":
        this.command(node.condition, { ...place, tested: true });
        this.command(node.body, BRANCH);
        if (node.kind === "if" && node.otherwise) this.command(node.otherwise, BRANCH);
        break;
      case "for":
      case "select":
        this.add([node.kind, ...this.words(node.words ?? [], place)], [], place);
        this.command(node.body, BRANCH);
        break;
      case "count":
        this.words([node.start, node.condition, node.step], place);
        this.command(node.body, BRANCH);
        break;
      case "case":
        this.words([node.word], place);
        for (const { patterns, body } of node.clauses) {
          this.words(patterns, BRANCH);
          this.command(body, BRANCH);
        }
        break;
      case "function":
        this.functions.add(node.name);
        this.command(node.body, BRANCH);
        break;
      case "calculation":
        this.words([node.expression], place);
        break;
      case "test":
        this.add(["[[", ...this.words(wordsOf(node.condition), BRANCH)], [], place);
        break;
      case "coproc":
        this.add(["coproc"], [], place);
        break;
      case "redirected":
        this.add([], node.redirections, place);
        this.command(node.body, place);
        break;
      default:
        node satisfies never;
    }
  }

  private simple({ assignments, words, redirections }: Simple, place: Place): void {
    const values = assignments.flatMap(({ name, subscript, value, items = [] }) => {
      this.variables.add(name);
      return this.words([value, ...items.map((item) => item.value), ...(subscript ? [subscript] : [])], place);
    });
    // A path in a variable is as good as named.
    if (values.length > 0) this.add(["=", ...values], [], place);
    const argv = this.words(words, place);
    this.add(argv, redirections, place);
    const [name = "", target = UNKNOWN, extra] = argv;
    this.mayHaveLeft ||= LEAVES.has(name) && (name !== "exec" || argv.length > 1);
    if (name !== "cd" && name !== "pushd" && name !== "popd") return;
    const isKnown = place.sure && extra === undefined && !target.includes(UNKNOWN) && !target.startsWith("-");
    this.cwd = isKnown && this.cwd !== undefined ? absolutePath(this.cwd, target) : undefined;
  }

  private add(argv: string[], redirections: Redirection[], place: Place): void {
    const step: Step = { argv, reads: [], writes: [], ...place, sure: place.sure && !this.mayHaveLeft, cwd: this.cwd };
    for (const { operator, target, document } of redirections) {
      const [path = ""] = this.words([document ?? target], place);
      if (operator.startsWith("<<") || (operator.endsWith("&") && /^(\d+-?|-)$/.test(path))) continue;
      (operator === "<" ? step.reads : step.writes).push(path);
    }
    this.all.push(step);
  }

  private words(words: Word[], place: Place): string[] {
    return words.map(({ literal, parts, braces, items = [] }) => {
      for (const { value } of items) this.words([value], place);
      return literal ?? this.text(parts, place) + (braces ? UNKNOWN : "");
    });
  }

  private text(parts: Part[], place: Place): string {
    return parts.map((part) => this.part(part, place)).join("");
  }

  private part(part: Part, place: Place): string {
    if (part.kind === "text") return part.quoted ? part.text : part.text.replace(/[*?]|\[.*\]/g, UNKNOWN);
    if (part.kind === "quotes") return this.text(part.parts, place);
    if (part.kind === "tilde") return `/tmp/${UNKNOWN}`;
    if (part.kind === "arithmetic") this.text(part.parts, place);
    if ((part.kind === "command" || part.kind === "process") && part.body) {
      const { body } = part;
      this.within(true, () => this.command(body, place));
    }
    if (part.kind === "parameter") {
      this.variables.add(part.name);
      if (part.subscript) this.words([part.subscript], place);
      for (const inner of Object.values(part.operation ?? {})) if (Array.isArray(inner)) this.text(inner, BRANCH);
    }
    return UNKNOWN;
  }

  /** What a subshell does to its directory, or by `exit`, ends with it. */
  private within(isSubshell: boolean, visit: () => void): void {
    const { cwd, mayHaveLeft } = this;
    visit();
    if (isSubshell) [this.cwd, this.mayHaveLeft] = [cwd, mayHaveLeft];
  }
}

function wordsOf(condition: Condition): Word[] {
  if (condition.kind === "unary") return [condition.operand];
  if (condition.kind === "binary") return [condition.left, condition.right];
  return "inner" in condition ? wordsOf(condition.inner) : [...wordsOf(condition.left), ...wordsOf(condition.right)];
}
