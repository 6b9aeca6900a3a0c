/** The ways in which keys compare. Each key is read once, into a value that is quick to compare. */
import { Refusal } from "../../../../process/src/errors.ts";
import { compare } from "../../../../process/src/text.ts";
import { short, skipBlanks, upperCase } from "../characters.ts";
import { compareVersions } from "./versions.ts";

export type Value = string | number;

/** One step of a comparison. */
export interface Order {
  read(key: string): Value;
  compare(a: Value, b: Value): number;
}

const MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split(" ");
/** A double tells apart all numbers with this many digits, and C's long double those with three more. */
const EXACT_DIGITS = 15;
const DECIMAL = /^[ \t\n]*(-?\d*(?:\.\d*)?)(.?)/s;
const FLOAT =
  /^[\t-\r ]*([+-]?)(?:(nan)|(inf)|0x(?=\.?[\da-f])([\da-f]*)\.?([\da-f]*)(?:p([+-]?\d+))?|((?=\.?\d)\d*\.?\d*(?:e[+-]?\d+)?))/i;

const natural = (a: Value, b: Value): number => (a < b ? -1 : a > b ? 1 : 0);

/** The digits from the first to the last that is not zero, and where the point stands among them. */
function significant(number: Value): [digits: string, point: number] {
  const [, whole = "", fraction = "", exponent = 0] = /^[+-]?(\d*)\.?(\d*)(?:e(.*))?/i.exec(String(number)) ?? [];
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return first < 0 ? ["", -Infinity] : [digits.slice(first, end), whole.length - first + Number(exponent)];
}

/** A number that a double cannot hold stays a string. */
function compareNumbers(a: Value, b: Value): number {
  if (typeof a === "number" && typeof b === "number") return natural(a, b);
  const rough = natural(Number(a), Number(b));
  if (rough) return rough;
  const [[aDigits, aPoint], [bDigits, bPoint]] = [significant(a), significant(b)];
  if (a === Infinity || a === -Infinity) return Math.sign(a);
  if (b === Infinity || b === -Infinity) return -Math.sign(b);
  const signOf = (number: Value, digits: string): number => (digits ? (String(number).startsWith("-") ? -1 : 1) : 0);
  const [aSign, bSign] = [signOf(a, aDigits), signOf(b, bDigits)];
  return aSign - bSign || aSign * (natural(aPoint, bPoint) || compare(aDigits, bDigits));
}

const NUMBER: Order = {
  read(key) {
    const text = DECIMAL.exec(key)?.[1] ?? "";
    return text.length <= EXACT_DIGITS ? Number(text) || 0 : short(text);
  },
  compare: compareNumbers,
};

const UNIT: Order = {
  read(key) {
    const [, text = "", unit] = DECIMAL.exec(key) ?? [];
    const power = unit && /[1-9]/.test(text) ? "KMGTPEZY".indexOf(unit === "k" ? "K" : unit) + 1 : 0;
    return text.startsWith("-") ? -power : power;
  },
  compare: natural,
};

/** What is no number comes first, then NaN. */
const FLOAT_KIND: Order = {
  read(key) {
    const [whole, sign, nan] = FLOAT.exec(key) ?? [];
    return whole === undefined ? 0 : nan ? (sign === "-" ? 2 : 1) : 3;
  },
  compare: natural,
};

const FLOAT_VALUE: Order = {
  read(key) {
    const [text = "", sign = "", , infinite, whole, fraction = "", power = 0, decimal] = FLOAT.exec(key) ?? [];
    const unsure = (): Refusal => new Refusal(`this shell cannot sort ${text.slice(0, 50)} exactly with -g`);
    if (infinite) return Number(`${sign}Infinity`);
    if (whole !== undefined) {
      if (whole.length + fraction.length > 13 || Math.abs(Number(power)) > 900) throw unsure();
      return Number(`${sign}1`) * Number.parseInt(whole + fraction, 16) * 2 ** (Number(power) - 4 * fraction.length);
    }
    if (!decimal) return 0;
    const [digits, point] = significant(decimal);
    if (digits && Math.abs(point) > 4900) throw unsure();
    return digits.length <= EXACT_DIGITS && Math.abs(point) < 300 ? Number(sign + decimal) : sign + decimal;
  },
  compare(a, b) {
    const order = compareNumbers(a, b);
    if (order && Number(a) === Number(b) && [a, b].some((number) => significant(number)[0].length > EXACT_DIGITS + 3)) {
      throw new Refusal("this shell cannot sort numbers that differ so little with -g: use -n");
    }
    return order;
  },
};

const MONTH: Order = {
  read: (key) => MONTHS.indexOf(upperCase(key.slice(skipBlanks(key, 0)).slice(0, 3))),
  compare: natural,
};

function randomOrder(): Order {
  const places = new Map<string, number>();
  return {
    read: (key) => places.get(key) ?? places.set(key, Math.random()).get(key) ?? 0,
    compare: natural,
  };
}

function ordersByKind(flags: string): Order[] {
  if (flags.includes("n")) return [NUMBER];
  if (flags.includes("h")) return [UNIT, NUMBER];
  if (flags.includes("g")) return [FLOAT_KIND, FLOAT_VALUE];
  if (flags.includes("M")) return [MONTH];
  if (flags.includes("R")) return [randomOrder()];
  if (flags.includes("V")) return [{ read: short, compare: (a, b) => compareVersions(String(a), String(b)) }];
  return [{ read: (key) => key, compare: natural }];
}

/** The steps for a key with these option letters. */
export function ordersOf(flags: string): Order[] {
  const ignored = flags.includes("d") ? /[^0-9A-Za-z \t\n]+/g : flags.includes("i") ? /[^ -~]+/g : undefined;
  const folds = flags.includes("f");
  return ordersByKind(flags).map((order) => ({
    read(key) {
      const kept = ignored ? short(key).replace(ignored, "") : key;
      return order.read(folds ? upperCase(kept) : kept);
    },
    compare: flags.includes("r") ? (a, b) => order.compare(b, a) : order.compare,
  }));
}
