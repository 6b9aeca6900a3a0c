/** Compiles a tree into the instructions that the automaton and the backtracker both follow. */
import { Refusal } from "../../process/src/errors.ts";
import { type Fold, isStray, NEWLINE, remembering, strayByte } from "./characters.ts";
import { sharePrefixes } from "./prefixes.ts";
import { ASSERTIONS, type CharTest, canBeEmpty, type Node } from "./tree.ts";

/** Each instruction has a `value`, and goes on to its `next`. */
export const CHAR = 0;
export const FOLDED_CHAR = 1;
export const SET = 2;
/** Tries `next`, then the instruction at `value`. */
export const SPLIT = 3;
export const ASSERT = 4;
export const MATCH = 5;
/** Notes the position in the slot `value`. */
export const SAVE = 6;
/** Ends a turn of a loop that began where the slot `value` says. After an empty turn it goes to the loop's exit. */
export const PROGRESS = 7;
export const BACK_REFERENCE = 8;
export const FOLDED_BACK_REFERENCE = 9;
/** These three run the instructions at `value` on their own. */
export const LOOK = 10;
export const NEGATED_LOOK = 11;
export const ATOMIC = 12;
export const BACK = 13;

export const MAX_INSTRUCTIONS = 400_000;
export const tooBig = (): Refusal => new Refusal("the regular expression is too big for this shell");

/** What an assertion knows of the character on one side. */
export const EDGE = 0;
const LINE_BREAK = 1;
const WORD = 2;
/** The C library takes a byte that is not UTF-8 for the Latin-1 letter at a word's edge. `grep -w` does not. */
const STRAY_LETTER = 3;
const OTHER = 4;
export const CONTEXTS = 5;

export function holds(assertion: number, before: number, after: number): boolean {
  const wordBefore = before === WORD || before === STRAY_LETTER;
  const wordAfter = after === WORD || after === STRAY_LETTER;
  switch (ASSERTIONS[assertion]) {
    case "textStart":
      return before === EDGE;
    case "textEnd":
      return after === EDGE;
    case "lineStart":
      return before === EDGE || before === LINE_BREAK;
    case "lineEnd":
      return after === EDGE || after === LINE_BREAK;
    case "wordEdge":
      return wordBefore !== wordAfter;
    case "notWordEdge":
      return wordBefore === wordAfter;
    case "wordStart":
      return !wordBefore && wordAfter;
    case "wordEnd":
      return wordBefore && !wordAfter;
    case "notAfterWord":
      return before !== WORD;
    default:
      return after !== WORD;
  }
}

export interface Rules {
  /** POSIX's leftmost-longest match, or else Perl's first. */
  longest: boolean;
  fold: Fold;
  isWord: CharTest;
}

/** An automaton's program has no groups. Where it cannot follow the pattern, it matches more. */
export type Purpose = "automaton" | "reversed automaton" | "backtracker";

const ANYTHING: Node = { type: "repeat", body: { type: "set", has: () => true }, min: 0, max: Infinity, lazy: false };

export class Program {
  readonly operations: number[] = [];
  readonly values: number[] = [];
  readonly nexts: number[] = [];
  readonly sets: CharTest[] = [];
  /** For each loop's slot, the instruction after the loop. */
  readonly exits = new Map<number, number>();
  readonly start: number;
  /** Two for the match and for each group, then one for each loop that can turn on nothing. */
  slots: number;
  private readonly setNumbers = new Map<CharTest, number>();
  private hasAssertions = false;
  private visits = 0;

  constructor(
    tree: Node,
    groups: number,
    readonly rules: Rules,
    private readonly purpose: Purpose,
  ) {
    this.slots = 2 * groups + 2;
    this.start = this.compile(tree, this.add(MATCH, 0, 0));
  }

  contextOf(point: number): number {
    if (!this.hasAssertions) return OTHER;
    if (point === NEWLINE) return LINE_BREAK;
    if (isStray(point)) return this.rules.longest && this.rules.isWord(strayByte(point)) ? STRAY_LETTER : OTHER;
    return this.rules.isWord(point) ? WORD : OTHER;
  }

