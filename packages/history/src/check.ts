/** fsck of the store, and of what lives in the bucket. */

import type { Core } from "../../core/src/core.ts";
import { runSteps } from "../../core/src/pacing.ts";
import { fsck } from "../../dofs/src/index.ts";
import type { FsckProblem } from "./types.ts";

export async function check({ store, chunks, closed }: Core): Promise<{ problems: FsckProblem[] }> {
  const reads: Promise<void>[] = [];
  const steps = fsck(store, { inBucket: (name, verify) => void reads.push(chunks.tier.read(name).then(verify)) });
  try {
    return { problems: await runSteps(steps, closed, async () => void (await Promise.all(reads.splice(0)))) };
  } finally {
    // If the bucket failed, the check still has its revision pinned.
    if (!closed.aborted) steps.return([]);
  }
}
