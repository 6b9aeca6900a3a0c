/** GNU's program `time`, which `command time` and `/usr/bin/time` reach. The bare word is the shell's own. */
import type { Arguments } from "../../../process/src/arguments.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { encodeText } from "../../../process/src/text.ts";
import { type Tool, type Tools, UNKNOWN } from "../../../process/src/tool.ts";
import { OWN_FAILURE, start } from "../system/start.ts";

const PORTABLE = "real %e\nuser %U\nsys %S";
const DIRECTIVE = /[%\\].?/gs;

function fieldsOf(command: string[], exitCode: number, ms: number): Record<string, string> {
  const hundredths = Math.floor(ms / 10);
  const two = (count: number): string => String(Math.floor(count)).padStart(2, "0");
  const [minutes, seconds] = [Math.floor(hundredths / 6000), two((hundredths / 100) % 60)];
  const short = `${minutes}:${seconds}.${two(hundredths % 100)}`;
  return {
    "%e": (hundredths / 100).toFixed(2),
    "%E": minutes < 60 ? short : `${Math.floor(minutes / 60)}:${two(minutes % 60)}:${seconds}`,
    "%U": "0.00",
    "%S": "0.00",
    "%C": command.join(" "),
    "%x": String(exitCode),
    "%%": "%",
    "\\n": "\n",
    "\\t": "\t",
    "\\\\": "\\",
  };
}

function formatOf(args: Arguments, fallback?: string): string {
  const format = args.last("p", "f") === "p" ? PORTABLE : (args.value("f") ?? fallback);
  const known = fieldsOf([], 0, 0);
  if (format === undefined || format.match(DIRECTIVE)?.some((directive) => !(directive in known)))
    throw new Refusal("this shell measures only the time that passes; use -p, or -f with %e");
  return format;
}

const time: Tool = {
  usage: "[OPTION]... COMMAND [ARG]...",
  options: ["-f, --format=FORMAT", "-p, --portability", "-o, --output=FILE", "-a, --append", "-q, --quiet"],
  refused: ["-v, --verbose", "-V", "-h"],
  notes: "It needs -p, or a format of %e, %E, %C, %x, %U and %S. Processor time shows as zero.",
  order: "first",
  failure: OWN_FAILURE,
  foresee({ args, runs }) {
    if (!args.value("f")?.includes(UNKNOWN)) formatOf(args);
    if (args.operands.length > 0) runs(args.operands);
  },
  async run(call) {
    const { args } = call;
    if (args.operands.length === 0) throw new ToolError("missing program to run");
    const format = formatOf(args, call.process.env.get("TIME"));
    const name = args.value("o");
    const file = name === undefined ? undefined : await call.open(name, args.has("a") ? "append" : "write");
    try {
      const began = Date.now();
      const exitCode = await start(call, args.operands);
      const fields = fieldsOf(args.operands, exitCode, Date.now() - began);
      const isSilent = exitCode === 0 || args.has("q") || format === PORTABLE;
      const remark = isSilent ? "" : `Command exited with non-zero status ${exitCode}\n`;
      const report = `${remark}${format.replace(DIRECTIVE, (directive) => fields[directive] ?? "")}\n`;
      if (file) await file.write(encodeText(report), call.process.signal);
      else call.print(report, 2);
      return exitCode;
    } finally {
      await file?.release();
    }
  },
};

export const TIMING_TOOLS: Tools = { time };
