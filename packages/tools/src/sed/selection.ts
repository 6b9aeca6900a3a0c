/** Decides whether a command's addresses select the current line. */
import type { Address, Command, Pattern } from "./commands.ts";

/** What addresses look at. */
export interface Position {
  lineNumber: number;
  /** Undefined while that is not known. */
  isLast: boolean | undefined;
  matches(pattern: Pattern | undefined): boolean;
}

export class Selection {
  /** A range that starts at a line's number never starts again once it is "over". */
  private state: "before" | "within" | "over" = "before";
  /** The last line of a range such as `/a/,+2`. */
  private end = 0;

  constructor(readonly command: Command) {
    this.reset();
  }

  get isWithinRange(): boolean {
    return this.state === "within";
  }

  reset(): void {
    const { from } = this.command;
    this.state = from?.type === "line" && from.number === 0 ? "within" : "before";
  }

  /** Before any `!`. Undefined asks to be called again once `isLast` is known. */
  selects(position: Position): boolean | undefined {
    const { from, to } = this.command;
    const { lineNumber } = position;
    if (!from) return true;
    if (!to) return this.fits(from, position);
    const starts = this.state !== "within";
    if (starts) {
      // `n` or `d` may have skipped the first line of a range, which then starts late.
      const begins =
        from.type === "line" ? this.state !== "over" && lineNumber >= from.number : this.fits(from, position);
      if (!begins) return begins;
      this.state = "within";
      if (to.type === "match") return true;
      if (to.type === "more") this.end = lineNumber + to.number;
      if (to.type === "multiple") this.end = to.number && lineNumber + to.number - (lineNumber % to.number);
    }
    const ends = to.type === "line" ? lineNumber >= to.number : this.fits(to, position);
    if (ends === undefined) return undefined;
    if (ends) this.state = "over";
    if (to.type !== "line" || lineNumber <= to.number) return true;
    return starts && (from.type !== "line" || from.number === lineNumber);
  }

  private fits(address: Address, position: Position): boolean | undefined {
    const { lineNumber } = position;
    switch (address.type) {
      case "line":
        return lineNumber === address.number;
      case "every":
        return lineNumber >= address.first && (lineNumber - address.first) % address.step === 0;
      case "last":
        return position.isLast;
      case "match":
        return position.matches(address.pattern);
      default:
        return address.number === 0 || lineNumber >= this.end;
    }
  }
}
