/** Reads lists and compound commands. */
import { ConditionReader } from "./conditions.ts";
import { balanced } from "./parts.ts";
import { ParseError, PLAIN_DIALECT } from "./scanner.ts";
import type { ArrayItem, Case, Command, List, Part, Pipeline, Redirection, Word } from "./tree.ts";

const LIST_ENDS = new Set(["", ")", "}", "then", "else", "elif", "fi", "do", "done", "esac", ";;", ";&", ";;&"]);
const MISPLACED = new Set([...LIST_ENDS, "in", "]]", "!"]);
const OPENERS = new Set(["(", "{", "if", "while", "until", "for", "select", "case", "[["]);

export const KEYWORDS =
  "if then else elif fi case esac for select while until do done in function time { } ! [[ ]] coproc".split(" ");

const listOf = (command: Command): List => ({ kind: "list", items: [{ command, background: false, endsLine: false }] });

export class Parser extends ConditionReader {
  /** The commands up to the end of a line. They run before more is read, since they can change how it is read. */
  nextLine(): List | undefined {
    this.steps = 0;
    return this.oneLine();
  }

  private oneLine(): List | undefined {
    this.skipToCommand();
    if (this.peek() === "") return undefined;
    const list = this.list(true);
    if (this.token() !== "" && this.peek() !== "\n") throw this.unexpected();
    this.acceptNewline();
    return list;
  }

  whole(): List {
    const items: List["items"] = [];
    for (let list = this.oneLine(); list; list = this.oneLine()) for (const item of list.items) items.push(item);
    return { kind: "list", items };
  }

  /** The text as one word, in which a separator is an ordinary character. */
  asParts(): Part[] {
    return this.unquoted(() => false);
  }

  asWord(): Word | undefined {
    return this.word();
  }

  asDocument(): Part[] {
    try {
      return this.quoted(() => false, "", false);
    } catch (error) {
      if (error instanceof ParseError) return [{ kind: "invalid", message: error.message }];
      throw error;
    }
  }

  asExpression(): Part[] {
    return this.expression(() => false).parts;
  }

  /** Goes on after a mistake, at the next line. */
  skipLine(): void {
    this.take(/[^\n]*\n?/y);
  }

  asArray(): ArrayItem[] {
    return this.arrayItems();
  }

