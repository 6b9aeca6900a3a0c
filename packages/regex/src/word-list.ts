/** Matches any of very many plain strings, as `grep -F -f` with a list too long to compile. */
import { pointBefore } from "./characters.ts";
import { type RegexOptions, rulesOf } from "./parse.ts";
import { Steps } from "./steps.ts";
import type { CharTest } from "./tree.ts";

const LONGEST_HEAD = 6;
const STEPS_PER_LOOKUP = 5;
/** The letters whose capital is within ASCII. */
const SMALL_LETTERS = /[a-z\u0131\u017f]+/g;

export class WordList {
  private readonly words = new Set<string>();
  /** For the first few characters of a word, the lengths of all that start so, longest first. */
  private readonly lengths = new Map<string, number[]>();
  private readonly headLength: number;
  private readonly steps: Steps;
  private readonly isWord: CharTest;
  /** `find` is called again and again with one text. */
  private folded = { from: "", to: "" };

  /** Whether a list may hold this word. */
  static takes(word: string, { ignoreCase, bytes }: RegexOptions): boolean {
    return word !== "" && !(ignoreCase && !bytes ? /[\x80-\uffff]/ : /[\udc80-\udcff]/u).test(word);
  }

  /** No word will be shorter than `shortest`. */
  constructor(
    shortest: number,
    private readonly options: RegexOptions,
  ) {
    this.headLength = Math.min(shortest, LONGEST_HEAD);
    this.steps = new Steps(options.pace);
    this.isWord = rulesOf(options).isWord;
  }

  add(given: string): void {
    const word = this.fold(given);
    this.words.add(word);
    if (this.options.whole === "text") return;
    const head = word.slice(0, this.headLength);
    const lengths = this.lengths.get(head) ?? [];
    if (!lengths.includes(word.length))
      this.lengths.set(
        head,
        [...lengths, word.length].sort((a, b) => b - a),
      );
  }

  test(text: string): boolean {
    return this.find(text) !== undefined;
  }

  /** The leftmost match, and there the longest. */
  find(given: string, from = 0): [start: number, end: number] | undefined {
    const { steps, words, headLength } = this;
    const { whole } = this.options;
    const text = this.fold(given);
    steps.begin();
    if (whole === "text") return from === 0 && words.has(text) ? [0, text.length] : undefined;
    for (let start = from; start + headLength <= text.length; start++) {
      steps.spend(STEPS_PER_LOOKUP);
      if (whole && start > 0 && this.isWord(pointBefore(text, start))) continue;
      for (const length of this.lengths.get(text.slice(start, start + headLength)) ?? []) {
        const end = start + length;
        steps.spend(STEPS_PER_LOOKUP + (length >> 2));
        if (end > text.length || !words.has(text.slice(start, end))) continue;
        if (!whole || !this.isWord(text.codePointAt(end) ?? 0)) return [start, end];
      }
    }
    return undefined;
  }

  scout(_text: string, from: number): number {
    return from;
  }

  private fold(text: string): string {
    if (!this.options.ignoreCase) return text;
    if (text !== this.folded.from) {
      this.steps.pass(2 * text.length);
      this.folded = { from: text, to: text.replace(SMALL_LETTERS, (letters) => letters.toUpperCase()) };
    }
    return this.folded.to;
  }
}
