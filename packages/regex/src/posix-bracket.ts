/** Reads a POSIX bracket expression, such as `[^a-z[:digit:]]`. */
import { Refusal } from "../../process/src/errors.ts";
import { isStray, NEWLINE, namedClass } from "./characters.ts";
import type { PosixSettings } from "./posix-dialects.ts";
import { type CharTest, RegexError } from "./tree.ts";

const UNMATCHED = "Unmatched [, [^, [:, [., or [=";
const BAD_RANGE = "Invalid range end";
const BAD_COLLATION = "Invalid collation character";

/** `start` is after the `[`, and `end` after the `]`. */
export function readBracket(
  pattern: string,
  start: number,
  settings: PosixSettings,
): { has: CharTest; simple: boolean; end: number } {
  const { dialect, bytes, multiline, fold = (point) => point } = settings;
  const negated = pattern[start] === "^";
  const first = negated ? start + 1 : start;
  const points = new Set<number>();
  const tests: CharTest[] = [];
  let at = first;

  /** A character, or a class, which cannot be the end of a range. */
  const element = (): number | CharTest => {
    if (at >= pattern.length) throw new RegexError(at === first ? "Invalid regular expression" : UNMATCHED);
    const mark = pattern[at] === "[" ? pattern.charAt(at + 1) : "";
    if (mark === "." || mark === "=" || (mark === ":" && !dialect.noClasses)) {
      const end = pattern.indexOf(`${mark}]`, at + 2);
      if (end < 0) throw new RegexError(UNMATCHED);
      const name = pattern.slice(at + 2, end);
      at = end + 2;
      if (mark === ":") return classOf(name, settings);
      if (name.length !== 1 || (!bytes && name > "\x7f")) throw new RegexError(BAD_COLLATION);
      const point = fold(name.charCodeAt(0));
      return mark === "." ? point : (other) => other === point;
    }
    if (dialect.awk && pattern[at] === "\\" && at + 1 < pattern.length) at++;
    const point = pattern.codePointAt(at) ?? 0;
    at += point > 0xffff ? 2 : 1;
    return fold(point);
  };

  do {
    if (at > first && pattern[at] === "-" && pattern[at + 1] !== "]") throw new RegexError(BAD_RANGE);
    const low = element();
    if (typeof low !== "number") tests.push(low);
    else if (pattern[at] !== "-" || pattern[at + 1] === "]") points.add(low);
    else {
      at++;
      tests.push(rangeOf(low, element(), settings));
    }
  } while (pattern[at] !== "]");

  if (
    dialect.checksColons &&
    tests.length === 0 &&
    /^:.*[^:].*:$/s.test(pattern.slice(first, Math.min(at, first + 99)))
  ) {
    throw new RegexError("character class syntax is [[:space:]], not [:space:]");
  }
  if ([...points].some(isStray)) throw strayInBrackets();
  if (negated && multiline) points.add(NEWLINE);
  const has: CharTest = (point) => {
    const folded = fold(point);
    return !isStray(point) && (points.has(folded) || tests.some((test) => test(folded))) !== negated;
  };
  return { has, simple: !negated && tests.length === 0 && [...points].every((point) => point < 0x80), end: at + 1 };
}

const strayInBrackets = (): Refusal =>
  new Refusal("this shell takes a byte that is not UTF-8 in a bracket expression only with LC_ALL=C");

function classOf(name: string, { fold, bytes }: PosixSettings): CharTest {
  const test = namedClass(fold && (name === "upper" || name === "lower") ? "alpha" : name, bytes);
  if (!test) throw new RegexError("Invalid character class name");
  return test;
}

function rangeOf(low: number, high: number | CharTest, { dialect, bytes }: PosixSettings): CharTest {
  if (typeof high !== "number") throw new RegexError(BAD_RANGE);
  if (isStray(low) || isStray(high)) throw strayInBrackets();
  // C.UTF-8 has no order of collation beyond ASCII. awk brings its own matcher, which needs none.
  if (!bytes && !dialect.awk && Math.max(low, high) > 0x7f) throw new RegexError(BAD_COLLATION);

  if (low > high && !dialect.looseRanges) throw new RegexError(BAD_RANGE);
  return (point) => point >= low && point <= high;
}
