const COMMIT_DELAY_MS = 250;
/** A program that writes this often is taken to be going on. */
const WRITER_PAUSE_MS = 150;
/** With the usual delay, a write still starts on its way within a second. */
const LONGEST_GRACE_MS = 500;

/** Says when the open batch is due. A seal in the middle of an uncached window costs its download, so it waits a little. */
export class CommitTimer {
  private endsAt = Infinity;
  private graceUntil = 0;

  constructor(
    private readonly now: () => number,
    readonly delayMs = COMMIT_DELAY_MS,
  ) {}

  /** Infinity while it is stopped. */
  get dueAt(): number {
    return Math.max(this.endsAt, Math.min(this.graceUntil, this.endsAt + LONGEST_GRACE_MS));
  }

  /** Only the grace keeps the batch open. */
  get overdue(): boolean {
    return this.now() >= this.endsAt;
  }

  start(): void {
    this.endsAt = this.now() + this.delayMs;
  }

  stop(): void {
    this.endsAt = Infinity;
  }

  /** Call after a write to an uncached window. */
  overwrote(leftGaps: boolean): void {
    this.graceUntil = leftGaps ? this.now() + WRITER_PAUSE_MS : 0;
  }
}
