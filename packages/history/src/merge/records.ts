/**
 * What the two sides' records of earlier merges say. An inode's base is its version in the latest merge, in either
 * direction, that took it and still stands; if there is none, its version when the two parted.
 */
import type { MergeOffer, SideReads } from "../../../core/src/peer.ts";
import {
  IdSet,
  type MergeRecord,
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

/** Never undone since it ended, not even for a while. */
const isUntouched = ({ marks }: MergeRecord): boolean => marks.length === 1;
const stands = (record: MergeRecord): boolean => undoneAt(record).length === 0;

export class Ancestry {
  /** The latest first. */
  private readonly merges: Earlier[];

  constructor(
    private readonly ours: Party,
    theirs: Party,
  ) {
    const received = (receiver: Party, source: Party): Earlier[] =>
      receiver.offer.records.map((record) => {
        const undone = undoneAt(record);
        return {
          record,
          source,
          ids: new IdSet(record.ids),
          undone: new IdSet(undone === "all" ? record.ids : undone),
        };
      });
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
    const { side, rev } = party.tree;
    let page: Awaited<ReturnType<SideReads["changed"]>> | undefined;
    do {
      page = await side.changed(last?.rev ?? party.offer.base, rev, page?.next);
      for (const id of page.ids) ids.add(id);
      checkSize(ids.size);
    } while (page.next);
    return ids;
  }

  /** The inodes, by the tree that has their base. The oldest tree comes first. */
  bases(ids: Iterable<number>): [SideTree, number[]][] {
    const groups = new Map<Earlier | undefined, number[]>(
      [undefined, ...this.merges.toReversed()].map((it) => [it, []]),
    );
    for (const id of ids) groups.get(this.merges.find((it) => it.ids.has(id) && !it.undone.has(id)))?.push(id);
    return [...groups].flatMap(([merge, some]): [SideTree, number[]][] => {
      const [party, rev] = merge ? [merge.source, merge.record.rev] : [this.ours, this.ours.offer.base];
      return some.length > 0 ? [[new SideTree(party.tree.side, rev), some]] : [];
    });
  }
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
        later.ids = IdSet.pack([...new IdSet(later.ids), ...ids.filter((id) => !left.has(id))]);
        relatives.putMerge(later);
        if (rest.length > 0) relatives.putMerge({ ...merge, ids: IdSet.pack(rest) });
        else relatives.deleteMerge(merge.number);
      } else if (later || stands(merge)) later = merge;
    }
  });
  return relatives.mergesFrom(name).map(({ rev }) => rev);
}
