/** Runs edits as commits. */

import type { Core } from "../../core/src/core.ts";
import { COMMIT_EVENT_BYTES, type Origin, type Revision } from "../../dofs/src/index.ts";
import { Edit, type Miss } from "./edit.ts";
import { checkRoom, NoRoomError } from "./room.ts";
import type { TreeJob } from "./tree-jobs.ts";

export interface Committed<T> {
  rev: Revision;
  value: T;
}

/** The last derived edit of each workspace. They take turns, or n concurrent appends would retry n² times. */
const turns = new WeakMap<Core, Promise<unknown>>();

/** Lets other requests in, and lets the runtime flush what was written. */
export const breathe = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 0));

async function derive(misses: Miss[]): Promise<void> {
  for (const { derivation, base: source } of misses) {
    const base = "compute" in source ? source.known?.result : source;
    if (base) derivation.known = { base, result: await derivation.compute(base) };
  }
}

export class Committer {
  constructor(
    private readonly core: Core,
    private readonly origin: Origin,
  ) {}

  now<T>(work: (edit: Edit) => T, misses: Miss[] = []): Committed<T> {
    const { store, closed } = this.core;
    closed.throwIfAborted();
    return store.commit(this.origin, (tx) => {
      const value = work(new Edit(store, tx, misses));
      if (misses.length > 0) throw new Error("the commit needs content that is not made yet");
      checkRoom(store, tx);
      return value;
    });
  }

  /** For work with derivations. It runs `work` again until each of them fits the file that it changes. */
  derived<T>(work: (edit: Edit) => T): Promise<Committed<T>> {
    const attempts = async (): Promise<Committed<T>> => {
      for (let hasCollected = false; ; ) {
        const misses: Miss[] = [];
        try {
          return this.now(work, misses);
        } catch (error) {
          // After a miss the work saw stale content, so an error counts only if it comes again.
          if (misses.length > 0) await derive(misses);
          else if (error instanceof NoRoomError && !hasCollected) {
            hasCollected = true;
            await this.core.chunks.makeRoom(error.bytes);
          } else throw error;
        }
      }
    };
    const result = (turns.get(this.core) ?? Promise.resolve()).then(attempts, attempts);
    turns.set(this.core, result);
    return result;
  }

  async inSteps(job: TreeJob): Promise<void> {
    while (!this.now((edit) => job(edit, { bytes: COMMIT_EVENT_BYTES })).value) await breathe();
  }
}
