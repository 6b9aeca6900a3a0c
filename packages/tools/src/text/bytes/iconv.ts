import type { Arguments } from "../../../../process/src/arguments.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { tooLarge } from "../../../../process/src/files/capture.ts";
import { isByteLocale } from "../../../../process/src/locale.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { type Tool, UNKNOWN } from "../../../../process/src/tool.ts";
import { inputsOf, withOutput } from "../streams.ts";
import { charsetOf, ILLEGAL, INCOMPLETE, transliterate } from "./charsets.ts";

const PIECE = 16_384;

function conversionOf(args: Arguments, usual: string) {
  const [from] = (args.value("f") ?? "").split("//");
  const [to, ...suffixes] = (args.value("t") ?? "").toUpperCase().split(/\/\/|,/);
  const odd = suffixes.find((suffix) => !["", "IGNORE", "TRANSLIT"].includes(suffix));
  if (odd) throw new Refusal(`this shell does not have //${odd}`);
  return { from: charsetOf(from || usual), to: charsetOf(to || usual), suffixes };
}

/** Adds one input to `output`. Resolves to false if the tool must stop. */
async function convert(call: Call, bytes: Uint8Array, output: Uint8Array[]): Promise<boolean> {
  const isBytes = isByteLocale(call.process.env);
  const { from, to, suffixes } = conversionOf(call.args, isBytes ? "ASCII" : "UTF-8");
  const [skips, transliterates] = [call.args.has("c") || suffixes.includes("IGNORE"), suffixes.includes("TRANSLIT")];
  let size = output.reduce((sum, piece) => sum + piece.length, 0);
  const sizeBefore = size;
  let pending: number[] = [];
  let complaint: string | undefined;
  let hasSkipped = false;
  for (let at = 0; at < bytes.length && !complaint; ) {
    const [point, length] = from.read(bytes, at);
    if (point === INCOMPLETE) complaint = "incomplete character or shift sequence at end of buffer";
    else if (point === ILLEGAL || (point !== undefined && !to.write(point, pending))) {
      if (point !== ILLEGAL && transliterates) {
        if (isBytes) throw new Refusal("this shell transliterates only in the locale C.UTF-8");
        for (const character of transliterate(point)) to.write(character.charCodeAt(0), pending);
      } else if (skips) hasSkipped = true;
      else complaint = `illegal input sequence at position ${at}`;
    }
    at += length;
    if (pending.length >= PIECE) {
      size += pending.length;
      if (size > MAX_DATA_BYTES) throw tooLarge("the output");
      output.push(Uint8Array.from(pending));
      pending = [];
    }
    if (call.due(5)) await call.rest();
  }
  output.push(Uint8Array.from(pending));
  if (hasSkipped && !call.args.has("c")) complaint ??= `illegal input sequence at position ${bytes.length}`;
  if (complaint) call.fail(complaint);
  // With -c, the real tool fails in silence when nothing at all is left of an input.
  if (hasSkipped && size + pending.length === sizeBefore) call.exitCode = 1;
  return !complaint;
}

export const iconv: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: ["-f, --from-code=NAME", "-t, --to-code=NAME", "-c", "-o, --output=FILE", "-s, --silent"],
  refused: ["-l, --list", "--verbose", "--usage", "-V", "-?"],
  notes:
    "Encodings: UTF-8, UTF-16, UTF-32, ASCII, ISO-8859-1, 2, 4, 5, 7, 13 and 15, Windows-1250, 1251, 1252 and 1257, and KOI8-R. //TRANSLIT knows Latin letters and common punctuation.",
  foresee({ args }) {
    if (!args.values("f", "t").some((name) => name.includes(UNKNOWN))) conversionOf(args, "UTF-8");
  },
  async run(call) {
    conversionOf(call.args, "UTF-8");
    // All is converted first, so that a refusal comes before any output.
    const output: Uint8Array[] = [];
    for (const name of inputsOf(call)) {
      const bytes = await call.attempt(`cannot open input file \`${name}'`, () => call.readAll(name));
      if (bytes && !(await convert(call, bytes, output))) break;
    }
    const target = call.args.value("o");
    if (output.every((piece) => piece.length === 0)) return;
    await withOutput(call, target === "-" ? undefined : target, async (to) => {
      for (const piece of output) {
        to.print(piece);
        if (to.due(piece.length)) await to.rest();
      }
    });
  },
};
