/** A terminal's input and size, which may arrive before it is open, and twice. */
import type { TerminalSize } from "../../../rpc/src/protocol.ts";
import type { Pty } from "./pty.ts";

const KEPT_WRITERS = 1024;

export class Keyboard {
  /** How far each writer has got, the latest last. */
  private readonly offsets = new Map<string, number>();
  private pty?: Pty;
  private markOpen = (): void => {};
  private turn = new Promise<void>((resolve) => {
    this.markOpen = resolve;
  });

  constructor(private size: TerminalSize) {}

  /** With none, the command is over, and input is dropped. */
  attach(pty?: Pty): void {
    this.pty = pty;
    pty?.resize(this.size);
    this.markOpen();
  }

  resize(size: TerminalSize): void {
    this.size = size;
    this.pty?.resize(size);
  }

  async type(data: Uint8Array, writer: string, offset: number): Promise<void> {
    const taken = this.offsets.get(writer) ?? 0;
    const fresh = data.subarray(Math.max(0, taken - offset));
    this.offsets.delete(writer);
    this.offsets.set(writer, Math.max(taken, offset + data.length));
    for (const oldest of this.offsets.keys()) {
      if (this.offsets.size <= KEPT_WRITERS) break;
      this.offsets.delete(oldest);
    }
    const written = this.turn.then(() => this.pty?.write(fresh));
    this.turn = Promise.allSettled([written]).then(() => {});
    await written;
  }
}
