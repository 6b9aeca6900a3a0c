/** Brace expansion. It works on a word's source, as in bash: `$a{1,2}` is `$a1 $a2`. */
import { Refusal } from "../../../process/src/errors.ts";

const MAX_WORDS = 1_000_000;
const MAX_CHARACTERS = 16_000_000;
const MAX_BRACES = 1000;
const NUMBERS = /^([-+]?\d{1,19})\.\.([-+]?\d{1,19})(?:\.\.([-+]?\d{1,18}))?$/;
const LETTERS = /^([A-Za-z])\.\.([A-Za-z])(?:\.\.([-+]?\d{1,18}))?$/;

function checkSize(words: number, characters = 0): void {
  if (words > MAX_WORDS || characters > MAX_CHARACTERS)
    throw new Refusal("a brace expansion is too large for this shell");
}

const sizeOf = (words: string[]): number => words.reduce((size, word) => size + word.length, 0);

function sequence(text: string): string[] | undefined {
  const letters = LETTERS.exec(text);
  const [, from, to, by = "1"] = letters ?? NUMBERS.exec(text) ?? [];
  if (from === undefined || to === undefined) return undefined;
  const [first = 0, last = 0] = [from, to].map((end) => (letters ? end.charCodeAt(0) : Number(end)));
  if (!Number.isSafeInteger(first) || !Number.isSafeInteger(last)) checkSize(Infinity);
  const step = (Math.abs(Number(by)) || 1) * (last < first ? -1 : 1);
  const length = Math.floor((last - first) / step) + 1;
  checkSize(length);
  const width = /^-?0\d/.test(from) || /^-?0\d/.test(to) ? Math.max(from.length, to.length) : 0;
  const words: string[] = [];
  for (let value = first; words.length < length; value += step) {
    if (letters) words.push(String.fromCharCode(value).replace("\\", "''").replace("`", "\\`"));
    else words.push(value < 0 ? `-${String(-value).padStart(width - 1, "0")}` : String(value).padStart(width, "0"));
  }
  return words;
}

/** `places` are those of the unquoted braces and commas. */
export function expandBraces(source: string, places: number[]): string[] {
  if (places.filter((at) => source[at] === "{").length > MAX_BRACES) checkSize(Infinity);

  /** The places of the brace at `inside[0]`, of its commas, and of its partner. */
  function bounds(inside: number[]): number[] | undefined {
    const found: number[] = [];
    let depth = 0;
    for (const at of inside) {
      if (source[at] === "{" ? depth++ === 0 : depth === 1 && source[at] === ",") found.push(at);
      if (source[at] !== "}") continue;
      if (depth > 1) depth--;
      else if (found.length > 1 || source.slice(found[0], at).includes("..")) return [...found, at];
    }
    return undefined;
  }

  function expand(start: number, end: number, all: number[]): string[] {
    const inside = all.filter((at) => at >= start && at < end);
    for (const [i, open] of inside.entries()) {
      if (source[open] !== "{" || (open === start && source[open + 1] === "}")) continue;
      const found = bounds(inside.slice(i));
      const close = found?.at(-1);
      if (!found || close === undefined) continue;
      let middles =
        found.length === 2 ? (sequence(source.slice(open + 1, close)) ?? [source.slice(open, close + 1)]) : [];
      for (let j = 1; found.length > 2 && j < found.length; j++) {
        const [from, to] = [(found[j - 1] ?? 0) + 1, found[j] ?? 0];
        const choice = source.slice(from, to);
        if (choice.includes("{")) middles = middles.concat(expand(from, to, inside));
        else middles.push(choice);
        checkSize(middles.length);
      }
      if (middles.includes("\\`") && found.length === 2 && close + 1 < source.length) {
        throw new Refusal("this shell expands no range of letters across a backquote");
      }
      const head = source.slice(start, open);
      const tails = expand(close + 1, end, inside);
      const count = middles.length * tails.length;
      checkSize(count, head.length * count + sizeOf(middles) * tails.length + sizeOf(tails) * middles.length);
      const words: string[] = [];
      for (const middle of middles) for (const tail of tails) words.push(head + middle + tail);
      return words;
    }
    return [source.slice(start, end)];
  }

  return expand(0, source.length, places);
}
