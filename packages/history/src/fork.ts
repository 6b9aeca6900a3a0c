/** The end of a fork that sends. */

import { errorCode, WorkspaceError } from "../../core/src/errors.ts";
import { callPeer, type PeerCalls, REGISTRY_PREFIX } from "../../core/src/peer.ts";
import type { Grant } from "../../core/src/rights.ts";
import {
  exportPage,
  type ForkCursor,
  type ForkPage,
  FsError,
  type Hash,
  type Origin,
  openPack,
  type Pack,
  type PinnedRevision,
  packChunk,
  type StoredChunk,
  type StoredPack,
} from "../../dofs/src/index.ts";
import type { PartHost } from "../../exec/src/part.ts";
import { resolvable } from "../../vfs/src/point.ts";
import type { ForkProgress, ForkResult, HistoryOptions, Point } from "./types.ts";

const NAME = /^[^\p{Cc}\p{Cs}]{1,256}$/u;
const HASHES_PER_CALL = 1000;
const PACKS_PER_CALL = 16;
const BYTES_PER_CALL = 4 * 1024 * 1024;

export interface ForkRequest {
  name: string;
  at?: Point;
  grant?: Grant;
  onProgress?(progress: ForkProgress): void | Promise<void>;
}

export class Forks {
  private readonly underWay = new Set<string>();

  constructor(private readonly host: PartHost<HistoryOptions>) {}

  async make(request: ForkRequest, origin: Origin): Promise<ForkResult> {
    const { name, at = "now" } = request;
    const { store, closed } = this.host.core;
    if (typeof name !== "string" || !NAME.test(name) || name.startsWith(REGISTRY_PREFIX)) {
      throw new FsError(
        "EINVAL",
        `a fork's name has 1 to 256 printable characters, and no ${REGISTRY_PREFIX} in front`,
      );
    }
    const inUse = new WorkspaceError("EEXIST", `the workspace ${JSON.stringify(name)} is in use; choose another name`);
    if (this.underWay.has(name)) throw inUse;
    const pin = store.history.pin(resolvable(store, at));
    this.underWay.add(name);
    try {
      await this.host.options.beforeFork?.(name, structuredClone(request.grant));
      return await new Copy(this.host, request, pin).run(origin);
    } catch (error) {
      throw errorCode(error) === "EEXIST" ? inUse : error;
    } finally {
      this.underWay.delete(name);
      if (!closed.aborted) store.history.unpin(pin);
    }
  }
}

class Copy {
  private readonly attempt = crypto.randomUUID();
  private readonly progress: ForkProgress = { inodes: 0, bytes: 0 };
  private takesPacks = false;

  constructor(
    private readonly host: PartHost<HistoryOptions>,
    private readonly request: ForkRequest,
    private readonly pin: PinnedRevision,
  ) {}

  async run(origin: Origin): Promise<ForkResult> {
    const { attempt, pin, progress } = this;
    const { store, chunks } = this.host.core;
    try {
      const family = this.host.options.namespace && (await chunks.tier.share());
      const welcome = await this.call("begin", { attempt, parent: store.identity, origin, family });
      this.takesPacks = welcome?.takesPacks ?? false;
      for (const part of this.host.carried()) {
        for (const page of part.exportPages()) await this.call("putCarried", attempt, part.name, page);
      }
      let cursor: ForkCursor | undefined;
      do {
        const page = exportPage(store, pin, cursor);
        await this.sendChunks(page);
        await this.call("putPage", attempt, page);
        progress.inodes += page.inodes.length;
        cursor = page.next;
        if (cursor) await this.request.onProgress?.({ ...progress });
      } while (cursor);
    } catch (error) {
      // If this fails too, the next fork to that name clears what is left.
      await Promise.allSettled([callPeer(this.host.options.namespace, this.request.name, "abort", attempt)]);
      throw error;
    }
    return { name: this.request.name, rev: pin.rev, ...progress };
  }

  private async sendChunks({ inodes }: ForkPage): Promise<void> {
    const hashes = [...new Set(inodes.flatMap(({ content }) => content.chunks.map(([, hash]) => hash)))];
    for (let at = 0; at < hashes.length; at += HASHES_PER_CALL) {
      const lacking = new Set(await this.call("lacking", this.attempt, hashes.slice(at, at + HASHES_PER_CALL)));
      while (lacking.size > 0) {
        await this.sendBatch(lacking);
        await this.request.onProgress?.({ ...this.progress });
      }
    }
  }

  /** Sends some of the chunks, and takes them out of `lacking`. What lies in the bucket goes as its name alone. */
  private async sendBatch(lacking: Set<Hash>): Promise<void> {
    const { chunks } = this.host.core;
    const { copied, rows, packs } = this.takeBatch(lacking);
    const send = async (): Promise<void> => {
      const copies = await chunks.getPacks(copied);
      const found = new Set(copies.flatMap(({ hashes }) => hashes));
      const missing = copied.find((hash) => !found.has(hash));
      if (missing) throw new FsError("EIO", `chunk ${missing} is missing; run fsck`);
      for (const { data } of copies) this.progress.bytes += data.length;
      if (!this.takesPacks) rows.push(...copies.flatMap((pack) => this.oneByOne(pack)));
      else if (copies.length + packs.length > 0) await this.call("putPacks", this.attempt, copies, packs);
      if (rows.length > 0) await this.call("putChunks", this.attempt, rows);
    };
    // The pinned revision keeps the chunks, but not the pack that they are in, which collection may rewrite.
    const names = packs.map(({ name }) => name);
    await chunks.tier.keep(names, send());
  }

  private takeBatch(lacking: Set<Hash>): { copied: Hash[]; rows: StoredChunk[]; packs: StoredPack[] } {
    const { chunks } = this.host.core.store;
    const batch: ReturnType<Copy["takeBatch"]> = { copied: [], rows: [], packs: [] };
    let bytes = 0;
    for (const hash of lacking) {
      if (bytes >= BYTES_PER_CALL || batch.packs.length === PACKS_PER_CALL) break;
      lacking.delete(hash);
      const place = chunks.packs.placeOf(hash);
      const row = place ? undefined : chunks.rows.info(hash);
      if (row?.stored === null) batch.rows.push({ hash, size: row.size, data: null });
      else if (place?.pack.stored === null && this.takesPacks) {
        const members = place.pack.members.all();
        for (const member of members) if (!member.dropped) lacking.delete(member.hash);
        batch.packs.push({ name: place.pack.name, members, data: null });
      } else {
        batch.copied.push(hash);
        bytes += (place ?? row)?.size ?? 0;
      }
    }
    return batch;
  }

  private oneByOne(pack: Pack): StoredChunk[] {
    const { codec } = this.host.core.store;
    return openPack(codec, pack).map(({ hash, bytes }) => packChunk(codec, new Uint8Array(bytes), hash));
  }

  /** A parent that was destroyed meanwhile may have let go of chunks before the fork held them, so it stops. */
  private async call<M extends keyof PeerCalls>(
    method: M,
    ...values: Parameters<PeerCalls[M]>
  ): Promise<Awaited<ReturnType<PeerCalls[M]>>> {
    const result = await callPeer(this.host.options.namespace, this.request.name, method, ...values);
    this.host.core.closed.throwIfAborted();
    return result;
  }
}
