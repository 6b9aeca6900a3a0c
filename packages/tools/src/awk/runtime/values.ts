import { ToolError } from "../../../../process/src/errors.ts";
import { lacking } from "../syntax/tokens.ts";

/** Text from outside the program that looks like a number. It compares as a number, and prints as it came. */
export class Numeric {
  constructor(
    readonly text: string,
    readonly number: number,
  ) {}
}

/** Null is the value of a variable that was never set: both 0 and "". */
export type Value = number | string | Numeric | null;

export const fatal = (message: string): ToolError => new ToolError(`fatal: ${message}`, 2);

const NUMBER_AT_START = /^[ \t-\r]*[-+]?\.?\d/;
const WHOLE_NUMBER = /^[ \t-\r]*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?[ \t-\r]*$/;
const NOT_FINITE = /^[ \t-\r]*([-+])(?:(inf)|nan)[ \t-\r]*$/i;
const NINE = 57;

/** JavaScript's NaN has no sign. The one that arithmetic makes on x86 is negative, so ours stands for that. */
export const positiveNaN = (): Error => lacking("a NaN with a plus sign");

function notFinite(text: string): number | undefined {
  const [, sign, inf] = NOT_FINITE.exec(text) ?? [];
  if (sign === "+" && !inf) throw positiveNaN();
  return sign ? Number(`${sign}${inf ? "Infinity" : "NaN"}`) : undefined;
}

export function toNumber(value: Value): number {
  if (typeof value === "number") return value;
  if (typeof value !== "string") return value === null ? 0 : value.number;
  if (!(value.charCodeAt(0) <= NINE)) return 0;
  return NUMBER_AT_START.test(value) ? Number.parseFloat(value) : (notFinite(value) ?? 0);
}

export function fromInput(text: string): Value {
  if (!(text.charCodeAt(0) <= NINE)) return text;
  const number = WHOLE_NUMBER.test(text) ? Number(text) : notFinite(text);
  return number === undefined ? text : new Numeric(text, number);
}

export const isTrue = (value: Value): boolean => (typeof value === "string" ? value !== "" : toNumber(value) !== 0);

/** Every digit of a whole number, however large. */
export const integerText = (number: number): string => String(Math.abs(number) < 2 ** 53 ? number : BigInt(number));

export const notFiniteText = (number: number): string => (Number.isNaN(number) ? "-nan" : number > 0 ? "+inf" : "-inf");

export function lengthOf(value: Value): number {
  return typeof value === "string" ? value.length : value instanceof Numeric ? value.text.length : 0;
}
