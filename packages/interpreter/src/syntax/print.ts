/** Writes a tree as `declare -f` does. */
import { decodeEscapes, singleQuoted } from "./quoting.ts";
import { delimiterOf } from "./simple.ts";
import type { ArrayItem, Command, Condition, List, Part, Redirection, Word } from "./tree.ts";

const INDENT = "    ";

/** Bash keeps a word as it was written, but for `$'...'`, joined lines and the commands in `$(...)`. */
function printWord({ source, parts, items }: Word): string {
  if (items) return source.slice(0, source.indexOf("(")) + printItems(items);
  let text = source.replace(/\\\n|\\.|\$'((?:[^'\\]|\\.)*)'|'[^']*'|"(?:[^"\\]|\\.)*"/gs, (all, escaped?: string) => {
    return escaped !== undefined ? singleQuoted(decodeEscapes(escaped)) : all === "\\\n" ? "" : all;
  });
  const reprint = (part: Part): void => {
    if (part.kind === "quotes") part.parts.forEach(reprint);
    if ((part.kind !== "command" && part.kind !== "process") || !part.body || !/^[$<>]\(/.test(part.source)) return;
    const body = new Printer("substitution").print(part.body);
    text = text.replace(part.source, () => `${part.source.slice(0, 2)}${body.startsWith("(") ? " " : ""}${body})`);
  };
  parts.forEach(reprint);
  return text;
}

export function printItems(items: ArrayItem[]): string {
  const printed = items.map(({ subscript, append, value }) => {
    return (subscript ? `[${subscript.source}]${append ? "+" : ""}=` : "") + printWord(value);
  });
  return `(${printed.join(" ")})`;
}

function printCondition(condition: Condition): string {
  switch (condition.kind) {
    case "unary":
      return `${condition.operator} ${printWord(condition.operand)}`;
    case "binary":
      return `${printWord(condition.left)} ${condition.operator} ${printWord(condition.right)}`;
    case "not":
      return `! ${printCondition(condition.inner)}`;
    case "parentheses":
      return `( ${printCondition(condition.inner)} )`;
    default:
      return `${printCondition(condition.left)} ${condition.kind} ${printCondition(condition.right)}`;
  }
}

class Printer {
  private text = "";
  private depth = 0;
  private wasDocument = false;
  private documents: Redirection[] = [];

  constructor(private readonly place: "function" | "substitution" | "line") {}

  print(command: Command): string {
    this.command(command);
    this.endDocuments();
    return this.text;
  }

  private add(...pieces: (string | Command)[]): void {
    for (const piece of pieces) {
      if (typeof piece === "string") this.text += piece;
      else this.command(piece);
    }
  }

  private endDocuments(): boolean {
    const documents = this.documents.splice(0);
    if (documents.length > 0) this.add("\n");
    for (const { document, target } of documents) this.add(`${document?.source}${delimiterOf(target)}\n`);
    return documents.length > 0;
  }

  private newline(text = ""): void {
    this.endDocuments();
    this.add(`\n${INDENT.repeat(this.depth)}${text}`);
  }

  private semicolon(): void {
    // Bash also leaves out the semicolon of the command after a here-document.
    const followsDocument = this.wasDocument;
    this.wasDocument = this.endDocuments();
    if (!this.wasDocument && !followsDocument && !this.text.endsWith("&")) this.add(";");
  }

  private block(body: Command, closer: string, semicolon = true): void {
    this.depth++;
    this.newline();
    this.add(body);
    this.depth--;
    if (semicolon) this.semicolon();
    this.newline(closer);
  }

  private list({ items }: List): void {
    for (const [i, { command, background, endsLine }] of items.entries()) {
      this.add(command, background ? " &" : "");
      if (i === items.length - 1) break;
      if (this.place === "substitution" && endsLine) this.newline();
      else {
        this.semicolon();
        if (this.place === "function" && !background) this.newline();
        else this.add(" ");
      }
    }
  }

  private redirection(redirection: Redirection): string {
    const { descriptor, operator, target, document } = redirection;
    const usual = operator.startsWith("<") ? 0 : 1;
    const word = printWord(target);
    const always = operator === "<>" || (/^[<>]&/.test(operator) && /^(\d+-?|-)$/.test(word));
    const number = descriptor ?? usual;
    const start = typeof number === "string" ? `{${number}}` : always || number !== usual ? number : "";
    if (!document)
      return `${start}${word === "-" && always ? ">&" : operator}${operator.endsWith("&") ? "" : " "}${word}`;
    this.documents.push(redirection);
    return `${start}${operator}${/['"\\]/.test(word) ? singleQuoted(delimiterOf(target)) : word}`;
  }

