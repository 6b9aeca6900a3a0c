/** Picks one page of lines out of text that arrives in pieces. */
import { wholeAt } from "../bounds.ts";

export interface Position {
  /** A line, from 1. */
  offset: number;
  /** A character in that line, from 1. */
  column: number;
}

export class Pager {
  content = "";
  /** Where the next page starts. Set once this one is full and more follows. */
  next: Position | undefined;
  readonly endings = new Set<string>();
  private line = 1;
  private column = 1;
  private heldCr = false;

  constructor(
    private readonly from: Position,
    private readonly limit: number,
    private readonly budget: number,
  ) {}

  /** Of all that was pushed. */
  get lines(): number {
    return this.column > 1 ? this.line : this.line - 1;
  }

  /** A call with no text ends the input. Each line ending becomes "\n". */
  push(piece?: string): void {
    let text = (this.heldCr ? "\r" : "") + (piece ?? "");
    this.heldCr = piece !== undefined && text.endsWith("\r");
    if (this.heldCr) text = text.slice(0, -1);
    let start = 0;
    for (const { 0: ending, index } of text.matchAll(/\r\n|\r|\n/g)) {
      this.endings.add(ending);
      this.take(`${text.slice(start, index)}\n`);
      start = index + ending.length;
      this.line++;
      this.column = 1;
    }
    this.take(text.slice(start));
  }

  /** Part or all of the current line. */
  private take(part: string): void {
    const { line, column, from } = this;
    this.column += part.length;
    if (this.next || part === "" || line < from.offset) return;
    if (line >= from.offset + this.limit) {
      this.next = { offset: line, column: 1 };
      return;
    }
    this.content += line === from.offset ? part.slice(Math.max(0, from.column - column)) : part;
    if (this.content.length <= this.budget) return;
    // Only a line that fills a page alone is cut in the middle.
    const cut = line > from.offset ? this.content.lastIndexOf("\n", this.content.length - 2) + 1 : 0;
    this.content = this.content.slice(0, cut || wholeAt(this.content, this.budget));
    this.next = { offset: line, column: cut ? 1 : from.column + this.content.length };
  }
}
