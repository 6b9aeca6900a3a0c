import type { Hash, Revision } from "../model.ts";

/** About 2 MiB. */
const MAX_LISTED = 16_384;

/** The replica whose own commit it was, or null. */
type Dropper = number | null;

/**
 * The chunks that files have lately stopped naming. A replica that has not yet heard of that may still send an edit
 * that keeps some of them. The list lives in memory, and where it no longer reaches, every chunk counts as on it.
 */
export class RecentDrops {
  private readonly listed = new Map<Hash, { rev: Revision; dropper: Dropper }>();
  /** Each dropper's last drop, and its last one that is not listed. */
  private readonly latest: Map<Dropper, Revision>;
  private unlisted: Map<Dropper, Revision>;

  /** @param opened The head when the store was opened. */
  constructor(opened: Revision) {
    this.latest = new Map([[null, opened]]);
    this.unlisted = new Map(this.latest);
  }

  add(hash: Hash, rev: Revision, dropper: Dropper): void {
    if (this.listed.size >= MAX_LISTED) {
      this.listed.clear();
      this.unlisted = new Map(this.latest);
    }
    if (rev < (this.latest.get(dropper) ?? 0)) this.limitTo(rev);
    const earlier = this.listed.get(hash);
    this.listed.set(hash, { rev, dropper: earlier && earlier.dropper !== dropper ? null : dropper });
    this.latest.set(dropper, rev);
  }

  /** A commit that was rolled back, as a dry run's is, leaves revisions here that no replica could ever reach. */
  limitTo(head: Revision): void {
    if (![...this.latest.values()].some((rev) => rev > head)) return;
    for (const drop of this.listed.values()) drop.rev = Math.min(drop.rev, head);
    for (const drops of [this.latest, this.unlisted]) {
      for (const [dropper, rev] of drops) drops.set(dropper, Math.min(rev, head));
    }
  }

  /** Whether others have dropped anything since the revision that the replica has taken in. */
  anyUnknownTo(replica: number, settled: Revision): boolean {
    return byOthersAfter(this.latest, replica, settled);
  }

  isUnknownTo(replica: number, settled: Revision, hash: Hash): boolean {
    const drop = this.listed.get(hash);
    return (drop && drop.dropper !== replica && drop.rev > settled) || byOthersAfter(this.unlisted, replica, settled);
  }
}

function byOthersAfter(drops: Map<Dropper, Revision>, replica: number, settled: Revision): boolean {
  for (const [dropper, rev] of drops) if (dropper !== replica && rev > settled) return true;
  return false;
}
