/** `truncate` and `sync`. */

import { ToolError } from "../../../process/src/errors.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { quoteName } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { invalid, sizeOf } from "../text/values.ts";
import { BLOCK_BYTES } from "./attributes.ts";
import { orExit, statOperand, step } from "./operands.ts";

const RESIZES: Record<string, (size: number, amount: number) => number> = {
  "": (_, amount) => amount,
  "+": (size, amount) => size + amount,
  "-": (size, amount) => Math.max(0, size - amount),
  "<": Math.min,
  ">": Math.max,
  "/": (size, amount) => size - (size % amount),
  "%": (size, amount) => Math.ceil(size / amount) * amount,
};

export const truncate: Tool = {
  usage: "OPTION... FILE...",
  options: ["-c, --no-create", "-o, --io-blocks", "-r, --reference=FILE", "-s, --size=SIZE"],
  async run(call) {
    const { args } = call;
    const reference = args.value("r");
    const [, sign = "", text = ""] = /^\s*([-+<>/%]?)\s*(.*)$/s.exec(args.value("s") ?? "+0") ?? [];
    if (/^\+|b$/.test(text)) throw invalid("Invalid number", text);
    const amount =
      sizeOf(
        text.replace(/[gt]/, (unit) => unit.toUpperCase()),
        "Invalid number",
      ) * (args.has("o") ? BLOCK_BYTES : 1);
    if (amount === 0 && (sign === "/" || sign === "%")) throw new ToolError("division by zero");
    if (!args.has("r", "s")) throw new ToolError("you must specify either ‘--size’ or ‘--reference’");
    if (args.has("r") && sign === "") throw new ToolError("you must specify a relative ‘--size’ with ‘--reference’");
    if (args.has("o") && !args.has("s")) throw new ToolError("‘--io-blocks’ was specified but ‘--size’ was not");
    if (args.operands.length === 0) throw new ToolError("missing file operand");
    const model =
      reference === undefined
        ? undefined
        : await orExit(`cannot stat ${quoteName(reference)}`, statOperand(call, reference, true));
    for (const name of args.operands) {
      await step(call);
      if (args.has("c") && !(await ifPresent(statOperand(call, name, true)))) continue;
      const file = await call.attempt(`cannot open ${quoteName(name)} for writing`, () => call.open(name, "append"));
      if (!file) continue;
      const size = RESIZES[sign]?.((model ?? (await file.identity())).size, amount) ?? 0;
      await call.attempt(`failed to truncate ${quoteName(name)} at ${size} bytes`, () =>
        file.truncate(size).finally(() => file.release()),
      );
    }
  },
};

export const sync: Tool = {
  usage: "[OPTION] [FILE]...",
  options: ["-d, --data", "-f, --file-system"],
  async run(call) {
    const { args } = call;
    if (args.has("d") && args.has("f")) throw new ToolError("cannot specify both --data and --file-system");
    if (args.has("d") && args.operands.length === 0) throw new ToolError("--data needs at least one argument");
    await call.files.sync();
    for (const name of args.operands) {
      await step(call);
      await call.attempt(`error opening ${quoteName(name)}`, () => statOperand(call, name, true));
    }
  },
};
