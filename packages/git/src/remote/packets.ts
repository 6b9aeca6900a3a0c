/** Git's packets: four hexadecimal digits of length, which count themselves, and then the data. `0000` ends a list. */
import { Buffer } from "node:buffer";
import { trimEnd } from "../bytes.ts";
import { fatal } from "../errors.ts";

export const FLUSH = "0000";
const LENGTH_BYTES = 4;

export const packet = (line: string): string => (line.length + LENGTH_BYTES).toString(16).padStart(4, "0") + line;

export class PacketReader {
  private held: Buffer = Buffer.alloc(0);

  constructor(private readonly pieces: AsyncIterator<Uint8Array>) {}

  /** Undefined at the end of a list. */
  async next(): Promise<Buffer | undefined> {
    const length = (await this.take(LENGTH_BYTES)).toString("latin1");
    if (length === FLUSH) return undefined;
    if (!/^(?!000[1-3])[0-9a-f]{4}$/.test(length)) throw fatal("protocol error: bad line length character");
    return this.take(Number.parseInt(length, 16) - LENGTH_BYTES);
  }

  async *packets(): AsyncGenerator<Buffer> {
    for (let data = await this.next(); data; data = await this.next()) yield data;
  }

  async *lines(): AsyncGenerator<string> {
    for await (const data of this.packets()) yield lineOf(data);
  }

  private async take(count: number): Promise<Buffer> {
    while (this.held.length < count) {
      const { done, value } = await this.pieces.next();
      if (done) throw fatal("the remote end hung up unexpectedly");
      this.held = Buffer.concat([this.held, value]);
    }
    const taken = this.held.subarray(0, count);
    this.held = this.held.subarray(count);
    return taken;
  }
}

export function lineOf(data: Buffer): string {
  const line = trimEnd(data.toString("latin1"), "\n");
  if (line.startsWith("ERR ")) throw fatal(`remote error: ${line.slice(4)}`);
  return line;
}
