import { ToolError } from "../../../../process/src/errors.ts";
import { ExpressionParser } from "./expressions.ts";
import { isReserved, lacking, type Source, syntaxError, Tokens, type Warn } from "./tokens.ts";
import {
  constant,
  type Expression,
  PHASES,
  type Phase,
  type Print,
  type Program,
  type Redirection,
  type Rule,
  type Statement,
} from "./tree.ts";

/** Reading and compiling do not rest. */
const MAX_PROGRAM_LENGTH = 200_000;
const FOR_IN = /[A-Za-z_]\w*[ \t]+in[ \t]+[A-Za-z_][^;]*?\)/y;
const ENDS_STATEMENT = [";", "\n", "}"];
const SPECIAL =
  /^(?:[OA]?FS|O?RS|RT|F?NR|NF|FILENAME|SUBSEP|CONVFMT|OFMT|RSTART|RLENGTH|ARG[CV]|ARGIND|ENVIRON|ERRNO|FPAT|FIELDWIDTHS|IGNORECASE|PROCINFO)$/;
const NOTHING: Statement = { kind: "block", body: [] };

class Parser extends ExpressionParser {
  private phase: Phase | "function" = "record";
  private loops = 0;
  private switches = 0;
  /** Those that gawk reads on after. */
  readonly mistakes: string[] = [];

  items(): void {
    const { tokens } = this;
    for (tokens.skipLines(); !tokens.is("end"); ) {
      if (tokens.take("function") || tokens.take("func")) this.definition();
      else this.rule();
      tokens.skipLines();
      tokens.takeAcrossLines(";");
    }
  }

  private definition(): void {
    const { tokens, program } = this;
    if (tokens.is("builtin")) throw lacking("functions that are named as a built-in one");
    const name = tokens.expect(tokens.is("call") ? "call" : "name");
    if (program.functions.has(name)) throw tokens.error(`function name \`${name}' previously defined`);
    tokens.expect("(");
    const parameters: string[] = [];
    while (!tokens.is(")")) {
      if (parameters.length > 0 && !tokens.takeAcrossLines(",")) throw tokens.error();
      const parameter = tokens.text;
      if (isReserved(parameter)) throw lacking("parameters that are named as a built-in function or keyword");
      if (parameter === name || parameters.includes(parameter) || SPECIAL.test(parameter)) {
        throw tokens.error(`function \`${name}': cannot use \`${parameter}' as a parameter`);
      }
      parameters.push(tokens.expect("name"));
    }
    tokens.takeAcrossLines(")");
    [this.phase, this.parameters] = ["function", parameters];
    program.functions.set(name, { parameters, body: this.block() });
    this.parameters = [];
  }

  private rule(): void {
    const { tokens, program } = this;
    const phase = PHASES.find((name) => tokens.take(name)) ?? "record";
    const where = tokens.where();
    this.phase = phase;
    const pattern = phase === "record" && !tokens.is("{") ? this.expression() : undefined;
    const until = pattern && tokens.takeAcrossLines(",") ? this.expression() : undefined;
    if (pattern && !tokens.is("{", ";", "\n")) throw tokens.error();
    const body: Statement = pattern && !tokens.is("{") ? { kind: "print", args: [] } : this.block();
    const rule: Rule = { phase, pattern, until, body };
    program.rules.push(rule);
    program.lines.set(rule, where);
  }

  private block(): Statement {
    this.tokens.expect("{");
    const body = this.statementsUntil("}");
    this.tokens.advance();
    return body;
  }

  private statementsUntil(...ends: string[]): Statement {
    const body: Statement[] = [];
    for (this.tokens.skipLines(); !this.tokens.is(...ends); ) body.push(this.statement());
    return { kind: "block", body };
  }

  private statement(): Statement {
    const where = this.tokens.where();
    const statement = this.nested(() => this.compound() ?? this.terminated(this.jump() ?? this.simple()));
    this.program.lines.set(statement, where);
    this.tokens.skipLines();
    return statement;
  }

  private terminated(statement: Statement): Statement {
    const { tokens } = this;
    if (!tokens.take(";") && !tokens.is("\n", "}")) throw tokens.error();
    return statement;
  }

  private condition(): Expression {
    this.tokens.expect("(");
    const test = this.expression();
    this.closeHead();
    return test;
  }

  private closeHead(): void {
    if (!this.tokens.takeAcrossLines(")")) throw this.tokens.error();
  }

  private loopBody(): Statement {
    this.loops++;
    const body = this.statement();
    this.loops--;
    return body;
  }

  private compound(): Statement | undefined {
    const { tokens } = this;
    if (tokens.take(";")) return NOTHING;
    if (tokens.is("{")) return this.block();
    if (tokens.take("if")) {
      const [test, body] = [this.condition(), this.statement()];
      return { kind: "if", test, body, otherwise: tokens.takeAcrossLines("else") ? this.statement() : undefined };
    }
    if (tokens.take("while")) return { kind: "loop", testFirst: true, test: this.condition(), body: this.loopBody() };
    if (tokens.takeAcrossLines("do")) {
      const body = this.loopBody();
      tokens.expect("while");
      return { kind: "loop", testFirst: false, body, test: this.condition() };
    }
    if (tokens.take("for")) return this.for();
    return tokens.take("switch") ? this.switch() : undefined;
  }

