/** The end of a fork that sends. */

import { errorCode, WorkspaceError } from "../../../core/src/errors.ts";
import { pause } from "../../../core/src/pacing.ts";
import { type ForkWelcome, type PeerCalls, REGISTRY_PREFIX } from "../../../core/src/peer.ts";
import type { Grant } from "../../../core/src/rights.ts";
import {
  buildImage,
  exportPage,
  type ForkCursor,
  type ForkPage,
  FsError,
  type Hash,
  Image,
  type ImageBlock,
  type Inode,
  newImageName,
  type Origin,
  type PinnedRevision,
  pageAfterImage,
  parseKey,
  type StoredImage,
  Turns,
} from "../../../dofs/src/index.ts";
import type { PartHost } from "../../../exec/src/part.ts";
import { resolvable } from "../../../vfs/src/point.ts";
import type { ForkProgress, ForkResult, HistoryOptions, Point } from "../types.ts";
import { ChunkSender } from "./chunk-sender.ts";
import type { Kin } from "./kin.ts";

const NAME = /^[^\p{Cc}\p{Cs}]{1,256}$/u;
const HASHES_PER_CALL = 4096;
/** A block is at most 2 MB, and nearly always an eighth of that. */
const BLOCK_BYTES_PER_CALL = 4 * 1024 * 1024;
/** How many of the images that it has built a parent keeps. */
const IMAGES_KEPT = 4;

export interface ForkRequest {
  name: string;
  at?: Point;
  grant?: Grant;
  onProgress?(progress: ForkProgress): void | Promise<void>;
}

const hashesIn = (inodes: readonly Inode[]): Hash[] => [
  ...new Set(inodes.flatMap(({ content }) => content.chunks.map(([, hash]) => hash))),
];

export class Forks {
  /** So that forks that are asked for together build one image. */
  private readonly builds = new Turns();

  constructor(
    private readonly host: PartHost<HistoryOptions>,
    private readonly kin: Kin,
  ) {}

  async make(request: ForkRequest, origin: Origin): Promise<ForkResult> {
    const { name, at = "now" } = request;
    const { store, closed } = this.host.core;
    const { underWay } = this.kin;
    if (typeof name !== "string" || !NAME.test(name) || name.startsWith(REGISTRY_PREFIX)) {
      throw new FsError(
        "EINVAL",
        `a fork's name has 1 to 256 printable characters, and no ${REGISTRY_PREFIX} in front`,
      );
    }
    const inUse = new WorkspaceError("EEXIST", `the workspace ${JSON.stringify(name)} is in use; choose another name`);
    if (underWay.has(name)) throw inUse;
    const pin = store.history.pin(resolvable(store, at));
    underWay.add(name);
    try {
      await this.host.options.beforeFork?.(name, structuredClone(request.grant));
      return await new Copy(this.host, this.kin, this.builds, request, pin).run(origin);
    } catch (error) {
      throw errorCode(error) === "EEXIST" ? inUse : error;
    } finally {
      underWay.delete(name);
      if (!closed.aborted) store.history.unpin(pin);
    }
  }
}

class Copy {
  private readonly attempt = crypto.randomUUID();
  private readonly progress: ForkProgress = { inodes: 0, bytes: 0 };
  private readonly cleanUps: (() => void)[] = [];

  constructor(
    private readonly host: PartHost<HistoryOptions>,
    private readonly kin: Kin,
    private readonly builds: Turns,
    private readonly request: ForkRequest,
    private readonly pin: PinnedRevision,
  ) {}

  async run(origin: Origin): Promise<ForkResult> {
    const { attempt, pin, progress } = this;
    const { store, chunks, closed } = this.host.core;
    const { name } = this.request;
    try {
      const family = this.host.options.namespace && (await chunks.tier.share());
      const welcome = (await this.call("begin", { attempt, parent: store.identity, origin, family })) ?? {};
      for (const part of this.host.carried()) {
        for (const page of part.exportPages()) await this.call("putCarried", attempt, part.name, page);
      }
      const sender = this.sender(welcome);
      if (welcome.identity) await this.sendImage(sender, welcome.identity, family !== undefined);
      else await this.sendRows(sender);
    } catch (error) {
      // If this fails too, the next fork to that name clears what is left.
      await Promise.allSettled([this.kin.call(name, "abort", attempt)]);
      if (!closed.aborted) await this.kin.confirm(name);
      throw error;
    } finally {
      if (!closed.aborted) for (const cleanUp of this.cleanUps) cleanUp();
    }
    return { name, rev: pin.rev, ...progress };
  }

  private sender(welcome: ForkWelcome): ChunkSender {
    const { attempt, progress } = this;
    return new ChunkSender(this.host.core, welcome, async ({ copies, rows, packs, bytes }) => {
      if (copies.length > 0 || (packs.length > 0 && !welcome.identity)) {
        await this.call("putPacks", attempt, copies, welcome.identity ? [] : packs);
      }
      if (welcome.identity) await this.call("putStored", attempt, rows, packs);
      else if (rows.length > 0) await this.call("putChunks", attempt, rows);
      progress.bytes += bytes;
      await this.report();
    });
  }

