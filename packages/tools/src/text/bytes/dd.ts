import { Buffer } from "node:buffer";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import { NO_BYTES, type OpenFile } from "../../../../process/src/files/open-file.ts";
import { quoteIfNeeded, quoteName } from "../../../../process/src/quoting.ts";
import { type Tool, UNKNOWN } from "../../../../process/src/tool.ts";
import { isPipe, openInput, skipBytes } from "../streams.ts";
import { Operands } from "./dd-operands.ts";

/** What Linux writes to a pipe in one go. After a shorter piece the writer has paused, and a real read would return. */
const PIPE_BUFFER = 4096;

/** Such as `1.0 kB` or `512 KiB`. */
function readable(amount: number, base: number): string {
  let [scaled, power] = [amount, 0];
  for (; Math.round(scaled) >= base; power++) scaled /= base;
  const unit = power === 0 ? "" : base === 1000 ? "kMGTPE".charAt(power - 1) : `${"KMGTPE".charAt(power - 1)}i`;
  return `${scaled.toFixed(scaled < 9.95 && (power > 0 || base === 1000) ? 1 : 0)} ${unit}B`;
}

/** Counts bytes as whole and partial blocks. */
class Records {
  bytes = 0;
  /** How much of the last block is there. */
  filled = 0;
  private whole = 0;
  private partial = 0;

  constructor(readonly size: number) {}

  add(count: number): void {
    this.bytes += count;
    this.whole += Math.floor((this.filled + count) / this.size);
    this.filled = (this.filled + count) % this.size;
  }

  /** Ends the last block early, and gives how much it lacked. */
  cut(): number {
    const lacking = this.filled && this.size - this.filled;
    this.partial += Number(lacking > 0);
    this.filled = 0;
    return lacking;
  }

  toString(): string {
    return `${this.whole}+${this.partial + Number(this.filled > 0)} records`;
  }
}

function summaryOf(operands: Operands, read: Records, output: Records, startedMs: number): string {
  const [counts, written] = [`${read} in\n${output} out\n`, output.bytes];
  if (operands.value("status") === "noxfer") return counts;
  const seconds = Math.max(Date.now() - startedMs, 1) / 1000;
  const sizes = [1000, 1024].filter((base) => written >= base).map((base) => readable(written, base));
  const amount = `${written} ${written === 1 ? "byte" : "bytes"}${sizes.length > 0 ? ` (${sizes.join(", ")})` : ""}`;
  return `${counts}${amount} copied, ${seconds} s, ${readable(written / seconds, 1000)}/s\n`;
}

async function opened(name: string, open: () => Promise<OpenFile>): Promise<OpenFile> {
  try {
    return await open();
  } catch (error) {
    throw error instanceof FileError ? new ToolError(`failed to open ${quoteName(name)}: ${error.reason}`) : error;
  }
}

function openOutput(call: Call, operands: Operands, name: string): Promise<OpenFile> {
  return opened(name, async () => {
    if (operands.has("conv=nocreat")) await call.files.stat(call.path(name));
    return call.open(name, operands.has("conv=excl") ? "create" : operands.has("oflag=append") ? "append" : "update");
  });
}

/** Blocks only decide the counts. The bytes go through in pieces of any size, so that `bs=1` is not slow. */
async function copy(call: Call, operands: Operands, input: OpenFile, output: OpenFile): Promise<void> {
  const startedMs = Date.now();
  const isQuiet = operands.value("status") === "none";
  const inputName = operands.value("if") ?? "standard input";
  const first = operands.has("conv=ucase") ? 97 : operands.has("conv=lcase") ? 65 : 0;
  const [read, written] = [new Records(operands.inputBlock), new Records(operands.outputBlock)];
  let held = NO_BYTES;
  let blame = `error reading ${quoteName(inputName)}`;
  const write = async (piece: Uint8Array, isLast = false): Promise<void> => {
    let bytes = first ? piece.map((byte) => (byte >= first && byte < first + 26 ? byte ^ 32 : byte)) : piece;
    if (operands.has("conv=swab")) {
      const all = Buffer.concat([held, bytes]);
      const even = all.length - (all.length % 2);
      all.subarray(0, even).swap16();
      [bytes, held] = isLast ? [all, NO_BYTES] : [all.subarray(0, even), all.subarray(even)];
    }
    const before = blame;
    blame = `error writing ${quoteName(operands.value("of") ?? "standard output")}`;
    if (bytes.length > 0) await output.write(bytes, call.process.signal);
    if (isLast) await output.flush();
    blame = before;
    written.add(bytes.length);
  };
  try {
    const skip = operands.bytes(["skip", "iseek"], operands.inputBlock, "iflag=skip_bytes") ?? 0;
    if ((await skipBytes(call, input, skip)) < skip && !isQuiet)
      call.warn(`${quoteIfNeeded(inputName)}: cannot skip to specified offset`);
    let left = operands.bytes(["count"], read.size, "iflag=count_bytes") ?? Infinity;
    const readsShort = (await isPipe(input)) && !operands.has("iflag=fullblock");
    const endBlock = async (): Promise<void> => {
      const lacking = read.cut();
      left -= lacking;
      if (operands.has("conv=sync")) await write(new Uint8Array(lacking));
      if (operands.value("bs") !== undefined && !first && !operands.has("conv=swab")) written.cut();
    };
    while (left > 0) {
      const piece = await call.read(input);
      if (piece.length === 0) break;
      const bytes = piece.subarray(0, left);
      input.unread(piece.subarray(bytes.length));
      left -= bytes.length;
      read.add(bytes.length);
      await write(bytes);
      if (readsShort && piece.length < PIPE_BUFFER) await endBlock();
    }
    await endBlock();
    await write(NO_BYTES, true);
    const isSynced = operands.has("conv=fsync") || operands.has("conv=fdatasync");
    if (isSynced && !output.seekable)
      call.fail(`fsync failed for ${quoteName(operands.value("of") ?? "standard output")}: Invalid argument`);
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    call.fail(`${blame}: ${error.reason}`);
  }
  if (!isQuiet) call.print(summaryOf(operands, read, written, startedMs), 2);
}

export const dd: Tool = {
  usage: "[OPERAND]...",
  options: [],
  notes:
    "Operands: if, of, bs, ibs, obs, count, skip, seek, status, conv (notrunc, nocreat, excl, ucase, lcase, swab, sync, fsync), iflag (fullblock, skip_bytes, count_bytes) and oflag (append, seek_bytes, sync).",
  foresee({ args }) {
    void new Operands(args.operands.filter((word) => !word.includes(UNKNOWN)));
  },
  async run(call) {
    const operands = new Operands(call.args.operands);
    const [from, to] = [operands.value("if"), operands.value("of")];
    const seek = operands.bytes(["seek", "oseek"], operands.outputBlock, "oflag=seek_bytes") ?? 0;
    const input =
      from === undefined ? call.descriptor(0).retain() : await opened(from, () => openInput(call, call.path(from)));
    let output: OpenFile | undefined;
    try {
      output = to === undefined ? call.descriptor(1).retain() : await openOutput(call, operands, to);
      if (output.seekable) {
        if (to !== undefined && !operands.has("conv=notrunc")) await output.truncate(seek);
        output.seek(output.position + seek);
      } else if (seek > 0) throw new Refusal("this shell seeks only in a regular file");
      await copy(call, operands, input, output);
    } finally {
      await input.release();
      await output?.release();
    }
  },
};