  private for(): Statement {
    const { tokens } = this;
    tokens.expect("(");
    if (tokens.startsWith(FOR_IN)) {
      const key = this.variable();
      tokens.expect("in");
      const array = this.named();
      this.closeHead();
      return { kind: "each", key, array, body: this.loopBody() };
    }
    const first = tokens.is(";") ? NOTHING : this.simple();
    if (!tokens.takeAcrossLines(";")) throw tokens.error();
    const test = tokens.is(";") ? undefined : this.expression();
    if (!tokens.takeAcrossLines(";")) throw tokens.error();
    const after = tokens.is(")") ? undefined : this.simple();
    this.closeHead();
    return { kind: "block", body: [first, { kind: "loop", testFirst: true, test, after, body: this.loopBody() }] };
  }

  private switch(): Statement {
    const { tokens } = this;
    const subject = this.condition();
    if (!tokens.takeAcrossLines("{")) throw tokens.error();
    const cases: { label?: Expression; body: Statement }[] = [];
    const seen = new Set<string | undefined>();
    this.switches++;
    while (!tokens.take("}")) {
      const label = tokens.take("default") ? undefined : this.label();
      const text = label?.kind === "constant" ? String(label.value) : undefined;
      if (label?.kind !== "regex" && seen.size === seen.add(text).size) throw tokens.error("duplicate case");
      tokens.expect(":");
      cases.push({ label, body: this.statementsUntil("case", "default", "}") });
    }
    this.switches--;
    return { kind: "switch", subject, cases };
  }

  private label(): Expression {
    const { tokens } = this;
    tokens.expect("case");
    const sign = tokens.is("-", "+") ? tokens.advance() : "";
    if (!tokens.is("number") && (sign || !tokens.is("string", "/", "/="))) throw tokens.error();
    const label = this.primary();
    return sign === "-" && label.kind === "constant" ? constant(-label.value) : label;
  }

  private jump(): Statement | undefined {
    const { tokens, phase } = this;
    const kind = (["break", "continue", "next", "nextfile", "exit", "return"] as const).find((word) => tokens.is(word));
    if (!kind) return undefined;
    if (kind === "return" && phase !== "function") throw tokens.error("`return' used outside function context");
    const complain = (words: string): number => this.mistakes.push(`${tokens.where()} error: \`${kind}' ${words}`);
    const stray = kind === "break" ? this.loops + this.switches === 0 : kind === "continue" && this.loops === 0;
    // gawk says this twice.
    for (let i = 0; stray && i < 2; i++)
      complain(`is not allowed outside a loop${kind === "break" ? " or switch" : ""}`);
    const hasRecords = phase === "record" || phase === "function" || (kind === "nextfile" && phase === "BEGINFILE");
    if (kind.startsWith("next") && !hasRecords) complain(`used in ${phase} action`);
    tokens.advance();
    if (kind !== "exit" && kind !== "return") return { kind };
    return { kind, value: tokens.is(...ENDS_STATEMENT) ? undefined : this.expression() };
  }

  private simple(): Statement {
    const { tokens } = this;
    if (tokens.is("print", "printf")) return this.print();
    if (!tokens.take("delete")) return { kind: "evaluate", expression: this.expression() };
    const bracketed = tokens.take("(");
    const target = bracketed ? this.variable() : this.named();
    if (bracketed) tokens.expect(")");
    return { kind: "delete", target };
  }

  private print(): Print {
    const { tokens } = this;
    const kind = tokens.advance() as Print["kind"];
    this.printing = true;
    let args = tokens.is(...ENDS_STATEMENT, ">", ">>", "|", ")") ? [] : this.list();
    if (args.length === 1 && args[0]?.kind === "group") args = args[0].args;
    const how = tokens.is(">", ">>", "|") ? (tokens.advance() as Redirection) : undefined;
    const to: Print["to"] = how && [how, this.concatenation()];
    this.printing = false;
    if (to?.[0] === "|") this.startsCommand(to[1]);
    return { kind, args, to };
  }
}

/** Each source holds whole rules. A mistake is a `ToolError`, and what only gawk has is a `Refusal`. */
export function parse(sources: Source[], warn: Warn, toolName = "awk"): Program {
  if (sources.map(({ text }) => text).join("").length > MAX_PROGRAM_LENGTH)
    throw lacking(`programs of over ${MAX_PROGRAM_LENGTH} characters`);
  const program: Program = { rules: [], functions: new Map(), commands: [], patterns: [], lines: new Map() };
  const parsers = sources.map((source) => new Parser(new Tokens(source, warn, toolName), program));
  const last: string[] = [];
  try {
    for (const parser of parsers) parser.items();
  } catch (error) {
    if (!(error instanceof ToolError) || parsers.every((parser) => parser.mistakes.length === 0)) throw error;
    last.push(error.message);
  }
  const all = parsers.flatMap((parser) => parser.mistakes).concat(last);
  if (all.length > 0) throw syntaxError(all.join(`\n${toolName}: `));
  for (const name of parsers.flatMap(({ variables }) => [...variables])) {
    if (program.functions.has(name) || parsers.some(({ called }) => called.has(name))) {
      throw syntaxError(
        `function \`${name}' called with space between name and \`(', or used as a variable or an array`,
      );
    }
  }
  return program;
}
