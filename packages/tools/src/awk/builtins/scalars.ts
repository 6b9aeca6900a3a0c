/** The built-in functions that take values and give one, with no waiting. */
import {
  instantOf,
  momentAt,
  strftime,
  toSeconds,
  UTC,
  type Zone,
  zoneOf,
} from "../../../../process/src/time/index.ts";
import type { State } from "../runtime/state.ts";
import { fatal, isTrue, toNumber, type Value } from "../runtime/values.ts";
import { lacking, numberInProgram } from "../syntax/tokens.ts";
import { RandomNumbers } from "./random.ts";

export type Scalar = (args: Value[]) => Value;

const DEFAULT_TIME_FORMAT = "%a %b %e %H:%M:%S %Z %Y";
const DATE = /^\s*([-+]?\d+)\s+([-+]?\d+)\s+([-+]?\d+)\s+([-+]?\d+)\s+([-+]?\d+)\s+([-+]?\d+)(?:\s+([-+]?\d+))?/;
const UNITS_TO_SEED = 3000;

const now = (): number => Math.floor(Date.now() / 1000);

/** A whole exponent is done by multiplying, which rounds otherwise than `pow`. */
export function power(base: number, exponent: number): number {
  if (!Number.isInteger(exponent) || Math.abs(exponent) >= 2 ** 63) return base ** exponent;
  if (exponent === 0) return 1;
  let [product, square] = [1, base];
  for (let left = Math.abs(exponent); left > 1; left = Math.floor(left / 2)) {
    if (left % 2 === 1) product *= square;
    square *= square;
  }
  return exponent < 0 ? 1 / (product * square) : product * square;
}

/** Bits that a double cannot hold are dropped from the top. */
function fromBits(bits: bigint): number {
  const word = BigInt.asUintN(64, bits);
  const lowest = word & -word;
  return word === 0n ? 0 : Number(BigInt.asUintN(53, word / lowest) * lowest);
}

function bitFunctions(): Record<string, Scalar> {
  const bits = (name: string, value: Value = null): bigint => {
    const number = toNumber(value);
    if (number < 0) throw fatal(`${name}: negative values are not allowed`);
    if (!(number < 2 ** 64)) throw lacking(`${name} of more than 64 bits`);
    return BigInt(Math.trunc(number));
  };
  const combining =
    (name: string, combine: (a: bigint, b: bigint) => bigint): Scalar =>
    (args) => {
      if (args.length < 2) throw fatal(`${name}: called with less than two arguments`);
      return fromBits(args.map((value) => bits(name, value)).reduce(combine));
    };
  return {
    and: combining("and", (a, b) => a & b),
    or: combining("or", (a, b) => a | b),
    xor: combining("xor", (a, b) => a ^ b),
    lshift: combining("lshift", (a, b) => a << (b & 63n)),
    rshift: combining("rshift", (a, b) => a >> (b & 63n)),
    compl: ([value]) => fromBits(~bits("compl", value)),
  };
}

function numberFunctions(state: State): Record<string, Scalar> {
  const random = new RandomNumbers();
  const ofNumber =
    (compute: (number: number) => number): Scalar =>
    ([value = null]) =>
      compute(toNumber(value));
  const ofPositive = (name: "log" | "sqrt"): Scalar =>
    ofNumber((number) => {
      if (number < 0) state.warn(`${name}: received negative argument ${state.text(number)}`);
      return Math[name](number);
    });
  return {
    int: ofNumber(Math.trunc),
    sin: ofNumber(Math.sin),
    cos: ofNumber(Math.cos),
    log: ofPositive("log"),
    sqrt: ofPositive("sqrt"),
    exp: ofNumber((number) => {
      const result = Math.exp(number);
      if (Number.isFinite(number) && (result === 0 || result === Infinity)) {
        state.warn(`exp: argument ${state.text(number)} is out of range`);
      }
      return result;
    }),
    atan2: ([y = null, x = null]) => Math.atan2(toNumber(y), toNumber(x)),
    rand: () => random.next(),
    srand: ([seed = now()]) => {
      const before = random.seed;
      state.pace.due(UNITS_TO_SEED);
      random.reseed(Math.trunc(toNumber(seed)));
      return before;
    },
    strtonum: ([value = null]) => {
      if (typeof value === "number") return value;
      const [digits] = /^0(?:[xX][\da-fA-F]+|[0-7]+(?![\d.eE]))/.exec(state.text(value)) ?? [];
      return digits ? numberInProgram(digits) : toNumber(value);
    },
  };
}

function stringFunctions(state: State): Record<string, Scalar> {
  const { characters } = state;
  return {
    tolower: ([value = null]) => characters.changeCase(state.text(value), false),
    toupper: ([value = null]) => characters.changeCase(state.text(value), true),
    sprintf: ([format, ...values]) => {
      if (format === undefined) throw fatal("sprintf: no arguments");
      return state.formatter.format(state.text(format), values);
    },
    index: ([within = null, wanted = null]) => {
      const [text, part] = [state.text(within), state.text(wanted)];
      if (part === "") return 1;
      const searched = state.folded(characters.repaired(text));
      const at = searched.indexOf(state.folded(characters.repaired(part)));
      state.pace.due((at < 0 ? text.length : at) >> 2);
      return at < 0 ? 0 : characters.before(searched, at) + 1;
    },
    // gawk 5.2 moves a start before 1 up to 1, and keeps the length.
    substr: ([value = null, from = null, most = Infinity]) => {
      const length = Math.trunc(toNumber(most));
      if (!(length >= 1)) return "";
      const first = toNumber(from);
      const start = first >= 1 ? Math.trunc(first - 1) : 0;
      return characters.slice(state.text(value), start, start + length);
    },
  };
}

function timeFunctions(state: State): Record<string, Scalar> {
  const zone = (universal: Value): Zone => {
    const setting = state.global("ENVIRON").array().elements.get("TZ");
    return isTrue(universal) ? UTC : zoneOf(setting && state.text(setting.read()));
  };
  return {
    systime: now,
    strftime: ([format = DEFAULT_TIME_FORMAT, seconds = now(), universal = null]) => {
      const text = state.toOutside(state.text(format));
      state.pace.due(200 + 20 * text.length);
      const shown = isTrue(universal) ? { ...UTC, abbreviation: () => "GMT" } : zone(null);
      return state.fromOutside(strftime(text, instantOf(Math.trunc(toNumber(seconds)) * 1000), shown, "libc"));
    },
    mktime: ([date = null, universal = null]) => {
      const found = DATE.exec(state.text(date));
      if (!found) return -1;
      const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, summer = -1] = found
        .slice(1)
        .map((digits) => (digits === undefined ? undefined : Number(digits)));
      const local = zone(universal);
      state.pace.due(200);
      const moment = momentAt(toSeconds({ year, month, day, hour, minute, second }), local);
      if (moment === undefined || summer > 0 || (summer === 0 && local !== UTC)) {
        throw lacking("mktime with a say on summer time, or for a time that the zone skips");
      }
      return moment;
    },
  };
}

export const scalarFunctions = (state: State): ReadonlyMap<string, Scalar> =>
  new Map(
    Object.entries({
      ...bitFunctions(),
      ...numberFunctions(state),
      ...stringFunctions(state),
      ...timeFunctions(state),
    }),
  );
