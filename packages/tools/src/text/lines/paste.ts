import { ToolError } from "../../../../process/src/errors.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { bytesOf, eachInput, inputsOf, lineEndOf, mapLines, withReaders } from "../streams.ts";

const ESCAPES: Record<string, string> = { 0: "", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

function delimitersOf(list: string): string[] {
  return (bytesOf(list).match(/\\?./gs) ?? [""]).map((item) => {
    if (item === "\\") throw new ToolError(`delimiter list ends with an unescaped backslash: ${list}`);
    return item.length < 2 ? item : (ESCAPES[item.charAt(1)] ?? item.charAt(1));
  });
}

export const paste: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-d, --delimiters=LIST", "-s, --serial", "-z, --zero-terminated"],
  run(call) {
    const delimiters = delimitersOf(call.args.value("d") ?? "\t");
    const before = (field: number): string => (field > 0 ? (delimiters[(field - 1) % delimiters.length] ?? "") : "");
    const end = lineEndOf(call);
    if (call.args.has("s")) {
      return eachInput(call, async (file) => {
        let field = 0;
        await mapLines(call, file, end, (line) => before(field++) + line).finally(() => call.print(end));
      });
    }
    return withReaders(call, inputsOf(call), async (readers, output) => {
      for (;;) {
        let [row, hasLine] = ["", false];
        for (const [field, reader] of readers.entries()) {
          const line = reader.take() ?? (await reader.next());
          hasLine ||= line !== undefined;
          row += before(field) + (line ?? "");
        }
        if (!hasLine) return;
        if (output.add(row + end)) await output.send();
      }
    });
  },
};
