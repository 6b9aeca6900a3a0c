import type { OpenFile } from "../../../process/src/files/open-file.ts";
import { quoteIfNeeded } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";

export const tee: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-a, --append", "-i, --ignore-interrupts"],
  refused: ["-p", "--output-error"],
  async run(call) {
    const copies: { file: OpenFile; name: string; isWorking: boolean }[] = [];
    try {
      for (const operand of call.args.operands) {
        const name = quoteIfNeeded(operand);
        const file = await call.attempt(name, () => call.open(operand, call.args.has("a") ? "append" : "write"));
        if (file) copies.push({ file, name, isWorking: true });
      }
      for await (const bytes of call.pieces("-")) {
        call.print(bytes);
        // A copy may go to the same place, as with `tee /dev/stdout`.
        await call.flush();
        for (const copy of copies) {
          // After a failure nothing more is written to that file, which would leave a gap in it.
          const write = (): Promise<boolean> => copy.file.write(bytes, call.process.signal).then(() => true);
          copy.isWorking &&= (await call.attempt(copy.name, write)) ?? false;
        }
      }
    } finally {
      for (const { file, name } of copies) await call.attempt(name, () => file.release());
    }
  },
};
