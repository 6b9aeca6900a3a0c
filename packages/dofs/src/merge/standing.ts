/**
 * Keeps the record of merges in step with the tree. An undo or a restore that takes merged work away must also take it
 * out of the record, or no later merge would bring it again. In doubt it counts as taken away: the next merge then finds
 * the same change on both sides, which is harmless.
 */
import type { Job } from "../history/job.ts";
import { sameState } from "../inode-state.ts";
import { type InodeId, isDirectory, type Revision, WORKSPACE } from "../model.ts";
import type { MergeMark, MergeRecord, StoredMerge } from "../tables/relatives.ts";
import type { Tables } from "../tables/tables.ts";
import type { Transaction } from "../transaction.ts";
import { IdSet } from "./id-set.ts";
import { Numbering } from "./numbering.ts";

type Undone = MergeMark[1];

/** A record is one row, and each partial undo adds such a list to it. */
const MAX_UNDONE_NUMBERS = 4000;

export const undoneAt = ({ marks }: Pick<MergeRecord, "marks">, rev = Number.POSITIVE_INFINITY): Undone =>
  marks.findLast(([marked]) => marked <= rev)?.[1] ?? "all";

/**
 * Those whose existence, names or state the commit changed, and those that had their names before: a merge brought the file
 * that an editor's save has since replaced. A directory's listing does not count.
 */
export function changedIn({ past }: Tables, tx: Transaction): InodeId[] {
  const changed = [...tx.originals].filter(([inode, before]) => {
    if (!before || inode.nlink === 0 || !sameState(before, inode)) return true;
    const hasMoved = before.parent !== inode.parent || before.name !== inode.name;
    return hasMoved || (!isDirectory(inode) && before.nlink !== inode.nlink);
  });
  return changed.flatMap(([{ id, parent, name }]) => [
    id,
    ...past.entryVersions(parent, name, 0, Number.MAX_SAFE_INTEGER).map(({ child }) => child),
  ]);
}

/** What was undone of the merge at the moment that the job goes back to. Undefined if the job does not reach it. */
function goalOf(tables: Tables, { task }: Job, merge: StoredMerge): Undone | undefined {
  if (task.type === "merge") return undefined;
  if (task.type !== "undo") return undoneAt(merge, task.to);
  const runs = tables.checkpoints.runsOf(task, task.through ?? task.end);
  const first = merge.marks.find(([rev]) => runs.some(({ before, after }) => before < rev && rev <= after));
  return first && undoneAt(merge, first[0] - 1);
}

function partly(tables: Tables, merge: StoredMerge, goal: Undone, changed: InodeId[]): Undone {
  const relative = tables.relatives.get(merge.relative);
  const [all, present] = [new IdSet(merge.ids), undoneAt(merge)];
  const ids = relative ? changed.map((id) => new Numbering(relative).toShared(id)).filter((id) => all.has(id)) : [];
  if (ids.length === 0) return present;
  const [undone, wanted] = [
    new Set(present === "all" ? all : new IdSet(present)),
    goal === "all" ? all : new IdSet(goal),
  ];
  for (const id of ids) {
    if (wanted.has(id)) undone.add(id);
    else undone.delete(id);
  }
  const packed = IdSet.pack(undone);
  return packed.length > MAX_UNDONE_NUMBERS ? "all" : packed;
}

/** Gives a record's change a revision of its own, where the tree stays as it is. Else an earlier point would show it too. */
export function markRevision(tx: Transaction): void {
  const top = tx.originals.size === 0 && tx.inode(WORKSPACE);
  if (top) tx.setAttributes(top, { mtime: tx.time });
}

/** Call it after each step of a job, with what the step changed. `revision` is asked only if a record changes. */
export function rollBackMerges(
  tables: Tables,
  job: Job,
  revision: () => Revision,
  changed: () => InodeId[],
  done: boolean,
): void {
  const { task, id } = job;
  if (task.type === "merge") return;
  const isPartial = task.type === "path" || (task.type === "undo" && task.paths !== undefined);
  if (!isPartial && !done) return;
  let inodes: InodeId[] | undefined;
  for (const number of tables.relatives.markedAfter(task.type === "undo" ? task.first : task.to)) {
    const merge = tables.relatives.merge(number);
    const goal = merge && goalOf(tables, job, merge);
    if (!merge || goal === undefined) continue;
    if (isPartial) inodes ??= changed();
    const undone = inodes ? partly(tables, merge, goal, inodes) : goal;
    if (String(undone) === String(undoneAt(merge))) continue;
    const earlier = merge.marks.filter(([, , by]) => by !== id);
    tables.relatives.putMerge({ ...merge, marks: [...earlier, [revision(), undone, id]] });
  }
}
