import type { Lines, Pacer } from "../../../../process/src/diff/index.ts";
import { concat, fromLatin1 } from "../../../../process/src/text.ts";
import { type Hunk, stepsOf } from "./model.ts";

/** For -l: any blanks match any others, and none are needed at the end. */
const loosely = (line: string): string => line.replace(/[ \t]+/g, " ").replace(/ ?\n?$/, "");

/** Finds where hunks belong in one file, and builds the result. Line numbers count from 1, as in a patch. */
export class Editor {
  /** How far from its stated place the latest hunk was found. The next is looked for as far from its own. */
  offset = 0;
  /** How many lines the hunks so far have added. */
  growth = 0;
  /** How many lines of the input are dealt with. */
  private done = 0;
  private readonly output: Uint8Array[] = [];

  constructor(
    readonly input: Lines,
    private readonly loose: boolean,
    private readonly pacer: Pacer,
  ) {}

  /** The line where the hunk fits, if `fuzz` lines of context at each end may differ. */
  async locate(hunk: Hunk, fuzz: number): Promise<number | undefined> {
    const pattern = hunk.old.lines.map(({ text }) => (this.loose ? loosely(text) : text));
    const guess = hunk.old.first + this.offset;
    if (pattern.length === 0) return guess || undefined;
    // Less context at one end than at the other means that the file ended there, until the fuzz makes up for it.
    const context = Math.max(hunk.leading, hunk.trailing);
    const [skipFirst, skipLast] = [fuzz + hunk.leading - context, fuzz + hunk.trailing - context];
    const [from, to] = [Math.max(0, skipFirst), pattern.length - Math.max(0, skipLast)];
    const [lowest, highest] = [this.done + 1, this.input.count - to + 1];
    let places: Iterable<number>;
    if (skipFirst < 0 && hunk.old.first <= 1) places = this.done <= hunk.leading ? [1] : [];
    else if (skipLast < 0) places = highest >= lowest ? [highest] : [];
    else places = outwards(guess, lowest, highest);
    for (const place of places) {
      let at = from;
      while (at < to && this.matches(place + at, pattern[at] ?? "")) at++;
      if (at >= to && place <= highest) {
        this.offset += place - guess;
        return place;
      }
      if (this.pacer.due((this.loose ? 100 : 20) * (1 + at - from))) await this.pacer.rest();
    }
    return undefined;
  }

  /** False if the hunk lies before one that was applied. Context is kept as the file has it. */
  apply(hunk: Hunk, place: number): boolean {
    let at = place - 1;
    for (const { removed, added, kept } of stepsOf(hunk)) {
      if (removed.length + added.length > 0) {
        if (at < this.done) return false;
        this.copy(at);
        this.done = at += removed.length;
        this.append(fromLatin1(added.map(({ text }) => text).join("")), !kept && removed.length === 0);
      }
      at++;
    }
    this.growth += hunk.new.lines.length - hunk.old.lines.length;
    return true;
  }

  result(): Uint8Array {
    this.copy(this.input.count);
    return concat(this.output);
  }

  private matches(line: number, text: string): boolean {
    const { input } = this;
    if (line < 1 || line > input.count) return false;
    this.pacer.due(input.lengthOf(line - 1) >> (this.loose ? 0 : 6));
    if (this.loose) return loosely(input.latin1(line - 1)) === text;
    return input.lengthOf(line - 1) === text.length && input.latin1(line - 1) === text;
  }

  private copy(end: number): void {
    const { count } = this.input;
    this.append(this.input.range(Math.min(this.done, count), Math.min(end, count)), true);
  }

  private append(bytes: Uint8Array, onNewLine: boolean): void {
    if (bytes.length === 0) return;
    if (onNewLine && (this.output.at(-1)?.at(-1) ?? 10) !== 10) this.output.push(fromLatin1("\n"));
    this.output.push(bytes);
  }
}

/** The nearest places first, and of two the later. A guess that is too low is tried all the same. */
function* outwards(guess: number, lowest: number, highest: number): Generator<number> {
  const nearest = guess > highest ? guess - highest : Math.min(0, guess - lowest);
  for (let distance = nearest; distance <= Math.max(highest - guess, guess - lowest); distance++) {
    if (guess + distance <= highest) yield guess + distance;
    if (distance !== 0 && guess - distance >= lowest) yield guess - distance;
  }
}
