import { type Alteration, type FileInfo, MIB, PIECE_BYTES } from "../protocol.ts";
import { FileError } from "./file-error.ts";
import { inodeKey } from "./file-info.ts";
import type { RemoteFiles } from "./remote-files.ts";

/** How long a write waits at most, so that others can follow a log. The wait doubles from the first to the last. */
const FIRST_WAIT_MS = 50;
const LAST_WAIT_MS = 1000;
const MAX_STEPS = 256;
/** A write stores the whole of the window that it ends in, and sizes in the store are estimates. */
const ROOM_TO_SPARE = MIB;

/** An open file, as far as its writes go. */
export interface Writer {
  readonly path: string;
  readonly handle: number;
  readonly key: string;
  readonly device: number;
}

type Step = { at: number | "end"; pieces: Uint8Array[]; length: number } | { size: number };

/** What waits for one inode, in order. */
interface Queue {
  writers: Set<Writer>;
  steps: Step[];
}

/** A copy even of one piece, because a view would carry its whole buffer across RPC. */
function toAlteration(step: Step): Alteration {
  if ("size" in step) return step;
  const bytes = new Uint8Array(step.length);
  let at = 0;
  for (const piece of step.pieces) {
    bytes.set(piece, at);
    at += piece.length;
  }
  return { at: step.at, bytes };
}

/**
 * The writes that one command has made and the host has not. Each commit is a round trip and billed rows, so they are
 * gathered. Where room is short they are not, so that the very write that does not fit is the one that fails.
 */
export class PendingWrites {
  private queues = new Map<string, Queue>();
  private sending = new Map<string, Queue>();
  private turn: Promise<void> = Promise.resolve();
  private bytes = 0;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private waitMs = FIRST_WAIT_MS;
  private readonly room = new Map<number, number>();
  /** Open files that lost a write after their process was told that it was done. */
  private readonly lost = new Map<Writer, unknown>();

  constructor(private readonly remote: RemoteFiles) {}

  get isEmpty(): boolean {
    return this.queues.size === 0 && this.sending.size === 0;
  }

  has(key: string): boolean {
    return this.queues.has(key) || this.sending.has(key);
  }

  touches(info: FileInfo): boolean {
    return !this.isEmpty && this.has(inodeKey(info));
  }

  noteRoom(device: number, room: number): void {
    this.room.set(device, room);
  }

  async write(writer: Writer, at: number | "end", bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length; done += PIECE_BYTES) {
      const piece = bytes.subarray(done, done + PIECE_BYTES);
      const step = { at: at === "end" ? at : at + done, pieces: [piece], length: piece.length };
      const isTight = this.bytes + piece.length + ROOM_TO_SPARE > (this.room.get(writer.device) ?? 0);
      if (isTight) await this.alterNow(writer, step);
      else {
        const steps = this.queues.get(writer.key)?.steps.length ?? 0;
        if (this.bytes + piece.length > PIECE_BYTES || steps >= MAX_STEPS) await this.flush();
        this.add(writer, step);
      }
    }
  }

  /** Only emptying a file cannot fail, so any other size is set at once. */
  async truncate(writer: Writer, size: number): Promise<void> {
    if (size === 0) this.add(writer, { size });
    else await this.alterNow(writer, { size });
  }

  /** Sends all that waits. A failure is kept for the files that it concerns. */
  flush(): Promise<void> {
    if (!this.isEmpty) this.turn = this.turn.then(() => this.send());
    return this.turn;
  }

  /** Throws if the file has lost a write. */
  check(writer: Writer): void {
    if (this.lost.has(writer)) throw this.lost.get(writer);
  }

  forget(writer: Writer): void {
    this.lost.delete(writer);
  }

  /** Throws if any open file has lost a write. Its process may be about to remove the only other copy. */
  checkAll(path: string): void {
    for (const [writer, error] of this.lost) {
      if (!(error instanceof FileError)) throw error;
      throw new FileError("EIO", path, `an earlier write to ${writer.path} failed: ${error.reason}`);
    }
  }

  private add(writer: Writer, step: Step): void {
    this.check(writer);
    const queue = this.queues.get(writer.key) ?? { writers: new Set(), steps: [] };
    this.queues.set(writer.key, queue);
    queue.writers.add(writer);
    const last = queue.steps.at(-1);
    if ("at" in step) this.bytes += step.length;
    if ("at" in step && last && "at" in last && step.at === (last.at === "end" ? "end" : last.at + last.length)) {
      last.pieces.push(...step.pieces);
      last.length += step.length;
    } else if ("size" in step) queue.steps = [step];
    else queue.steps.push(step);
    this.timer ??= setTimeout(() => {
      this.waitMs = Math.min(2 * this.waitMs, LAST_WAIT_MS);
      void this.flush();
    }, this.waitMs);
  }

  private async alterNow(writer: Writer, step: Step): Promise<void> {
    await this.flush();
    this.check(writer);
    await this.alter(writer, [step]);
  }

  private async alter({ path, handle, device }: Writer, steps: Step[]): Promise<void> {
    this.noteRoom(device, await this.remote.alter(path, handle, steps.map(toAlteration)));
  }

  private async send(): Promise<void> {
    if (this.timer !== undefined) clearTimeout(this.timer);
    [this.sending, this.queues, this.bytes, this.timer] = [this.queues, new Map(), 0, undefined];
    for (const [key, { writers, steps }] of this.sending) {
      const [writer] = writers;
      try {
        // What follows a lost write would land after a hole.
        for (const each of writers) this.check(each);
        if (writer) await this.alter(writer, steps);
      } catch (error) {
        for (const each of writers) this.lost.set(each, error);
      }
      this.sending.delete(key);
    }
  }
}
