/** Prints lines, names and counts in ripgrep's usual format. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { groupText } from "../../../regex/src/index.ts";
import type { Matcher } from "./patterns.ts";
import { countLines, type Lines, sizeOf } from "./search.ts";
import type { Settings } from "./settings.ts";

const RESET = "\x1b[0m";
const COLORS = { name: "\x1b[35m", number: "\x1b[32m", plain: "", match: "\x1b[1m\x1b[31m" };
const REFERENCE = /\$(?:\$|(\w+)|\{(\w+)\})/g;
const UNITS_PER_LINE = 20;

/** A line of output: a part of the text, with the numbers that stand before it. */
interface Row {
  start: number;
  end: number;
  /** Where the match begins that gives the column, and from where the column counts. */
  column: [from: number, to: number] | undefined;
  offsetAt: number;
}

export class Printer {
  /** In bytes, for `--stats`. */
  printed = 0;
  private name: string | undefined;
  private fileBegun = false;
  private anyBegun = false;

  constructor(
    private readonly call: Call,
    private readonly settings: Settings,
    private readonly matcher: Matcher,
  ) {}

  /** `name` is undefined where lines are printed without it. */
  beginFile(name: string | undefined): void {
    [this.name, this.fileBegun] = [name, false];
  }

  path(name: string): void {
    this.call.print(this.paint("name", name) + (this.settings.nulAfterName ? "\0" : "\n"));
  }

  count(count: number): void {
    this.call.print(`${this.label(":")}${count}\n`);
  }

  binary(offset: number): void {
    this.separate();
    const label = this.name === undefined ? "" : `${this.paint("name", this.name)}: `;
    this.print(`${label}binary file matches (found "\\0" byte around offset ${offset})\n`);
  }

  lines(given: Lines): Promise<void> | undefined {
    const { settings, name } = this;
    if (this.separate() && settings.heading && name !== undefined) {
      this.print(this.paint("name", name) + (settings.nulAfterName ? "\0" : "\n"));
    }
    if (given.afterGap) this.print(settings.gap);
    const lines = settings.replacement === undefined ? given : this.replaced(given, settings.replacement);
    if (lines.matches.length > 0 || this.matcher.spansLines) return this.printRows(lines);
    this.printRow(lines, { start: 0, end: lines.text.length, column: undefined, offsetAt: 0 }, lines.number);
    return undefined;
  }

  /** Says whether this is the first output for the file. */
  private separate(): boolean {
    const { heading, before, after, gap } = this.settings;
    if (this.fileBegun) return false;
    if (this.anyBegun) this.call.print(heading ? "\n" : before + after > 0 ? gap : "");
    this.fileBegun = this.anyBegun = true;
    return true;
  }

  private replaced(lines: Lines, template: string): Lines {
    const { names } = this.matcher.regex;
    let text = "";
    let copied = 0;
    const matches = lines.matches.map((match) => {
      text += lines.text.slice(copied, match[0]);
      const start = text.length;
      text += template.replace(REFERENCE, (_, bare?: string, braced?: string) => {
        const name = bare ?? braced;
        if (name === undefined) return "$";
        return groupText(lines.text, match, /^\d+$/.test(name) ? Number(name) : (names.get(name) ?? -1));
      });
      if (text.length > MAX_DATA_BYTES) throw tooLarge("a line");
      copied = match[1] ?? 0;
      return [start, text.length];
    });
    return { ...lines, text: text + lines.text.slice(copied), matches };
  }

  private *rows({ text, matches }: Lines): Generator<Row> {
    const { onlyMatches, vimgrep } = this.settings;
    const { spansLines } = this.matcher;
    const endOfLine = (at: number): number => (spansLines && text.indexOf("\n", at) + 1) || text.length;
    for (const [from = 0, to = 0] of onlyMatches || vimgrep ? matches : []) {
      if (!onlyMatches) {
        const start = spansLines && from > 0 ? text.lastIndexOf("\n", from - 1) + 1 : 0;
        yield { start, end: endOfLine(start), column: [start, from], offsetAt: spansLines ? start : from };
      } else if (!spansLines) yield { start: from, end: to, column: [0, from], offsetAt: from };
      else {
        for (let start = from; start < to; start = endOfLine(start)) {
          const end = Math.min(to, endOfLine(start));
          if (text[start] !== "\n") yield { start, end, column: [0, from], offsetAt: from };
        }
      }
    }
    const first = matches[0]?.[0];
    if (first !== undefined && (onlyMatches || vimgrep)) return;
    let start = 0;
    do {
      yield { start, end: endOfLine(start), column: first === undefined ? undefined : [0, first], offsetAt: start };
      start = endOfLine(start);
    } while (start < text.length);
  }

