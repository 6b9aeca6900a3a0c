import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { fromLatin1, toLatin1 } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { Batch, eachInput, firstBytes, inputsOf, isPipe, skipBytes } from "../streams.ts";
import { choiceOf, sizeOf, widthOf } from "../values.ts";
import { type Format, formatsOf } from "./od-formats.ts";

const SHORTHANDS: Record<string, string> = {
  a: "a",
  b: "o1",
  c: "c",
  d: "u2",
  D: "u4",
  F: "fD",
  O: "o4",
  X: "x4",
  f: "fF",
  i: "dI",
  l: "dL",
  o: "o2",
  s: "d2",
  x: "x2",
};
const UNITS_PER_BYTE = 20;
const RADIXES: Record<string, [radix: number, width: number]> = { d: [10, 7], o: [8, 7], x: [16, 6], n: [10, 0] };

/** Also in octal and hexadecimal, as in C. */
function byteCountOf(text: string, option: string): number {
  const decimal = text.replace(/^0x[\da-f]+|^0[0-7]+/i, (digits) => String(Number(digits.replace(/^0(?=\d)/, "0o"))));
  return sizeOf(/^0\d*[89]/.test(text) ? "" : decimal, `invalid ${option} argument`);
}

class Dump {
  private readonly formats: Format[];
  readonly lineSize: number;
  /** Every format is spread over this many columns, so that they line up. */
  private readonly columns: number;
  private readonly radix: [radix: number, width: number];
  private readonly isLittleEndian: boolean;
  private readonly showsRepeats: boolean;
  private previous = "";
  private isRepeating = false;

  constructor(
    call: Call,
    public offset: number,
  ) {
    const { args } = call;
    const formats = args.given.flatMap(([key, value = ""]) => formatsOf(key === "t" ? value : (SHORTHANDS[key] ?? "")));
    this.formats = formats.length > 0 ? formats : formatsOf("o2");
    const radix = RADIXES[(args.value("A") ?? "o").charAt(0)];
    if (!radix)
      throw new ToolError(`invalid output address radix '${args.value("A")}'; it must be one character from [doxn]`);
    this.radix = radix;
    this.isLittleEndian = choiceOf(args.value("endian") ?? "little", "--endian", ["big", "little"]) === "little";
    this.showsRepeats = args.has("v");
    const unit = Math.max(...this.formats.map(({ size }) => size));
    const wanted = args.has("w") ? widthOf(args.value("w") ?? "32", "invalid -w argument", 0) : 16;
    this.lineSize = wanted > 0 && wanted % unit === 0 ? wanted : unit;
    if (this.lineSize !== wanted) call.warn(`warning: invalid width ${wanted}; using ${unit} instead`);
    this.columns = Math.max(...this.formats.map(({ size, width }) => ((width + 1) * this.lineSize) / size));
  }

  get address(): string {
    const [radix, width] = this.radix;
    return width ? this.offset.toString(radix).padStart(width, "0") : "";
  }

  lines(block: string): string {
    let text = this.isRepeating ? "" : "*\n";
    this.isRepeating = block === this.previous && !this.showsRepeats;
    if (!this.isRepeating) {
      const bytes = fromLatin1(block.padEnd(this.lineSize, "\0"));
      const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      const indent = " ".repeat(this.radix[1]);
      text = this.formats
        .map((format, i) => `${i ? indent : this.address}${this.fields(format, view, block)}\n`)
        .join("");
    }
    this.previous = block;
    this.offset += block.length;
    return text;
  }

  private fields({ size, width, hasText, show }: Format, view: DataView, block: string): string {
    const count = this.lineSize / size;
    const spare = this.columns - width * count;
    let text = "";
    for (let at = 0, left = count; at < block.length; at += size, left--) {
      const gap = Math.floor((spare * left) / count) - Math.floor((spare * (left - 1)) / count);
      text += show(view, at, this.isLittleEndian).padStart(width + gap);
    }
    return hasText ? `${text.padEnd(this.columns)}  >${block.replace(/[^ -~]/g, ".")}<` : text;
  }
}

export const od: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-A, --address-radix=RADIX",
    "--endian=ORDER",
    "-j, --skip-bytes=BYTES",
    "-N, --read-bytes=BYTES",
    "-t, --format=TYPE",
    "-v, --output-duplicates",
    "-w, --width[=BYTES]",
    "-a",
    "-b",
    "-c",
    "-d",
    "-D",
    "-f",
    "-F, -e",
    "-i",
    "-l, -I, -L",
    "-O",
    "-X, -H",
    "--traditional",
    "-o, -B",
    "-s",
    "-x, -h",
  ],
  refused: ["-S, --strings"],
  async run(call) {
    const { args } = call;
    const isOffset = (args.operands.length === 2 ? /^\+?\d/ : /^\+\d/).test(args.operands.at(-1) ?? "");
    const isOld = args.operands.length <= 2 && !args.has("A", "j", "N", "t", "v", "w");
    if (args.has("traditional") ? isOffset || args.operands.length > 1 : isOffset && isOld) {
      throw new Refusal("this shell takes no offset as an operand: use -j");
    }
    let toSkip = byteCountOf(args.value("j") ?? "0", "-j");
    let toRead = args.has("N") ? byteCountOf(args.value("N") ?? "", "-N") : Infinity;
    const dump = new Dump(call, toSkip);
    const batch = new Batch(call);
    let held = "";
    let hasInput = false;
    for (const name of inputsOf(call)) {
      if (hasInput && toSkip === 0 && toRead === 0) break;
      const read = async (file: OpenFile): Promise<void> => {
        hasInput = true;
        // A seek in a device or a directory always succeeds.
        const isEndless = toSkip > 0 && !file.seekable && !(await isPipe(file));
        toSkip -= isEndless ? toSkip : await skipBytes(call, file, toSkip);
        for await (const bytes of firstBytes(call, file, toRead)) {
          toRead -= bytes.length;
          held += toLatin1(bytes);
          for (; held.length >= dump.lineSize; held = held.slice(dump.lineSize)) {
            const isFull = batch.add(dump.lines(held.slice(0, dump.lineSize)));
            if (isFull || call.due(UNITS_PER_BYTE * dump.lineSize)) await batch.send();
          }
          await batch.send();
        }
      };
      await eachInput(call, read, { names: [name] });
    }
    if (!hasInput) return;
    if (toSkip > 0) throw new ToolError("cannot skip past end of combined input");
    if (held) call.print(dump.lines(held));
    if (dump.address) call.print(`${dump.address}\n`);
  },
};
