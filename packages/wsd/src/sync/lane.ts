import { CHUNK_SIZE } from "../../../dofs/src/index.ts";
import type { Timed } from "../../../rpc/src/index.ts";

/** About how long an urgent call may wait behind the bulk bytes in flight. Less would leave a jittery link idle. */
const QUEUE_MS = 250;
/** A second's worth of a thin link. */
const FIRST_WINDOW = 1024 * 1024;
const MIN_WINDOW = 64 * 1024;
/** A link that lets a burst through looks faster than it is. */
const MAX_GROWTH = 4;
/** What was measured before a pause this long may no longer hold. */
const STALE_MS = 2000;
const MAX_CALLS = 8;

export interface LaneHost {
  /** The unpacked bytes that one call may carry. */
  maxBatchBytes: number;
  roundTripMs(): number;
  /** Passes the next call to `carry` before it returns. False if there is none. */
  next(): boolean;
}

/**
 * Paces the bulk transfers of one direction. A socket sends in order, so an urgent call waits for every byte that was
 * sent before it. Bulk therefore waits here, and the link gets only what keeps it busy: as much as it has been seen to
 * deliver in a round trip and `QUEUE_MS`. Urgent calls do not come here at all.
 */
export class Lane {
  private window = FIRST_WINDOW;
  private calls = 0;
  private bytes = 0;
  private delivered = 0;
  private idleSince = 0;
  private due: NodeJS.Immediate | undefined;

  constructor(private readonly host: LaneHost) {}

  /** How much the next call should carry. Several should be in flight, so that both ends work at once. */
  get batchBytes(): number {
    return Math.max(CHUNK_SIZE, Math.min(this.host.maxBatchBytes, this.window / 2));
  }

  /** Starts what there is room for. Making a batch takes time, so the event loop gets a turn after each. */
  wake(): void {
    if (this.due) return;
    const isStale = this.calls === 0 && performance.now() - this.idleSince > STALE_MS;
    if (isStale) this.window = Math.min(this.window, FIRST_WINDOW);
    if (this.calls >= MAX_CALLS || this.bytes >= this.window || !this.host.next()) return;
    this.due = setImmediate(() => {
      this.due = undefined;
      this.wake();
    });
  }

  async carry<T extends Timed>(bytes: number, call: () => Promise<T>): Promise<T> {
    const [start, before] = [performance.now(), this.delivered];
    this.calls++;
    this.bytes += bytes;
    try {
      const result = await call();
      this.delivered += bytes;
      this.resize(this.delivered - before, performance.now() - start, result.storageMs);
      return result;
    } finally {
      this.calls--;
      this.bytes -= bytes;
      this.idleSince = performance.now();
      this.wake();
    }
  }

  /** The link delivered `bytes` during one call. If that call was quick, the link may be able to do more still. */
  private resize(bytes: number, ms: number, storageMs: number): void {
    const allowedMs = this.host.roundTripMs() + storageMs + QUEUE_MS;
    const fitting = bytes * Math.min(MAX_GROWTH, allowedMs / ms);
    this.window = ms <= allowedMs ? Math.max(this.window, fitting) : Math.max(MIN_WINDOW, fitting);
  }
}
