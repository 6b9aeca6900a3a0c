import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { ifPresent } from "../../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { quoteName } from "../../../../process/src/quoting.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { separatorOf } from "../sort/keys.ts";
import { orFail, withInput } from "../streams.ts";
import { countOf, digitsAs, invalid, operandsOf, sizeOf, widthOf } from "../values.ts";
import { findEnds } from "./head-tail.ts";

const UNITS_PER_FILE = 20_000;

/** The names of the pieces. With no length given, a suffix grows before it runs out: `yz` is followed by `zaaa`. */
function* namesOf({ args }: Call, prefix: string, total: number): Generator<string, void> {
  const kind = args.last("d", "numeric-suffixes", "x", "hex-suffixes");
  const radix = !kind ? 26 : kind === "d" || kind === "numeric-suffixes" ? 10 : 16;
  const from = args.values("numeric-suffixes", "hex-suffixes").at(-1);
  if (from !== undefined && (radix === 16 || !/^\d{1,15}$/.test(from)))
    throw new Refusal("this shell starts suffixes only from a decimal number");
  const ending = args.value("additional-suffix") ?? "";
  if (ending.includes("/")) throw new ToolError(`invalid suffix ‘${ending}’, contains directory separator`);
  const given = widthOf(args.value("a") ?? "0", "invalid suffix length", 0);
  let number = Number(from ?? 0);
  const needed = total ? (total - 1 + (number < total ? number : 0)).toString(radix).length : 0;
  if (given && given < needed) throw new ToolError(`the suffix length needs to be at least ${needed}`);
  const grows = !given && !total && from === undefined;
  const spell = (digits: string): string =>
    radix === 26 ? digits.replace(/./g, (digit) => String.fromCharCode(97 + Number.parseInt(digit, 26))) : digits;
  for (let [stem, length] = [prefix, given || Math.max(needed, 2)]; number < radix ** length; number++) {
    if (grows && number === (radix - 1) * radix ** (length - 1)) {
      [stem, length, number] = [stem + spell((radix - 1).toString(radix)), length + 1, 0];
    }
    yield stem + spell(number.toString(radix).padStart(length, "0")) + ending;
  }
}

class Pieces {
  private current: [file: OpenFile, name: string] | undefined;

  constructor(
    private readonly call: Call,
    private readonly input: OpenFile,
    private readonly names: Iterator<string, void>,
  ) {}

  /** Adds to the current piece, or starts the next. */
  async write(bytes: Uint8Array): Promise<void> {
    this.current ??= await this.open();
    const [file, name] = this.current;
    await orFail(name, () => file.write(bytes, this.call.process.signal));
  }

  async end(): Promise<void> {
    const [file, name = ""] = this.current ?? [];
    this.current = undefined;
    if (file) await orFail(name, () => file.release());
  }

  private async open(): Promise<[OpenFile, string]> {
    const { call } = this;
    if (call.due(UNITS_PER_FILE)) await call.rest();
    const name = this.names.next().value;
    if (!name) throw new ToolError("output file suffixes exhausted");
    if (call.args.has("verbose")) call.print(`creating file ${quoteName(name)}\n`);
    const [from, to] = [await this.input.identity(), await ifPresent(call.files.stat(call.path(name)))];
    if (from.dev === to?.dev && from.ino === to.ino)
      throw new ToolError(`${quoteName(name)} would overwrite input; aborting`);
    return [await orFail(name, () => call.open(name === "-" ? "./-" : name, "write")), name];
  }
}

/** Pieces of `count` lines, or of so many bytes where there is no `end`. */
async function splitEvery(call: Call, file: OpenFile, pieces: Pieces, count: number, end?: number): Promise<void> {
  let left = count;
  for await (let bytes of call.pieces(file)) {
    while (bytes.length > 0) {
      const [found, offset] = end === undefined ? [Math.min(left, bytes.length), left] : findEnds(bytes, end, left);
      left -= found;
      const size = left > 0 ? bytes.length : offset;
      await pieces.write(bytes.subarray(0, size));
      bytes = bytes.subarray(size);
      if (left > 0) continue;
      await pieces.end();
      left = count;
    }
  }
}

function* wholeLinesUpTo(bytes: Uint8Array, most: number, end: number): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; ) {
    const window = bytes.subarray(at, at + most);
    const size = window.length < most ? window.length : window.lastIndexOf(end) + 1 || most;
    yield window.subarray(0, size);
    at += size;
  }
}

/** The last piece gets what is left over. With an `end`, a piece goes on to the end of its last line. */
function* evenPieces(bytes: Uint8Array, total: number, end?: number): Generator<Uint8Array> {
  const size = Math.max(Math.floor(bytes.length / total), 1);
  for (let [number, at] = [1, 0]; number <= total; number++) {
    let next = number === total ? bytes.length : Math.max(number * size, at);
    if (end !== undefined && next > at) next = bytes.indexOf(end, next - 1) + 1 || bytes.length;
    yield bytes.subarray(at, next);
    at = next;
  }
}

export const split: Tool = {
  usage: "[OPTION]... [FILE [PREFIX]]",
  options: [
    "-a, --suffix-length=N",
    "--additional-suffix=SUFFIX",
    "-b, --bytes=SIZE",
    "-C, --line-bytes=SIZE",
    "-d",
    "--numeric-suffixes[=FROM]",
    "-x",
    "--hex-suffixes[=FROM]",
    "-e, --elide-empty-files",
    "-l, --lines=NUMBER",
    "-n, --number=CHUNKS",
    "-t, --separator=SEP",
    "--verbose",
  ],
  refused: ["--filter", "-u, --unbuffered"],
  notes: "-n takes N or l/N.",
  prepare: digitsAs("-l", "abCln"),
  async run(call) {
    const { args } = call;
    const [input = "-", prefix = "x"] = operandsOf(call, 0, 2);
    const [value = "1000", other] = args.values("b", "C", "l", "n");
    if (other !== undefined) throw new ToolError("cannot split in more than one way");
    const way = args.last("b", "C", "l", "n") ?? "l";
    if (way === "n" && /^r\/|\d\//.test(value)) throw new Refusal("this shell takes only N and l/N after -n");
    const count =
      way === "n"
        ? countOf(value.replace(/^l\//, ""), "invalid number of chunks", 1)
        : way === "l"
          ? countOf(value, "invalid number of lines", 1)
          : sizeOf(value, "invalid number of bytes", 1);
    const end = (separatorOf(args) ?? "\n").charCodeAt(0);
    if (Number.isNaN(end)) throw invalid("empty record separator", "");
    await withInput(call, input, async (file) => {
      if (way === "n" && !file.seekable) throw new ToolError(`${input}: cannot determine file size`);
      const pieces = new Pieces(call, file, namesOf(call, prefix, way === "n" ? count : 0));
      try {
        if (way === "l" || way === "b")
          return await splitEvery(call, file, pieces, count, way === "l" ? end : undefined);
        const bytes = await call.readAll(file);

        for (const piece of way === "C"
          ? wholeLinesUpTo(bytes, count, end)
          : evenPieces(bytes, count, value.startsWith("l") ? end : undefined)) {
          if (piece.length > 0 || !args.has("e")) await pieces.write(piece);
          await pieces.end();
          if (call.due(100)) await call.rest();
        }
      } finally {
        await pieces.end();
      }
    });
  },
};
