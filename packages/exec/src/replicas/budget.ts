/** What all daemons together may make the object hold. Each socket's own window is too large to multiply. */

import { CHUNK_SIZE, type MemoryAccount, type MemoryShare } from "../../../dofs/src/index.ts";

/** Above one socket's window, so that a daemon alone never meets it. */
export const MAX_HELD_BYTES = 48 * 1024 * 1024;
/** When other workspaces have taken the isolate's memory, a daemon can still send its largest message. */
const LEAST_HELD_BYTES = 12 * 1024 * 1024;
/** The chunks that are being gathered from storage, before an answer holds them and can be counted. */
const MAX_READ_BYTES = 16 * 1024 * 1024;

export class SharedBudget {
  private readBytes = 0;
  private readonly waiting: { bytes: number; admit(): void }[] = [];

  private readonly held: MemoryAccount;
  private readonly reads: MemoryAccount;

  constructor(
    private readonly holders: () => { heldBytes: number; shed(): void }[],
    memory: MemoryShare,
  ) {
    [this.held, this.reads] = [memory.account(), memory.account()];
  }

  /** Call it when a holder has gone. */
  recount(): number {
    const total = this.holders().reduce((sum, { heldBytes }) => sum + heldBytes, 0);
    this.held.hold(total);
    return total;
  }

  /** Hangs up on whoever holds most. An honest daemon dials again and resends, so it loses nothing. */
  enforce(): void {
    let total = this.recount();
    if (total <= LEAST_HELD_BYTES) return;
    const limit = Math.max(LEAST_HELD_BYTES, Math.min(MAX_HELD_BYTES, this.held.room));
    for (const holder of this.holders().sort((a, b) => b.heldBytes - a.heldBytes)) {
      if (total <= limit) return;
      total -= holder.heldBytes;
      holder.shed();
    }
  }

  /** Runs work that reads `bytes` of chunks. A program is likely to be waiting for a small read, so that goes first. */
  async read<T>(bytes: number, work: () => Promise<T>): Promise<T> {
    await new Promise<void>((admit) => {
      const firstLarge = bytes > CHUNK_SIZE ? -1 : this.waiting.findIndex((other) => other.bytes > CHUNK_SIZE);
      this.waiting.splice(firstLarge < 0 ? this.waiting.length : firstLarge, 0, { bytes, admit });
      this.admitReads();
    });
    try {
      return await work();
    } finally {
      this.readBytes -= bytes;
      this.admitReads();
    }
  }

  private admitReads(): void {
    const limit = Math.min(MAX_READ_BYTES, this.reads.room);
    const fits = (bytes: number): boolean => this.readBytes === 0 || this.readBytes + bytes <= limit;
    for (let next = this.waiting[0]; next && fits(next.bytes); next = this.waiting[0]) {
      this.readBytes += next.bytes;
      this.waiting.shift();
      next.admit();
    }
    this.reads.hold(this.readBytes);
  }
}
