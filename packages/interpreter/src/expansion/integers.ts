/** 64-bit integers that wrap, as bash's do. */
import type { Integer } from "../state/shell.ts";

const SAFE = BigInt(Number.MAX_SAFE_INTEGER);

export function wrap(value: bigint): Integer {
  const wrapped = BigInt.asIntN(64, value);
  return wrapped >= -SAFE && wrapped <= SAFE ? Number(wrapped) : wrapped;
}

/** A whole number as builtins take it: decimal, within 64 bits, with blanks around it. */
export function parseDecimal(text: string): Integer | undefined {
  if (!/^\s*[-+]?\d{1,100}[ \t]*$/.test(text)) return undefined;
  if (text.length < 16) return Number(text) + 0;
  const value = BigInt(text.trim());
  return BigInt.asIntN(64, value) === value ? wrap(value) : undefined;
}

const DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_";

/** A constant in an expression, or what is wrong with it. */
export function parseConstant(text: string): Integer | string {
  if (/^(?:0|[1-9]\d{0,14})$/.test(text)) return Number(text);
  const [, prefix = "", digits = ""] = /^(0[xX]?|\d+#)?(.*)$/.exec(text) ?? [];
  const base = prefix.endsWith("#") ? Number.parseInt(prefix, 10) : ([10, 8, 16][prefix.length] ?? 10);
  if (digits.includes("#")) return "invalid number";
  if (base < 2 || base > 64) return "invalid arithmetic base";
  if (prefix.endsWith("#") && digits === "") return "invalid integer constant";
  let value = 0n;
  for (const digit of base <= 36 ? digits.toLowerCase() : digits) {
    if (DIGITS.indexOf(digit) >= base) return "value too great for base";
    value = BigInt.asIntN(64, value * BigInt(base) + BigInt(DIGITS.indexOf(digit)));
  }
  return wrap(value);
}

function power(base: bigint, exponent: bigint): bigint {
  let result = 1n;
  for (let square = base, rest = exponent; rest > 0n; rest >>= 1n, square = BigInt.asIntN(64, square * square)) {
    if (rest & 1n) result = BigInt.asIntN(64, result * square);
  }
  return result;
}

const is31Bits = (value: number): boolean => (value | 0) === value;

/** Not a safe integer where it takes bigints to be exact. */
function quickly(operator: string, a: number, b: number): number {
  switch (operator) {
    case "+":
      return a + b;
    case "-":
      return a - b;
    case "*":
      return a * b;
    case "%":
      return a % b;
    case "/":
      return (a - (a % b)) / b;
  }
  if (!is31Bits(a) || !is31Bits(b)) return Number.NaN;
  return operator === "&" ? a & b : operator === "|" ? a | b : operator === "^" ? a ^ b : Number.NaN;
}

const EXACT: Record<string, (a: bigint, b: bigint) => bigint> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => a << (b & 63n),
  ">>": (a, b) => a >> (b & 63n),
  "**": power,
};

/** The caller rules out a divisor of zero. */
export function operate(operator: string, a: Integer, b: Integer): Integer {
  switch (operator) {
    case "<":
      return Number(a < b);
    case ">":
      return Number(a > b);
    case "<=":
      return Number(a <= b);
    case ">=":
      return Number(a >= b);
    case "==":
      return Number(a === b);
    case "!=":
      return Number(a !== b);
  }
  const quick = typeof a === "number" && typeof b === "number" ? quickly(operator, a, b) : Number.NaN;
  // Adding zero turns -0 into 0.
  return Number.isSafeInteger(quick) ? quick + 0 : wrap(EXACT[operator]?.(BigInt(a), BigInt(b)) ?? 0n);
}
