/** x86's long double, in which bash's and GNU's `printf` and `seq` do their sums. */

/** `mantissa * 2 ** exponent`, unless it is `special`. */
export interface Float {
  negative: boolean;
  mantissa: bigint;
  exponent: number;
  special?: "inf" | "nan";
}

export const MANTISSA_BITS = 64;
export const LEAST_EXPONENT = -16_445;
const TOO_MANY_BITS = 16_385;
/** Digits after these cannot change the rounding, except by not all being zero. */
const MAX_DIGITS = 12_000;
const MAX_POWER = 20_000;
const NUMBER =
  /^[ \t-\r]*([-+]?)(?:(inf(?:inity)?)|(nan(?:\(\w*\))?)|0x(?=\.?[\da-f])([\da-f]*)\.?([\da-f]*)(?:p([-+]?\d+))?|(?=\.?\d)(\d*)\.?(\d*)(?:e([-+]?\d+))?)/i;

export function bitLength(value: bigint): number {
  const hex = value.toString(16);
  return hex.length * 4 + 28 - Math.clz32(Number.parseInt(hex.charAt(0), 16));
}

/** To the nearest, and from halfway to the even one. */
export function roundedQuotient(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  const twice = 2n * (dividend - quotient * divisor);
  return twice > divisor || (twice === divisor && quotient & 1n) ? quotient + 1n : quotient;
}

/** The nearest long double to `dividend / divisor * 2 ** power`. */
function nearest(negative: boolean, dividend: bigint, divisor: bigint, power: number): Float {
  if (dividend === 0n) return { negative, mantissa: 0n, exponent: 0 };
  const scaled = (shift: number): [bigint, bigint] =>
    shift >= 0 ? [dividend << BigInt(shift), divisor] : [dividend, divisor << BigInt(-shift)];
  let size = bitLength(dividend) - bitLength(divisor);
  const [above, below] = scaled(-size);
  if (above >= below) size++;
  const exponent = Math.max(size + power - MANTISSA_BITS, LEAST_EXPONENT);
  const mantissa = roundedQuotient(...scaled(power - exponent));
  if (bitLength(mantissa) + exponent >= TOO_MANY_BITS) return { negative, mantissa: 0n, exponent: 0, special: "inf" };
  return { negative, mantissa, exponent };
}

export const fromInteger = (value: bigint): Float => nearest(value < 0n, value < 0n ? -value : value, 1n, 0);

const view = new DataView(new ArrayBuffer(8));

export function fromDouble(value: number): Float {
  const negative = value < 0 || Object.is(value, -0);
  if (!Number.isFinite(value)) {
    return { negative, mantissa: 0n, exponent: 0, special: Number.isNaN(value) ? "nan" : "inf" };
  }
  view.setFloat64(0, Math.abs(value));
  const biased = view.getUint16(0) >> 4;
  const fraction = BigInt.asUintN(52, view.getBigUint64(0));
  return { negative, mantissa: biased ? fraction | (1n << 52n) : fraction, exponent: (biased || 1) - 1075 };
}

/** As `strtold`. `length` is 0 where no number starts the text. */
export function parseLongDouble(text: string): { value: Float; length: number; outOfRange: boolean } {
  const [all = "", sign, inf, nan, hexWhole, hexFraction, binaryPower, whole, fraction, tensPower] =
    NUMBER.exec(text) ?? [];
  const negative = sign === "-";
  const zero: Float = { negative, mantissa: 0n, exponent: 0 };
  if (inf || nan) return { value: { ...zero, special: inf ? "inf" : "nan" }, length: all.length, outOfRange: false };
  const hex = hexWhole !== undefined;
  const after = hexFraction ?? fraction ?? "";
  const given = `${hexWhole ?? whole ?? ""}${after}`.replace(/^0+/, "");
  if (given === "") return { value: zero, length: all.length, outOfRange: false };
  const digits = given.slice(0, MAX_DIGITS) + (/[^0]/.test(given.slice(MAX_DIGITS)) ? "1" : "");
  const places = (given.length - digits.length - after.length) * (hex ? 4 : 1);
  const limit = hex ? 4 * MAX_POWER : MAX_POWER;
  const power = Math.max(-limit, Math.min(limit, Number(binaryPower ?? tensPower ?? 0) + places));
  const tens = hex ? 1n : 10n ** BigInt(Math.abs(power));
  const value = hex
    ? nearest(negative, BigInt(`0x${digits}`), 1n, power)
    : nearest(negative, BigInt(digits) * (power > 0 ? tens : 1n), power > 0 ? 1n : tens, 0);
  return { value, length: all.length, outOfRange: bitLength(value.mantissa) < MANTISSA_BITS };
}

const signed = ({ negative, mantissa, exponent }: Float, least: number): bigint =>
  (negative ? -mantissa : mantissa) << BigInt(exponent - least);

export function add(a: Float, b: Float): Float {
  if (a.special || b.special) return a.special ? a : b;
  const least = Math.min(a.exponent, b.exponent);
  const sum = signed(a, least) + signed(b, least);
  return nearest(sum < 0n || (a.negative && b.negative), sum < 0n ? -sum : sum, 1n, least);
}

export function multiply(a: Float, b: Float): Float {
  const negative = a.negative !== b.negative;
  if (a.special || b.special) return { ...(a.special ? a : b), negative };
  return nearest(negative, a.mantissa * b.mantissa, 1n, a.exponent + b.exponent);
}

/** Neither may be NaN. */
export function isLess(a: Float, b: Float): boolean {
  const side = ({ special, negative }: Float): number => (special ? (negative ? -1 : 1) : 0);
  if (a.special || b.special) return side(a) < side(b);
  const least = Math.min(a.exponent, b.exponent);
  return signed(a, least) < signed(b, least);
}
