import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { type Conversion, formatFloat } from "../../../process/src/printf/conversions.ts";
import {
  add,
  type Float,
  fromInteger,
  isLess,
  multiply,
  parseLongDouble,
} from "../../../process/src/printf/long-double.ts";
import { isFloatLetter } from "../../../process/src/printf/operands.ts";
import { quoteWord } from "../../../process/src/quoting.ts";

/** `width` and `precision` are those of the number in plain decimals. Infinity says that it has no such form. */
interface Operand {
  value: Float;
  width: number;
  precision: number;
}

interface Layout {
  before: string;
  conversion: Conversion;
  after: string;
}

const FORMAT = /^((?:[^%]|%%)*)(?:(%)([-+ #0']*)(\d*)(?:\.(\d*))?L?(.?)(.*))?$/s;
const BATCH = 200;
const UNITS_PER_FLOAT = 500;

function readOperand(word: string): Operand {
  const { value, length } = parseLongDouble(word);
  const overflowed = value.special === "inf" && !/inf/i.test(word);
  if (length === 0 || length < word.length || overflowed) {
    throw new ToolError(`invalid floating point argument: ${quoteWord(word)}`);
  }
  if (value.special === "nan") throw new ToolError(`invalid ${quoteWord("not-a-number")} argument: ${quoteWord(word)}`);
  const [, sign, whole = "", point, fraction = "", tens] = /^\s*\+?(-?)(\d*)(\.?)(\d*)(?:e(.*))?$/i.exec(word) ?? [];
  if (sign === undefined) return { value, width: 0, precision: /[.p]/.test(word) ? Infinity : 0 };
  const power = Number(tens ?? 0);
  const precision = Math.max(0, fraction.length - power);
  const digits = (whole.length || Number(point !== "")) + Math.max(0, power);
  const width = sign.length + digits + precision + Number(precision > 0);
  return { value, width, precision };
}

function readFormat(format: string): Layout {
  const [, before = "", percent, flags = "", width, precision, letter = "", after = ""] = FORMAT.exec(format) ?? [];
  const wrong = (what: string): ToolError => new ToolError(`format ${quoteWord(format)} ${what}`);
  if (!percent) throw wrong("has no % directive");
  if (!isFloatLetter(letter)) throw wrong(letter ? `has unknown %${letter} directive` : "ends in %");
  if (after.replaceAll("%%", "").includes("%")) throw wrong("has too many % directives");
  return {
    before: before.replaceAll("%%", "%"),
    conversion: { flags, width: Number(width), precision: Number(precision ?? -1), letter },
    after: after.replaceAll("%%", "%"),
  };
}

function defaultLayout(first: Operand, step: Operand, last: Operand, equalWidth: boolean): Layout {
  const precision = Math.max(first.precision, step.precision);
  const widthOf = (operand: Operand): number =>
    operand.width + precision - operand.precision + Number(precision > 0) - Number(operand.precision > 0);
  const conversion = Number.isFinite(precision + last.precision)
    ? { flags: "0", width: equalWidth ? Math.max(widthOf(first), widthOf(last)) : 0, precision, letter: "f" }
    : { flags: "", width: 0, precision: -1, letter: "g" };
  return { before: "", conversion, after: "" };
}

function* floats(first: Float, step: Float, last: Float, { before, conversion, after }: Layout): Generator<string> {
  const isPast = (value: Float): boolean => (step.negative ? isLess(value, last) : isLess(last, value));
  if (isPast(first)) return;
  for (let [value, count, previous] = [first, 1n, ""]; ; value = add(first, multiply(fromInteger(count++), step))) {
    const text = formatFloat(conversion, value);
    if (isPast(value)) {
      // A sum that is too large only by its rounding error still counts.
      const shown = parseLongDouble(text);
      const isLast = shown.length === text.length && !isLess(shown.value, last) && !isLess(last, shown.value);
      if (isLast && text !== previous) yield before + text + after;
      return;
    }
    yield before + text + after;
    previous = text;
  }
}

/** Each text holds many numbers, which is several times faster. */
function* integers(first: bigint, step: bigint, last: bigint | number, separator: string): Generator<string> {
  const by = Number(step);
  for (let start = first; step > 0 ? start <= last : start >= last; start += step * BigInt(BATCH)) {
    const count = typeof last === "number" ? BATCH : Math.min(BATCH, Number((last - start) / step) + 1);
    const from = Number(start);
    const isExact = Math.abs(from) + Math.abs(by) * count < 2 ** 53;
    const batch: (number | bigint)[] = [];
    for (let i = 0; i < count; i++) batch.push(isExact ? from + i * by : start + BigInt(i) * step);
    yield batch.join(separator);
  }
}

export async function run(call: Call): Promise<void> {
  const { args } = call;
  const { operands } = args;
  if (operands.length === 0) throw new ToolError("missing operand");
  if (operands.length > 3) throw new ToolError(`extra operand ${quoteWord(operands[3] ?? "")}`);
  const format = args.value("f");
  const given = format === undefined ? undefined : readFormat(format);
  if (given && args.has("w")) {
    throw new ToolError("format string may not be specified when printing equal width strings");
  }
  const separator = args.value("s") ?? "\n";
  const [from = "1", by = "1"] = operands.slice(0, -1);
  const to = operands.at(-1) ?? "";
  const [first, step, last] = [readOperand(from), readOperand(by), readOperand(to)];
  if (step.value.mantissa === 0n && !step.value.special) {
    throw new ToolError(`invalid Zero increment value: ${quoteWord(by)}`);
  }
  // GNU counts in exact digits only upwards and in small steps. Up to 18 digits, a long double is as exact.
  const small = [from, by, to].every((word) => /^(?!-0)-?\d{1,18}$/.test(word));
  const upwards = /^\d+ \d+ (\d+|inf)$/.test(`${from} ${by} ${to}`) && Number(by) <= 200 && separator.length === 1;
  const whole = !given && !args.has("w") && (small || upwards);
  const numbers = whole
    ? integers(BigInt(from), BigInt(by), to === "inf" ? Infinity : BigInt(to), separator)
    : floats(first.value, step.value, last.value, given ?? defaultLayout(first, step, last, args.has("w")));
  let any = false;
  for (const text of numbers) {
    call.print(any ? separator + text : text);
    any = true;
    if (call.due(UNITS_PER_FLOAT + (whole ? 1 : 10) * text.length)) await call.rest();
  }
  if (any) call.print("\n");
}
