import { FsError } from "../../../dofs/src/index.ts";
import type { Outbox } from "./outbox.ts";
import type { Queue } from "./queue.ts";
import type { SyncState } from "./sync-state.ts";
import { WAIT_FOR_ROOM } from "./wait.ts";

/** Pending operations are held in memory, so their count has a cap of its own. */
const MAX_PENDING_OPERATIONS = 100_000;
/** How old the authority's word on free space may be when a write is refused on it. */
const FREE_SPACE_FRESH_MS = 200;

/** Decides whether a change fits: under the cap on what is pending, in the workspace, and on the cache's disk. */
export class Room {
  online = true;
  /** The cache's disk filled up, and what is pending is being sent to free it. */
  private draining = false;

  constructor(
    private readonly maxPendingBytes: number,
    private readonly queue: Queue,
    private readonly outbox: Outbox,
    private readonly sync: SyncState,
    private readonly now: () => number,
  ) {}

  get pendingBytes(): number {
    return this.queue.bytes + this.outbox.bytes;
  }

  /** Holds a change back while too many are pending. A delete needs no more, so it works in a full workspace. */
  checkCap(): void {
    if (this.outbox.operations >= MAX_PENDING_OPERATIONS) this.waitForSending();
  }

  /** Also holds back new bytes while too many are pending, and refuses them when the workspace has no room. */
  reserve(bytes: number): void {
    const pending = this.pendingBytes;
    this.checkCap();
    if (pending >= this.maxPendingBytes) this.waitForSending();
    if (pending + bytes <= this.sync.freeBytes) return;
    if (!this.online) throw new FsError("ENOSPC");
    // Compression and shared chunks may leave more room than the pending bytes suggest.
    this.sync.seal();
    if (this.outbox.commits.length > 0 || !this.sync.hasAskedForRoom(bytes, FREE_SPACE_FRESH_MS)) throw WAIT_FOR_ROOM;
    throw new FsError("ENOSPC");
  }

  /** Runs a write to the cache. If the disk is full and sending what is pending could cure that, it waits. */
  onDisk(write: () => void): void {
    if (this.draining && this.online && this.outbox.commits.length > 0) throw WAIT_FOR_ROOM;
    this.draining = false;
    const curable = this.online && this.pendingBytes > 0;
    try {
      write();
    } catch (error) {
      if (!(curable && error instanceof FsError && error.code === "ENOSPC")) throw error;
      this.sync.seal();
      this.draining = true;
      throw WAIT_FOR_ROOM;
    }
  }

  private waitForSending(): never {
    if (!this.online) throw new FsError("ENOSPC", "too many changes are waiting for the workspace to come back");
    this.sync.seal();
    throw WAIT_FOR_ROOM;
  }

  /** The authority's last word on space. It is asked again if that is older than `maxAgeMs`. */
  space(maxAgeMs: number): { totalBytes: number; freeBytes: number; fresh: boolean } {
    const fresh = this.now() - this.sync.repliedAt <= maxAgeMs;
    if (!fresh) this.sync.poke();
    return { totalBytes: this.sync.totalBytes, freeBytes: Math.max(0, this.sync.freeBytes - this.pendingBytes), fresh };
  }
}
