/** Finds the selected lines of one file, and the context around them. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { encodeText } from "../../../process/src/text.ts";
import { widthAt } from "../../../regex/src/index.ts";
import type { Matcher } from "./patterns.ts";
import type { Settings } from "./settings.ts";

/** One line, or all that a run of matches reaches over. */
export interface Lines {
  /** With its newline, if it has one. */
  text: string;
  selected: boolean;
  number: number;
  offset: number;
  /** As `Regex.exec` gives them, from the start of `text`. Empty unless they are needed. */
  matches: number[][];
  /** Whether lines were left out since the last ones. */
  afterGap: boolean;
}

const UNITS_PER_LINE = 10;
const MAX_MATCHES = 500_000;

export const sizeOf = (text: string): number => (/[^\0-\x7f]/.test(text) ? encodeText(text).length : text.length);

export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

export class Search {
  /** How often lines were selected. */
  count = 0;
  private text = "";
  /** Where the lines that were last shown end. Negative if that is before `text`. */
  private shownTo = 0;
  private hasShown = false;
  private owed = 0;
  private counted = { to: 0, number: 1, offset: 0 };
  private readonly needsAll: boolean;

  constructor(
    private readonly call: Call,
    private readonly matcher: Matcher,
    private readonly settings: Settings,
    private readonly show: (lines: Lines) => Promise<void> | undefined,
  ) {
    const { onlyMatches, replacement, vimgrep, colors, stats, mode, widest } = settings;
    const counts = stats || mode === "count-matches" || (mode === "c" && matcher.spansLines);
    const marks = onlyMatches || replacement !== undefined || vimgrep || colors;
    this.needsAll = counts || (mode === "lines" && (marks || (settings.column && widest < Infinity)));
  }

  get isOver(): boolean {
    return this.count >= this.settings.most && this.owed === 0 && !this.settings.passthru;
  }

  /** Takes whole lines. A pattern that spans lines needs the whole file at once. */
  async feed(lines: string): Promise<void> {
    const { call, settings } = this;
    let at = this.keepContext();
    this.text += lines;
    const { length } = this.text;
    let hit: [number, number] = [-1, -1];
    while (at < length && !this.isOver) {
      if (hit[1] <= at) hit = this.nextHit(at);
      const matching = hit[0] <= at && hit[1] > hit[0];
      const selected = matching !== settings.inverts;
      const shows = selected || this.owed > 0 || settings.passthru;
      const end =
        (matching && !settings.inverts) || !shows ? hit[matching || hit[0] <= at ? 1 : 0] : this.endOfLine(at);
      if (shows) {
        const counts = selected && this.count < settings.most;
        if (selected) {
          for (let start = this.contextBefore(at); start < at; start = this.endOfLine(start)) {
            await this.emit(start, this.endOfLine(start), false);
          }
        }
        if (counts) this.count++;
        this.owed = counts ? settings.after : Math.max(0, this.owed - 1);
        const waiting = this.emit(at, end, selected && (counts || !settings.passthru));
        if (waiting) await waiting;
      }
      if (call.due(UNITS_PER_LINE + ((end - at) >> 2))) await call.rest();
      at = end;
    }
  }

  /** The next lines that match. An empty range says only that none do before it. */
  private nextHit(from: number): [number, number] {
    const { text } = this;
    const { regex, spansLines } = this.matcher;
    if (!spansLines) {
      const near = regex.scout(text, from);
      if (near < 0) return [text.length, text.length];
      const start = Math.max(from, this.startOfLine(near));
      const end = this.endOfLine(start);
      return [regex.test(text.slice(start, text[end - 1] === "\n" ? end - 1 : end)) ? start : end, end];
    }
    let hit: [number, number] | undefined;
    for (let at = from; at < text.length; ) {
      const found = regex.find(text, at);
      const start = found ? this.startOfLine(found[0]) : text.length;
      if (!found || start === text.length || (hit && (start > hit[1] || this.settings.inverts))) break;
      hit = [hit?.[0] ?? start, this.endOfLine(Math.max(found[0], found[1] - 1))];
      at = found[1] > found[0] ? found[1] : found[1] + widthAt(text, found[1]);
      if (this.settings.most < Infinity) throw new Refusal("this shell does not have -m for matches that span lines");
    }
    return hit ?? [text.length, text.length];
  }

  private startOfLine(at: number): number {
    return at === 0 ? 0 : this.text.lastIndexOf("\n", at - 1) + 1;
  }

  private endOfLine(at: number): number {
    return this.text.indexOf("\n", at) + 1 || this.text.length;
  }

  private contextBefore(line: number): number {
    let start = line;
    for (let left = this.settings.before; left > 0 && start > Math.max(0, this.shownTo); left--) {
      start = this.startOfLine(start - 1);
    }
    return start;
  }

  /** Drops all but the lines that may yet be context, and gives their length. */
  private keepContext(): number {
    const start = this.contextBefore(this.text.length);
    this.countTo(start);
    this.text = this.text.slice(start);
    this.counted.to = 0;
    this.shownTo -= start;
    if (this.text.length > MAX_DATA_BYTES) throw tooLarge("the context");
    return this.text.length;
  }

  private countTo(at: number): void {
    const { counted, settings } = this;
    const passed = this.text.slice(counted.to, at);
    if (settings.numbers) counted.number += countLines(passed);
    if (settings.offsets || settings.stats) counted.offset += sizeOf(passed);
    counted.to = at;
  }

  private emit(start: number, end: number, selected: boolean): Promise<void> | undefined {
    const { settings } = this;
    this.countTo(start);
    const { number, offset } = this.counted;
    const afterGap = this.hasShown && start > this.shownTo && settings.before + settings.after > 0;
    const lines: Lines = { text: this.text.slice(start, end), selected, number, offset, matches: [], afterGap };
    [this.shownTo, this.hasShown] = [end, true];
    if (selected === settings.inverts || !(this.needsAll || settings.column)) return this.show(lines);
    return this.findMatches(lines, start).then(() => this.show(lines));
  }

  private async findMatches({ text: own, matches }: Lines, start: number): Promise<void> {
    const { regex, spansLines } = this.matcher;
    const [text, base] = spansLines ? [this.text, start] : [own.replace(/\n$/, ""), 0];
    for (let [at, previous] = [base, -1]; at <= text.length && (this.needsAll || matches.length === 0); ) {
      const match = this.settings.replacement === undefined ? regex.find(text, at) : regex.exec(text, at);
      const [from = Infinity, to = 0] = match ?? [];
      if (!match || from >= base + own.length) return;
      if (to > previous) matches.push(match.map((index) => (index < 0 ? index : index - base)));
      if (from === to && this.needsAll && text.charCodeAt(to) > 0x7f) {
        throw new Refusal("this shell does not have empty matches within a character that is not ASCII");
      }
      if (matches.length > MAX_MATCHES) throw tooLarge("the list of matches");
      [at, previous] = [to > from ? to : to + widthAt(text, to), to];
      if (this.call.due(3 * UNITS_PER_LINE)) await this.call.rest();
    }
  }
}
