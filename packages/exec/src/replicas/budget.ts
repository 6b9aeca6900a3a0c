/** What all daemons together may make the object hold. Each socket's own window is too large to multiply. */

/** Above one socket's window, so that a daemon alone never meets it. */
export const MAX_HELD_BYTES = 48 * 1024 * 1024;
/** Each gathers up to 4 MiB before its answer can be counted. */
const MAX_READS = 4;

export class SharedBudget {
  private reads = 0;
  private readonly waiting: (() => void)[] = [];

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

  async read<T>(work: () => Promise<T>): Promise<T> {
    if (this.reads < MAX_READS) this.reads++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.reads--;
    }
  }
}
