/** How many files the tree holds, and their size: from commits, or by counting. */

import type { Core } from "../../core/src/core.ts";
import { type CommitRecord, InodeChangeKind, S_IFREG } from "../../dofs/src/index.ts";
import { breathe } from "../../vfs/src/committer.ts";
import type { LogReader } from "./log-reader.ts";
import type { StorageSeries, Usage } from "./values.ts";

const INODES_PER_STEP = 5000;
const MAX_POINTS = 120;

export const NO_USAGE: Usage = { files: 0, bytes: 0 };

export function addCommit({ files, bytes }: Usage, { inodes }: CommitRecord, lastId = Number.MAX_SAFE_INTEGER): Usage {
  for (const [id, kind, type, sizeChange] of inodes) {
    if (type !== S_IFREG || id > lastId) continue;
    if (kind === InodeChangeKind.created) files++;
    if (kind === InodeChangeKind.deleted) files--;
    bytes += sizeChange;
  }
  return { files, bytes };
}

export function addPoint({ stepMs, points }: StorageSeries, { files, bytes }: Usage, time: number): StorageSeries {
  let all = [...points, { time: Math.max(time, points.at(-1)?.time ?? time), files, bytes }];
  for (let step = stepMs; ; step *= 2) {
    const periods = all.map((point) => Math.floor(point.time / step));
    all = all.filter((_, i) => periods[i] !== periods[i + 1]);
    if (all.length <= MAX_POINTS) return { stepMs: step, points: all };
  }
}

/** Counts the inodes in steps. A commit that lands meanwhile corrects the totals for inodes already counted. */
export async function countUsage(core: Core, log: LogReader): Promise<{ seq: number; usage: Usage }> {
  let usage = NO_USAGE;
  let seq = log.head;
  for (let lastId = 0; ; await breathe()) {
    core.closed.throwIfAborted();
    const { rows, through } = log.page({ kinds: ["commit"] }, seq, log.head);
    for (const row of rows) usage = addCommit(usage, JSON.parse(row.data), lastId);
    seq = through;
    if (seq < log.head) continue;
    const { files, bytes, next } = core.store.countFiles(lastId, INODES_PER_STEP);
    usage = { files: usage.files + files, bytes: usage.bytes + bytes };
    if (next === undefined) return { seq, usage };
    lastId = next;
  }
}
