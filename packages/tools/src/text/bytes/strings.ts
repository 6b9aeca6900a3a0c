import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { toLatin1 } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { Batch, bytesOf, eachInput } from "../streams.ts";
import { digitsAs, widthOf } from "../values.ts";

const RADIXES: Record<string, number> = { o: 8, d: 10, x: 16 };

export const strings: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-a, --all",
    "-f, --print-file-name",
    "-n, --bytes=NUMBER",
    "-t, --radix=RADIX",
    "-o",
    "-e, --encoding=s|S",
    "-w, --include-all-whitespace",
    "-s, --output-separator=STRING",
  ],
  refused: ["-d, --data", "-T, --target", "-U, --unicode", "-h, -H", "-v, -V"],
  prepare: digitsAs("-n", "ns"),
  run(call) {
    const { args } = call;
    if (args.operands.includes("-")) throw new Refusal("this shell has no option -: use -a");
    const least = widthOf(args.value("n") ?? "4", "invalid minimum string length");
    const radix = args.has("t", "o") ? RADIXES[args.value("t", "o") ?? "o"] : 0;
    if (radix === undefined) throw new ToolError("the radix must be o, d or x");
    const encoding = args.value("e") ?? "s";
    if (encoding !== "s" && encoding !== "S") throw new Refusal("this shell finds only strings of single bytes");
    const members = ` -~${args.has("w") ? "\t-\r" : "\t"}${encoding === "S" ? "\x80-\xff" : ""}`;
    const runs = new RegExp(`([${members}]+)|[^${members}]+`, "g");
    const separator = bytesOf(args.value("s") ?? "\n");
    const batch = new Batch(call);
    return eachInput(call, async (file, name) => {
      const label = args.has("f") ? `${name === "-" ? "{standard input}" : bytesOf(name)}: ` : "";
      // The start of a run is held until it is long enough to be shown.
      let [held, length, offset] = ["", 0, 0];
      for await (const bytes of call.pieces(file)) {
        for (const [text, printable] of toLatin1(bytes).matchAll(runs)) {
          let shown = "";
          if (!printable) shown = length >= least ? separator : "";
          else if (length >= least) shown = text;
          else if (length + text.length >= least) {
            shown = label + (radix ? `${(offset - length).toString(radix).padStart(7)} ` : "") + held + text;
          }
          length = printable ? length + text.length : 0;
          held = printable && length < least ? held + text : "";
          offset += text.length;
          if (batch.add(shown)) await batch.send();
        }
        await batch.send();
      }
      if (length >= least) batch.add(separator);
      await batch.send();
    });
  },
};
