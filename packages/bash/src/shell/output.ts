import { Buffer } from "node:buffer";
import type { Output } from "../../../exec/src/backend.ts";
import { MIB, type ShellHost } from "../../../process/src/protocol.ts";

/** Output waits this long, so that a short command's leaves with its exit code, in one message. */
const LINGER_MS = 5;

/** What is printed while a message is under way travels together in the next. */
export class OutputQueue {
  private pending: { name: Output["name"]; pieces: Uint8Array[] }[] = [];
  private pendingBytes = 0;
  private sending: Promise<void> | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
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
      if (this.pendingBytes >= MIB) await this.flush();
    }
    if (this.pending.length > 0) this.timer ??= setTimeout(() => this.start(), LINGER_MS);
  }

  private start(): void {
    if (this.timer !== undefined) clearTimeout(this.timer);
    this.timer = undefined;
    if (this.pending.length > 0) this.sending ??= this.send();
  }

  /** Resolves to the output that is left for the caller to deliver. */
  async close(): Promise<Output[]> {
    const rest = this.take();
    await this.flush();
    return rest;
  }

  private async flush(): Promise<void> {
    this.start();
    await this.sending;
    if (this.failure) throw this.failure.error;
  }

  private take(): Output[] {
    this.pendingBytes = 0;
    return this.pending.splice(0).map(({ name, pieces }) => ({ name, value: new Uint8Array(Buffer.concat(pieces)) }));
  }

  private async send(): Promise<void> {
    while (this.pending.length > 0) {
      try {
        await this.host.output(this.take());
      } catch (error) {
        this.failure ??= { error };
      }
    }
    this.sending = undefined;
  }
}