  private command(command: Command): void {
    switch (command.kind) {
      case "simple": {
        const assignments = command.assignments.map(({ name, subscript, append, items, value }) => {
          const target = `${name}${subscript ? `[${subscript.source}]` : ""}${append ? "+" : ""}`;
          return `${target}=${items ? printItems(items) : printWord(value)}`;
        });
        const redirections = command.redirections.map((redirection) => this.redirection(redirection));
        this.add([...assignments, ...command.words.map(printWord), ...redirections].join(" "));
        break;
      }
      case "list":
        this.list(command);
        break;
      case "pipeline":
        this.add(command.timed ? `${command.timed} ` : "", command.negated ? "! " : "");
        for (const [i, stage] of command.commands.entries()) {
          if (i > 0) this.operator("|");
          this.add(stage);
        }
        break;
      case "chain":
        this.add(command.first);
        for (const { operator, command: next } of command.rest) {
          this.operator(operator);
          this.add(next);
        }
        break;
      case "redirected":
        this.add(command.body);
        for (const redirection of command.redirections) this.add(` ${this.redirection(redirection)}`);
        break;
      case "subshell":
        this.add("( ", command.body);
        this.endDocuments();
        this.add(" )");
        break;
      case "calculation":
        this.add(`((${command.expression.source}))`);
        break;
      case "test":
        this.add(`[[ ${printCondition(command.condition)} ]]`);
        break;
      case "coproc":
        this.add("coproc COPROC ", command.body);
        break;
      case "function":
        this.add(`function ${command.name} () `);
        this.newline();
        this.add(asGroup(command.body));
        break;
      default:
        this.compound(command);
    }
  }

  private operator(operator: string): void {
    this.add(` ${operator}`);
    this.add(this.endDocuments() ? "  " : " ");
  }

  private compound(command: Command): void {
    switch (command.kind) {
      case "group":
        this.add("{ ");
        if (this.place === "function") this.block(command.body, "}", false);
        else {
          this.add(command.body);
          this.semicolon();
          this.add(" }");
        }
        break;
      case "if":
        this.add("if ", command.condition);
        this.semicolon();
        this.add(" then");
        this.block(command.body, command.otherwise ? "else" : "fi");
        if (command.otherwise) this.block(command.otherwise, "fi");
        break;
      case "while":
      case "until":
        this.add(`${command.kind} `, command.condition);
        this.semicolon();
        this.add(" do");
        this.block(command.body, "done");
        break;
      case "for":
      case "select":
      case "count":
        this.add(printHead(command), command.kind === "count" ? "" : ";");
        this.newline("do");
        this.block(command.body, "done");
        break;
      case "case":
        this.add(printHead(command));
        this.depth++;
        for (const { patterns, body, ending } of command.clauses) {
          this.newline(`${patterns.map(printWord).join(" | ")})`);
          if (body.items.length > 0) this.block(body, ending, false);
          else {
            this.add("\n");
            this.newline(ending);
          }
        }
        this.depth--;
        this.newline("esac");
    }
  }
}

function asGroup(body: Command): Command {
  if (body.kind === "group" || (body.kind === "redirected" && body.body.kind === "group")) return body;
  return { kind: "group", body: { kind: "list", items: [{ command: body, background: false, endsLine: false }] } };
}

/** A command on one line, or the first line of a loop or a `case`. */
export function printHead(command: Command): string {
  if (command.kind === "case") return `case ${printWord(command.word)} in `;
  if (command.kind === "for" || command.kind === "select") {
    return `${command.kind} ${command.name} in ${command.words?.map(printWord).join(" ") ?? '"$@"'}`;
  }
  if (command.kind !== "count") return new Printer("line").print(command);
  const clauses = [command.start, command.condition, command.step].map(({ source }) => source.trimStart() || "1");
  return `for ((${clauses.join("; ")}))`;
}

export const printBody = (body: Command): string => new Printer("function").print(asGroup(body));

export const printFunction = (name: string, body: Command): string => `${name} () \n${printBody(body)}\n`;