  private async sendImage(sender: ChunkSender, identity: string, shared: boolean): Promise<void> {
    const { attempt, pin } = this;
    const { store } = this.host.core;
    const { name } = this.request;
    const { stored, page } = await this.builds.take(() => this.findImage(shared));
    const image = new Image(store.images, store.codec, stored.name);

    let [blocks, bytes]: [ImageBlock[], number] = [[], 0];
    for (const block of image.blocks()) {
      if (bytes > BLOCK_BYTES_PER_CALL) {
        await this.call("putBlocks", attempt, image.name, blocks);
        [blocks, bytes] = [[], 0];
      }
      blocks.push(block);
      bytes += block.data.length;
    }
    await this.call("putBlocks", attempt, image.name, blocks);

    const ids = page.changed?.map(parseKey).filter((key) => key.name === undefined) ?? [];
    const outdated = ids.flatMap(({ id }) => image.inode(id) ?? []);
    this.progress.inodes = (stored.inodes ?? 0) - outdated.length + page.inodes.length;
    await this.report();
    await this.call("putImage", attempt, { ...stored, rev: 0, inherited: page.changed ?? [] });

    // A chunk that only a file which has changed since named may have been collected here.
    const gone = new Set(store.chunks.lacking(hashesIn(outdated)));
    let loose: Hash[] = [];
    for (const [, , hashes] of image.from("loose")) {
      loose.push(...hashes.filter((hash) => !gone.has(hash)));
      if (loose.length < HASHES_PER_CALL) continue;
      await sender.send(loose);
      loose = [];
    }
    await sender.send(loose);
    await this.sendLacking(sender, page);

    const fork = { name, identity, base: pin.rev, time: store.now(), merged: [], leases: [] };
    store.relatives.delete(name);
    store.relatives.put({ ...fork, pending: true });
    await this.call("putPage", attempt, { ...page, names: { name, parentName: this.kin.ownName } });
    this.kin.confirmed(name);
  }

  /** One that differs from the revision in few rows, or else a new one. Either is kept until the fork is over. */
  private async findImage(shared: boolean): Promise<{ stored: StoredImage; page: ForkPage }> {
    const { store, chunks, closed } = this.host.core;
    const { images, history } = store;
    closed.throwIfAborted();
    const distance = ({ rev }: StoredImage): number => Math.abs(rev - this.pin.rev);
    for (const stored of images.list().sort((a, b) => distance(a) - distance(b))) {
      const page = stored.shared === shared && pageAfterImage(store, this.pin, stored);
      if (!page) continue;
      const pin = history.pin({ rev: stored.rev });
      this.cleanUps.push(images.use(stored.name), () => history.unpin(pin));
      return { stored, page };
    }
    const planned: StoredImage = { name: newImageName(), rev: this.pin.rev, shared };
    const kept = images
      .list()
      .filter(({ inherited }) => !inherited)
      .slice(0, IMAGES_KEPT - 1);
    images.dropUnless(({ name }) => kept.some((image) => image.name === name));
    this.cleanUps.push(images.use(planned.name));
    const stored = await buildImage(store, chunks, this.pin, planned, async (inodes) => {
      await pause();
      if (inodes > this.progress.inodes) {
        this.progress.inodes = inodes;
        await this.report();
      }
      closed.throwIfAborted();
    });
    const page = pageAfterImage(store, this.pin, stored);
    if (!page) throw new WorkspaceError("ESTALE", `revision ${this.pin.rev} is no longer kept; fork again`);
    return { stored, page };
  }

  /** For an object of a release that has no images. Such a fork cannot be merged. */
  private async sendRows(sender: ChunkSender): Promise<void> {
    let cursor: ForkCursor | undefined;
    do {
      const page = exportPage(this.host.core.store, this.pin, cursor);
      await this.sendLacking(sender, page);
      await this.call("putPage", this.attempt, page);
      this.progress.inodes += page.inodes.length;
      cursor = page.next;
      if (cursor) await this.report();
    } while (cursor);
  }

  private async sendLacking(sender: ChunkSender, { inodes }: ForkPage): Promise<void> {
    const hashes = hashesIn(inodes);
    for (let at = 0; at < hashes.length; at += HASHES_PER_CALL) {
      await sender.send(await this.call("lacking", this.attempt, hashes.slice(at, at + HASHES_PER_CALL)));
    }
  }

  private async report(): Promise<void> {
    await this.request.onProgress?.({ ...this.progress });
  }

  /** A parent that was destroyed meanwhile may have let go of chunks before the fork held them, so it stops. */
  private async call<M extends keyof PeerCalls>(
    method: M,
    ...values: Parameters<PeerCalls[M]>
  ): Promise<Awaited<ReturnType<PeerCalls[M]>>> {
    const result = await this.kin.call(this.request.name, method, ...values);
    this.host.core.closed.throwIfAborted();
    return result;
  }
}
