import { Buffer } from "node:buffer";
import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { toLatin1 } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { mapPieces, withInput } from "../streams.ts";
import { countOf, operandsOf } from "../values.ts";

async function encode(call: Call, file: OpenFile, width: number): Promise<void> {
  let [held, column] = ["", 0];
  const wrapped = (latin1: string): string => {
    const text = btoa(latin1);
    if (width === 0) return text;
    let lines = "";
    for (let at = 0; at < text.length; ) {
      const part = text.slice(at, at + width - column);
      at += part.length;
      column = (column + part.length) % width;
      lines += column ? part : `${part}\n`;
    }
    return lines;
  };
  const convert = (piece: string): string => {
    const text = held + piece;
    held = text.slice(text.length - (text.length % 3));
    return wrapped(text.slice(0, text.length - held.length));
  };
  await mapPieces(call, file, convert, 32_768);
  call.print(wrapped(held) + (column ? "\n" : ""));
}

/** Prints what can be decoded before it complains. Another encoded text may follow the padding. */
async function decode(call: Call, file: OpenFile): Promise<void> {
  const ignored = call.args.has("i") ? /[^A-Za-z0-9+/=]+/g : /\n/g;
  const part = /([A-Za-z0-9+/]*)(={0,2})/y;
  let held = "";
  const print = (digits: string): void => call.print(Buffer.from(digits, "base64"));
  const fail = (): never => {
    print(/^[A-Za-z0-9+/]*/.exec(held)?.[0] ?? "");
    throw new ToolError("invalid input");
  };
  for await (const bytes of call.pieces(file)) {
    const text = held + toLatin1(bytes).replace(ignored, "");
    let at = 0;
    for (let size = 1; size > 0; at += size) {
      part.lastIndex = at;
      const [, digits = "", padding = ""] = part.exec(text) ?? [];
      const odd = digits.length % 4;
      size = odd + padding.length >= 4 && odd > 1 ? digits.length + 4 - odd : digits.length - odd;
      print(text.slice(at, at + size));
      if (call.due(50)) await call.rest();
    }
    held = text.slice(at);
    if (held.length >= 4) fail();
  }
  if (held) fail();
}

export const base64: Tool = {
  usage: "[OPTION]... [FILE]",
  options: ["-d, --decode", "-i, --ignore-garbage", "-w, --wrap=COLS"],
  run(call) {
    const width = countOf(call.args.value("w") ?? "76", "invalid wrap size");
    const [name = "-"] = operandsOf(call, 0, 1);
    return withInput(call, name, (file) => (call.args.has("d") ? decode(call, file) : encode(call, file, width)));
  },
};
