import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { compare } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { bytesOf, type LineReader, lineEndOf, withReaders } from "../streams.ts";
import { operandsOf } from "../values.ts";

interface Side {
  reader: LineReader;
  number: number;
  line?: string;
  previous?: string;
  isUnsorted?: boolean;
}

export const comm: Tool = {
  usage: "[OPTION]... FILE1 FILE2",
  options: [
    "-1",
    "-2",
    "-3",
    "--check-order",
    "--nocheck-order",
    "--output-delimiter=STR",
    "--total",
    "-z, --zero-terminated",
  ],
  run(call) {
    const { args } = call;
    const names = operandsOf(call, 2, 2);
    if (names.every((name) => name === "-")) throw new Refusal("this shell cannot compare standard input with itself");
    if (new Set(args.values("output-delimiter")).size > 1) throw new ToolError("multiple output delimiters specified");
    const delimiter = bytesOf(args.value("output-delimiter") ?? "\t") || "\0";
    const [end, checking] = [lineEndOf(call), args.last("check-order", "nocheck-order")];
    const shown = ["1", "2", "3"].filter((column) => !args.has(column)).map((column) => Number(column) - 1);
    const totals = [0, 0, 0];
    let hasUnpaired = false;

    /** By default disorder matters only once a line has had no partner. At the end, the last two lines are judged again. */
    const advance = (side: Side, next: string | undefined): void => {
      const [earlier, later] = next === undefined ? [side.previous, side.line] : [side.line, next];
      side.previous = side.line;
      side.line = next;
      if (side.isUnsorted || !(checking ? checking === "check-order" : hasUnpaired)) return;
      if (earlier === undefined || later === undefined || earlier <= later) return;
      const complaint = `file ${side.number} is not in sorted order`;
      if (checking) throw new ToolError(complaint);
      call.warn(complaint);
      side.isUnsorted = true;
    };

    return withReaders(call, names, async (readers, output) => {
      const sides: Side[] = [];
      for (const reader of readers) sides.push({ reader, number: sides.length + 1, line: await reader.next() });
      for (;;) {
        const [a, b] = [sides[0]?.line, sides[1]?.line];
        if (a === undefined && b === undefined) break;
        const order = a === undefined ? 1 : b === undefined ? -1 : compare(a, b);
        const column = order < 0 ? 0 : order > 0 ? 1 : 2;
        const indent = shown.indexOf(column);
        totals[column] = (totals[column] ?? 0) + 1;
        hasUnpaired ||= order !== 0;
        if (output.add(indent < 0 ? "" : delimiter.repeat(indent) + (order < 0 ? a : b) + end)) await output.send();
        for (const side of sides) {
          if (order === 0 || side.number === column + 1)
            advance(side, side.reader.take() ?? (await side.reader.next()));
        }
      }
      if (args.has("total")) output.add([...totals, "total"].join(delimiter) + end);
      if (sides.some((side) => side.isUnsorted)) throw new ToolError("input is not in sorted order");
    });
  },
};
