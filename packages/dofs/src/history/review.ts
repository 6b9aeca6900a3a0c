/** The last part of a job: a walk over its own changes, which lists them and gives replaced files the present time. */
import { sameContent } from "../content.ts";
import { compareTimes, isDirectory, type Origin } from "../model.ts";
import type { Run } from "../tables/checkpoints.ts";
import type { PathChange } from "./comparison.ts";
import { isFinished, readPage } from "./diff.ts";
import type { HistoryStore } from "./history-store.ts";
import type { JobChange, Review } from "./job.ts";
import { inodeAt, PastTree } from "./past-tree.ts";
import { renewedTime } from "./renewed-time.ts";

const MAX_CHANGES = 1000;
const MAX_CHANGE_CHARACTERS = 160 * 1024;

export function beginReview(runs: readonly Run[], ms: number): Review {
  const place = { from: runs[0]?.before ?? 0, to: runs.at(-1)?.after ?? 0, walked: runs.length === 0 };
  return { place, ms, changes: [], count: 0, characters: 0 };
}

/** Does one page, in at most one commit. Returns whether the review is finished. */
export function advanceReview(store: HistoryStore, origin: Origin, runs: Run[], review: Review, work: number): boolean {
  const start = new PastTree(store.past, review.place.from);
  // A directory that moved to a free path replaced nothing, however much it holds.
  const expand = (path: string): boolean => inodeAt(start, path) !== undefined;
  const page = readPage(store, review.place, runs, { expand, limit: Math.min(work, MAX_CHANGES) });
  for (const change of page) if (!change.carried) list(review, change);

  const replaced = page.flatMap((change) => (change.after && replacesBytes(start, change) ? [change.after] : []));
  store.commit(origin, (tx) => {
    for (const { id, mtime } of replaced) {
      const live = tx.inode(id);
      if (live && compareTimes(live.mtime, mtime) === 0) tx.setAttributes(live, { mtime: renewedTime(review.ms) });
    }
  });
  return isFinished(review.place);
}

/** By path, since a save by rename or a swap puts another inode there. */
function replacesBytes(start: PastTree, { path, from, before, after }: PathChange): boolean {
  if (!after || isDirectory(after)) return false;
  const earlier = from === path ? before : inodeAt(start, path);
  return earlier !== undefined && (isDirectory(earlier) || !sameContent(earlier.content, after.content));
}

function list(review: Review, { path, type, from, before, after }: PathChange): void {
  const change: JobChange = { path, type, ...(type === "renamed" && { from }), mode: (after ?? before)?.mode ?? 0 };
  review.count++;
  review.characters += JSON.stringify(change).length;
  if (review.count <= MAX_CHANGES && review.characters <= MAX_CHANGE_CHARACTERS) review.changes.push(change);
}