  private async printRows(lines: Lines): Promise<void> {
    let [number, counted] = [lines.number, 0];
    for (const row of this.rows(lines)) {
      if (this.matcher.spansLines) number += countLines(lines.text.slice(counted, row.start));
      counted = row.start;
      this.printRow(lines, row, number);
      if (this.call.due(UNITS_PER_LINE)) await this.call.rest();
    }
  }

  private printRow(lines: Lines, { start, end, column, offsetAt }: Row, number: number): void {
    const { settings } = this;
    const { text } = lines;
    const mark = lines.selected ? settings.matchMark : settings.contextMark;
    let head = settings.heading ? "" : this.label(mark);
    if (settings.numbers) head += this.paint("number", number) + mark;
    if (settings.column && column) head += this.paint("plain", this.measure(text.slice(...column)) + 1) + mark;
    if (settings.offsets) head += this.paint("plain", lines.offset + this.measure(text.slice(0, offsetAt))) + mark;
    let from = start;
    while (settings.trims && from < end && /[ \t\v\f\r]/.test(text.charAt(from))) from++;
    const to = end > from && text[end - 1] === "\n" ? end - 1 : end;
    const tooWide = settings.widest < Infinity && sizeOf(text.slice(from, end)) > settings.widest;
    this.print(`${head}${tooWide ? this.shortened(lines, from, to) : this.marked(lines, from, to, column?.[1])}\n`);
  }

  private measure(text: string): number {
    this.call.due(text.length);
    return sizeOf(text);
  }

  private shortened(lines: Lines, from: number, to: number): string {
    const { widest, previews, onlyMatches, vimgrep, colors, column, stats, replacement } = this.settings;
    const count = lines.matches.length;
    if (count > 0 && (vimgrep || this.matcher.spansLines || (previews && (onlyMatches || colors)))) {
      throw new Refusal("this shell does not have -M together with these options");
    }
    const knowsMatches = count > 0 && !onlyMatches && (colors || column || stats || replacement !== undefined);
    if (!previews) {
      if (knowsMatches) return `[Omitted long line with ${count} matches]`;
      return `[Omitted long ${lines.selected ? "matching" : "context"} line]`;
    }
    let cut = from;
    let left = widest;
    for (const { segment } of new Intl.Segmenter().segment(lines.text.slice(from, Math.min(to, from + 20 * widest)))) {
      if (left-- > 0) cut += segment.length;
      else break;
    }
    const more = lines.matches.filter(([start = 0]) => start >= cut).length;
    const rest = knowsMatches ? `${more} more ${more === 1 ? "match" : "matches"}` : "omitted end of long line";
    this.call.due(100 * widest);
    return `${lines.text.slice(from, cut)} [... ${rest}]`;
  }

  /** With one row for each match, only the one at `current` is coloured. */
  private marked({ text, matches }: Lines, from: number, to: number, current: number | undefined): string {
    const { colors, vimgrep } = this.settings;
    if (!colors) return text.slice(from, to);
    this.call.due(matches.length);
    const spans: [number, number][] = [];
    for (const [start = 0, end = 0] of matches) {
      const [first, last, before] = [Math.max(start, from), Math.min(end, to), spans.at(-1)];
      if (first >= last || (vimgrep && start !== current)) continue;
      if (before?.[1] === first) before[1] = last;
      else spans.push([first, last]);
    }
    const painted = spans.map(([start, end], i) => {
      return text.slice(spans[i - 1]?.[1] ?? from, start) + this.paint("match", text.slice(start, end));
    });
    return painted.join("") + text.slice(spans.at(-1)?.[1] ?? from, to);
  }

  private label(mark: string): string {
    return this.name === undefined ? "" : this.paint("name", this.name) + (this.settings.nulAfterName ? "\0" : mark);
  }

  private paint(kind: keyof typeof COLORS, text: string | number): string {
    return this.settings.colors ? `${RESET}${COLORS[kind]}${text}${RESET}` : String(text);
  }

  private print(text: string): void {
    if (this.settings.stats) this.printed += sizeOf(text);
    this.call.print(text);
  }
}
