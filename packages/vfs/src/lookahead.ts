/**
 * The memory for working ahead of a slow bucket. Every transfer may always hold the one window that it is at. For each
 * further one it needs a slot, and all of a workspace's transfers share the same few. None ever waits for a slot.
 */
import { CHUNK_SIZE, type ChunkStore, type MemoryAccount } from "../../dofs/src/index.ts";

/** 16 MiB. */
export const SLOTS_IN_ALL = 32;
/** At 50 ms for each request, this allows 160 MB/s. */
const SLOTS_FOR_ONE = 16;
/** A reader may stop for good without saying so. After this long, others can have its slots. */
const IDLE_MS = 5000;

const claimsOf = new WeakMap<ChunkStore, Set<Claim>>();

/** The slots that one transfer holds. */
export class Claim {
  private held = 0;
  private usedAt = 0;
  private readonly claims: Set<Claim>;
  private readonly memory: MemoryAccount;

  constructor(
    private readonly chunks: ChunkStore,
    /** Drops all that the slots stand for. Without it, they are never taken away. */
    private readonly revoke?: () => void,
  ) {
    this.claims = claimsOf.get(chunks) ?? new Set();
    claimsOf.set(chunks, this.claims);
    this.memory = chunks.memory.account();
  }

  /** Takes a slot, if the transfer is within its share. SQLite never makes anyone wait, so it takes a bucket too. */
  take(): boolean {
    if (!this.chunks.tier.hasBucket) return false;
    this.usedAt = Date.now();
    // It counts from now on even if it gets nothing, so that the others make room.
    this.claims.add(this);
    let used = 0;
    for (const claim of this.claims) {
      if (claim.revoke && this.usedAt - claim.usedAt > IDLE_MS) {
        claim.revoke();
        claim.end();
      }
      used += claim.held;
    }
    const isFree = used < SLOTS_IN_ALL && this.held < Math.min(SLOTS_FOR_ONE, SLOTS_IN_ALL / this.claims.size);
    if (!isFree || (this.held + 1) * CHUNK_SIZE > this.memory.room) return false;
    this.memory.hold(++this.held * CHUNK_SIZE);
    return true;
  }

  give(): void {
    this.memory.hold(--this.held * CHUNK_SIZE);
    if (this.held === 0) this.end();
  }

  end(): void {
    this.held = 0;
    this.memory.hold(0);
    this.claims.delete(this);
  }
}
