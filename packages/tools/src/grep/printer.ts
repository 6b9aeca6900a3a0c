/** Prints lines, names and counts in GNU grep's format. */
import type { Call } from "../../../process/src/call.ts";
import { fromWord } from "../../../process/src/line-reader.ts";
import { widthAt } from "../../../regex/src/index.ts";
import type { Line, LinePrinter, SearchOptions } from "./search.ts";

export interface Format {
  /** Prints each match on a line of its own, and nothing else. */
  onlyMatches: boolean;
  colors: boolean;
  /** A NUL follows each name. */
  nulAfterName: boolean;
  /** Pads numbers, and puts a tab before the text. */
  aligns: boolean;
  /** The line between groups of context. */
  groupSeparator: string | undefined;
}

const COLORS = { match: "01;31", name: "35", number: "32", mark: "36" };
const NOT_UTF8 = /[\udc80-\udcff]/u;
const UNITS_PER_MATCH = 30;
/** The digits of the largest size that a file of unknown size could have. */
const WIDEST_NUMBER = 19;

export class GrepPrinter implements LinePrinter {
  /** Whether a line of this file was held back for not being UTF-8. */
  heldBack = false;
  /** Whether any file had a selected line yet. */
  hasBegun = false;
  private name = "";
  private showsName = false;
  private width = 0;

  constructor(
    private readonly call: Call,
    private readonly search: SearchOptions,
    private readonly format: Format,
    /** Whether to print lines that are not UTF-8. */
    private readonly takesAnyBytes: boolean,
  ) {}

  /** `size` is undefined for a pipe. */
  beginFile(name: string, showsName: boolean, size: number | undefined): void {
    this.name = this.paint("name", fromWord(name, this.search.charset));
    this.showsName = showsName;
    this.heldBack = false;
    if (this.format.aligns)
      this.width = size === undefined ? WIDEST_NUMBER : `${size + Number(this.search.numbers)}`.length;
  }

  fileName(): void {
    this.print(this.name + (this.format.nulAfterName ? "\0" : "\n"));
  }

  count(count: number): void {
    this.print(`${this.label(":")}${count}\n`);
  }

  gap(): void {
    const { groupSeparator } = this.format;
    if (this.hasBegun && groupSeparator !== undefined) {
      this.print(`${this.paint("mark", fromWord(groupSeparator, this.search.charset))}\n`);
    }
    this.hasBegun = true;
  }

  line(line: Line): boolean | Promise<boolean> {
    const { onlyMatches, colors } = this.format;
    const hasMatches = line.selected !== this.search.inverts;
    if (onlyMatches) return hasMatches ? this.printMatches(line) : true;
    if (!this.printHead(line, line.text, line.offset)) return false;
    if (colors && hasMatches) return this.printMatches(line);
    this.print(line.text + this.search.separator);
    return true;
  }

  private async printMatches(line: Line): Promise<boolean> {
    const { call } = this;
    const { regex, separator, charset, offsets } = this.search;
    const { onlyMatches } = this.format;
    const { text } = line;
    let { offset } = line;
    let done = 0;
    for (let match = regex.find(text); match; ) {
      const [start, end] = match;
      if (end > start) {
        const found = text.slice(start, end);
        const skipped = text.slice(done, start);
        if (offsets) offset += charset.encode(skipped).length;
        if (onlyMatches && !this.printHead(line, found, offset)) return false;
        this.print(onlyMatches ? this.paint("match", found) + separator : skipped + this.paint("match", found));
        if (offsets) offset += charset.encode(found).length;
        done = end;
      }
      if (call.due(UNITS_PER_MATCH)) await call.rest();
      match = regex.find(text, end > start ? end : end + widthAt(text, end));
    }
    if (!onlyMatches) this.print(text.slice(done) + separator);
    return true;
  }

  /** False if the text is not to be printed. */
  private printHead({ selected, number }: Line, text: string, offset: number): boolean {
    if (!this.takesAnyBytes && NOT_UTF8.test(text)) {
      this.heldBack = true;
      return false;
    }
    const mark = selected ? ":" : "-";
    let head = this.label(mark);
    if (this.search.numbers) head += this.number(number, mark);
    if (this.search.offsets) head += this.number(offset, mark);
    if (head) this.print(this.format.aligns && text ? `${head}\t` : head);
    return true;
  }

  private label(mark: string): string {
    return this.showsName ? this.name + (this.format.nulAfterName ? "\0" : this.paint("mark", mark)) : "";
  }

  private number(value: number, mark: string): string {
    return this.paint("number", String(value).padStart(this.width)) + this.paint("mark", mark);
  }

  private paint(kind: keyof typeof COLORS, text: string): string {
    return this.format.colors ? `\x1b[${COLORS[kind]}m\x1b[K${text}\x1b[m\x1b[K` : text;
  }

  private print(text: string): void {
    const { charset } = this.search;
    this.call.print(charset.bytes ? charset.encode(text) : text);
  }
}