  /** The text as `name`, `name[subscript]`, `1` or `@`. */
  asReference(): { name: string; subscript?: Word } | undefined {
    const name = this.take(/[A-Za-z_]\w*|(?:\d+|[@*#?$!-])$/y);
    const subscript = this.accept("[") ? this.subscript() : undefined;
    return name === undefined || this.peek() !== "" || subscript?.source === "" ? undefined : { name, subscript };
  }

  protected override script(text: string): List {
    return this.nested(() => new Parser(text, this.dialect, this.line, this.depth).whole());
  }

  protected override documentParts(text: string, line: number): Part[] {
    return new Parser(text, this.dialect, line, this.depth + 1).asDocument();
  }

  protected override substitution(): List {
    const outer = this.documents;
    this.documents = [];
    this.substitutions++;
    const body = this.within("substitution", () => this.list());
    this.substitutions--;
    this.documents = [...outer, ...this.documents];
    if (this.token() === "") throw this.unclosed(")");
    this.within("substitution", () => this.expect(")"));
    return body;
  }

  private skipToCommand(): void {
    do this.skipLines();
    while (this.expandAliases());
  }

  private list(oneLine = false): List {
    const items: List["items"] = [];
    for (;;) {
      if (!oneLine) this.skipToCommand();
      if (LIST_ENDS.has(this.token()) || this.peek() === "\n") break;
      const command = this.chain();
      const separator = this.token();
      items.push({ command, background: separator === "&", endsLine: separator === "\n" });
      if (separator === ";" || separator === "&") this.at++;
      else if (separator !== "\n") break;
    }
    return { kind: "list", items };
  }

  /** A list that is not empty, and the word after it. */
  private body(closer?: string): List {
    const list = this.list();
    if (list.items.length === 0) throw this.unexpected();
    if (closer) this.expect(closer);
    return list;
  }

  private chain(): Command {
    const first = this.pipeline();
    const rest: { operator: "&&" | "||"; command: Command }[] = [];
    for (let operator = this.token(); operator === "&&" || operator === "||"; operator = this.token()) {
      this.at += 2;
      this.skipToCommand();
      rest.push({ operator, command: this.pipeline() });
    }
    return rest.length > 0 ? { kind: "chain", first, rest } : first;
  }

  private pipeline(): Command {
    const pipeline: Pipeline = { kind: "pipeline", commands: [], negated: false };
    let hasPrefix = false;
    for (; ; hasPrefix = true) {
      this.expandAliases();
      if (this.acceptNot()) pipeline.negated = !pipeline.negated;
      else if (this.acceptToken("time")) {
        pipeline.timed = this.acceptToken("-p") ? "time -p" : "time";
        this.acceptToken("--");
      } else break;
    }
    if (hasPrefix && ["", "\n", ";"].includes(this.token())) return pipeline;
    for (;;) {
      let command = this.nested(() => this.command());
      const operator = this.token();
      if (operator === "|&") {
        const target: Word = { source: "1", literal: "1", parts: [{ kind: "text", text: "1", quoted: false }] };
        if (command.kind !== "simple" && command.kind !== "redirected") {
          command = { kind: "redirected", body: command, redirections: [], line: this.line };
        }
        command.redirections.push({ descriptor: 2, operator: ">&", target });
      }
      pipeline.commands.push(command);
      if (operator !== "|" && operator !== "|&") return hasPrefix || pipeline.commands.length > 1 ? pipeline : command;
      this.accept(operator);
      this.skipToCommand();
    }
  }

  private command(): Command {
    const token = this.token();
    if (OPENERS.has(token)) return this.redirected();
    if (MISPLACED.has(token) && !(token === "!" && this.peek(1) === "(")) throw this.unexpected();
    if (this.acceptToken("function")) {
      const { source } = this.requiredWord();
      this.take(/[ \t]*\([ \t]*\)/y);
      return this.definition(source);
    }
    if (this.acceptToken("coproc")) {
      this.take(/[ \t]*\w+[ \t]+(?=[{(])/y);
      return { kind: "coproc", body: this.nested(() => this.command()) };
    }
    const simple = this.simple();
    if (this.peek() !== "(") return simple;
    if (simple.words[0]?.source !== simple.source) throw this.unexpected();
    this.at++;
    this.expect(")");
    return this.definition(simple.source);
  }

  private definition(name: string): Command {
    const { line } = this;
    this.skipToCommand();
    if (!OPENERS.has(this.token())) throw this.unexpected();
    return { kind: "function", name, body: this.redirected(), line };
  }

  private redirected(): Command {
    const body = this.compound();
    const redirections: Redirection[] = [];
    do this.skipBlanks();
    while (this.redirection(redirections));
    return redirections.length > 0 ? { kind: "redirected", body, redirections, line: this.line } : body;
  }

  private compound(): Command {
    const { line } = this;
    const expression = this.doubleParentheses();
    if (expression) return { kind: "calculation", expression, line };
    const kind = this.token();
    this.accept(kind);
    switch (kind) {
      case "(":
        return { kind: "subshell", body: this.body(")") };
      case "{":
        return { kind: "group", body: this.body("}") };
      case "if":
        return this.branches();
      case "while":
      case "until":
        return { kind, condition: this.body("do"), body: this.body("done") };
      case "for":
      case "select":
        return this.forLoop(kind, line);
      case "case":
        return this.cases(line);
      default: {
        const condition = this.within("test", () => this.condition());
        this.within("test", () => this.expect("]]"));
        return { kind: "test", condition, line };
      }
    }
  }

  private branches(): Command {
    const condition = this.body("then");
    const body = this.body();
    if (this.acceptToken("elif")) {
      return { kind: "if", condition, body, otherwise: listOf(this.nested(() => this.branches())) };
    }
    const otherwise = this.acceptToken("else") ? this.body() : undefined;
    this.expect("fi");
    return { kind: "if", condition, body, otherwise };
  }

  private forLoop(kind: "for" | "select", line: number): Command {
    const keywordEnd = this.at;
    this.skipBlanks();
    if (kind === "for" && this.accept("((")) {
      const clause = (closer: string): Word => {
        const expression = this.expression(balanced("(", ")", ";)"));
        if (!this.accept(closer)) throw new ParseError("syntax error: arithmetic expression required", line);
        return expression;
      };
      return {
        kind: "count",
        start: clause(";"),
        condition: clause(";"),
        step: clause("))"),
        body: this.loopBody(),
        line,
      };
    }
    this.continueAliases(keywordEnd);
    const name = this.requiredWord().source;
    this.continueAliases(this.at);
    this.skipLines();
    let words: Word[] | undefined;
    if (this.acceptToken("in")) {
      words = [];
      this.continueAliases(this.at);
      while (![";", "\n"].includes(this.token())) words.push(this.requiredWord());
    }
    return { kind, name, words, body: this.loopBody(), line };
  }

  private loopBody(): List {
    this.acceptToken(";");
    this.skipToCommand();
    if (this.acceptToken("{")) return this.body("}");
    this.expect("do");
    return this.body("done");
  }

  private cases(line: number): Case {
    const command: Case = { kind: "case", word: this.requiredWord(), clauses: [], line };
    this.skipLines();
    this.expect("in");
    for (this.skipLines(); !this.acceptToken("esac"); this.skipLines()) {
      this.accept("(");
      const patterns = [this.requiredWord()];
      while (this.acceptToken("|")) patterns.push(this.requiredWord());
      this.expect(")");
      const body = this.list();
      const ending = this.take(/;;&|;;|;&/y);
      if (!ending && this.token() !== "esac") throw this.unexpected();
      command.clauses.push({ patterns, body, ending: ending ?? ";;" });
    }
    return command;
  }
}

/** Reads a whole script without running it, so with no aliases. Throws a `ParseError` or a `Refusal`. */
export function parse(script: string): List {
  const extglob = script.includes("extglob");
  return new Parser(script, { ...PLAIN_DIALECT, extglob: () => extglob }).whole();
}
