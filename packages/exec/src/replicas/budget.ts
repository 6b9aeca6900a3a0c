/** What all daemons together may make the object hold. Each socket's own window is too large to multiply. */

import { CHUNK_SIZE } from "../../../dofs/src/index.ts";

/** Above one socket's window, so that a daemon alone never meets it. */
export const MAX_HELD_BYTES = 48 * 1024 * 1024;
/** The chunks that are being gathered from storage, before an answer holds them and can be counted. */
const MAX_READ_BYTES = 16 * 1024 * 1024;

export class SharedBudget {
  private readBytes = 0;
  private readonly waiting: { bytes: number; admit(): void }[] = [];

  constructor(private readonly holders: () => { heldBytes: number; shed(): void }[]) {}

  /** Hangs up on whoever holds most. An honest daemon dials again and resends, so it loses nothing. */
  enforce(): void {
    const holders = this.holders();
    let total = holders.reduce((sum, { heldBytes }) => sum + heldBytes, 0);
    if (total <= MAX_HELD_BYTES) return;
    for (const holder of holders.sort((a, b) => b.heldBytes - a.heldBytes)) {
      if (total <= MAX_HELD_BYTES) return;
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
    for (let next = this.waiting[0]; next && this.readBytes + next.bytes <= MAX_READ_BYTES; next = this.waiting[0]) {
      this.readBytes += next.bytes;
      this.waiting.shift();
      next.admit();
    }
  }
}
