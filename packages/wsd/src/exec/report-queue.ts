/** A command's reports, kept until the authority has acknowledged them. One batch is in flight at a time. */
import { type ExecReport, MAX_PIECE_BYTES, MAX_REPORTS_PER_CALL } from "../../../rpc/src/protocol.ts";

type Exit = Omit<Extract<ExecReport, { name: "exit" }>, "seq" | "name">;

const HIGH_WATER_BYTES = 1024 * 1024;
/** What a waiting piece costs beyond its bytes, so that a flood of tiny writes is bounded too. */
const PIECE_OVERHEAD = 128;
/** Each batch costs the workspace a row, so the wait for more output grows as a command goes on. */
const DELAY_STEP_MS = 15;
const MAX_DELAY_MS = 200;
const RETRY_MS = 1000;

export class ReportQueue {
  /** Resolves once the exit is acknowledged. */
  readonly delivered: Promise<void>;
  /** Resolves once the exit is acknowledged, or a send has failed with the exit waiting. */
  readonly offered: Promise<void>;
  private markDelivered = (): void => {};
  private markOffered = (): void => {};
  private readonly pieces: { name: "stdout" | "stderr"; bytes: Uint8Array }[] = [];
  private waitingBytes = 0;
  private exit?: Exit;
  /** Numbered and not yet acknowledged, so it is sent again exactly as it is. */
  private batch?: ExecReport[];
  private seq = 0;
  private batches = 0;
  private state: "idle" | "sending" | "failed" | "closed" = "idle";
  private reconnects = 0;
  private timer?: ReturnType<typeof setTimeout>;
  private readonly roomListeners: (() => void)[] = [];

  constructor(
    private readonly send: (reports: ExecReport[]) => Promise<void>,
    private readonly maxDelayMs = MAX_DELAY_MS,
  ) {
    this.delivered = new Promise((resolve) => {
      this.markDelivered = resolve;
    });
    this.offered = new Promise((resolve) => {
      this.markOffered = resolve;
    });
  }

  /** False when the writer should wait for `onRoom`. */
  write(name: "stdout" | "stderr", bytes: Uint8Array): boolean {
    for (let at = 0; at < bytes.length; at += MAX_PIECE_BYTES) {
      this.pieces.push({ name, bytes: bytes.subarray(at, at + MAX_PIECE_BYTES) });
      this.waitingBytes += PIECE_OVERHEAD;
    }
    this.waitingBytes += bytes.length;
    this.schedule();
    return this.waitingBytes < HIGH_WATER_BYTES;
  }

  onRoom(listener: () => void): void {
    this.roomListeners.push(listener);
  }

  end(exit: Exit): void {
    this.exit ??= exit;
    if (this.state === "failed") this.resend();
    else this.schedule();
  }

  resend(): void {
    this.reconnects++;
    if (this.state === "failed") void this.flush();
  }

  abandon(): void {
    this.state = "closed";
    clearTimeout(this.timer);
  }

  private schedule(): void {
    if (this.state !== "idle") return;
    if (this.exit || this.waitingBytes >= MAX_PIECE_BYTES) void this.flush();
    else if (this.pieces.length > 0) {
      this.timer ??= setTimeout(() => this.flush(), Math.min(this.maxDelayMs, DELAY_STEP_MS * (this.batches + 1)));
    }
  }

  private async flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.state = "sending";
    this.batch ??= this.cutBatch();
    const { batch, reconnects } = this;
    const taken = await this.send(batch).then(
      () => true,
      () => false,
    );
    if (this.state !== "sending") return;
    if (!taken) {
      this.state = "failed";
      if (this.exit) this.markOffered();
      this.timer = setTimeout(() => this.flush(), reconnects === this.reconnects ? RETRY_MS : 0);
      return;
    }
    this.batch = undefined;
    this.state = batch.at(-1)?.name === "exit" ? "closed" : "idle";
    if (this.state === "closed") {
      this.markDelivered();
      this.markOffered();
    }
    if (this.waitingBytes < HIGH_WATER_BYTES) for (const listener of this.roomListeners.splice(0)) listener();
    this.schedule();
  }

  private cutBatch(): ExecReport[] {
    const runs: { name: "stdout" | "stderr"; parts: Uint8Array[] }[] = [];
    let size = 0;
    let taken = 0;
    for (const { name, bytes } of this.pieces) {
      if (size + bytes.length > MAX_PIECE_BYTES || runs.length === MAX_REPORTS_PER_CALL - 1) break;
      const last = runs.at(-1);
      if (last?.name === name) last.parts.push(bytes);
      else runs.push({ name, parts: [bytes] });
      size += bytes.length;
      taken++;
    }
    this.pieces.splice(0, taken);
    this.waitingBytes -= size + taken * PIECE_OVERHEAD;
    this.batches++;
    const batch = runs.map(({ name, parts }): ExecReport => ({ seq: ++this.seq, name, value: Buffer.concat(parts) }));
    if (this.exit && this.pieces.length === 0) batch.push({ seq: ++this.seq, name: "exit", ...this.exit });
    return batch;
  }
}
