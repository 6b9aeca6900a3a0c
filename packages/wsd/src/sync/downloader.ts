import { type Errno, FsError, type Hash, type PackedChunk, verifyChunk } from "../../../dofs/src/index.ts";
import { nativeCodec } from "../codec.ts";
import type { Log } from "../log.ts";
import type { ToLink, ToReplica } from "../replica/messages.ts";
import { inBatches, Slots } from "./batches.ts";
import type { Connection } from "./connection.ts";

const PREFETCHES_AT_ONCE = 8;

/** Fetches chunks for the replica and checks them. What a read waits for never queues behind a prefetch. */
export class Downloader {
  chunksReceived = 0;
  private readonly prefetches = new Slots(PREFETCHES_AT_ONCE);
  /** Prefetches that have not been asked for yet, so that a demand can take one over. */
  private readonly queued = new Set<Hash>();

  constructor(
    private readonly connection: Connection,
    private readonly post: (message: ToReplica) => void,
    private readonly log: Log,
  ) {}

  fetch({ hashes, sizes, urgent }: Extract<ToLink, { type: "fetch" }>): void {
    const wanted = hashes.map((hash, i) => ({ hash, size: sizes[i] ?? 0 }));
    for (const hash of hashes) this.queued.add(hash);
    if (urgent) void this.get([urgent]);
    for (const batch of inBatches(wanted, ({ size }) => size)) {
      void this.prefetches.run(() => this.get(batch.map(({ hash }) => hash)));
    }
  }

  private async get(wanted: Hash[]): Promise<void> {
    const hashes = wanted.filter((hash) => this.queued.delete(hash));
    while (hashes.length > 0) {
      let results: (Uint8Array | Errno)[];
      try {
        const chunks = await this.connection.call((authority) => authority.getChunks(hashes));
        if (chunks.length === 0) throw new Error("the reply was empty");
        results = chunks.slice(0, hashes.length).map((chunk, i) => this.check(chunk, hashes[i]));
      } catch (error) {
        this.log.error(`cannot fetch chunks: ${(error as Error).message}`);
        results = hashes.map(() => "EIO");
      }
      this.deliver(hashes.splice(0, results.length), results);
    }
  }

  private check(chunk: PackedChunk | null, hash: Hash = ""): Uint8Array | Errno {
    if (!chunk) return "ESTALE";
    try {
      return verifyChunk(nativeCodec, { ...chunk, hash });
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      this.log.error(`${error.message}; run \`dws fsck\``);
      return error.code;
    }
  }

  private deliver(hashes: Hash[], results: (Uint8Array | Errno)[]): void {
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
