/** The chunks that one daemon sends ahead of its commits. */

import type { Core } from "../../../core/src/core.ts";
import {
  CHUNK_SIZE,
  type Commit,
  FsError,
  type Hash,
  type Pack,
  type PackedChunk,
  type Patch,
  type Pin,
  type PutOptions,
  verifyChunk,
} from "../../../dofs/src/index.ts";
import type { SharedBudget } from "./budget.ts";

/** A full workspace still takes this much, so that a delete is not stuck behind an upload. */
const OVERDRAFT_BYTES = 64 * 1024 * 1024;

export class Uploads {
  /** The chunks that the replica has sent, or has been told that it need not send, for commits that have yet to come. */
  readonly pin: Pin;
  private readonly options: PutOptions;
  /** The calls that are being stored, each with its chunks. */
  private readonly underWay = new Map<Promise<unknown>, Hash[]>();

  constructor(
    private readonly core: Core,
    private readonly budget: SharedBudget,
  ) {
    this.pin = core.chunks.pin();
    this.options = { overdraft: OVERDRAFT_BYTES, pin: this.pin };
  }

  lacking(hashes: Hash[]): Hash[] {
    for (const hash of hashes) this.pin.hashes.add(hash);
    return this.core.store.chunks.lacking(hashes);
  }

  putPacks(packs: Pack[], patches: Patch[]): Promise<{ unpatched: Hash[] }> {
    const hashes = [...packs.flatMap((pack) => pack.hashes), ...patches.map(({ hash }) => hash)];
    return this.storing(hashes, async () => {
      if (packs.length > 0) await this.core.chunks.putPacks(packs, this.options);
      // All of them end before the answer does, so that the socket's window goes on counting their bytes.
      const results = await Promise.allSettled(patches.map((patch) => this.putPatch(patch)));
      for (const result of results) if (result.status === "rejected") throw result.reason;
      return { unpatched: results.flatMap((result) => (result.status === "fulfilled" && result.value) || []) };
    });
  }

  putChunks(arrived: PackedChunk[]): Promise<void> {
    for (const chunk of arrived) verifyChunk(this.core.store.codec, chunk);
    const hashes = arrived.map(({ hash }) => hash);
    return this.storing(hashes, () => this.core.chunks.put(arrived, this.options));
  }

  /** Resolves when no upload that has arrived so far is still storing a chunk of the commit. Undefined if none is. */
  underWayFor(commit: Commit | undefined): Promise<unknown> | undefined {
    if (!commit || this.underWay.size === 0) return undefined;
    const needed = new Set(hashesOf(commit));
    const awaited = [...this.underWay].filter(([, hashes]) => hashes.some((hash) => needed.has(hash)));
    return awaited.length > 0 ? Promise.allSettled(awaited.map(([call]) => call)) : undefined;
  }

  committed(commit: Commit): void {
    for (const hash of hashesOf(commit)) this.pin.hashes.delete(hash);
  }

  private storing<T>(hashes: Hash[], work: () => Promise<T>): Promise<T> {
    // The daemon may die before it commits.
    this.core.store.garbage.raise();
    const call = work();
    this.underWay.set(call, hashes);
    return call.finally(() => this.underWay.delete(call));
  }

  /** Gives back the result's hash if the whole chunk would do better: the base is gone, unreadable or does not fit. */
  private async putPatch(patch: Patch): Promise<Hash | undefined> {
    try {
      await this.budget.read(CHUNK_SIZE, () => this.core.chunks.putPatch(patch, this.options));
      return undefined;
    } catch (error) {
      if (error instanceof FsError && error.code !== "ENOSPC") return patch.hash;
      throw error;
    }
  }
}

function* hashesOf({ parts }: Commit): Generator<Hash> {
  for (const { operations } of parts) {
    for (const operation of operations) {
      if ("content" in operation) for (const [, hash] of operation.content.chunks) yield hash;
    }
  }
}
