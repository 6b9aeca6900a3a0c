/**
 * The platform may put many workspaces in one isolate, which has 128 MB for them all. So each says here what its transfers
 * and its `/tmp` hold, and takes more only while there is room. Only numbers are shared, since one object may not touch
 * another's sockets or promises.
 */

/** An object goes without a word when it is evicted, and it is evicted after at most 140 seconds with nothing to do. */
const FORGOTTEN_AFTER_MS = 150_000;

/** By the object's id, so that an object that was reset takes the place of its last run. */
const shares = new Map<string, MemoryShare>();

/** One holder's part of a workspace's share. */
export interface MemoryAccount {
  hold(bytes: number): void;
  /** The most that it may hold in all, given what the others hold now. It can be negative. */
  readonly room: number;
}

export class MemoryShare {
  private bytes = 0;
  private seenAt = 0;
  private closed = false;

  /** @param limit For all workspaces together. With none, this one neither counts nor is held back. */
  constructor(
    private readonly id = "",
    private readonly limit = Number.POSITIVE_INFINITY,
  ) {
    if (Number.isFinite(limit)) shares.delete(id);
  }

  account(): MemoryAccount {
    const share = this;
    let held = 0;
    return {
      hold(bytes) {
        share.bytes += bytes - held;
        held = bytes;
        if (share.bytes === 0) share.forget();
        share.touch();
      },
      get room() {
        return share.free() + held;
      },
    };
  }

  /** Says that the workspace is still there. */
  touch(): void {
    if (this.bytes === 0 || this.closed || !Number.isFinite(this.limit)) return;
    this.seenAt = Date.now();
    shares.set(this.id, this);
  }

  close(): void {
    this.closed = true;
    this.forget();
  }

  private forget(): void {
    if (shares.get(this.id) === this) shares.delete(this.id);
  }

  private free(): number {
    let free = this.limit - this.bytes;
    for (const other of shares.values()) {
      if (Date.now() - other.seenAt > FORGOTTEN_AFTER_MS) other.forget();
      else if (other !== this) free -= other.bytes;
    }
    return free;
  }
}
