/** Reads words, assignments and `${...}`. */
import { balanced, PartReader, withTildes } from "./parts.ts";
import type { ArrayItem, Assignment, Operation, Parameter, Part, Word } from "./tree.ts";

const SEPARATORS = " \t\n;&|()<>";
const PARAMETER_NAME = /[A-Za-z_]\w*|\d+|[@*#?$!-]/y;
const PREFIX = /#(?=\w|[@*#?$!-]\})|!(?=[\w@*#?])/y;
const ASSIGNMENT_WORD = /^[A-Za-z_]\w*(?:\[.*\])?\+?=/s;
const closesBrace = (character: string): boolean => character === "}";

/** The text of parts that hold no expansion. */
export function plainText(parts: Part[]): string | undefined {
  let text = "";
  for (const part of parts) {
    const more = part.kind === "text" ? part.text : part.kind === "quotes" ? plainText(part.parts) : undefined;
    if (more === undefined) return undefined;
    text += more;
  }
  return text;
}

export const looksLikeAssignment = (source: string): boolean => ASSIGNMENT_WORD.test(source);

function makeWord(source: string, parts: Part[], braces?: number[]): Word {
  const isWild =
    source !== "[" && parts.some((part) => part.kind === "text" && !part.quoted && /[*?[(]/.test(part.text));
  return { source, parts, literal: isWild || braces ? undefined : plainText(parts), braces };
}

export abstract class WordReader extends PartReader {
  protected abstract skipLines(): void;

  /** Undefined before an operator. In a regular expression, bars and parentheses belong to the word. */
  protected word(place: "word" | "value" | "pattern" | "regex" = "word"): Word | undefined {
    const start = this.at;
    const extglob = place === "pattern" || this.dialect.extglob();
    const places: number[] = [];
    let depth = 0;
    const parts = this.unquoted((character) => {
      const isGroup = (): boolean => extglob && this.at > start && "?*+@!".includes(this.peek(-1));
      if (character === "(" && (depth > 0 || place === "regex" || isGroup())) depth++;
      else if (character === ")" && depth > 0) depth--;
      else return depth === 0 && SEPARATORS.includes(character) && !(place === "regex" && character === "|");
      return false;
    }, places);
    if (depth > 0) throw this.unclosed(")");
    if (this.at === start) return undefined;
    const source = this.text.slice(start, this.at);
    const tildes = place === "value" ? place : looksLikeAssignment(source) ? "assignment" : "word";
    const hasBraces = places.length > 2 || (places.length === 2 && source.includes(".."));
    return makeWord(source, withTildes(parts, tildes), hasBraces ? places.map((at) => at - start) : undefined);
  }

  protected requiredWord(place?: "pattern" | "regex"): Word {
    this.skipBlanks();
    const word = this.word(place);
    if (!word) throw this.unexpected();
    return word;
  }

  /** Reads nothing unless an assignment starts here. */
  protected assignment(): Assignment | undefined {
    const start = this.at;
    const name = this.take(/[A-Za-z_]\w*(?=\[|\+?=)/y);
    const target = name === undefined ? undefined : this.target(start);
    if (name === undefined || !target) return undefined;
    const items = this.peek() === "(" ? this.arrayItems() : undefined;
    const end = this.at;
    const value = this.value();
    const source = this.text.slice(start, this.at);
    if (!items || this.at === end) return { name, ...target, value, items, source };
    // With more after the parenthesis, it is one string.
    value.parts.unshift({ kind: "text", text: `(${items.map((item) => item.value.source).join(" ")})`, quoted: true });
    return { name, ...target, value: makeWord(value.source, value.parts), source };
  }

  /** From `(` to after `)`. */
  protected arrayItems(): ArrayItem[] {
    const items: ArrayItem[] = [];
    this.at++;
    for (this.skipLines(); !this.accept(")"); this.skipLines()) {
      if (this.peek() === "") throw this.unclosed(")");
      const target = this.peek() === "[" ? this.target(this.at) : undefined;
      if (target) items.push({ ...target, value: this.value() });
      else items.push({ value: this.within("array", () => this.requiredWord()) });
    }
    return items;
  }

  private value(): Word {
    return this.word("value") ?? makeWord("", []);
  }

  /** Reads `[subscript]=`, `=` or `+=`, or else goes back to `start`. */
  private target(start: number): { subscript?: Word; append: boolean } | undefined {
    const subscript = this.accept("[") ? this.subscript() : undefined;
    const operator = this.take(/\+?=/y);
    if (operator) return { subscript, append: operator === "+=" };
    this.at = start;
    return undefined;
  }

  protected override parameter(inQuotes: boolean): Part {
    const start = this.at - 2;
    const prefix = this.take(PREFIX) as Parameter["prefix"];
    const name = this.take(PARAMETER_NAME) ?? "";
    const isVariable = /^[A-Za-z_]/.test(name);
    const subscript = isVariable && this.see(/\[[^\]]*\]/y) && this.accept("[") ? this.subscript() : undefined;
    const names = prefix === "!" && isVariable && !subscript ? this.take(/[*@](?=\})/y) : undefined;
    const operation: Operation | undefined = names ? { kind: "names", operator: names } : this.operation(inQuotes);
    const isValid = name !== "" && subscript?.source !== "" && !(prefix === "#" && operation);
    if (isValid && this.accept("}")) return { kind: "parameter", name, subscript, prefix, operation };
    this.unquoted(closesBrace);
    this.close("}");
    return { kind: "invalid", message: `${this.text.slice(start, this.at)}: bad substitution` };
  }

  private operation(inQuotes: boolean): Operation | undefined {
    const operator = this.take(/:?[-=?+]|##?|%%?|\/\/?|\^\^?|,,?|~~?|:(?!\})|@[^{}'"\\$`]*(?=\})/y);
    if (operator === undefined) return undefined;
    const operand = (ends = closesBrace): Part[] => withTildes(this.unquoted(ends), "word");
    if (operator.startsWith("@")) return { kind: "transform", operator: operator.slice(1) };
    if (/[-=?+]/.test(operator)) {
      const word = inQuotes ? this.quoted(closesBrace, '"}', true) : this.unquoted(closesBrace);
      return { kind: "default", operator: operator.slice(-1), colon: operator.length > 1, word };
    }
    if (operator === ":") {
      const offset = this.expression(balanced("?", ":", ":}")).parts;
      return { kind: "slice", offset, length: this.accept(":") ? this.expression(closesBrace).parts : undefined };
    }
    if (!operator.startsWith("/"))
      return { kind: /[#%]/.test(operator) ? "trim" : "case", operator, pattern: operand() };
    const all = operator === "//";
    const first = this.at;
    const pattern = operand((character) => character === "}" || (character === "/" && !(all && this.at === first)));
    return { kind: "replace", all, pattern, replacement: this.accept("/") ? operand() : [] };
  }
}
