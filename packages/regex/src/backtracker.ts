/** Follows a program one path at a time. It finds what the automaton cannot: groups, back-references and lookaround. */
import { pointBefore, widthAt } from "./characters.ts";
import * as op from "./program.ts";
import { type Steps, tooCostly } from "./steps.ts";

const FAILED = -1;
/** Goals other than an exact end. */
const FIRST_END = -1;
const LONGEST_END = -2;
const MAX_STACK = 1 << 22;
const MAX_TRIED_WORDS = 1 << 22;
const SMALL = 1024;

// A match is never interrupted, so all patterns share these.
/** Pairs of an instruction and a position to try, or of a slot's complement and the value to put back. */
let stack = new Int32Array(SMALL);
/** One bit for each split at each position. */
let tried = new Int32Array(SMALL);

export class Backtracker {
  private readonly slots: number[];
  /** For each `SPLIT`, its number among them. */
  private readonly splitNumbers: number[];
  private splits = 0;
  private text = "";
  /** Where the bits of `tried` start in the text, or -1 while a path's past matters, so that none are kept. */
  private triedFrom = -1;
  /** A place where no assertion holds. */
  private plainEnd = -1;
  private best: number[] = [];

  constructor(
    private readonly program: op.Program,
    private readonly groups: number,
    private readonly steps: Steps,
  ) {
    this.slots = new Array(program.slots).fill(-1);
    this.splitNumbers = program.operations.map((operation) => (operation === op.SPLIT ? this.splits++ : 0));
  }

  /** The groups of a match whose ends are known. It tries no split twice at one place, so the time is linear. */
  groupsOf(text: string, start: number, end: number, prefersPlainEnd: boolean): number[] | undefined {
    const words = Math.ceil((this.splits * (end - start + 1)) / 32);
    if (words > MAX_TRIED_WORDS) throw tooCostly();
    if (words > tried.length) tried = new Int32Array(words);
    else tried.fill(0, 0, words);
    this.triedFrom = start;
    this.plainEnd = prefersPlainEnd ? end : -1;
    return this.attempt(text, start, end) ?? (prefersPlainEnd ? this.groupsOf(text, start, end, false) : undefined);
  }

  /** The leftmost match that begins from `from` to `last`. With `any`, it need not be the longest. */
  search(text: string, from: number, last: number, any: boolean): number[] | undefined {
    this.triedFrom = -1;
    for (let start = from; start <= last; start += widthAt(text, start)) {
      const found = this.attempt(text, start, this.program.rules.longest && !any ? LONGEST_END : FIRST_END);
      if (found) return found;
    }
    return undefined;
  }

  private attempt(text: string, start: number, goal: number): number[] | undefined {
    this.text = text;
    this.slots.fill(-1)[0] = start;
    try {
      const end = this.run(this.program.start, start, goal, 0);
      if (end === FAILED) return undefined;
      const found = (goal === LONGEST_END ? this.best : this.slots).slice(0, 2 * this.groups + 2);
      found[1] = end;
      return found;
    } finally {
      if (stack.length > SMALL * SMALL) stack = new Int32Array(SMALL);
      if (tried.length > SMALL * SMALL) tried = new Int32Array(SMALL);
    }
  }

  /** Where the match ends. It uses the stack above `base`. */
  private run(first: number, start: number, goal: number, base: number): number {
    const { program, text, slots, triedFrom, splits, splitNumbers } = this;
    const { operations, values, nexts } = program;
    const limit = goal >= 0 ? goal : text.length;
    let longest = FAILED;
    let top = base;
    let work = 2 + (slots.length >> 2);
    let position = start;
    for (let at = first; ; work++) {
      if (top + 2 * slots.length > stack.length) growStack(top + 2 * slots.length);
      const operation = operations[at] ?? op.MATCH;
      const value = values[at] ?? 0;
      let next = nexts[at] ?? 0;
      if (operation <= op.SET) {
        const point = position < limit ? (text.codePointAt(position) ?? 0) : -1;
        position =
          point >= 0 && program.accepts(operation, value, point) ? position + (point > 0xffff ? 2 : 1) : FAILED;
      } else if (operation === op.SPLIT) {
        if (triedFrom >= 0 && !isFirstTry((position - triedFrom) * splits + (splitNumbers[at] ?? 0))) position = FAILED;
        else {
          stack[top++] = value;
          stack[top++] = position;
        }
      } else if (operation === op.SAVE) {
        stack[top++] = ~value;
        stack[top++] = slots[value] ?? -1;
        slots[value] = position;
      } else if (operation === op.MATCH) {
        if (goal === LONGEST_END && position > longest) [longest, this.best] = [position, [...slots]];
        if (goal === FIRST_END || position === limit) {
          this.steps.spend(work);
          return position;
        }
        position = FAILED;
      } else if (operation === op.PROGRESS) {
        if (triedFrom < 0 && slots[value] === position) {
          if (program.rules.longest) position = FAILED;
          else next = program.exits.get(value) ?? 0;
        }
      } else if (operation >= op.LOOK && operation <= op.ATOMIC) {
        // What the inner run saves must be undone if this path fails later.
        for (const [slot, saved] of slots.entries()) {
          stack[top++] = ~slot;
          stack[top++] = saved;
        }
        work += slots.length;
        const end = this.run(value, position, FIRST_END, top);
        if ((end === FAILED) !== (operation === op.NEGATED_LOOK)) position = FAILED;
        else if (operation === op.ATOMIC) position = end;
      } else position = this.check(operation, value, position);

      if (work > SMALL) {
        this.steps.spend(work);
        work = 0;
      }
      at = next;
      while (position === FAILED) {
        if (top === base) {
          this.steps.spend(work);
          return longest;
        }
        const saved = stack[--top] ?? 0;
        at = stack[--top] ?? 0;
        if (at < 0) slots[~at] = saved;
        else position = saved;
      }
    }
  }

  /** The position after an assertion, a step back or a back-reference. */
  private check(operation: number, value: number, position: number): number {
    const { program, text, slots } = this;
    let at = position;
    if (operation === op.ASSERT) {
      const before = at === 0 ? op.EDGE : program.contextOf(pointBefore(text, at));
      const after = at === text.length ? op.EDGE : program.contextOf(text.codePointAt(at) ?? 0);
      return at !== this.plainEnd && op.holds(value, before, after) ? at : FAILED;
    }
    if (operation === op.BACK) {
      this.steps.spend(value);
      for (let count = 0; count < value && at >= 0; count++) at -= at > 0 && pointBefore(text, at) > 0xffff ? 2 : 1;
      return at;
    }
    const start = slots[2 * value] ?? -1;
    const end = slots[2 * value + 1] ?? -1;
    if (start < 0 || end < start || at + end - start > text.length) return FAILED;
    let from = start;
    for (; from < end; from += widthAt(text, from), at += widthAt(text, at)) {
      const wanted = text.codePointAt(from) ?? 0;
      const found = text.codePointAt(at) ?? 0;
      if (wanted === found) continue;
      if (operation === op.BACK_REFERENCE || program.rules.fold(wanted) !== program.rules.fold(found)) break;
    }
    this.steps.spend(from - start);
    return from < end ? FAILED : at;
  }
}

function isFirstTry(bit: number): boolean {
  const word = tried[bit >>> 5] ?? 0;
  tried[bit >>> 5] = word | (1 << bit);
  return (word & (1 << bit)) === 0;
}

function growStack(needed: number): void {
  if (needed > MAX_STACK) throw tooCostly();
  const larger = new Int32Array(2 * needed);
  larger.set(stack);
  stack = larger;
}
