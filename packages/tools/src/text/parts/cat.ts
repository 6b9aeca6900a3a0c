import type { Call } from "../../../../process/src/call.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { quoteIfNeeded } from "../../../../process/src/quoting.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { eachInput, mapPieces, printBytes } from "../streams.ts";

function visible(character: string): string {
  const byte = character.charCodeAt(0);
  const low = byte & 0x7f;
  return (
    (byte > 0x7f ? "M-" : "") +
    (low < 32 || low === 0x7f ? `^${String.fromCharCode(low ^ 64)}` : String.fromCharCode(low))
  );
}

/** Numbers lines and shows what is hidden in them. A line may go on in the next piece, or the next file. */
class Marker {
  private number = 0;
  private isAtStart = true;
  private wasEmpty = false;
  /** `-E` shows a carriage return only before a newline, so one at the end of a piece has to wait. */
  held = "";

  constructor(private readonly args: Call["args"]) {}

  mark(piece: string): string {
    const { args } = this;
    const [numbers, skipsEmpty, squeezes, ends] = [
      args.has("n", "b"),
      args.has("b"),
      args.has("s"),
      args.has("E", "A", "e"),
    ];
    let text = this.held + piece;
    if (args.has("v", "A", "e", "t")) text = text.replace(/[^\t\n -~]/g, visible);
    if (args.has("T", "A", "t")) text = text.replaceAll("\t", "^I");
    if (ends) text = text.replaceAll("\r\n", "^M\n");
    const lines = text.split("\n");
    let marked = "";
    for (const [i, line] of lines.entries()) {
      const isEnded = i < lines.length - 1;
      if (!isEnded && line === "") break;
      if (this.isAtStart) {
        if (line === "" && this.wasEmpty && squeezes) continue;
        this.wasEmpty = line === "";
        if (numbers && !(skipsEmpty && line === "")) marked += `${String(++this.number).padStart(6)}\t`;
      }
      marked += isEnded ? line + (ends ? "$\n" : "\n") : line;
      this.isAtStart = isEnded;
    }
    this.held = ends && marked.endsWith("\r") ? "\r" : "";
    return this.held ? marked.slice(0, -1) : marked;
  }
}

/** `cat f >> f` would never end. */
async function isOwnOutput(call: Call, file: OpenFile): Promise<boolean> {
  const output = call.process.descriptors.get(1);
  if (!output?.seekable || !file.seekable) return false;
  const [from, to] = [await file.identity(), await output.identity()];
  if (from.dev !== to.dev || from.ino !== to.ino) return false;
  await call.flush();
  return file.position < (await output.info()).size;
}

export const cat: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-A, --show-all",
    "-b, --number-nonblank",
    "-e",
    "-E, --show-ends",
    "-n, --number",
    "-s, --squeeze-blank",
    "-t",
    "-T, --show-tabs",
    "-u",
    "-v, --show-nonprinting",
  ],
  async run(call) {
    const marker = call.args.given.some(([key]) => key !== "u") ? new Marker(call.args) : undefined;
    await eachInput(call, async (file, name) => {
      if (await isOwnOutput(call, file)) call.fail(`${quoteIfNeeded(name)}: input file is output file`);
      else if (marker) await mapPieces(call, file, (piece) => marker.mark(piece));
      else for await (const bytes of call.pieces(file)) call.print(bytes);
    });
    printBytes(call, marker?.held ?? "");
  },
};
