/** A running command's output. The start and the end are kept; the middle is dropped once live readers have it. */
import { Masker, type Secrets } from "../../../core/src/secrets.ts";
import { MAX_PIECE_BYTES } from "../../../rpc/src/protocol.ts";
import type { Output } from "../backend.ts";
import type { ExecTable, Position } from "./exec-table.ts";

export const HEAD_BYTES = 3 * 1024 * 1024;
export const TAIL_BYTES = 1024 * 1024;
/** Added to each batch's size, so that a command that prints little and often cannot store endless rows. */
const ROW_BYTES = 256;
const STREAMS = ["stdout", "stderr"] as const;
const MAX_BATCH_PIECES = 1024;
/** A reader that takes nothing for this long stops holding the command back, and will find a gap. */
const STALL_MS = 30_000;

export interface Reader {
  /** The last piece that it has read. */
  seq: number;
}

/** Wakes whoever waits for the next occurrence of something. */
class Occurrence {
  private readonly waiters = new Set<() => void>();

  /** Resolves to false if `timeoutMs` passes first. */
  next(timeoutMs?: number): Promise<boolean> {
    return new Promise((resolve) => {
      const settle = (occurred: boolean): void => {
        if (timer !== undefined) clearTimeout(timer);
        this.waiters.delete(wake);
        resolve(occurred);
      };
      const wake = (): void => settle(true);
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => settle(false), timeoutMs);
      this.waiters.add(wake);
    });
  }

  announce(): void {
    for (const wake of this.waiters) wake();
  }
}

export class OutputLog {
  position: Position = { seq: 0, stdout: 0, stderr: 0 };
  ended = false;
  private headBytes = 0;
  private tailBytes = 0;
  private readonly tail: { seq: number; bytes: number }[] = [];
  private readonly readers = new Set<Reader>();
  private readonly grown = new Occurrence();
  private readonly read = new Occurrence();
  private readonly maskers: Record<Output["name"], Masker>;
  private hurried = false;
  private writing: Promise<void> = Promise.resolve();

  /** Resumes from the stored output, as after a restart. */
  constructor(
    private readonly table: ExecTable,
    private readonly number: number,
    secrets: Secrets,
    eager = false,
  ) {
    for (const { end, bytes } of table.batches(number)) this.account(end, bytes);
    this.maskers = { stdout: new Masker(secrets, { eager }), stderr: new Masker(secrets) };
    const held = this.position.seq > 0 ? table.heldAt(number, this.position.seq) : {};
    for (const name of STREAMS) if (held[name]) this.maskers[name].restore(held[name]);
  }

  get storedBytes(): number {
    return this.headBytes + this.tailBytes;
  }

  /**
   * Each piece gets the next seq. A daemon's pieces are never split or skipped, so its numbering matches ours. One that is
   * held back whole is stored empty.
   */
  write(output: Output[]): Promise<void> {
    this.writing = this.writing.then(async () => {
      for (const batch of batchesOf(output)) {
        if (this.ended) return;
        this.store(batch.map(({ name, value }) => ({ name, value: this.maskers[name].push(value) })));
        await this.trim();
      }
    });
    return this.writing;
  }

  /** Stores what was held back, which can no longer become a secret. */
  flush(): void {
    const rest = STREAMS.flatMap((name) =>
      this.maskers[name].held ? { name, value: this.maskers[name].flush() } : [],
    );
    if (rest.length > 0) this.store(rest);
  }

  /** Resolves when there is more output, or no more will come. */
  async more(): Promise<void> {
    if (!this.ended) await this.grown.next();
  }

  advance(reader: Reader, seq: number): void {
    reader.seq = seq;
    this.readers.add(reader);
    this.read.announce();
  }

  leave(reader: Reader): void {
    this.readers.delete(reader);
    this.read.announce();
  }

  /** From now on no reader holds the command back. */
  hurry(): void {
    this.hurried = true;
    this.read.announce();
  }

  end(): void {
    this.ended = true;
    this.hurry();
    this.grown.announce();
  }

  private store(batch: Output[]): void {
    const { stdout, stderr } = this.maskers;
    this.table.addOutput(this.number, this.position, batch, { stdout: stdout.held, stderr: stderr.held });
    const end = { ...this.position, seq: this.position.seq + batch.length };
    for (const { name, value } of batch) end[name] += value.length;
    this.account(end, end.stdout + end.stderr - this.position.stdout - this.position.stderr);
    this.grown.announce();
  }

  private account(end: Position, dataBytes: number): void {
    this.position = end;
    const bytes = dataBytes + ROW_BYTES;
    if (this.headBytes < HEAD_BYTES) this.headBytes += bytes;
    else {
      this.tailBytes += bytes;
      this.tail.push({ seq: end.seq, bytes });
    }
  }

  private async trim(): Promise<void> {
    for (let oldest = this.tail[0]; oldest && !this.ended; oldest = this.tail[0]) {
      const { seq, bytes } = oldest;
      if (this.tailBytes - bytes < TAIL_BYTES) return;
      const behind = this.hurried ? [] : [...this.readers].filter((reader) => reader.seq < seq);
      if (behind.length === 0) {
        this.table.dropBatch(this.number, seq);
        this.tail.shift();
        this.tailBytes -= bytes;
      } else if (!(await this.read.next(STALL_MS))) {
        for (const reader of behind) this.readers.delete(reader);
      }
    }
  }
}

function* batchesOf(output: Output[]): Generator<Output[]> {
  let batch: Output[] = [];
  let bytes = 0;
  for (const { name, value } of output) {
    for (let at = 0; at < value.length; at += MAX_PIECE_BYTES) {
      const piece = value.subarray(at, at + MAX_PIECE_BYTES);
      if (bytes + piece.length > MAX_PIECE_BYTES || batch.length === MAX_BATCH_PIECES) {
        yield batch;
        batch = [];
        bytes = 0;
      }
      batch.push({ name, value: piece });
      bytes += piece.length;
    }
  }
  if (batch.length > 0) yield batch;
}
