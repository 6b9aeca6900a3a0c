import { collect, type Store } from "../../../dofs/src/index.ts";
import type { Machine } from "./machine.ts";

/** What a replica is told beyond the quota, since it also counts its operations, which this quota does not. */
const SLACK_BYTES = 4096;

export function finish(steps) {
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

/** The workspace's part in space: a quota, here on the bytes of chunks, and what collection must spare. */
export class Space {
  readonly machines: Machine[] = [];
  /** A collection that is under way. There is one at a time. */
  collection;
  /** How often the machines took each of these paths. */
  readonly counts = { filled: 0, patches: 0, passed: 0 };

  constructor(
    private readonly store: Store,
    public quota = Infinity,
  ) {}

  get freeBytes() {
    return Math.min(this.store.freeBytes, Math.max(0, this.quota - this.used()) + SLACK_BYTES);
  }

  /** Collects if it must, with no wait for any replica. */
  hasRoomFor(bytes: number) {
    if (bytes === 0 || this.used() + bytes <= this.quota) return true;
    finish(this.collection ?? this.start(0));
    this.collection = undefined;
    return this.used() + bytes <= this.quota;
  }

  start(keepCheckpoints: number) {
    const { store, machines } = this;
    return collect(store, {
      graceMs: 0,
      keepCheckpoints,
      archiveCommits: false,
      isPinned: (hash) => machines.some(({ pinned, arriving }) => pinned.includes(hash) || arriving.has(hash)),
      isAwaited: (hash) => machines.some(({ lease, settled }) => store.drops.isUnknownTo(lease, settled, hash)),
    });
  }

  private used() {
    return this.quota === Infinity ? 0 : this.store.sql.query("SELECT total(length(data)) AS n FROM dws_chunks")[0].n;
  }
}
