import { type Errno, FsError, type Hash, openPack, type Pack } from "../../../dofs/src/index.ts";
import { type Downloaded, MAX_CHUNK_BATCH, MAX_DOWNLOAD_BYTES } from "../../../rpc/src/index.ts";
import { nativeCodec } from "../codec.ts";
import type { Log } from "../log.ts";
import type { ToLink, ToReplica } from "../replica/messages.ts";
import type { Connection } from "./connection.ts";
import { Lane } from "./lane.ts";

type Result = Uint8Array | Errno;

/** Fetches chunks for the replica and checks them. What a read waits for never queues behind a prefetch. */
export class Downloader {
  chunksReceived = 0;
  private readonly lane: Lane;
  /** Prefetches that have not been asked for yet, with their sizes. Those that came with a miss go first. */
  private readonly queued = { soon: new Map<Hash, number>(), later: new Map<Hash, number>() };
  /** The prefetches in flight. True for one that a read has come to wait for. */
  private readonly inFlight = new Map<Hash, boolean>();

  constructor(
    private readonly connection: Connection,
    private readonly post: (message: ToReplica) => void,
    private readonly log: Log,
  ) {
    this.lane = new Lane({
      maxBatchBytes: MAX_DOWNLOAD_BYTES,
      roundTripMs: () => connection.roundTrip.ms,
      next: () => this.prefetchNext(),
    });
  }

  fetch({ hashes, sizes, urgent }: Extract<ToLink, { type: "fetch" }>): void {
    const { soon, later } = this.queued;
    for (const [i, hash] of hashes.entries()) (urgent ? soon : later).set(hash, sizes[i] ?? 0);
    if (urgent && (soon.delete(urgent) || later.delete(urgent))) void this.demand(urgent);
    else if (urgent && this.inFlight.has(urgent)) this.inFlight.set(urgent, true);
    this.lane.wake();
  }

  /** A chunk for the link's own use. The replica does not get it. */
  async read(hash: Hash): Promise<Result> {
    const [result = "EIO"] = await this.get([hash], (call) => call());
    if (typeof result !== "string") this.chunksReceived++;
    return result;
  }

  private async demand(hash: Hash): Promise<void> {
    this.deliver([hash], await this.get([hash], (call) => call()));
  }

  private prefetchNext(): boolean {
    const queue = this.queued.soon.size > 0 ? this.queued.soon : this.queued.later;
    const batch = new Map<Hash, number>();
    let bytes = 0;
    for (const [hash, size] of queue) {
      if (batch.size === MAX_CHUNK_BATCH || (batch.size > 0 && bytes + size > this.lane.batchBytes)) break;
      queue.delete(hash);
      batch.set(hash, size);
      this.inFlight.set(hash, false);
      bytes += size;
    }
    if (batch.size > 0) void this.prefetch(batch, bytes);
    return batch.size > 0;
  }

  private async prefetch(batch: Map<Hash, number>, bytes: number): Promise<void> {
    const hashes = [...batch.keys()];
    const results = await this.get(hashes, (call) => this.lane.carry(bytes, call));
    const answers = new Map<Hash, Result>();
    for (const [i, hash] of hashes.entries()) {
      const [result, awaited] = [results[i], this.inFlight.get(hash)];
      this.inFlight.delete(hash);
      // One unreadable chunk fails a whole call, which must not fail the read of another.
      if (awaited && (result === undefined || result === "EIO")) void this.demand(hash);
      else if (result === undefined) this.queued.soon.set(hash, batch.get(hash) ?? 0);
      else answers.set(hash, result);
    }
    this.deliver([...answers.keys()], [...answers.values()]);
    this.lane.wake();
  }

  /** Makes one call. It has results for the first of the hashes at least, and as a rule for all. */
  private async get(hashes: Hash[], pace: (call: () => Promise<Downloaded>) => Promise<Downloaded>): Promise<Result[]> {
    try {
      const { answered, packs } = await pace(() => this.connection.call((authority) => authority.getPacks(hashes)));
      if (answered === 0) throw new Error("the reply was empty");
      const found = new Map(packs.flatMap((pack) => this.check(pack)));
      return hashes.slice(0, answered).map((hash) => found.get(hash) ?? "ESTALE");
    } catch (error) {
      this.log.error(`cannot fetch chunks: ${(error as Error).message}`);
      return hashes.map(() => "EIO");
    }
  }

  private check(pack: Pack): [Hash, Result][] {
    const damaged = (why: string): Errno => {
      this.log.error(`${why}; run \`dws fsck\``);
      return "EIO";
    };
    try {
      return openPack(nativeCodec, pack).map(({ hash, bytes }) => [
        hash,
        nativeCodec.hash(bytes) === hash ? bytes : damaged(`chunk ${hash} does not match its hash`),
      ]);
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      const code = damaged(error.detail);
      return pack.hashes.map((hash) => [hash, code]);
    }
  }

  private deliver(hashes: Hash[], results: Result[]): void {
    const found = results.filter((result) => typeof result !== "string");
    // A buffer of its own, which can move to the replica's thread with no copy.
    const bytes = Buffer.allocUnsafeSlow(found.reduce((sum, chunk) => sum + chunk.length, 0));
    let at = 0;
    for (const chunk of found) {
      bytes.set(chunk, at);
      at += chunk.length;
    }
    this.chunksReceived += found.length;
    const lengths = results.map((result) => (typeof result === "string" ? result : result.length));
    this.post({ type: "chunks", hashes, lengths, bytes });
  }
}
