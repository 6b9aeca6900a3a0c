/** Tools that only print something made from their arguments. */
import { encodeText } from "../../../process/src/text.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { lineEndOf } from "./streams.ts";
import { operandsOf } from "./values.ts";

const YES_BYTES = 8192;

/** A path of only slashes keeps one. */
function withoutEndSlashes(path: string): string {
  let end = path.length;
  while (end > 1 && path[end - 1] === "/") end--;
  return path.slice(0, end);
}

export const basename: Tool = {
  usage: "NAME [SUFFIX]",
  options: ["-a, --multiple", "-s, --suffix=SUFFIX", "-z, --zero"],
  order: "first",
  async run(call) {
    const isMany = call.args.has("a", "s");
    const operands = operandsOf(call, 1, isMany ? Infinity : 2);
    const suffix = isMany ? call.args.value("s") : operands[1];
    for (const path of (isMany ? operands : operands.slice(0, 1)).map(withoutEndSlashes)) {
      const name = path.slice(path.lastIndexOf("/") + 1) || path;
      call.print(
        (suffix && name !== suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name) + lineEndOf(call),
      );
    }
  },
};

export const dirname: Tool = {
  usage: "NAME...",
  options: ["-z, --zero"],
  async run(call) {
    for (const path of operandsOf(call, 1, Infinity).map(withoutEndSlashes)) {
      call.print((withoutEndSlashes(path.slice(0, path.lastIndexOf("/") + 1)) || ".") + lineEndOf(call));
    }
  },
};

export const yes: Tool = {
  usage: "[STRING]...",
  options: [],
  async run(call) {
    const line = `${call.args.operands.length > 0 ? call.args.operands.join(" ") : "y"}\n`;
    const bytes = encodeText(line.repeat(Math.ceil(YES_BYTES / line.length)));
    for (;;) {
      call.print(bytes);
      if (call.due(bytes.length)) await call.rest();
    }
  },
};
