/** The right-hand side of `s`. */
import { Refusal } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { toLower, toUpper } from "../../../regex/src/characters.ts";
import { groupText, widthAt } from "../../../regex/src/index.ts";

type Case = "upper" | "lower" | undefined;

/** Some text, then perhaps a group. */
interface Piece {
  text: string;
  group: number | undefined;
  /** From `\U` and `\L`. */
  all: Case;
  /** From `\u` and `\l`. */
  first: Case;
}

const CASES: Record<string, Case> = { U: "upper", u: "upper", L: "lower", l: "lower" };
const MAX_CONVERTED = 1_000_000;

export class Replacement {
  /** -1 if it names no group, and not `&` either. */
  readonly highestGroup: number = -1;

  private readonly pieces: Piece[] = [];
  private readonly changesCase: boolean;

  /** `source` has had its escapes expanded. */
  constructor(
    source: string,
    private readonly bytes: boolean,
  ) {
    let all: Case;
    let first: Case;
    for (const [, text = "", mark = ""] of source.matchAll(/([^\\&]*)(\\.?|&|$)/gs)) {
      const char = mark.slice(-1);
      const group = mark === "&" ? 0 : /\d/.test(char) ? Number(char) : undefined;
      const isLiteral = group === undefined && !/[ULEul]/.test(char);
      this.pieces.push({ text: isLiteral ? text + char : text, group, all, first });
      this.highestGroup = Math.max(this.highestGroup, group ?? -1);
      first = /[ul]/.test(char) ? CASES[char] : undefined;
      if (/[ULE]/.test(char)) all = CASES[char];
    }
    this.changesCase = this.pieces.some((piece) => piece.all ?? piece.first);
  }

  /** `match` may leave out the groups if `highestGroup` is below 1. */
  expand(subject: string, match: number[]): string {
    let result = "";
    /** A `\u` before an empty group goes to the next piece. */
    let carried: Case;
    for (const piece of this.pieces) {
      if (result.length > MAX_DATA_BYTES) throw tooLarge("the pattern space");
      const found = piece.group === undefined ? "" : groupText(subject, match, piece.group);
      if (!this.changesCase) {
        result += piece.text + found;
        continue;
      }
      const first: Case = piece.first ?? carried;
      result += this.convert(piece.text, first, piece.all);
      result += this.convert(found, piece.text ? undefined : first, piece.all);
      carried = piece.group !== undefined && !piece.text && !found ? piece.first : undefined;
    }
    return result;
  }

  private convert(text: string, first: Case, all: Case): string {
    const split = first && text ? widthAt(text, 0) : 0;
    // GNU sed leaves alone whatever follows a NUL.
    const nul = this.bytes ? -1 : text.indexOf("\0");
    const end = nul < 0 ? text.length : Math.max(nul, split);
    return this.toCase(text.slice(0, split), first) + this.toCase(text.slice(split, end), all) + text.slice(end);
  }

  private toCase(text: string, wanted: Case): string {
    if (!wanted) return text;
    if (!/[\x80-\uffff]/.test(text)) return wanted === "upper" ? text.toUpperCase() : text.toLowerCase();
    if (this.bytes) throw new Refusal("GNU sed damages bytes beyond ASCII when it changes case with LC_ALL=C");
    if (text.length > MAX_CONVERTED) throw new Refusal("the text is too long for this shell to change its case");
    const convert = wanted === "upper" ? toUpper : toLower;
    return Array.from(text, (char) => String.fromCodePoint(convert(char.codePointAt(0) ?? 0))).join("");
  }
}
