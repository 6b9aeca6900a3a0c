import { isAscii } from "node:buffer";
import { isFile } from "../../../../dofs/src/model.ts";
import type { Call } from "../../../../process/src/call.ts";
import { ifPresent } from "../../../../process/src/files/file-error.ts";
import { NO_BYTES, type OpenFile } from "../../../../process/src/files/open-file.ts";
import { descriptorAt } from "../../../../process/src/files/system-files.ts";
import { isByteLocale } from "../../../../process/src/locale.ts";
import { quoteIfNeeded } from "../../../../process/src/quoting.ts";
import { concat, decodeText } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { columnsOf, unfinishedBytes } from "../characters.ts";
import { eachInput, inputsOf, skipBytes } from "../streams.ts";
import { findEnds } from "./head-tail.ts";

const COLUMNS = ["l", "w", "m", "c", "L"] as const;
type Column = (typeof COLUMNS)[number];
const WIDE_SPACES = new Set(
  [..."\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u2060\u3000"].map(
    (space) => space.charCodeAt(0),
  ),
);

class Counter {
  readonly counts: Record<Column, number> = { l: 0, w: 0, m: 0, c: 0, L: 0 };
  private isInWord = false;
  private column = 0;

  async count(call: Call, file: OpenFile, shown: Column[]): Promise<void> {
    const needsCharacters = shown.some((column) => "wmL".includes(column));
    const isBytes = isByteLocale(call.process.env);
    if (file.seekable && shown.join() === "c") this.counts.c = await skipBytes(call, file, Infinity);
    let held = NO_BYTES;
    for await (const piece of call.pieces(file)) {
      this.counts.c += piece.length;
      if (shown.includes("l")) this.counts.l += findEnds(piece, 10, Infinity)[0];
      if (!needsCharacters) continue;
      const bytes = held.length > 0 ? concat([held, piece]) : piece;
      if (isBytes || isAscii(bytes)) for (let at = 0; at < bytes.length; at++) this.add(Math.min(bytes[at] ?? 0, 0x7f));
      else {
        held = bytes.subarray(bytes.length - unfinishedBytes(bytes));
        for (const character of decodeText(bytes.subarray(0, bytes.length - held.length))) {
          const point = character.codePointAt(0) ?? 0;
          if (point < 0xdc80 || point > 0xdcff) this.add(point);
        }
        if (call.due(4 * bytes.length)) await call.rest();
      }
    }
  }

  /** A character that cannot be printed neither starts a word nor ends one. */
  private add(point: number): void {
    const { counts } = this;
    counts.m++;
    if (point >= 9 && point <= 13) {
      this.isInWord = false;
      if (point !== 11) this.column = point === 9 ? this.column + 8 - (this.column % 8) : 0;
    } else {
      const width = columnsOf(point);
      if (width < 0) return;
      this.column += width;
      const isInWord = point !== 32 && (point < 0xa0 || !WIDE_SPACES.has(point));
      if (isInWord && !this.isInWord) counts.w++;
      this.isInWord = isInWord;
    }
    if (this.column > counts.L) counts.L = this.column;
  }
}

/** Wide enough for the sum of the files' sizes. The size of a pipe is not known, and gets seven columns. */
async function numberWidth(call: Call, names: string[]): Promise<number> {
  let [least, size] = [1, 0];
  for (const name of names) {
    const held = name === "-" ? 0 : descriptorAt(call.path(name));
    const info = await (held === undefined
      ? ifPresent(call.files.stat(call.path(name)))
      : call.process.descriptors.get(held)?.info());
    if (info && isFile(info)) size += info.size;
    else if (info) least = 7;
    if (call.due(1000)) await call.rest();
  }
  return Math.max(least, String(size).length);
}

export const wc: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-c, --bytes", "-m, --chars", "-l, --lines", "-L, --max-line-length", "-w, --words"],
  refused: ["--files0-from", "--debug"],
  async run(call) {
    const names = inputsOf(call);
    const shown = COLUMNS.filter((column) =>
      call.args.given.length > 0 ? call.args.has(column) : "lwc".includes(column),
    );
    const width = names.length === 1 && shown.length === 1 ? 1 : await numberWidth(call, names);
    const total = new Counter().counts;
    const print = (counts: typeof total, name: string): void => {
      const label = call.args.operands.length === 0 ? "" : ` ${name.includes("\n") ? quoteIfNeeded(name) : name}`;
      call.print(`${shown.map((column) => String(counts[column]).padStart(width)).join(" ")}${label}\n`);
    };
    await eachInput(call, async (file, name) => {
      const counter = new Counter();
      await call.attempt(quoteIfNeeded(name), () => counter.count(call, file, shown));
      print(counter.counts, name);
      for (const column of shown) {
        const count = counter.counts[column];
        total[column] = column === "L" ? Math.max(total.L, count) : total[column] + count;
      }
    });
    if (names.length > 1) print(total, "total");
  },
};
