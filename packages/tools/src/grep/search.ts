/** Finds the selected lines of one file, and the context around them. What is printed is up to a `LinePrinter`. */
import type { Call } from "../../../process/src/call.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import type { Charset, LineReader } from "../../../process/src/line-reader.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import type { Regex } from "../../../regex/src/index.ts";

export type Matcher = Pick<Regex, "test" | "find" | "scout">;

export interface Line {
  /** Without its separator. */
  text: string;
  /** False for context. */
  selected: boolean;
  /** From 1. Counted only with `numbers`. */
  number: number;
  /** In bytes. Counted only with `offsets`. */
  offset: number;
}

export interface LinePrinter {
  /** Comes before a line that does not follow the one last printed, and so before a file's first. */
  gap(): void;
  /** Gives false if it held the line back. It returns a promise only where it has to rest. */
  line(line: Line): boolean | Promise<boolean>;
}

export interface SearchOptions {
  regex: Matcher;
  charset: Charset;
  separator: string;
  inverts: boolean;
  /** It stops after this many selected lines, and their context. */
  most: number;
  before: number;
  after: number;
  numbers: boolean;
  offsets: boolean;
  /**
   * What to do once a NUL was read. "text" is nothing, and "skip" gives the file up. With "binary" no more lines are
   * printed, a NUL ends a line, and the search stops at the next selected line unless it only counts.
   */
  onNul: "text" | "skip" | "binary";
}

export interface SearchResult {
  /** How many lines were selected. */
  count: number;
  /** Whether one of them came after a NUL, and was not printed. */
  binary: boolean;
  /** If it stopped at `most`, the lines that were read after the last selected one. */
  unused: string;
}

const UNITS_PER_LINE = 10;
const NOWHERE = -1;

export class FileSearch {
  /** Whole lines: those kept as context, then those last read. */
  private text = "";
  /** Where the line after the last printed one starts, and that after the last selected one. */
  private printedTo = NOWHERE;
  private selectedTo = NOWHERE;
  /** How many more lines of context are to follow it. */
  private owed = 0;
  /** The number and the offset of the line that starts at `countedTo`. */
  private countedTo = 0;
  private number = 1;
  private offset = 0;

  /** With no printer, it only counts. */
  constructor(
    private readonly call: Call,
    private readonly options: SearchOptions,
    private printer: LinePrinter | undefined,
  ) {}

  async run(reader: LineReader): Promise<SearchResult> {
    const { call } = this;
    const { regex, separator, inverts, onNul } = this.options;
    let { most } = this.options;
    const result = { count: 0, binary: false, unused: "" };
    for (let read = await reader.next(); read !== ""; read = await reader.next()) {
      const isBinary = reader.sawNul && onNul !== "text";
      if (isBinary && onNul === "skip") return { count: 0, binary: false, unused: "" };
      if (isBinary && this.printer) [most, this.printer, this.owed] = [Math.min(most, result.count + 1), undefined, 0];
      if (result.count >= most) result.unused += read;
      let at = this.keepContext();
      this.text += isBinary ? read.replaceAll("\0", separator) : read;
      const { text } = this;
      /** No line that ends before this matches. */
      let clearTo = NOWHERE;
      while (at < text.length && result.count < most) {
        if (clearTo < at) clearTo = regex.scout(text, at);
        if (clearTo < 0) clearTo = Infinity;
        if (!inverts && clearTo > at) {
          if (clearTo === Infinity) break;
          at = text.lastIndexOf(separator, clearTo - 1) + 1;
        }
        const end = this.endOf(at);
        if ((clearTo <= end && regex.test(text.slice(at, end))) !== inverts) {
          result.count++;
          result.binary ||= isBinary;
          const printing = this.printer && this.printSelected(this.printer, at);
          if (printing) await printing;
          if (result.count === most) result.unused = text.slice(end + 1);
        }
        at = end + 1;
        if (call.due(UNITS_PER_LINE)) await call.rest();
      }
      if (this.printer && this.owed > 0) await this.printOwed(this.printer, text.length);
      if (result.count >= most && this.owed === 0) break;
    }
    return result;
  }

  private endOf(start: number): number {
    const end = this.text.indexOf(this.options.separator, start);
    return end < 0 ? this.text.length : end;
  }

  /** The start of the context before the line at `start`. */
  private contextStart(start: number): number {
    const { before, separator } = this.options;
    let at = start;
    for (let lines = 0; lines < before && at > Math.max(0, this.printedTo); lines++) {
      at = at < 2 ? 0 : this.text.lastIndexOf(separator, at - 2) + 1;
    }
    return at;
  }

  /** Drops the lines that are done with, and gives the length of what is left. */
  private keepContext(): number {
    const start = this.printer ? this.contextStart(this.text.length) : this.text.length;
    if (this.printer) this.countTo(start);
    this.printedTo = this.printedTo === start ? 0 : NOWHERE;
    [this.countedTo, this.selectedTo] = [0, NOWHERE];
    this.text = this.text.slice(start);
    if (this.text.length > MAX_DATA_BYTES) throw tooLarge("the context");
    this.call.due(this.text.length);
    return this.text.length;
  }

  private countTo(start: number): void {
    const { numbers, offsets, charset, separator } = this.options;
    if (!numbers && !offsets) return;
    // A line that was held back may come again as context, so the count can go back too.
    const sign = start < this.countedTo ? -1 : 1;
    const between = this.text.substring(this.countedTo, start);
    if (offsets) this.offset += sign * charset.encode(between).length;
    for (let at = between.indexOf(separator); at >= 0; at = between.indexOf(separator, at + 1)) this.number += sign;
    this.countedTo = start;
  }

  /** Gives a promise only if there is something to wait for. */
  private print(printer: LinePrinter, start: number, selected: boolean): Promise<void> | undefined {
    const end = this.endOf(start);
    this.countTo(start);
    const shown = printer.line({
      text: this.text.slice(start, end),
      selected,
      number: this.number,
      offset: this.offset,
    });
    const note = (wasShown: boolean): undefined => {
      if (wasShown) this.printedTo = end + 1;
    };
    return typeof shown === "boolean" ? note(shown) : shown.then(note);
  }

  private printSelected(printer: LinePrinter, start: number): Promise<void> | undefined {
    const { before, after, inverts } = this.options;
    // With -v, lines that follow one another are one group, even if some are held back.
    const goesOn = inverts && start === this.selectedTo;
    this.selectedTo = this.endOf(start) + 1;
    if (goesOn) return this.print(printer, start, true);
    if (before > 0 || after > 0) return this.printWithContext(printer, start);
    if (start !== this.printedTo) printer.gap();
    return this.print(printer, start, true);
  }

  private async printWithContext(printer: LinePrinter, start: number): Promise<void> {
    await this.printOwed(printer, start);
    const first = this.contextStart(start);
    if (first !== this.printedTo) printer.gap();
    for (let at = first; at <= start; at = this.endOf(at) + 1) {
      await this.print(printer, at, at === start);
      if (this.call.due(UNITS_PER_LINE)) await this.call.rest();
    }
    this.owed = this.options.after;
  }

  private async printOwed(printer: LinePrinter, limit: number): Promise<void> {
    if (this.owed > 0) this.printedTo = Math.max(0, this.printedTo);
    while (this.owed > 0 && this.printedTo < limit) {
      const start = this.printedTo;
      await this.print(printer, start, false);
      // As in GNU's, context ends at a line that was held back.
      this.owed = this.printedTo === start ? 0 : this.owed - 1;
      if (this.call.due(UNITS_PER_LINE)) await this.call.rest();
    }
  }
}
