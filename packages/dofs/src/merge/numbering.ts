/**
 * After a fork, it and its parent give out the same inode ids to different files. So the two share a numbering: an id
 * that the parent gave out is itself, and one that the fork gave out is its negative. An inode that a merge brings keeps
 * its place in its lease, and the lease gets a new number. Nothing has to be agreed across a family, or asked for.
 */
import { IDS_PER_LEASE } from "../limits.ts";
import type { InodeId } from "../model.ts";
import type { Relative } from "../tables/relatives.ts";
import { leaseOf } from "../tables/replicas.ts";

const inLease = (id: InodeId, lease: number): InodeId => lease * IDS_PER_LEASE + (id % IDS_PER_LEASE);

export class Numbering {
  /** The sign of the ids that the relative gives out. */
  private readonly theirs: number;

  constructor(private readonly relative: Pick<Relative, "leases" | "birth">) {
    this.theirs = relative.birth ? 1 : -1;
  }

  toShared(id: InodeId): number {
    const brought = this.relative.leases.find(([, ours]) => ours === leaseOf(id));
    if (brought) return this.theirs * inLease(id, brought[0]);
    return this.isForksOwn(id) ? -id : id;
  }

  /** Undefined if no inode of its lease has come here yet, unless `newLease` gives it one. */
  toLocal(shared: number, newLease?: () => number): InodeId | undefined {
    const id = Math.abs(shared);
    const isOurs = this.relative.birth ? shared < 0 || !this.isForksOwn(id) : shared >= 0;
    if (isOurs) return id;
    const { leases } = this.relative;
    if (newLease && !leases.some(([theirs]) => theirs === leaseOf(id))) leases.push([leaseOf(id), newLease()]);
    const brought = leases.find(([theirs]) => theirs === leaseOf(id));
    return brought && inLease(id, brought[1]);
  }

  /** In a fork: whether the id is one that it may give out. */
  private isForksOwn(id: InodeId): boolean {
    const { birth } = this.relative;
    return birth !== undefined && (leaseOf(id) === 0 ? id >= birth.nextId : leaseOf(id) > birth.lastLease);
  }
}
