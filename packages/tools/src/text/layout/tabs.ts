import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { eachInput, mapPieces, printBytes } from "../streams.ts";
import { digitsAs, widthOf } from "../values.ts";

const MAX_STOP = 65_536;

/** The first tab stop after a column, or undefined past the last. */
type NextStop = (column: number) => number | undefined;

function stopsOf(lists: string[]): NextStop {
  const items = lists.flatMap((list) => list.split(/[, \t]/)).filter(Boolean);
  if (items.some((item, i) => /[/+]/.test(item) && (i < items.length - 1 || !/^[/+][1-9]\d*$/.test(item)))) {
    throw new Refusal("this shell takes / and + only before the last tab stop");
  }
  const repeat = /^[/+]/.test(items.at(-1) ?? "") ? items.pop() : undefined;
  const stops = items.map((item) => widthOf(item, "invalid tab size", 1, MAX_STOP));
  if (stops.some((stop, i) => stop <= (stops[i - 1] ?? 0))) throw new ToolError("tab sizes must be ascending");
  const step = repeat ? widthOf(repeat.slice(1), "invalid tab size") : stops.length <= 1 ? (stops.pop() ?? 8) : 0;
  const base = repeat?.startsWith("+") ? (stops.at(-1) ?? 0) : 0;
  const listed = stops.flatMap((stop, i) => Array<number>(stop - (stops[i - 1] ?? 0)).fill(stop));
  return (column) => listed[column] ?? (step ? column + step - ((column - base) % step) : undefined);
}

export const expand: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-i, --initial", "-t, --tabs=LIST"],
  prepare: digitsAs("-t", "t"),
  run(call) {
    const [nextStop, onlyInitial] = [stopsOf(call.args.values("t")), call.args.has("i")];
    let [column, converts] = [0, true];
    const convert = (run: string): string => {
      if (run === "\n") [column, converts] = [0, true];
      else if (run === "\t" && converts) {
        const width = (nextStop(column) ?? column + 1) - column;
        column += width;
        return " ".repeat(width);
      } else {
        column = run === "\b" ? Math.max(column - 1, 0) : column + run.length;
        if (onlyInitial && /[^ ]/.test(run)) converts = false;
      }
      return run;
    };
    return eachInput(call, (file) => mapPieces(call, file, (piece) => piece.replace(/[^\t\n\b]+|./gs, convert), 128));
  },
};

class Unexpander {
  /** Blanks that may yet become a tab. */
  pending = "";
  private column = 0;
  private converts = true;
  private wasBlank = true;
  /** One space before a stop stays a space, unless more blanks follow it. */
  private isOneBeforeStop = false;

  constructor(
    private readonly nextStop: NextStop,
    private readonly convertsAll: boolean,
  ) {}

  take(character: string): string {
    const isBlank = character === " " || character === "\t";
    let shown = character;
    if (this.converts) {
      const stop = isBlank ? this.nextStop(this.column) : undefined;
      if (stop !== undefined) {
        this.column = character === "\t" ? stop : this.column + 1;
        if (character === " " && !(this.wasBlank && this.column === stop)) {
          this.isOneBeforeStop ||= this.column === stop;
          this.pending += character;
          this.wasBlank = true;
          return "";
        }
        this.pending = this.isOneBeforeStop ? "\t" : "";
        shown = "\t";
      } else if (!isBlank) this.column = character === "\b" ? Math.max(this.column - 1, 0) : this.column + 1;
      shown = this.settle() + shown;
      this.wasBlank = isBlank;
      this.converts = isBlank ? stop !== undefined : this.convertsAll;
    }
    if (character === "\n") [this.column, this.converts, this.wasBlank] = [0, true, true];
    return shown;
  }

  settle(): string {
    const blanks = this.isOneBeforeStop && this.pending.length > 1 ? `\t${this.pending.slice(1)}` : this.pending;
    this.pending = "";
    this.isOneBeforeStop = false;
    return blanks;
  }
}

export const unexpand: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-a, --all", "--first-only", "-t, --tabs=LIST"],
  refused: [..."0123456789,"].map((digit) => `-${digit}`),
  async run(call) {
    const { args } = call;
    const state = new Unexpander(stopsOf(args.values("t")), args.has("a", "t") && !args.has("first-only"));
    await eachInput(call, (file) =>
      mapPieces(call, file, (piece) => Array.from(piece, (character) => state.take(character)).join("")),
    );
    printBytes(call, state.settle());
  },
};
