/** The conversions of C's `printf`, digit for digit as glibc does them. */
import { tooLarge } from "../files/capture.ts";
import { MAX_DATA_BYTES } from "../protocol.ts";
import { bitLength, type Float, fromDouble, LEAST_EXPONENT, MANTISSA_BITS, roundedQuotient } from "./long-double.ts";

export interface Conversion {
  /** Any of `-+ #0`. */
  flags: string;
  /** A negative one, which `*` can give, pads on the right. */
  width: number;
  /** Negative if there is none. */
  precision: number;
  letter: string;
}

const DEFAULT_PRECISION = 6;
/** JavaScript's own conversions take up to 100 digits. */
const MAX_NATIVE_PRECISION = 90;
/** No long double has more digits than these. */
const MAX_EXACT_DIGITS = 16_500;

function repeated(character: string, count: number): string {
  if (count > MAX_DATA_BYTES) throw tooLarge("a field");
  return count > 0 ? character.repeat(count) : "";
}

/** `length` is how much of the width the text takes. */
export function pad({ flags, width }: Conversion, text: string, length = text.length): string {
  const spaces = repeated(" ", Math.abs(width) - length);
  return width < 0 || flags.includes("-") ? text + spaces : spaces + text;
}

export const formatString = (conversion: Conversion, text: string): string =>
  pad(conversion, conversion.precision < 0 ? text : text.slice(0, conversion.precision));

function padNumber(conversion: Conversion, prefix: string, digits: string, zerosAllowed: boolean): string {
  const { flags, width } = conversion;
  if (!zerosAllowed || !flags.includes("0") || flags.includes("-") || width < 0)
    return pad(conversion, prefix + digits);
  return prefix + repeated("0", width - prefix.length - digits.length) + digits;
}

const signOf = (negative: boolean, flags: string): string =>
  negative ? "-" : flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";

/** `%d %i %o %u %x %X`. The last four show a negative value as its 64 bits. */
export function formatInteger(conversion: Conversion, value: bigint | number): string {
  const { flags, precision, letter } = conversion;
  const isSigned = letter === "d" || letter === "i";
  const magnitude = value >= 0 ? value : isSigned ? -value : BigInt.asUintN(64, BigInt(value));
  let digits = magnitude.toString(letter === "o" ? 8 : letter === "x" || letter === "X" ? 16 : 10);
  let prefix = isSigned ? signOf(value < 0, flags) : "";
  if (flags.includes("#") && digits !== "0" && (letter === "x" || letter === "X")) prefix = `0${letter}`;
  if (precision === 0 && digits === "0") digits = "";
  digits = repeated("0", precision - digits.length) + digits;
  if (flags.includes("#") && letter === "o" && !digits.startsWith("0")) digits = `0${digits}`;
  return padNumber(conversion, prefix, letter === "X" ? digits.toUpperCase() : digits, precision < 0);
}

/** The magnitude times `10 ** power`, rounded. */
function scaled({ mantissa, exponent }: Float, power: number): bigint {
  const tens = 10n ** BigInt(Math.abs(power));
  const dividend = (power > 0 ? mantissa * tens : mantissa) << BigInt(Math.max(exponent, 0));
  return roundedQuotient(dividend, (power > 0 ? 1n : tens) << BigInt(Math.max(-exponent, 0)));
}

/** JavaScript rounds a tie up where C rounds it to even, so ties take the slow way here and in `significant`. */
function fixed(value: number | Float, precision: number): string {
  if (typeof value === "number") {
    const tie = Math.abs(value * 2 ** precision) % 1 === 0.5;
    if (!tie && Math.abs(value) < 1e21 && precision <= MAX_NATIVE_PRECISION) return Math.abs(value).toFixed(precision);
    return fixed(fromDouble(value), precision);
  }
  const exact = Math.min(precision, MAX_EXACT_DIGITS);
  const digits = String(scaled(value, exact)).padStart(exact + 1, "0");
  return exact === 0 ? digits : `${digits.slice(0, -exact)}.${digits.slice(-exact)}${repeated("0", precision - exact)}`;
}

