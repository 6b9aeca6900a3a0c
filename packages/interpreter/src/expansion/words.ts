/** Turns words into arguments: braces, then the expansions of parts.ts, then splitting and wildcards. */
import { tooLarge } from "../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import type { Shell } from "../state/shell.ts";
import type { Item } from "../state/values.ts";
import { expandBraces } from "../syntax/braces.ts";
import { Parser } from "../syntax/parser.ts";
import { withTildes } from "../syntax/parts.ts";
import type { ArrayItem, Part, Word } from "../syntax/tree.ts";
import { expandParts, expandSubscript, expandText, quickValue } from "./parts.ts";
import { expandPathname } from "./pathnames.ts";
import { checkCount, Pieces } from "./pieces.ts";
import { complete, resting, type Steps, waitFor } from "./steps.ts";

const PLAIN = /^[\w./:=,+@%{}-]+$/;

/** The words of one command. */
export class Fields {
  readonly words: string[] = [];
  private size = 0;

  add(word: string): void {
    this.size += word.length;
    if (this.size > MAX_DATA_BYTES) throw tooLarge("a command");
    this.words.push(word);
    checkCount(this.words);
  }
}

/** The argument that a word becomes, if it is literal, or quotes around what `quickValue` knows. */
export function quickWord(shell: Shell, { literal, parts, braces }: Word): string | undefined {
  if (literal !== undefined) return literal;
  const [only] = parts;
  return parts.length === 1 && only?.kind === "quotes" && !braces ? quickValue(shell, only) : undefined;
}

function* addFields(shell: Shell, parts: Part[], fields: Fields, splits: boolean): Steps<void> {
  if (!splits) {
    fields.add(yield* expandText(shell, parts));
    return;
  }
  const pieces = new Pieces(true);
  yield* expandParts(shell, parts, pieces, "written");
  for (const { text, pattern } of pieces.split(shell)) {
    if (pattern === undefined || shell.options.has("noglob")) fields.add(text);
    else for (const path of yield* waitFor(() => expandPathname(shell, pattern, text))) fields.add(path);
  }
}

export function* expandWord(shell: Shell, word: Word, fields: Fields): Steps<void> {
  const quick = quickWord(shell, word);
  const sources = word.braces && shell.options.has("braceexpand") ? expandBraces(word.source, word.braces) : undefined;
  if (quick !== undefined) fields.add(quick);
  else if (!sources || sources[0] === word.source) yield* addFields(shell, word.parts, fields, !word.assigns);
  else {
    for (const source of sources) {
      if (PLAIN.test(source)) fields.add(source);
      else {
        const parts = new Parser(
          source,
          shell.dialect((message) => shell.warnings.push(message)),
          shell.line,
        ).asParts();
        yield* addFields(shell, withTildes(parts, "word"), fields, true);
      }
      if (shell.due(10 + source.length)) yield resting(() => shell.rest());
    }
  }
}

export function* expandWords(shell: Shell, words: Word[]): Steps<string[]> {
  const fields = new Fields();
  for (const word of words) yield* expandWord(shell, word, fields);
  return fields.words;
}

const withoutTilde = (part: Part): Part =>
  part.kind === "tilde" ? { kind: "text", text: `~${part.user}`, quoted: true } : part;

/** What stands between an array's parentheses. In an associative one, bash neither splits words nor expands `~`. */
export function* expandItems(shell: Shell, items: ArrayItem[], isAssociative: boolean): Steps<Item[]> {
  const expanded: Item[] = [];
  for (const { subscript, append, value } of items) {
    if (subscript && value.braces && !isAssociative) {
      const { source, braces } = value;
      const head = `[${subscript.source}]${append ? "+" : ""}=`;
      const word = { source: head + source, parts: [], braces: braces.map((at) => at + head.length) };
      if (expandBraces(source, braces)[0] !== source) {
        for (const text of yield* expandWords(shell, [word])) expanded.push({ value: text });
        continue;
      }
    }
    if (subscript || isAssociative) {
      const key = subscript && (yield* expandSubscript(shell, subscript, isAssociative));
      const parts = isAssociative ? value.parts.map(withoutTilde) : value.parts;
      expanded.push({ key, append, value: yield* expandText(shell, parts) });
    } else for (const text of yield* expandWords(shell, [value])) expanded.push({ value: text });
    checkCount(expanded);
  }
  return expanded;
}

export const textOf = (shell: Shell, { literal, parts }: Word): string | Promise<string> =>
  literal ?? complete(expandText(shell, parts));
