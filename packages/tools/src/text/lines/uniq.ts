import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { skipFields, upperCase } from "../characters.ts";
import { lineEndOf, mapLines, printBytes, withInput, withOutput } from "../streams.ts";
import { choiceOf, countOf, digitsAs, operandsOf } from "../values.ts";

function keyReader({ args }: Call): (line: string) => string {
  const fields = countOf(args.value("f") ?? "0", "invalid number of fields to skip");
  const skipped = countOf(args.value("s") ?? "0", "invalid number of bytes to skip");
  const width = args.has("w") ? countOf(args.value("w") ?? "", "invalid number of bytes to compare") : Infinity;
  const ignoresCase = args.has("i");
  return (line) => {
    const start = skipFields(line, fields) + skipped;
    return ignoresCase ? upperCase(line.slice(start, start + width)) : line.slice(start, start + width);
  };
}

/** Gives what to print for each line, and for the end of the input. */
type Filter = (line: string | undefined, isRepeat: boolean) => string;

function groupFilter(method: string, end: string): Filter {
  let hasLines = false;
  return (line, isRepeat) => {
    if (line === undefined) return hasLines && (method === "append" || method === "both") ? end : "";
    const hasGap = !isRepeat && (hasLines || method === "prepend" || method === "both");
    hasLines = true;
    return (hasGap ? end : "") + line + end;
  };
}

function repeatFilter({ args }: Call, end: string): Filter {
  const showsAll = args.has("D", "all-repeated");
  const method = choiceOf(args.value("D", "all-repeated") ?? "none", "--all-repeated", ["none", "prepend", "separate"]);
  const [counts, showsSingle, showsRepeated] = [args.has("c"), !showsAll && !args.has("d"), !args.has("u")];
  if (showsAll && counts) throw new ToolError("printing all duplicated lines and repeat counts is meaningless");
  let held: string | undefined;
  let count = 1;
  let gap = method === "prepend" ? end : "";
  return (line, isRepeat) => {
    let shown = "";
    if (isRepeat) {
      if (showsAll) [shown, held] = [(count === 1 ? gap : "") + held + end, line];
      if (method === "separate") gap = end;
      count++;
      return shown;
    }
    if (held !== undefined && (count === 1 ? showsSingle : showsRepeated)) {
      shown = (counts ? `${String(count).padStart(7)} ` : "") + held + end;
    }
    [held, count] = [line, 1];
    return shown;
  };
}

function filterOf(call: Call, end: string): Filter {
  const { args } = call;
  if (!args.has("group")) return repeatFilter(call, end);
  if (args.has("c", "d", "D", "all-repeated", "u"))
    throw new ToolError("--group is mutually exclusive with -c/-d/-D/-u");
  return groupFilter(
    choiceOf(args.value("group") ?? "separate", "--group", ["separate", "prepend", "append", "both"]),
    end,
  );
}

export const uniq: Tool = {
  usage: "[OPTION]... [INPUT [OUTPUT]]",
  options: [
    "-c, --count",
    "-d, --repeated",
    "-D",
    "--all-repeated[=METHOD]",
    "-f, --skip-fields=N",
    "--group[=METHOD]",
    "-i, --ignore-case",
    "-s, --skip-chars=N",
    "-u, --unique",
    "-z, --zero-terminated",
    "-w, --check-chars=N",
  ],
  prepare: digitsAs("-f", "fsw"),
  async run(call) {
    if (call.args.operands.some((name) => /^\+\d+$/.test(name))) throw new Refusal("this shell has no +N: use -s N");
    const [input = "-", output = "-"] = operandsOf(call, 0, 2);
    const end = lineEndOf(call);
    const [keyOf, filter] = [keyReader(call), filterOf(call, end)];
    let previous: string | undefined;
    await withInput(call, input, (file) =>
      withOutput(call, output === "-" ? undefined : output, async (to) => {
        await mapLines(to, file, end, (line) => {
          const key = keyOf(line);
          const isRepeat = key === previous;
          previous = key;
          return filter(line, isRepeat);
        });
        printBytes(to, filter(undefined, false));
      }),
    );
  },
};
