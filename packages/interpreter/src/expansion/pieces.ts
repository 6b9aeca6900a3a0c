/** A word after its expansions and before it is split. Each piece remembers whether it was quoted. */
import { Refusal } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { escapeGlob } from "../../../regex/src/glob.ts";
import { MAX_ELEMENTS } from "../state/arrays.ts";
import type { Shell } from "../state/shell.ts";
import { read } from "../state/values.ts";
import { joinTexts } from "../syntax/quoting.ts";
import { remembered } from "./remembered.ts";

/** Written text can hold wildcards. An expansion's result is also split. A gap parts the elements of `"$@"`. */
export type Origin = "quoted" | "written" | "expanded" | "gap";

export interface Field {
  text: string;
  /** Only if it has an unquoted wildcard. */
  pattern?: string;
}

const WILDCARD = /[*?[]|[+@!]\(/;

export const separatorsOf = (shell: Shell): string => read(shell, "IFS") ?? " \t\n";

/** What joins the elements of `"$*"`. */
export const joinerOf = (shell: Shell): string => /^./su.exec(separatorsOf(shell))?.[0] ?? "";

export const isBlank = (separator: string): boolean => " \t\n\r\f\v".includes(separator);

const finderOf = remembered((separators) => new RegExp(`[${separators.replace(/[\\\][^-]/g, "\\$&")}]`, "gu"));

export function checkCount(fields: unknown[]): void {
  if (fields.length > MAX_ELEMENTS) throw new Refusal(`this shell expands a command to at most ${MAX_ELEMENTS} words`);
}

export class Pieces {
  readonly texts: string[] = [];
  readonly origins: Origin[] = [];
  /** Whether the quotes being expanded hold a `$@` with no elements, and so make no word by themselves. */
  sawEmptyList = false;
  /** Whether they hold one whose only element is empty. */
  sawEmptyElement = false;
  /** Whether it holds a `$@`, or a quoted `$*` with an operator, and how many `${a:-word}` are being expanded. */
  sawList = false;
  sawEditedStar = false;
  defaults = 0;
  /** Whether it is the pattern or the replacement of an operator. */
  isOperand = false;
  size = 0;

  /** Unless it `splits`, the word will be one string, as in an assignment. */
  constructor(readonly splits: boolean) {}

  add(text: string, origin: Origin): void {
    this.size += text.length;
    if (this.size > MAX_DATA_BYTES) throw tooLarge("a word");
    this.texts.push(text);
    this.origins.push(origin);
  }

  /** `protect` changes the quoted pieces. */
  join(protect?: (text: string) => string): string {
    let joined = "";
    for (let i = 0; i < this.texts.length; i++) {
      const text = this.texts[i] ?? "";
      joined = joinTexts(joined, protect && this.origins[i] === "quoted" ? protect(text) : text);
    }
    return joined;
  }

  split(shell: Shell): Field[] {
    const { texts, origins } = this;
    const fields: Field[] = [];
    const mayBeWild = texts.some((text, i) => origins[i] !== "quoted" && WILDCARD.test(text));
    let text: string | undefined;
    let pattern = "";
    let isWild = false;
    /** A blank and a separator that is none, side by side, end only one field. */
    let endedByBlank = false;
    const add = (more: string, quoted: boolean): void => {
      text = joinTexts(text ?? "", more);
      endedByBlank = false;
      if (mayBeWild) pattern += quoted ? escapeGlob(more) : more;
      isWild ||= mayBeWild && !quoted && WILDCARD.test(more);
    };
    const end = (): void => {
      fields.push({ text: text ?? "", pattern: isWild ? pattern : undefined });
      checkCount(fields);
      text = undefined;
      pattern = "";
      isWild = false;
    };
    const finder = origins.includes("expanded") ? finderOf(separatorsOf(shell)) : undefined;
    for (let i = 0; i < texts.length; i++) {
      const piece = texts[i] ?? "";
      if (origins[i] === "gap") {
        if (text !== undefined) end();
      } else if (origins[i] !== "expanded" || !finder) add(piece, origins[i] === "quoted");
      else {
        let from = 0;
        finder.lastIndex = 0;
        for (let found = finder.exec(piece); found; found = finder.exec(piece)) {
          if (found.index > from) add(piece.slice(from, found.index), false);
          from = finder.lastIndex;
          const blank = isBlank(found[0]);
          const ends: boolean = text !== undefined || (!blank && !endedByBlank);
          if (ends) end();
          endedByBlank = blank && (ends || endedByBlank);
        }
        if (from < piece.length) add(piece.slice(from), false);
      }
    }
    if (text !== undefined) end();
    shell.due(this.size + 20 * fields.length);
    return fields;
  }
}
