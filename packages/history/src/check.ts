/** fsck of the store, and of the chunks that live in the bucket. */

import type { Core } from "../../core/src/core.ts";
import { runSteps } from "../../core/src/pacing.ts";
import { FsError, fsck, type Hash, verifyChunk } from "../../dofs/src/index.ts";
import type { FsckProblem } from "./types.ts";

const READS_AT_ONCE = 6;
const MAX_PROBLEMS = 1000;

export async function check({ store, chunks, closed }: Core): Promise<{ problems: FsckProblem[] }> {
  const found: FsckProblem[] = [];
  const waiting: Hash[] = [];

  async function checkObject(hash: Hash): Promise<void> {
    const chunk = await chunks.getPacked(hash);
    try {
      if (chunk) verifyChunk(store.codec, chunk);
      else if (chunks.has(hash)) found.push({ kind: "missing-chunk", hash, message: `the bucket lacks chunk ${hash}` });
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      found.push({ kind: "damaged-chunk", hash, message: error.detail });
    }
  }

  const steps = fsck(store, { inBucket: (hash) => void waiting.push(hash) });
  try {
    const problems = await runSteps(steps, closed, async () => {
      while (waiting.length > 0) await Promise.all(waiting.splice(0, READS_AT_ONCE).map(checkObject));
    });
    return { problems: [...problems, ...found].slice(0, MAX_PROBLEMS) };
  } finally {
    // If the bucket failed, the check still has its revision pinned.
    if (!closed.aborted) steps.return([]);
  }
}
