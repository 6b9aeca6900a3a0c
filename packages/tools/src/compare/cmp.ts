import { Buffer } from "node:buffer";
import { isFile } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { NO_BYTES, type OpenFile } from "../../../process/src/files/open-file.ts";
import type { Tool } from "../../../process/src/tool.ts";

const NEWLINE = 10;
/** The digits of the largest offset in a file. */
const WIDEST_OFFSET = 19;

function parseSize(text: string, option: string): number {
  const [, digits, prefix, unit] =
    /^\s*\+?(0[xX][\da-fA-F]+|0[0-7]*|[1-9]\d*)?(?:([kKMGTPE])(B|iB)?)?$/.exec(text) ?? [];
  if (!digits && !prefix) throw new ToolError(`invalid --${option} value '${text}'`);
  const count = /^0\d/.test(digits ?? "") ? Number.parseInt(digits ?? "", 8) : Number(digits ?? 1);
  return count * (unit === "B" ? 1000 : 1024) ** (prefix ? "KMGTPE".indexOf(prefix.toUpperCase()) + 1 : 0);
}

const octal = (byte: number): string => byte.toString(8).padStart(3);

function visible(byte: number): string {
  if (byte >= 128) return `M-${visible(byte - 128)}`;
  return byte < 32 || byte === 127 ? `^${String.fromCharCode(byte ^ 64)}` : String.fromCharCode(byte);
}

class Input {
  bytes = NO_BYTES;

  constructor(
    readonly name: string,
    readonly file: OpenFile,
    public skip: number,
  ) {}

  /** Leaves `bytes` empty only at the end. */
  async fill(call: Call): Promise<void> {
    while (this.bytes.length === 0) {
      const piece = await call.read(this.file);
      if (piece.length === 0) return;
      this.bytes = piece.subarray(Math.min(this.skip, piece.length));
      this.skip -= piece.length - this.bytes.length;
    }
  }
}

async function compare(call: Call, left: Input, right: Input, limit: number): Promise<number> {
  const [listing, showBytes, silent] = [call.args.has("l"), call.args.has("b"), call.args.has("s")];
  let longest = limit;
  for (const { file, skip } of listing ? [left, right] : []) {
    const info = await file.info();
    if (isFile(info)) longest = Math.min(longest, Math.max(0, info.size - skip));
  }
  const width = longest > Number.MAX_SAFE_INTEGER ? WIDEST_OFFSET : String(longest).length;
  let [done, lines, atLineStart, exitCode] = [0, 0, true, 0];
  while (done < limit) {
    await left.fill(call);
    await right.fill(call);
    const size = Math.min(left.bytes.length, right.bytes.length, limit - done);
    if (size === 0) {
      if (left.bytes.length === right.bytes.length) break;
      const line = listing ? "" : atLineStart ? `, line ${lines}` : `, in line ${lines + 1}`;
      const where = done === 0 ? "which is empty" : `after byte ${done}${line}`;
      if (!silent) call.warn(`EOF on ${(left.bytes.length === 0 ? left : right).name} ${where}`);
      return 1;
    }
    const same = Buffer.compare(left.bytes.subarray(0, size), right.bytes.subarray(0, size)) === 0;
    if (!same && silent) return 1;
    for (let at = 0; at < size && !(same && (listing || silent)); at++) {
      const a = left.bytes[at] ?? 0;
      const b = right.bytes[at] ?? 0;
      if (a === NEWLINE && b === NEWLINE) lines++;
      if (a === b) continue;
      exitCode = 1;
      const shown = `${octal(a)} ${visible(a).padEnd(listing ? 4 : 0)} ${octal(b)} ${visible(b)}`;
      if (!listing) {
        const locale = ["LC_ALL", "LC_MESSAGES", "LANG"].map((name) => call.process.env.get(name)).find(Boolean);
        const unit = showBytes || /^C\.utf-?8$/i.test(locale ?? "") ? "byte" : "char";
        const place = `${unit} ${done + at + 1}, line ${lines + 1}`;
        call.print(`${left.name} ${right.name} differ: ${place}${showBytes ? ` is ${shown}` : ""}\n`);
        return 1;
      }
      call.print(`${String(done + at + 1).padStart(width)} ${showBytes ? shown : `${octal(a)} ${octal(b)}`}\n`);
      if (call.due(50)) await call.rest();
    }
    atLineStart = left.bytes[size - 1] === NEWLINE;
    for (const input of [left, right]) input.bytes = input.bytes.subarray(size);
    done += size;
  }
  return exitCode;
}

export const cmp: Tool = {
  usage: "[OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]",
  options: [
    "-b, -c, --print-bytes, --print-chars",
    "-i, --ignore-initial=SKIP",
    "-l, --verbose",
    "-n, --bytes=LIMIT",
    "-s, --quiet, --silent",
  ],
  refused: ["-v, --version"],
  failure: 2,
  async run(call) {
    const { args } = call;
    if (args.has("l") && args.has("s")) throw new ToolError("options -l and -s are incompatible");
    const [first, second = "-", skipFirst = "0", skipSecond = "0", extra] = args.operands;
    if (first === undefined) throw new ToolError(`missing operand after '${call.process.argv.at(-1)}'`);
    if (extra !== undefined) throw new ToolError(`extra operand '${extra}'`);
    const pairs = args.values("i").map((value) => /^([^:]*)(?::(.*))?$/s.exec(value)?.slice(1) ?? []);
    const [a = 0, b = 0] = [skipFirst, skipSecond].map((operand, side) =>
      Math.max(
        ...[operand, ...pairs.map((pair) => pair[side] ?? pair[0] ?? "")].map((n) => parseSize(n, "ignore-initial")),
      ),
    );
    const limit = Math.min(...args.values("n").map((value) => parseSize(value, "bytes")));
    const opened: OpenFile[] = [];
    const open = async (name: string, skip: number): Promise<Input> => {
      try {
        const file = await call.open(name);
        opened.push(file);
        return new Input(name, file, skip);
      } catch (error) {
        if (!(error instanceof FileError) || (args.has("s") && error.code !== "EISDIR")) throw error;
        throw new ToolError(`${name}: ${error.reason}`);
      }
    };
    try {
      if (first === second && a === b) {
        if (first === "-" || (await call.attempt(first, () => call.files.stat(call.path(first))))) return 0;
        return 2;
      }
      return await compare(call, await open(first, a), await open(second, b), limit);
    } catch (error) {
      // -s says nothing of a file that it cannot open.
      if (error instanceof FileError && args.has("s")) return 2;
      throw error;
    } finally {
      for (const file of opened) await file.release();
    }
  },
};
