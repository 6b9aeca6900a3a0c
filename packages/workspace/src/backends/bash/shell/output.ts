import { Buffer } from "node:buffer";
import type { Output } from "../../backend.ts";
import { MIB, type ShellHost } from "../protocol.ts";

/** Sends output as it comes. What is printed while a message is under way travels together in the next. */
export class OutputQueue {
  private pending: { name: Output["name"]; pieces: Uint8Array[] }[] = [];
  private pendingBytes = 0;
  private sending: Promise<void> | undefined;
  private failure: { error: unknown } | undefined;

  constructor(private readonly host: Pick<ShellHost, "output">) {}

  /** Waits only when the reader has fallen behind. */
  async write(name: Output["name"], bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length; at += MIB) {
      const piece = bytes.subarray(at, at + MIB);
      const last = this.pending.at(-1);
      if (last?.name === name) last.pieces.push(piece);
      else this.pending.push({ name, pieces: [piece] });
      this.pendingBytes += piece.length;
      this.sending ??= this.send();
      if (this.pendingBytes >= MIB) await this.flush();
    }
  }

  async flush(): Promise<void> {
    await this.sending;
    if (this.failure) throw this.failure.error;
  }

  private async send(): Promise<void> {
    while (this.pending.length > 0) {
      const output = this.pending.map(({ name, pieces }) => ({ name, value: new Uint8Array(Buffer.concat(pieces)) }));
      this.pending = [];
      this.pendingBytes = 0;
      try {
        await this.host.output(output);
      } catch (error) {
        this.failure ??= { error };
      }
    }
    this.sending = undefined;
  }
}
