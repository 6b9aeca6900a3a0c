import { isAscii, isUtf8 } from "node:buffer";
import { Refusal } from "../../../../process/src/errors.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { isByteLocale } from "../../../../process/src/locale.ts";
import { quoteName } from "../../../../process/src/quoting.ts";
import { toLatin1 } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { short } from "../characters.ts";
import { Batch, bytesOf, eachInput, namedInputsOf } from "../streams.ts";

/** A backward search may try the whole separator at each byte, and cannot rest. */
const MAX_STEPS = 50_000_000;

export const tac: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-b, --before", "-s, --separator=STRING"],
  refused: ["-r, --regex"],
  run(call) {
    const separator = bytesOf(call.args.value("s") ?? "\n") || "\0";
    const kept = call.args.has("b") ? 0 : separator.length;
    const batch = new Batch(call);
    const reverse = async (file: OpenFile): Promise<void> => {
      const text = toLatin1(await call.readAll(file));
      if (text.length * (separator.length - 1) > MAX_STEPS)
        throw new Refusal("the input is too large for this shell with so long a separator");
      let end = text.length;
      for (let at = end; at >= separator.length; end = at + kept) {
        at = text.lastIndexOf(separator, at - separator.length);
        if (at < 0) break;
        if (batch.add(text.slice(at + kept, end))) await batch.send();
      }
      batch.add(text.slice(0, end));
      await batch.send();
    };
    return eachInput(call, reverse, { cannotOpen: (name) => `failed to open ${quoteName(name)} for reading` });
  },
};

/** Reverses each line's bytes, and then those of each character again. */
function reverseLines(bytes: Uint8Array): Uint8Array {
  const reversed = new Uint8Array(bytes);
  for (let start = 0; start < bytes.length; ) {
    const found = bytes.indexOf(10, start);
    const end = found < 0 ? bytes.length : found;
    reversed.subarray(start, end).reverse();
    start = end + 1;
  }
  for (let at = isAscii(bytes) ? bytes.length : 0, start = 0; at < bytes.length; at++) {
    const byte = reversed[at] ?? 0;
    if (byte >= 0xc0) reversed.subarray(start, at + 1).reverse();
    if (byte >= 0xc0 || byte < 0x80) start = at + 1;
  }
  return reversed;
}

export const rev: Tool = {
  usage: "[FILE]...",
  options: [],
  refused: ["-h", "-V"],
  notes: "Input with a NUL, or that is not text in the locale, is refused.",
  run(call) {
    const isText = isByteLocale(call.process.env) ? isAscii : isUtf8;
    const reverse = async (file: OpenFile): Promise<void> => {
      for await (const bytes of call.wholeLines(file)) {
        if (!isText(bytes) || bytes.includes(0)) throw new Refusal("this shell reverses only text");
        call.print(reverseLines(short(bytes)));
        if (call.due(4 * bytes.length)) await call.rest();
      }
    };
    return eachInput(call, reverse, { names: namedInputsOf(call), cannotOpen: (name) => `cannot open ${name}` });
  },
};
