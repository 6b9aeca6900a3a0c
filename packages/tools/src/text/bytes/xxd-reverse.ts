/** Turns a dump back into bytes, as `xxd -r` does. */
import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";

const [TAB, NEWLINE, RETURN, SPACE] = [9, 10, 13, 32];
const ZEROS = 65_536;
const DIGITS = Int8Array.from({ length: 256 }, (_, byte) =>
  "0123456789abcdef".indexOf(String.fromCharCode(byte).toLowerCase()),
);

/** Writes each byte at its address. Where the output cannot seek, zeros fill a gap. */
class Patcher {
  address = 0;
  private pending: number[] = [];

  constructor(
    private readonly call: Call,
    private readonly output: OpenFile,
  ) {}

  add(byte: number): void {
    this.pending.push(byte);
    this.address++;
  }

  async flush(): Promise<void> {
    if (this.pending.length > 0)
      await this.output.write(Uint8Array.from(this.pending.splice(0)), this.call.process.signal);
  }

  async moveTo(address: number): Promise<void> {
    const { call, output } = this;
    await this.flush();
    const position = output.position + address - this.address;
    if (output.seekable && position >= 0) output.seek(position);
    else if (address < this.address) throw new ToolError("Sorry, cannot seek backwards.", 5);
    else {
      for (let left = address - this.address; left > 0; left -= ZEROS) {
        await output.write(new Uint8Array(Math.min(left, ZEROS)), call.process.signal);
        if (call.due(Math.min(left, ZEROS))) await call.rest();
      }
    }
    this.address = address;
    if (call.due(200)) await call.rest();
  }
}

/** `columns` is undefined for a plain dump, which has no addresses. */
export async function reverse(
  call: Call,
  input: OpenFile,
  output: OpenFile,
  columns: number | undefined,
  base: number,
) {
  const patcher = new Patcher(call, output);
  /** The last three characters, as digits or -1. Two digits make a byte, and three others end a line's data. */
  let [digit, before, earlier] = [-1, 0, 0];
  let [address, column] = [0, 0];
  let state: "start" | "address" | "data" | "rest" = "start";
  for await (const bytes of call.pieces(input)) {
    for (const byte of bytes) {
      if (state !== "rest") {
        if (byte === RETURN || (!columns && (byte === SPACE || byte === NEWLINE || byte === TAB))) continue;
        [earlier, before, digit] = [before, digit, DIGITS[byte] ?? -1];
        if (state === "start" && digit < 0) continue;
        if (state === "start") state = columns ? "address" : "data";
        if (state === "address") {
          if (digit >= 0) address = address * 16 + digit;
          else [state, column] = ["data", 0];
          continue;
        }
        if (base + address !== patcher.address) await patcher.moveTo(base + address);
        if (before >= 0 && digit >= 0) {
          patcher.add(before * 16 + digit);
          address++;
          digit = -1;
          if (columns && ++column >= columns) state = "rest";
        } else if (digit < 0 && before < 0 && earlier < 0) state = "rest";
      }
      if (byte === NEWLINE) [state, address] = ["start", columns ? 0 : address];
    }
    await patcher.flush();
    if (call.due(4 * bytes.length)) await call.rest();
  }
}
