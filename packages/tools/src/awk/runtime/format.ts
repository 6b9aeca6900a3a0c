/** `sprintf`. Where gawk does not leave a conversion to the C library, it has ways of its own. */
import { tooLarge } from "../../../../process/src/files/capture.ts";
import type { Pace } from "../../../../process/src/pace.ts";
import { type Conversion, formatFloat, formatInteger, pad } from "../../../../process/src/printf/conversions.ts";
import { encodePoint } from "../../../../process/src/printf/escapes.ts";
import {
  fromByteString,
  isFloatLetter,
  isIntegerLetter,
  toByteString,
} from "../../../../process/src/printf/operands.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { widthAt } from "../../../../regex/src/index.ts";
import { lacking } from "../syntax/tokens.ts";
import { fatal, notFiniteText, toNumber, type Value } from "./values.ts";

interface Directive extends Conversion {
  /** From `%2$s`, or else 0. */
  position: number;
  takesWidth: boolean;
  takesPrecision: boolean;
}

const DIRECTIVE = /%(?:([1-9]\d*)\$)?([-+ #0']*)(\*|\d*)(?:\.(\*|\d*))?([hjlLtz]*)(.?)/gsu;
const MISPLACED = /[-+ #'\d.*$]/;
const UNUSUAL = /[\0\ud800-\udfff]/;
const UNCOUNTABLE = /[\0\udc80-\udcff]/u;
const MAX_FORMATS = 200;
const MAX_DIRECTIVES = 50_000;
const UNITS_PER_PIECE = 30;

function parseFormat(format: string): (string | Directive)[] {
  const pieces: (string | Directive)[] = [];
  let from = 0;
  for (const match of format.matchAll(DIRECTIVE)) {
    const [all, position, flags = "", width, precision, sizes = "", letter = ""] = match;
    if (MISPLACED.test(letter)) throw lacking(`the conversion ${all}`);
    if (pieces.length > MAX_DIRECTIVES) throw lacking("formats with so many conversions");
    // What is no conversion is printed as it stands.
    const known = isIntegerLetter(letter) || isFloatLetter(letter) || /[sc%]/.test(letter);
    if (!known || new Set(sizes).size < sizes.length) continue;
    if (match.index > from) pieces.push(format.slice(from, match.index));
    from = match.index + all.length;
    pieces.push({
      flags,
      width: Number(width),
      precision: Number(precision ?? -1),
      letter,
      position: Number(position ?? 0),
      takesWidth: width === "*",
      takesPrecision: precision === "*",
    });
  }
  const positioned = pieces.flatMap((piece) =>
    typeof piece === "string" || piece.letter === "%" ? [] : piece.position,
  );
  if (positioned.includes(0) && positioned.some(Boolean)) throw fatal("must use `count$' on all formats or none");
  return from < format.length ? [...pieces, format.slice(from)] : pieces;
}

function integer(conversion: Conversion, number: number): string {
  const whole = Math.trunc(number);
  const { letter, precision, flags } = conversion;
  const signed = letter === "d" || letter === "i";
  if (!signed && (whole < -(2 ** 63) || whole >= 2 ** 64)) return formatFloat({ ...conversion, letter: "g" }, number);
  if (!signed && number !== 0) {
    // A fraction gets the prefix of `#` though it shows as 0, and the 0 before octal digits comes on top of a precision.
    const digits = whole || 1;
    const octal = letter === "o" && flags.includes("#") && precision > 0;
    const text = formatInteger(octal ? { ...conversion, precision: precision + 1 } : conversion, BigInt(digits));
    return whole === 0 ? text.replace("1", "0") : text;
  }
  if (whole === 0 && precision === 0) {
    if (!signed && flags.includes("#")) return formatInteger({ ...conversion, precision: 1 }, 0);
    return pad(conversion, "");
  }
  return formatInteger(conversion, Math.abs(whole) < 2 ** 53 ? whole : BigInt(whole));
}

export class Formatter {
  private readonly formats = new Map<string, (string | Directive)[]>();

  constructor(
    private readonly utf8: boolean,
    private readonly pace: Pace,
    private readonly text: (value: Value) => string,
  ) {}

  format(format: string, values: Value[]): string {
    let result = "";
    let used = 0;
    const take = (position: number): Value => {
      const value = values[position > 0 ? position - 1 : used++];
      if (value === undefined) throw fatal(`not enough arguments to satisfy format string\n\t\`${format}'`);
      return value;
    };
    for (let piece of this.piecesOf(format)) {
      if (typeof piece !== "string") {
        if (piece.takesWidth) piece = { ...piece, width: Math.trunc(toNumber(take(0))) };
        if (piece.takesPrecision) piece = { ...piece, precision: Math.trunc(toNumber(take(0))) };
        piece = piece.letter === "%" ? "%" : this.convert(piece, take(piece.position));
      }
      result += piece;
      this.pace.due(UNITS_PER_PIECE + (piece.length >> 2));
      if (result.length > MAX_DATA_BYTES) throw tooLarge("a string");
    }
    return result;
  }

  private piecesOf(format: string): (string | Directive)[] {
    let pieces = this.formats.get(format);
    if (!pieces) {
      if (this.formats.size >= MAX_FORMATS) this.formats.clear();
      pieces = parseFormat(format);
      this.pace.due(5 * UNITS_PER_PIECE * pieces.length);
      if (format.length < MAX_DIRECTIVES) this.formats.set(format, pieces);
    }
    return pieces;
  }

  private convert(conversion: Conversion, value: Value): string {
    const { letter } = conversion;
    if (letter === "s") return this.string(conversion, this.text(value));
    if (letter === "c") return this.character(conversion, value);
    const number = toNumber(value);
    if (!Number.isFinite(number)) return letter < "a" ? notFiniteText(number).toUpperCase() : notFiniteText(number);
    return isIntegerLetter(letter) ? integer(conversion, number) : formatFloat(conversion, number);
  }

  private string(conversion: Conversion, text: string): string {
    const { width, precision } = conversion;
    if (width === 0 && precision < 0) return text;
    const most = precision < 0 ? Infinity : precision;
    if (!this.utf8 || !UNUSUAL.test(text)) return pad(conversion, text.slice(0, most));
    // gawk stops at a NUL or a byte that is not UTF-8. If that is the very first, it counts bytes.
    const stop = text.search(UNCOUNTABLE);
    if (stop === 0) return fromByteString(pad(conversion, toByteString(text).slice(0, most)));
    let [end, count] = [0, 0];
    for (; end < text.length && end !== stop && count < most; count++) end += widthAt(text, end);
    return pad(conversion, text.slice(0, end), count);
  }

  private character(conversion: Conversion, value: Value): string {
    if (typeof value === "string") return pad(conversion, value.slice(0, widthAt(value, 0)) || "\0", 1);
    const code = toNumber(value) >>> 0;
    const byte = String.fromCharCode(code & 0xff);
    if (!this.utf8) return pad(conversion, byte);
    const encodable = code < 2 ** 31 && (code < 0xd800 || code > 0xdfff);
    // For a number, unlike a string, gawk's width counts bytes.
    return fromByteString(pad(conversion, encodable ? encodePoint(code, true) : byte));
  }
}
