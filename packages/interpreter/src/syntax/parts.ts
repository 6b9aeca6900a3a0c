/** Reads the quotes and substitutions within a word. */
import { decodeEscapes } from "./quoting.ts";
import { ParseError, Scanner } from "./scanner.ts";
import type { List, Part, Word } from "./tree.ts";

const ORDINARY = /[^ \t\n;&|()<>\\'"$`{},/[\]?*+@!]+/y;
const ORDINARY_IN_QUOTES = /[^\\'"$`()[\]{}:;?]+/y;
const SHORT_PARAMETER = /[A-Za-z_](?:\w|\\\n)*|[\d@*#?$!-]/y;

export function addText(parts: Part[], text: string, quoted: boolean): void {
  const last = parts.at(-1);
  if (last?.kind === "text" && last.quoted === quoted) last.text += text;
  else parts.push({ kind: "text", text, quoted });
}

/** Finds the `~` at the start, and in an assignment also those after a colon or the first `=`. */
export function withTildes(parts: Part[], place: "word" | "value" | "assignment"): Part[] {
  if (!parts.some((part) => part.kind === "text" && !part.quoted && part.text.includes("~"))) return parts;
  let seekingEquals = place === "assignment";
  return parts.flatMap((part, i) => {
    if (part.kind !== "text" || part.quoted) return part;
    const { text } = part;
    const start = seekingEquals ? text.indexOf("=") + 1 : i === 0 ? 0 : -1;
    seekingEquals &&= start === 0;
    const split: Part[] = [];
    let done = 0;
    for (const { 0: found, index } of text.matchAll(/~[^/:]*/g)) {
      const end = index + found.length;
      const begins = index === start || (place !== "word" && text[index - 1] === ":");
      if (!begins || seekingEquals || (end === text.length && i < parts.length - 1)) continue;
      if (index > done) addText(split, text.slice(done, index), false);
      split.push({ kind: "tilde", user: found.slice(1) });
      done = end;
    }
    if (done < text.length) addText(split, text.slice(done), false);
    return split;
  });
}

/** Makes a test that is true at the first of `closers` that no `open` before it is waiting for. */
export function balanced(open: string, close: string, closers = close): (character: string) => boolean {
  let depth = 0;
  return (character) => {
    if (depth === 0 && closers.includes(character)) return true;
    if (character === open) depth++;
    else if (character === close) depth--;
    return false;
  };
}

export abstract class PartReader extends Scanner {
  /** Places where `((` turned out to be two parentheses. Without this, nested ones would take exponential time. */
  private notArithmetic: Set<number> | undefined;

  /** From after `$(` to after `)`. */
  protected abstract substitution(): List;
  /** From after `${` to after `}`. */
  protected abstract parameter(inQuotes: boolean): Part;
  protected abstract script(text: string): List;

  /** Reads up to an unquoted character for which `ends` is true, or the end of the text. */
  protected unquoted(ends: (character: string) => boolean, braces?: number[]): Part[] {
    const parts: Part[] = [];
    for (;;) {
      const run = this.take(ORDINARY);
      if (run) addText(parts, run, false);
      const character = this.peek();
      if ((character === "<" || character === ">") && this.peek(1) === "(") {
        const start = this.at;
        this.at += 2;
        const body = this.substitution();
        parts.push({ kind: "process", direction: character, body, source: this.text.slice(start, this.at) });
        continue;
      }
      if (character === "" || ends(character)) return parts;
      this.at++;
      if (character === "\\") {
        if (!this.accept("\n")) addText(parts, this.take(/./suy) ?? "\\", true);
      } else if (character === "'") addText(parts, this.singleQuotes(), true);
      else if (character === '"') parts.push(this.doubleQuotes());
      else if (character === "`") parts.push(this.backquotes(false));
      else if (character === "$") this.dollar(parts, false, true);
      else {
        if ("{,}".includes(character)) braces?.push(this.at - 1);
        addText(parts, character, false);
      }
    }
  }

  /**
   * Reads as between double quotes. A backslash quotes only `$`, a backquote, itself and `escapable`. If `nests`, as in
   * `"${a:-"b"}"`, a double quote opens a new pair, and nothing ends between single quotes, though they stay.
   */
  protected quoted(ends: (character: string) => boolean, escapable: string, nests: boolean): Part[] {
    const parts: Part[] = [];
    for (let inSingleQuotes = false; ; ) {
      const run = this.take(ORDINARY_IN_QUOTES);
      if (run) addText(parts, run, true);
      const character = this.peek();
      if (character === "" || (!inSingleQuotes && ends(character))) return parts;
      this.at++;
      if (character === "\\") {
        const next = this.take(/./sy) ?? "";
        if (next !== "\n") addText(parts, next && `$\`\\${escapable}`.includes(next) ? next : `\\${next}`, true);
      } else if (character === "`") parts.push(this.backquotes(escapable !== ""));
      else if (character === "$") {
        // In an expression, `$'a'` is `'a'`, and as much of a mistake.
        if (!nests || escapable !== '"' || this.peek() !== "'") this.dollar(parts, true, nests && !inSingleQuotes);
      } else if (character === '"' && nests) {
        if (!inSingleQuotes) parts.push(this.doubleQuotes(escapable));
      } else {
        if (character === "'" && nests) inSingleQuotes = !inSingleQuotes;
        addText(parts, character, true);
      }
    }
  }

  protected expression(ends: (character: string) => boolean): Word {
    const start = this.at;
    const parts = this.nested(() => this.quoted(ends, '"', true));
    return { source: this.text.slice(start, this.at), parts };
  }

  /** From `((` to after `))`. If the parentheses close apart it is no arithmetic, and nothing is read. */
  protected doubleParentheses(): Word | undefined {
    const start = this.at;
    if (this.notArithmetic?.has(start) || !this.accept("((")) return undefined;
    const expression = this.expression(balanced("(", ")"));
    if (this.accept("))")) return expression;
    if (this.peek() === "") throw this.unclosed(")");
    this.notArithmetic ??= new Set();
    this.notArithmetic.add(start);
    this.at = start;
    return undefined;
  }

  /** From after `[` to after `]`. */
  protected subscript(): Word {
    const start = this.at;
    const parts = this.nested(() => this.unquoted(balanced("[", "]")));
    const source = this.text.slice(start, this.at);
    this.close("]");
    return { source, parts };
  }

  protected close(closer: string): void {
    if (!this.accept(closer)) throw this.unclosed(closer);
  }

  private singleQuotes(): string {
    const text = this.take(/[^']*/y) ?? "";
    this.close("'");
    return text;
  }

  private doubleQuotes(escapable = '"'): Part {
    const parts = this.quoted((character) => character === '"', escapable, false);
    this.close('"');
    return { kind: "quotes", parts };
  }

  /** The text up to a closer that has no backslash before it. */
  private escapedUpTo(closer: string): string {
    const start = this.at;
    while (this.at < this.text.length && this.peek() !== closer) this.at += this.peek() === "\\" ? 2 : 1;
    this.close(closer);
    return this.text.slice(start, this.at - 1);
  }

  private backquotes(inQuotes: boolean): Part {
    const source = this.escapedUpTo("`").replace(inQuotes ? /\\([$`\\"])|\\\n/g : /\\([$`\\])|\\\n/g, "$1");
    try {
      return { kind: "command", body: this.script(source), source };
    } catch (error) {
      if (error instanceof ParseError) return { kind: "command", body: undefined, source };
      throw error;
    }
  }

  private dollar(parts: Part[], inQuotes: boolean, opensQuotes: boolean): void {
    this.take(/(?:\\\n)*/y);
    const start = this.at - 1;
    const name = this.take(SHORT_PARAMETER);
    const expression = name ? undefined : this.doubleParentheses();
    if (name) parts.push({ kind: "parameter", name: name.replaceAll("\\\n", "") });
    else if (expression) parts.push({ kind: "arithmetic", parts: expression.parts });
    else if (this.accept("{")) parts.push(this.nested(() => this.parameter(inQuotes)));
    else if (this.accept("(")) {
      parts.push({ kind: "command", body: this.substitution(), source: this.text.slice(start, this.at) });
    } else if (this.accept("[")) {
      parts.push({ kind: "arithmetic", parts: this.expression(balanced("[", "]")).parts });
      this.close("]");
    } else if (opensQuotes && this.accept("'")) addText(parts, decodeEscapes(this.escapedUpTo("'")), true);
    else if (!(opensQuotes && this.peek() === '"')) addText(parts, "$", inQuotes);
  }
}
