import { Refusal } from "../../../../process/src/errors.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { eachInput, mapPieces, printBytes } from "../streams.ts";
import { countOf, digitsAs } from "../values.ts";

const MAX_WORD = 1_000_000;

function columnAfter(column: number, character: string): number {
  if (character === "\b") return Math.max(column - 1, 0);
  return character === "\r" ? 0 : character === "\t" ? column + 8 - (column % 8) : column + 1;
}

class Folder {
  /** The end of the line, from where it may still be broken. */
  held = "";
  private column = 0;
  private isEmpty = true;

  constructor(
    private readonly width: number,
    private readonly breaksAtBlanks: boolean,
    private readonly advance: typeof columnAfter,
  ) {}

  fold(piece: string): string {
    let folded = "";
    for (const character of piece) {
      if (character === "\n") {
        folded += this.breakAt(this.held.length);
        continue;
      }
      while (!this.isEmpty && this.advance(this.column, character) > this.width) {
        const afterBlank = Math.max(this.held.lastIndexOf(" "), this.held.lastIndexOf("\t")) + 1;
        folded += this.breakAt((this.breaksAtBlanks && afterBlank) || this.held.length);
      }
      this.add(character);
    }
    const settled = this.breaksAtBlanks
      ? Math.max(this.held.lastIndexOf(" "), this.held.lastIndexOf("\t"), 0)
      : this.held.length;
    folded += this.held.slice(0, settled);
    this.held = this.held.slice(settled);
    if (this.held.length > MAX_WORD) throw new Refusal("a word is too long for this shell to fold");
    return folded;
  }

  private add(character: string): void {
    this.column = this.advance(this.column, character);
    this.held += character;
    this.isEmpty = false;
  }

  private breakAt(end: number): string {
    const { held } = this;
    [this.held, this.column, this.isEmpty] = ["", 0, true];
    for (const character of held.slice(end)) this.add(character);
    return `${held.slice(0, end)}\n`;
  }
}

export const fold: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-b, --bytes", "-s, --spaces", "-w, --width=WIDTH"],
  prepare: digitsAs("-w", "w"),
  run(call) {
    const width = countOf(call.args.value("w") ?? "80", "invalid number of columns", 1);
    return eachInput(call, async (file) => {
      const folder = new Folder(width, call.args.has("s"), call.args.has("b") ? (column) => column + 1 : columnAfter);
      await mapPieces(call, file, (piece) => folder.fold(piece));
      printBytes(call, folder.held);
    });
  },
};
