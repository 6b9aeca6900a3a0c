/** The types of `od -t`. */
import { Refusal, ToolError } from "../../../../process/src/errors.ts";

export interface Format {
  size: number;
  /** Of the widest value. */
  width: number;
  /** Whether the line ends with its bytes as text. */
  hasText: boolean;
  show(view: DataView, at: number, isLittleEndian: boolean): string;
}

const CONTROLS =
  "nul soh stx etx eot enq ack bel bs ht nl vt ff cr so si dle dc1 dc2 dc3 dc4 nak syn etb can em sub esc fs gs rs us sp".split(
    " ",
  );
const ESCAPES: Record<number, string> = { 0: "0", 7: "a", 8: "b", 9: "t", 10: "n", 11: "v", 12: "f", 13: "r" };
const SIZES: Record<string, number> = { C: 1, S: 2, I: 4, L: 8, F: 4, D: 8 };

const named = (byte: number): string => CONTROLS[byte] ?? (byte === 0x7f ? "del" : String.fromCharCode(byte));

function escaped(byte: number): string {
  if (byte >= 32 && byte < 0x7f) return String.fromCharCode(byte);
  return ESCAPES[byte] ? `\\${ESCAPES[byte]}` : byte.toString(8).padStart(3, "0");
}

/** As C's `%g`, with the fewest digits that read back as the same number. */
function shortest(value: number, isNegative: boolean, size: number): string {
  const [sign, amount] = [isNegative ? "-" : "", Math.abs(value)];
  if (!Number.isFinite(value)) return sign + (Number.isNaN(value) ? "nan" : "inf");
  const round = size === 4 ? Math.fround : Number;
  let digits = amount < (size === 4 ? 2 ** -126 : 2 ** -1022) ? 1 : size === 4 ? 6 : 15;
  while (round(Number(amount.toPrecision(digits))) !== amount) digits++;
  // JavaScript rounds a half up, and C to the even digit.
  const [exact = "", power] = amount.toExponential(100).split("e");
  const isHalfAboveEven = /^[02468]\.?50*$/.test(exact.slice(digits > 1 ? digits : 0));
  const rounded = isHalfAboveEven ? `${exact.slice(0, digits + 1)}e${power}` : amount.toExponential(digits - 1);
  const [mantissa = "", exponent = ""] = rounded.split("e");
  const trimmed = (text: string): string => text.replace(/\.0*$|(\.\d*?[1-9])0*$/, "$1");
  if (Number(exponent) < -4 || Number(exponent) >= digits) {
    return `${sign}${trimmed(mantissa)}e${exponent.charAt(0)}${exponent.slice(1).padStart(2, "0")}`;
  }
  return sign + trimmed(Number(rounded).toFixed(digits - 1 - Number(exponent)));
}

function integerFormat(type: string, size: number): Omit<Format, "hasText"> {
  const radix = type === "o" ? 8 : type === "x" ? 16 : 10;
  const bits = 8 * size;
  const width = (type === "d" ? -(1n << BigInt(bits - 1)) : (1n << BigInt(bits)) - 1n).toString(radix).length;
  const show: Format["show"] = (view, at, little) => {
    if (size === 8)
      return (type === "d" ? view.getBigInt64(at, little) : view.getBigUint64(at, little)).toString(radix);
    const value = size === 1 ? view.getUint8(at) : size === 2 ? view.getUint16(at, little) : view.getUint32(at, little);
    return (type === "d" ? (value << (32 - bits)) >> (32 - bits) : value).toString(radix);
  };
  return { size, width, show: radix === 10 ? show : (view, at, little) => show(view, at, little).padStart(width, "0") };
}

function floatFormat(size: number): Omit<Format, "hasText"> {
  const show: Format["show"] = (view, at, little) => {
    const value = size === 4 ? view.getFloat32(at, little) : view.getFloat64(at, little);
    return shortest(value, view.getInt8(little ? at + size - 1 : at) < 0, size);
  };
  return { size, width: size === 4 ? 15 : 24, show };
}

export function formatsOf(types: string): Format[] {
  return [...types.matchAll(/(?:([ac])|([doux])([CSIL]|\d*)|f([FDL]|\d*))(z?)|./gs)].map((match) => {
    const [, character, integer, integerSize, floatSize, z] = match;
    const hasText = z === "z";
    if (character) {
      const show: Format["show"] = (view, at) =>
        character === "a" ? named(view.getUint8(at) & 0x7f) : escaped(view.getUint8(at));
      return { size: 1, width: 3, hasText, show };
    }
    if (floatSize === "L" || floatSize === "16") throw new Refusal("this shell has no long double");
    const given = integerSize ?? floatSize;
    const size = given ? (SIZES[given] ?? Number(given)) : integer ? 4 : 8;
    if (given === undefined || !(integer ? [1, 2, 4, 8] : [4, 8]).includes(size))
      throw new ToolError(`invalid type string ‘${types}’`);
    return { ...(integer ? integerFormat(integer, size) : floatFormat(size)), hasText };
  });
}
