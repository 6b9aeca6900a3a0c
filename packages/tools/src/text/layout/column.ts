import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { isByteLocale } from "../../../../process/src/locale.ts";
import { decodeText } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { columnsOf } from "../characters.ts";
import { eachInput, namedInputsOf } from "../streams.ts";
import { countOf } from "../values.ts";

const MAX_CELLS = 1_000_000;
const MAX_LINE = 100_000;
const MAX_TEXT = 8_000_000;
const tooMuch = (): Refusal => new Refusal("the input is too large for this shell to lay out");

function displayWidth(text: string): number {
  let width = 0;
  for (const character of text) width += Math.max(columnsOf(character.codePointAt(0) ?? 0), 0);
  return width;
}

/** Each line that is not blank, as `split` divides it. */
async function readRows(call: Call, split: (line: string) => string[]): Promise<string[][]> {
  const unknown = isByteLocale(call.process.env) ? /[\0\x80-\uffff]/ : /[\0\p{Cs}]|(?![ \xa0])\p{Z}/u;
  const rows: string[][] = [];
  let [cells, size] = [0, 0];
  const read = async (file: OpenFile): Promise<void> => {
    for await (const bytes of call.wholeLines(file)) {
      size += bytes.length;
      if (size > MAX_TEXT) throw tooMuch();
      const text = decodeText(bytes);
      if (unknown.test(text)) throw new Refusal("this shell lays out only plain text in the locale's encoding");
      for (const line of text.split("\n")) {
        if (line.length > MAX_LINE || cells > MAX_CELLS) throw tooMuch();
        if (/[^ \t-\r]/.test(line)) cells += rows[rows.push(split(line)) - 1]?.length ?? 0;
        if (call.due(20 + 10 * line.length)) await call.rest();
      }
    }
  };
  await eachInput(call, read, { names: namedInputsOf(call) });
  return rows;
}

async function printTable(call: Call): Promise<void> {
  const { args } = call;
  const separators = args.value("s");
  const marks = [...(separators ?? " \t")].map((mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
  const separator = new RegExp(`[${marks.join("")}]`, "u");
  const rows = await readRows(call, (line) => line.split(separator).filter((cell) => cell || separators !== undefined));
  const names = args.value("N")?.split(",").filter(Boolean);
  if (names && rows.length > 0) rows.unshift(names);
  const widths: number[] = [];
  for (const row of rows) {
    for (const [i, cell] of row.entries()) {
      widths[i] = Math.max(widths[i] ?? 0, displayWidth(cell));
      if (call.due(10 + 3 * cell.length)) await call.rest();
    }
  }
  const rightAligned = args.value("R")?.split(",").map(Number) ?? [];
  if (!rightAligned.every((number) => widths[number - 1] !== undefined) && rows.length > 0) {
    throw new Refusal("this shell takes only the numbers of existing columns in -R");
  }
  // The real tool forgets a missing file once it has a table to print.
  if (rows.length > 0) call.exitCode = 0;
  const gap = args.value("o") ?? "  ";
  for (const row of rows) {
    for (const [i, width] of widths.entries()) {
      const cell = row[i] ?? "";
      const padding = " ".repeat(width - displayWidth(cell));
      const isLast = i === widths.length - 1;
      call.print(rightAligned.includes(i + 1) ? padding + cell : isLast ? cell : cell + padding);
      call.print(isLast ? "\n" : gap);
      if (call.due(20 + 3 * width)) await call.rest();
    }
  }
}

/** Fills columns that start at tab stops. */
async function printList(call: Call): Promise<void> {
  const fromEnvironment = /^[1-9]\d*$/.exec(call.process.env.get("COLUMNS") ?? "")?.[0];
  const total = countOf(call.args.value("c") ?? fromEnvironment ?? "80", "invalid columns argument");
  const entries = (await readRows(call, (line) => [line])).flat();
  let widest = 0;
  for (const entry of entries) {
    widest = Math.max(widest, displayWidth(entry));
    if (call.due(3 * entry.length)) await call.rest();
  }
  const tabs = Math.floor(widest / 8) + 1;
  const columns = Math.max(Math.floor(total / (8 * tabs)), 1);
  const rows = Math.ceil(entries.length / columns);
  const byRows = call.args.has("x");
  for (let row = 0; row < rows; row++) {
    const end = byRows ? Math.min((row + 1) * columns, entries.length) : entries.length;
    for (let at = byRows ? row * columns : row; at < end; ) {
      const entry = entries[at] ?? "";
      at += byRows ? 1 : rows;
      call.print(entry + (at < end ? "\t".repeat(tabs - Math.floor(displayWidth(entry) / 8)) : "\n"));
      if (call.due(20 + 3 * entry.length)) await call.rest();
    }
  }
}

export const column: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-t, --table",
    "-s, --separator=CHARS",
    "-o, --output-separator=STRING",
    "-N, --table-columns=NAMES",
    "-R, --table-right=NUMBERS",
    "-c, --output-width=WIDTH",
    "-x, --fillrows",
  ],
  refused: [
    "-n, --table-name",
    "-O, --table-order",
    "-l, --table-columns-limit",
    "-E, --table-noextreme",
    "-d, --table-noheadings",
    "-e, --table-header-repeat",
    "-H, --table-hide",
    "-T, --table-truncate",
    "-W, --table-wrap",
    "-L, --keep-empty-lines, --table-empty-lines",
    "-J, --json",
    "-r, --tree",
    "-i, --tree-id",
    "-p, --tree-parent",
    "--columns",
    "-h",
    "-V",
  ],
  run(call) {
    const isTable = call.args.has("t");
    if (isTable && call.args.has("x")) throw new ToolError("mutually exclusive arguments: --table --fillrows");
    if (!isTable && call.args.has("N", "R")) throw new ToolError("option --table required for all --table-*");
    return isTable ? printTable(call) : printList(call);
  },
};
