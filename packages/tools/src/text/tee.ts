import type { OpenFile } from "../../../process/src/files/open-file.ts";
import type { Tool } from "../../../process/src/tool.ts";

export const tee: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-a, --append", "-i, --ignore-interrupts"],
  refused: ["-p", "--output-error"],
  async run(call) {
    const copies = new Map<OpenFile, string>();
    try {
      for (const name of call.args.operands) {
        const file = await call.attempt(name, () => call.open(name, call.args.has("a") ? "append" : "write"));
        if (file) copies.set(file, name);
      }
      for await (const bytes of call.pieces("-")) {
        call.print(bytes);
        for (const [file, name] of copies) await call.attempt(name, () => file.write(bytes, call.process.signal));
      }
    } finally {
      for (const [file, name] of copies) await call.attempt(name, () => file.release());
    }
  },
};