/** The first `count` digits, and the power of ten of the first. */
function significant(value: number | Float, count: number): [digits: string, power: number] {
  if (typeof value === "number") {
    const magnitude = Math.abs(value);
    if (count > MAX_NATIVE_PRECISION || magnitude.toExponential(count + 3).includes("5000e")) {
      return significant(fromDouble(value), count);
    }
    const text = magnitude.toExponential(count - 1);
    return [text.charAt(0) + text.slice(2, count + 1), Number(text.slice(text.indexOf("e") + 1))];
  }
  if (value.mantissa === 0n) return [repeated("0", count), 0];
  const exact = Math.min(count, MAX_EXACT_DIGITS);
  for (let power = Math.floor((bitLength(value.mantissa) + value.exponent - 1) * Math.log10(2)); ; power++) {
    const digits = String(scaled(value, exact - 1 - power));
    if (digits.length === exact) return [digits + repeated("0", count - exact), power];
  }
}

const pointed = (whole: string, fraction: string, keepPoint: boolean): string =>
  fraction || keepPoint ? `${whole}.${fraction}` : whole;

const powerOfTen = (power: number): string => `e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}`;

function withoutEndingZeros(digits: string): string {
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(0, end);
}

function general(value: number | Float, precision: number, keepZeros: boolean): string {
  const count = Math.max(1, keepZeros ? precision : Math.min(precision, MAX_EXACT_DIGITS));
  const [digits, power] = significant(value, count);
  const join = (whole: string, fraction: string): string =>
    pointed(whole, keepZeros ? fraction : withoutEndingZeros(fraction), keepZeros);
  // glibc drops the zeros that `#` should keep, where rounding is what takes a number to the exponent form.
  if (keepZeros && power === count && significant(value, count + 40)[1] < power) return `1.${powerOfTen(power)}`;
  if (power < -4 || power >= count) return join(digits.charAt(0), digits.slice(1)) + powerOfTen(power);
  if (power < 0) return join("0", "0".repeat(-power - 1) + digits);
  return join(digits.slice(0, power + 1), digits.slice(power + 1));
}

/** A double shows one bit before the point, and a long double four. */
function hexadecimal(value: number | Float, precision: number, keepPoint: boolean): string {
  let { mantissa, exponent } = typeof value === "number" ? fromDouble(value) : value;
  let places = typeof value === "number" ? 13 : 15;
  if (typeof value !== "number") {
    const shift = Math.min(MANTISSA_BITS - bitLength(mantissa), exponent - LEAST_EXPONENT);
    mantissa <<= BigInt(shift);
    exponent -= shift;
  }
  let power = mantissa === 0n ? 0 : exponent + 4 * places;
  if (precision >= 0 && precision < places) {
    mantissa = roundedQuotient(mantissa, 1n << BigInt(4 * (places - precision)));
    places = precision;
  }
  const digits = mantissa.toString(16).padStart(places + 1, "0");
  if (digits.length > places + 1) power += 4;
  const after = digits.slice(1, places + 1);
  const fraction = precision < 0 ? withoutEndingZeros(after) : after + repeated("0", precision - places);
  return `${pointed(digits.charAt(0), fraction, keepPoint)}p${power < 0 ? "" : "+"}${power}`;
}

/** `%e %f %g %a` and their capitals. A number is a double. */
export function formatFloat(conversion: Conversion, given: number | Float): string {
  const value = typeof given === "number" && !Number.isFinite(given) ? fromDouble(given) : given;
  const { flags, letter } = conversion;
  const kind = letter.toLowerCase();
  const precision = conversion.precision < 0 ? DEFAULT_PRECISION : conversion.precision;
  const alternate = flags.includes("#");
  const special = typeof value === "number" ? undefined : value.special;
  let prefix = signOf(typeof value === "number" ? value < 0 || Object.is(value, -0) : value.negative, flags);
  let text: string;
  if (special) text = special;
  else if (kind === "f") text = fixed(value, precision) + (alternate && precision === 0 ? "." : "");
  else if (kind === "g") text = general(value, precision, alternate);
  else if (kind === "e") {
    const [digits, power] = significant(value, precision + 1);
    text = pointed(digits.charAt(0), digits.slice(1), alternate) + powerOfTen(power);
  } else {
    prefix += letter === "a" ? "0x" : "0X";
    text = hexadecimal(value, conversion.precision, alternate);
  }
  return padNumber(conversion, prefix, kind === letter ? text : text.toUpperCase(), !special);
}
