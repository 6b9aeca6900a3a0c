import type { Arguments } from "../../../process/src/arguments.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { timeOf } from "../../../process/src/files/file-info.ts";
import { quoteWord } from "../../../process/src/quoting.ts";
import { decodeText, fromLatin1 } from "../../../process/src/text.ts";
import { instantOf, parseDate, strftime, UTC, zoneOf } from "../../../process/src/time/index.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { linesOf, orFail, withInput } from "./streams.ts";
import { choiceOf, operandsOf } from "./values.ts";

const ISO_TIMES = { date: "", hours: "T%H%:z", minutes: "T%H:%M%:z", seconds: "T%T%:z", ns: "T%T,%N%:z" };
const RFC_TIMES = { date: "", seconds: " %T%:z", ns: " %T.%N%:z" };
const UNITS_PER_DATE = 10_000;

function formatOf(args: Arguments): string {
  const formats = args.given.flatMap(([key, value = "date"]) => {
    if (key === "I")
      return `%Y-%m-%d${ISO_TIMES[choiceOf(value, "--iso-8601", ["date", "hours", "minutes", "seconds", "ns"])]}`;
    if (key === "rfc-3339") return `%Y-%m-%d${RFC_TIMES[choiceOf(value, "--rfc-3339", ["date", "seconds", "ns"])]}`;
    return key === "R" ? "%a, %d %b %Y %T %z" : [];
  });
  const [operand] = operandsOf({ args }, 0, 1);
  if (operand?.startsWith("+")) formats.push(operand.slice(1));
  else if (operand !== undefined) {
    if (/^\d{8}/.test(operand) && !args.has("d", "f", "r")) throw new Refusal("this shell cannot set the clock");
    throw new ToolError(`invalid date ${quoteWord(operand)}`);
  }
  if (formats.length > 1) throw new ToolError("multiple output formats specified");
  return formats[0] ?? "%a %b %e %H:%M:%S %Z %Y";
}

export const date: Tool = {
  usage: "[OPTION]... [+FORMAT]",
  options: [
    "-d, --date=STRING",
    "-f, --file=DATEFILE",
    "-I, --iso-8601[=FMT]",
    "-R, --rfc-email, --rfc-2822, --rfc-822",
    "--rfc-3339=FMT",
    "-r, --reference=FILE",
    "-u, --utc, --universal, --uct",
  ],
  refused: ["--debug", "--resolution", "-s, --set"],
  notes: "The clock counts milliseconds.",
  async run(call) {
    const { args } = call;
    const format = formatOf(args);
    if (["d", "f", "r"].filter((key) => args.has(key)).length > 1) {
      throw new ToolError("the options to specify dates for printing are mutually exclusive");
    }
    const zone = args.has("u") ? UTC : zoneOf(call.process.env.get("TZ"));
    const [reference, list] = [args.value("r"), args.value("f")];
    const now =
      reference === undefined
        ? instantOf(Date.now())
        : timeOf(await orFail(reference, () => call.files.stat(call.path(reference))));
    const print = (text: string | undefined): void => {
      const time = text === undefined ? now : parseDate(text, now, zone);
      if (time) call.print(`${strftime(format, time, zone)}\n`);
      else call.fail(`invalid date ${quoteWord(text ?? "")}`);
    };
    if (list === undefined) return print(args.value("d"));
    await withInput(call, list, async (file) => {
      for await (const lines of linesOf(call, file, "\n")) {
        for (const line of lines) {
          print(decodeText(fromLatin1(line)));
          if (call.due(UNITS_PER_DATE + 100 * (line.length + format.length))) await call.rest();
        }
      }
    });
  },
};
