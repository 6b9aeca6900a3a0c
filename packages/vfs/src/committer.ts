/** Runs edits as commits. */

import { type Access, OWNER } from "../../core/src/access.ts";
import type { Core } from "../../core/src/core.ts";
import {
  COMMIT_EVENT_BYTES,
  type Inode,
  type Name,
  NoRoomError,
  type Origin,
  type Revision,
} from "../../dofs/src/index.ts";
import { Edit, type Miss } from "./edit.ts";
import { fenceOf } from "./fence.ts";
import type { Namespace } from "./namespace.ts";

export interface Committed<T> {
  rev: Revision;
  value: T;
}

/** What is left of a commit, in about the bytes of its event. */
export interface Budget {
  bytes: number;
}

/**
 * Work on a tree that may take several commits. It works until the budget is spent, and returns true once all is
 * done. If it needs something that a commit cannot wait for, it returns a function to await before the next step.
 */
export type TreeJob = (edit: Edit, budget: Budget) => boolean | (() => Promise<void>);

/** An entry's share of a budget. A chunk list is not in the event, but the transaction holds it in memory. */
export const costOf = (name: Name, node: Inode): number => 72 + 2 * name.length + 8 * node.content.chunks.length;

/** About the most that one commit of a copy stores. */
const COPY_STEP_BYTES = 2 * 1024 * 1024;
/** A budget of about 500 entries. */
const SHORT_STEP_BYTES = 36 * 1024;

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
    /** For a command: its paths are those of `namespace`, and it commits nothing once `checkRunning` throws. */
    private readonly command?: { namespace: Namespace; checkRunning(): void },
    private readonly access: Access = OWNER,
  ) {}

  now<T>(work: (edit: Edit) => T, misses: Miss[] = []): Committed<T> {
    const { store, closed } = this.core;
    this.command?.checkRunning();
    closed.throwIfAborted();
    // An upload or a long copy can outlast its grant.
    this.access.check();
    const namespace = this.command?.namespace;
    return store.commit(this.origin, (tx) => {
      const value = work(new Edit(store, tx, misses, namespace, namespace ? namespace.fence : fenceOf(this.access)));
      if (misses.length > 0) throw new Error("the commit needs content that is not made yet");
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

  /** `grows` is for a job that adds to the tree: in a nearly full workspace, garbage is collected before each step. */
  async inSteps(job: TreeJob, { grows = false } = {}): Promise<void> {
    const step = () => {
      // A commit is refused whole. Near the quota a command takes short steps, so `cp` copies what fits, as on a disk.
      const isShort = grows && this.command && this.core.store.freeBytes < COPY_STEP_BYTES;
      return this.now((edit) => job(edit, { bytes: isShort ? SHORT_STEP_BYTES : COMMIT_EVENT_BYTES })).value;
    };
    for (;;) {
      const outcome = await (grows ? this.withRoom(step, COPY_STEP_BYTES) : step());
      if (outcome === true) return;
      await (outcome || breathe)();
    }
  }

  /**
   * A commit cannot wait for collection, so this collects first if less than `bytes` is free. Otherwise it does not
   * wait at all, and calls commit in the order that they were made.
   */
  withRoom<R>(work: () => R | Promise<R>, bytes = 1): R | Promise<R> {
    return this.core.store.freeBytes >= bytes ? work() : this.core.chunks.makeRoom().then(work);
  }
}
