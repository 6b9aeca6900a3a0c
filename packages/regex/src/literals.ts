/** Finds the plain text that every match must hold, since the runtime searches for that far faster than we can. */
import { isStray } from "./characters.ts";
import type { Node } from "./tree.ts";

type Char = Node & { type: "char" };
/** Every match holds one of these words. */
type Words = Char[][];

const MAX_WORDS = 16;
const MAX_WORD_LENGTH = 24;
/** The letters beyond ASCII that some rule of case takes for one within it. */
const OTHER_CASES: Record<string, string> = { i: "\u0130\u0131", k: "\u212a", s: "\u017f" };

const isPlain = (node: Node): node is Char =>
  node.type === "char" && !isStray(node.point) && (!node.fold || node.point < 0x80);
const textOf = (word: Char[]): string => word.map(({ point }) => String.fromCodePoint(point)).join("");
const worthOf = (words: Words): number =>
  words.length === 0 ? 0 : Math.min(...words.map((word) => word.length)) - words.length / (MAX_WORDS + 1);

function flatten(node: Node): Node[] {
  if (node.type === "group" || node.type === "atomic") return flatten(node.body);
  return node.type === "sequence" ? node.items.flatMap(flatten) : [node];
}

function wordsOf(tree: Node): Words {
  let best: Words = [];
  let run: Char[] = [];
  const consider = (words: Words): void => {
    if (worthOf(words) > worthOf(best)) best = words;
  };
  for (const node of flatten(tree)) {
    if (isPlain(node)) {
      if (run.length < MAX_WORD_LENGTH) run.push(node);
      continue;
    }
    consider([run]);
    run = [];
    if (node.type === "repeat" && node.min > 0) consider(wordsOf(node.body));
    if (node.type !== "choice" || node.branches.length > MAX_WORDS) continue;
    const each = node.branches.map(wordsOf);
    if (each.every((words) => words.length > 0) && each.flat().length <= MAX_WORDS) consider(each.flat());
  }
  consider([run]);
  return best;
}

/** The one text that a pattern matches, if it is that simple. Very long ones could make a native search slow. */
export function exactText(tree: Node): string | undefined {
  const items = tree.type === "sequence" ? tree.items : [tree];
  if (items.length > 10 * MAX_WORD_LENGTH || !items.every(isPlain)) return undefined;
  return items.some(({ fold }) => fold) ? undefined : textOf(items);
}

export type Scout = (text: string, from: number) => number;

/** Gives a place within the first text that a match needs, or -1. Undefined if matches need none. */
export function scoutFor(tree: Node): Scout | undefined {
  const words = wordsOf(tree);
  const [only] = words;
  if (!only) return undefined;
  if (words.length === 1 && only.every(({ fold }) => !fold)) {
    const needle = textOf(only);
    return (text, from) => text.indexOf(needle, from);
  }
  // A few short words with no repetition: the native matcher takes linear time over these.
  const native = new RegExp(words.map((word) => word.map(sourceOf).join("")).join("|"), "g");
  return (text, from) => {
    native.lastIndex = from;
    return native.test(text) ? native.lastIndex - 1 : -1;
  };
}

function sourceOf({ point, fold }: Char): string {
  const char = String.fromCodePoint(point);
  const lower = char.toLowerCase();
  if (fold && /[a-z]/.test(lower)) return `[${lower}${char.toUpperCase()}${OTHER_CASES[lower] ?? ""}]`;
  return char.replace(/[$()*+.?[\\\]^{|}]/, "\\$&");
}
