/** Reads simple commands, with their aliases, redirections and here-documents. */
import { Refusal } from "../../../process/src/errors.ts";
import type { Part, Redirection, Simple, Word } from "./tree.ts";
import { looksLikeAssignment, plainText, WordReader } from "./words.ts";

const REDIRECTION = /(?:\d{1,9}|\{[A-Za-z_]\w*\})?(?:<<<|<<-|<<|<>|<&|>&|>>|>\||[<>](?!\())|&>>?/y;
const DECLARATIONS = new Set(["declare", "typeset", "local", "export", "readonly", "alias"]);
const MAX_ALIAS_WORK = 50_000_000;

export abstract class SimpleReader extends WordReader {
  /** Here-documents whose text starts after the next newline. */
  protected documents: Redirection[] = [];
  protected substitutions = 0;
  /** The aliases whose text is being read, and where each ends. */
  private aliases: { name: string; end: number; continues: boolean }[] = [];
  private aliasWork = 0;

  protected abstract documentParts(text: string, line: number): Part[];

  protected override skipLines(): void {
    for (this.skipBlanks(); this.acceptNewline(); ) this.skipBlanks();
  }

  protected acceptNewline(): boolean {
    const found = this.accept("\n");
    if (found || this.peek() === "") for (const redirection of this.documents.splice(0)) this.document(redirection);
    return found;
  }

  /** Puts an alias's text in the place of the next word. */
  protected expandAliases(): boolean {
    for (let expanded = false; ; expanded = true) {
      const name = this.token();
      const text = this.dialect.alias(name);
      if (text === undefined || this.aliases.some((alias) => alias.name === name && alias.end > this.at))
        return expanded;
      this.aliasWork += this.text.length + 1000;
      if (this.aliasWork > MAX_ALIAS_WORK) throw new Refusal("the script uses too many aliases for this shell");
      this.aliases = this.aliases.filter((alias) => alias.end > this.at);
      for (const alias of this.aliases) alias.end += text.length - name.length;
      this.aliases.push({ name, end: this.at + text.length, continues: /[ \t]$/.test(text) });
      this.text = this.text.slice(0, this.at) + text + this.text.slice(this.at + name.length);
    }
  }

  /** An alias that ends in a blank makes the next word one too. `end` is where the last word ended. */
  protected continueAliases(end: number): void {
    this.skipBlanks();
    if (this.aliases.some((alias) => alias.continues && alias.end > end && alias.end <= this.at)) this.expandAliases();
  }

  protected simple(): Simple {
    const start = this.at;
    const command: Simple = { kind: "simple", assignments: [], words: [], redirections: [], line: 0, source: "" };
    const { assignments, words, redirections } = command;
    let end = start;
    for (; ; end = this.at) {
      this.skipBlanks();
      if (this.redirection(redirections)) continue;
      if (end > start && words.length === 0) this.expandAliases();
      else this.continueAliases(end);
      const assignment = words.length === 0 ? this.assignment() : undefined;
      const word = assignment ? undefined : this.argument(words[0]?.source ?? "");
      if (assignment) assignments.push(assignment);
      else if (word) words.push(word);
      else break;
      command.line ||= this.line;
    }
    if (end === start) throw this.unexpected();
    command.line ||= this.line;
    command.source = this.text.slice(start, end);
    return command;
  }

  private argument(name: string): Word | undefined {
    const start = this.at;
    const word = this.word();
    const declares = DECLARATIONS.has(name);
    if (!word || !(declares || name === "eval" || name === "let") || !looksLikeAssignment(word.source)) return word;
    if (this.peek() !== "(" || !word.source.endsWith("=")) return declares ? { ...word, assigns: true } : word;
    if (declares) {
      const items = this.arrayItems();
      return { parts: word.parts, items, assigns: true, source: this.text.slice(start, this.at) };
    }
    let depth = 0;
    const rest = this.unquoted((character) => {
      depth += character === "(" ? 1 : character === ")" ? -1 : 0;
      return depth < 0 || (depth === 0 && " \t\n;&|".includes(character));
    });
    return { parts: [...word.parts, ...rest], assigns: true, source: this.text.slice(start, this.at) };
  }

  /** Adds the redirection that starts here, if one does. */
  protected redirection(redirections: Redirection[]): boolean {
    const found = this.take(REDIRECTION);
    if (found === undefined) return false;
    const [, number, name, operator] = /^(?:(\d+)|\{(.*)\})?(.*)/.exec(found) ?? [];
    this.skipBlanks();
    if (!found.endsWith("&") && this.see(REDIRECTION)) throw this.unexpected();
    const redirection: Redirection = {
      descriptor: number === undefined ? name : Number(number),
      operator: operator as Redirection["operator"],
      target: this.requiredWord(),
    };
    if (operator === "<<" || operator === "<<-") this.documents.push(redirection);
    redirections.push(redirection);
    return true;
  }

  private document(redirection: Redirection): void {
    const { target, operator } = redirection;
    const delimiter = delimiterOf(target);
    const isQuoted = /['"]|\\[^\n]/.test(target.source);
    const first = this.line;
    if (this.aliases.some(({ end }) => end > this.at))
      throw new Refusal("this shell reads no here-document from an alias");
    let source = "";
    for (;;) {
      if (this.peek() === "") {
        this.dialect.warn(
          `warning: here-document at line ${first - 1} delimited by end-of-file (wanted \`${delimiter}')`,
        );
        break;
      }
      if (operator === "<<-") this.take(/\t*/y);
      if (this.substitutions > 0 && this.text.startsWith(`${delimiter})`, this.at)) {
        this.at += delimiter.length;
        break;
      }
      let line = this.take(/[^\n]*/y) ?? "";
      while (this.accept("\n") && !isQuoted && endsInEscape(line)) line = line.slice(0, -1) + this.take(/[^\n]*/y);
      if (line === delimiter) break;
      source += `${line}\n`;
    }
    const parts: Part[] = isQuoted ? [{ kind: "text", text: source, quoted: true }] : this.documentParts(source, first);
    redirection.document = { source, parts };
  }
}

export const delimiterOf = ({ parts, source }: Word): string =>
  plainText(parts) ?? source.replace(/\\(.)|['"]/gs, "$1");

export function endsInEscape(line: string): boolean {
  let at = line.length;
  while (line[at - 1] === "\\") at--;
  return (line.length - at) % 2 === 1;
}