  /** Whether a `CHAR`, `FOLDED_CHAR` or `SET` takes a character. */
  accepts(operation: number, value: number, point: number): boolean {
    if (operation === CHAR) return point === value;
    return operation === SET ? this.sets[value]?.(point) === true : this.rules.fold(point) === value;
  }

  private add(operation: number, value: number, next: number): number {
    if (this.operations.length > MAX_INSTRUCTIONS) throw tooBig();
    this.values.push(value);
    this.nexts.push(next);
    return this.operations.push(operation) - 1;
  }

  /** Gives the first instruction of a node that is followed by `next`. */
  private compile(node: Node, next: number): number {
    if (++this.visits > 4 * MAX_INSTRUCTIONS) throw tooBig();
    const exact = this.purpose === "backtracker";
    switch (node.type) {
      case "char":
        return node.fold ? this.add(FOLDED_CHAR, this.rules.fold(node.point), next) : this.add(CHAR, node.point, next);
      case "set": {
        const number = this.setNumbers.get(node.has) ?? this.sets.push(remembering(node.has)) - 1;
        this.setNumbers.set(node.has, number);
        return this.add(SET, number, next);
      }
      case "sequence": {
        const items = this.purpose === "reversed automaton" ? node.items : node.items.toReversed();
        return items.reduce((after, item) => this.compile(item, after), next);
      }
      case "choice": {
        const branches = sharePrefixes(node.branches, this.rules.fold, this.purpose === "reversed automaton");
        const starts = branches.map((branch) => this.compile(branch, next));
        if (starts.length === 0) return this.compile({ type: "set", has: () => false }, next);
        return starts.reduceRight((others, first) => this.add(SPLIT, others, first));
      }
      case "repeat":
        return this.repeat(node, next);
      case "group":
        if (!exact) return this.compile(node.body, next);
        return this.add(SAVE, 2 * node.index, this.compile(node.body, this.add(SAVE, 2 * node.index + 1, next)));
      case "assert":
        this.hasAssertions = true;
        return this.add(ASSERT, ASSERTIONS.indexOf(node.kind), next);
      case "backReference":
        if (!exact) return this.compile(ANYTHING, next);
        return this.add(node.fold ? FOLDED_BACK_REFERENCE : BACK_REFERENCE, node.index, next);
      case "look":
        return exact ? this.add(node.negated ? NEGATED_LOOK : LOOK, this.apart(node.body), next) : next;
      case "atomic":
        return exact ? this.add(ATOMIC, this.apart(node.body), next) : this.compile(node.body, next);
      case "back":
        return this.add(BACK, node.count, next);
      case "keep":
        return exact ? this.add(SAVE, 0, next) : next;
    }
  }

  private apart(body: Node): number {
    return this.compile(body, this.add(MATCH, 0, 0));
  }

  private repeat({ body, min, max, lazy }: Node & { type: "repeat" }, next: number): number {
    const either = (take: number, skip: number): number =>
      lazy ? this.add(SPLIT, take, skip) : this.add(SPLIT, skip, take);
    let start = next;
    if (max === Infinity) {
      start = this.add(SPLIT, next, next);
      const slot = this.purpose === "backtracker" && canBeEmpty(body) ? this.slots++ : undefined;
      let turn = this.compile(body, slot === undefined ? start : this.add(PROGRESS, slot, start));
      if (slot !== undefined) {
        turn = this.add(SAVE, slot, turn);
        this.exits.set(slot, next);
      }
      (lazy ? this.values : this.nexts)[start] = turn;
      // For the C library only a loop's first turn may be empty.
      if (slot !== undefined && this.rules.longest && min === 0) start = either(this.compile(body, start), next);
    } else if (this.purpose === "backtracker" && this.rules.longest) {
      // The C library settles first on the most turns, and only then on what each takes.
      for (let turns = min, chain = next; turns < max; turns++) {
        chain = this.compile(body, chain);
        start = either(chain, start);
      }
    } else for (let turns = min; turns < max; turns++) start = either(this.compile(body, start), next);
    for (let turns = 0; turns < min; turns++) start = this.compile(body, start);
    return start;
  }
}
