/**
 * What the two sides' records of earlier merges say. An inode's base is its version in the latest merge, in either
 * direction, that took it and still stands; if there is none, its version when the two parted. A merge does not stand
 * for an inode if its source has since undone a merge that it built on: that version is one that the source took back.
 */
import type { MergeOffer, SideReads } from "../../../core/src/peer.ts";
import {
  IdSet,
  type MergeRecord,
  type PackedIds,
  type Revision,
  type Store,
  type StoredMerge,
  undoneAt,
} from "../../../dofs/src/index.ts";
import { checkSize, SideTree } from "./trees.ts";

/** A side of a merge, at the revision of its offer. */
export interface Party {
  offer: MergeOffer;
  tree: SideTree;
}

interface Earlier {
  record: MergeRecord;
  source: Party;
  ids: IdSet;
  undone: IdSet;
}

const undoneIn = (record: MergeRecord, rev?: Revision): IdSet => {
  const undone = undoneAt(record, rev);
  return new IdSet(undone === "all" ? record.ids : undone);
};

const treeOf = ({ source, record }: Earlier): SideTree => new SideTree(source.tree.side, record.rev);

/** Never undone since it ended, not even for a while. */
const isUntouched = ({ marks }: MergeRecord): boolean => marks.length === 1;
const stands = (record: MergeRecord): boolean => undoneAt(record).length === 0;

export class Ancestry {
  /** The latest first. */
  private readonly merges: Earlier[];
  private readonly knownVoided: Set<number>[] = [];

  constructor(
    private readonly ours: Party,
    theirs: Party,
  ) {
    const received = (receiver: Party, source: Party): Earlier[] =>
      receiver.offer.records.map((record) => ({
        record,
        source,
        ids: new IdSet(record.ids),
        undone: undoneIn(record),
      }));
    this.merges = [...received(ours, theirs), ...received(theirs, ours)].sort(
      (a, b) => b.record.order - a.record.order,
    );
  }

  /** Every inode in which a side may differ from the base. Its others were equal when it was last merged, and still are. */
  async suspects(party: Party): Promise<Set<number>> {
    const last = this.merges.find(({ record, source }) => source === party && stands(record))?.record;
    const ids = new Set(new IdSet(last?.left ?? []));
    for (const { record, ids: taken } of this.merges) {
      if (record === last || (last && record.order < last.order && isUntouched(record))) continue;
      for (const id of taken) ids.add(id);
      checkSize(ids.size);
    }
    for (const voided of await this.voided()) for (const id of voided) ids.add(id);
    const { side, rev } = party.tree;
    let page: Awaited<ReturnType<SideReads["changed"]>> | undefined;
    do {
      page = await side.changed(last?.rev ?? party.offer.base, rev, page?.next);
      for (const id of page.ids) ids.add(id);
      checkSize(ids.size);
    } while (page.next);
    return ids;
  }

  /** The inodes, by the tree that has their base. The oldest tree comes first, but all that was undone comes last. */
  async bases(ids: Iterable<number>): Promise<[SideTree, number[]][]> {
    const voided = await this.voided();
    const trees = [...this.merges.map(treeOf), new SideTree(this.ours.tree.side, this.ours.offer.base)];
    const [plain, rolledBack] = [trees.map((): number[] => []), trees.map((): number[] => [])];
    for (const id of ids) {
      const latest = this.merges.findIndex((merge) => merge.ids.has(id));
      const standing =
        latest < 0
          ? latest
          : this.merges.findIndex((merge, i) => merge.ids.has(id) && !merge.undone.has(id) && !voided[i]?.has(id));
      (standing === latest ? plain : rolledBack).at(standing)?.push(id);
    }
    const groups = (all: number[][]) => trees.map((tree, i): [SideTree, number[]] => [tree, all[i] ?? []]).reverse();
    return [...groups(plain), ...groups(rolledBack)].filter(([, some]) => some.length > 0);
  }

  /** For each merge, in their order. */
  private async voided(): Promise<Set<number>[]> {
    for (const merge of this.merges.slice(this.knownVoided.length)) this.knownVoided.push(await this.voidedIn(merge));
    return this.knownVoided;
  }

  /** The inodes of a merge that its source had from another, and has taken back since, with those that replaced them. */
  private async voidedIn(merge: Earlier): Promise<Set<number>> {
    const voided = new Set<number>();
    for (const footing of this.merges) {
      if (footing.source === merge.source || stands(footing.record)) continue;
      const wasUndone = undoneIn(footing.record, merge.record.rev);
      const alike = new IdSet(footing.record.alike);
      const ids = [...footing.undone].filter((id) => merge.ids.has(id) && !wasUndone.has(id) && !alike.has(id));
      const [first, second] = [treeOf(footing), treeOf(merge)];
      await first.load(ids);
      const places = (await Promise.all(ids.map((id) => first.names(id)))).flat();
      await second.loadSlots(places.map(({ parent, name }) => [parent, name]));
      for (const id of ids) voided.add(id);
      for (const place of places) {
        // Each side may have made the folder for itself.
        const isShared = await second.first(place.parent);
        const heir = await (isShared ? second.child(place.parent, place.name) : second.at(await first.pathOf(place)));
        if (heir) voided.add(heir.id);
      }
    }
    return voided;
  }
}

/** The inodes that brought a change in neither merge. */
function alikeInBoth(...records: MergeRecord[]): PackedIds {
  const sets = records.map(({ ids, alike }) => ({ ids: new IdSet(ids), alike: new IdSet(alike) }));
  const all = new Set(sets.flatMap(({ alike }) => [...alike]));
  return IdSet.pack([...all].filter((id) => sets.every(({ ids, alike }) => alike.has(id) || !ids.has(id))));
}

/**
 * Drops what no undo or restore can make matter again, so that the source need not keep a revision for every merge.
 * Returns the revisions that it still must.
 */
export function foldRecords({ relatives, points, sql }: Store, name: string): Revision[] {
  const isSettled = (from: StoredMerge, to: StoredMerge): boolean =>
    !points.hasNamed(from.marks[0]?.[0] ?? 0, to.marks.at(-1)?.[0] ?? 0);
  let later: StoredMerge | undefined;
  sql.transaction(() => {
    for (const merge of relatives.mergesFrom(name).reverse()) {
      if (later && undoneAt(merge) === "all" && isSettled(merge, merge)) relatives.deleteMerge(merge.number);
      else if (later && stands(later) && stands(merge) && isSettled(merge, later)) {
        // What the later one neither took nor left is the same at both revisions.
        const [left, ids] = [new IdSet(later.left), [...new IdSet(merge.ids)]];
        const rest = ids.filter((id) => left.has(id));
        if (rest.length === ids.length && ids.length > 0) continue;
        later.alike = alikeInBoth(merge, later);
        later.ids = IdSet.pack([...new IdSet(later.ids), ...ids.filter((id) => !left.has(id))]);
        // The other side's merges since the earlier one built on it, and must still be known to.
        later.marks = merge.marks;
        relatives.putMerge(later);
        if (rest.length > 0) relatives.putMerge({ ...merge, ids: IdSet.pack(rest) });
        else relatives.deleteMerge(merge.number);
      } else if (later || stands(merge)) later = merge;
    }
  });
  return relatives.mergesFrom(name).map(({ rev }) => rev);
}
