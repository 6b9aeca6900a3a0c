import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { toLatin1 } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { short } from "../characters.ts";
import { bytesOf, eachInput, lineEndOf, mapLines, send } from "../streams.ts";

/** From 0, and without its end. */
type Range = [start: number, end: number];

function rangeOf(item: string, unit: string): Range {
  const [whole, first, dash, last] = /^(\d*)(-?)(\d*)$/.exec(item) ?? [];
  if (whole === undefined) throw new ToolError(`invalid ${unit} value ‘${item}’`);
  if (item === "-") throw new ToolError("invalid range with no endpoint: -");
  const start = Number(first || (dash ? 1 : 0));
  const end = dash ? Number(last || Infinity) : start;
  if (start === 0) throw new ToolError(`${unit}s are numbered from 1`);
  if (end < start) throw new ToolError("invalid decreasing range");
  if (Math.max(start, Number(last)) >= 2 ** 64) throw new ToolError(`${unit} number ‘${item}’ is too large`);
  return [start - 1, end];
}

/** In order. Ranges that only touch stay apart, since the output delimiter goes between them. */
function rangesOf(list: string, unit: string, isComplement: boolean): Range[] {
  const ranges: Range[] = [];
  for (const range of list
    .split(/[, \t]/)
    .map((item) => rangeOf(item, unit))
    .sort(([a], [b]) => a - b)) {
    const last = ranges.at(-1);
    if (last && range[0] < last[1]) last[1] = Math.max(last[1], range[1]);
    else ranges.push(range);
  }
  if (!isComplement) return ranges;
  const gaps = [...ranges, [Infinity]].map(([start = 0], i): Range => [ranges[i - 1]?.[1] ?? 0, start]);
  return gaps.filter(([start, end]) => start < end);
}

function cutBytes(line: string, ranges: Range[], glue: string): string {
  let kept = "";
  for (const [start, end] of ranges) {
    if (start >= line.length) break;
    kept += (kept && glue) + line.slice(start, end);
  }
  return kept;
}

function cutFields(line: string, ranges: Range[], delimiter: string, glue: string): string {
  let kept: string | undefined;
  let [field, at] = [0, 0];
  const skipTo = (wanted: number): void => {
    if (wanted === Infinity) at = line.length + 1;
    for (; field < wanted && at <= line.length; field++) at = line.indexOf(delimiter, at) + 1 || line.length + 1;
  };
  for (const [start, end] of ranges) {
    skipTo(start);
    if (at > line.length) break;
    const from = at;
    skipTo(end);
    const run = line.slice(from, at - 1);
    kept =
      (kept === undefined ? "" : kept + glue) +
      (glue === delimiter ? run : short(run).replaceAll(delimiter, () => glue));
  }
  return kept ?? "";
}

function checkOptions({ args }: Call): void {
  const lists = args.values("b", "c", "f").length;
  if (lists > 1) throw new ToolError("only one list may be specified");
  if (args.values("d").some((text) => bytesOf(text).length > 1))
    throw new ToolError("the delimiter must be a single character");
  if (lists === 0) throw new ToolError("you must specify a list of bytes, characters, or fields");
  if (args.has("f")) return;
  if (args.has("d")) throw new ToolError("an input delimiter may be specified only when operating on fields");
  if (args.has("s"))
    throw new ToolError("suppressing non-delimited lines makes sense\n\tonly when operating on fields");
}

export const cut: Tool = {
  usage: "OPTION... [FILE]...",
  options: [
    "-b, --bytes=LIST",
    "-c, --characters=LIST",
    "-d, --delimiter=DELIM",
    "-f, --fields=LIST",
    "-n",
    "--complement",
    "-s, --only-delimited",
    "--output-delimiter=STRING",
    "-z, --zero-terminated",
  ],
  notes: "As in GNU's, -c counts bytes.",
  async run(call) {
    checkOptions(call);
    const { args } = call;
    const [end, byFields, onlyDelimited] = [lineEndOf(call), args.has("f"), args.has("s")];
    const ranges = rangesOf(args.value("b", "c", "f") ?? "", byFields ? "field" : "position", args.has("complement"));
    const delimiter = bytesOf(args.value("d") ?? "\t") || "\0";
    const given = args.value("output-delimiter");
    const glue = given === undefined ? (byFields ? delimiter : "") : bytesOf(given) || "\0";
    const cutLine = (line: string): string => {
      if (!byFields) return cutBytes(line, ranges, glue) + end;
      if (line.includes(delimiter)) return cutFields(line, ranges, delimiter, glue) + end;
      return onlyDelimited ? "" : line + end;
    };
    await eachInput(call, async (file) => {
      if (!byFields || delimiter !== end) return mapLines(call, file, end, cutLine);
      // The lines are the fields, and the whole input is one record.
      const text = toLatin1(await call.readAll(file));
      if (!text.includes(end)) return send(call, text && cutLine(text));
      const isDropped = onlyDelimited && text.indexOf(end) === text.length - 1 && ranges[0]?.[0] !== 0;
      if (!isDropped)
        await send(call, cutFields(text.endsWith(end) ? text.slice(0, -1) : text, ranges, end, glue) + end);
    });
  },
};
