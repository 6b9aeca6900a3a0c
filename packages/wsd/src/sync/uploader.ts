import { closeSync, openSync, readSync } from "node:fs";
import { type Errno, type PackedChunk, packChunk } from "../../../dofs/src/index.ts";
import { MAX_HASHES_PER_CALL } from "../../../rpc/src/index.ts";
import { nativeCodec } from "../codec.ts";
import type { Log } from "../log.ts";
import { segmentPath } from "../replica/cache.ts";
import type { ChunkLocation } from "../replica/messages.ts";
import { inBatches, Slots } from "./batches.ts";
import type { Connection } from "./connection.ts";

const COMMITS_AT_ONCE = 4;
const BATCHES_AT_ONCE = 8;
/** Up to this much is sent outright, which is quicker than asking first. */
const UNASKED_BYTES = 16 * 1024;

const lengthOf = ([, , , length]: ChunkLocation): number => length;

/** Sends the chunks that the authority lacks, straight from the cache folder. */
export class Uploader {
  chunksSent = 0;
  private readonly commits = new Slots(COMMITS_AT_ONCE);
  private readonly batches = new Slots(BATCHES_AT_ONCE);

  constructor(
    private readonly connection: Connection,
    private readonly folder: string,
    private readonly log: Log,
    private readonly onProgress: () => void,
  ) {}

  /** Resolves with the reason why some chunk will never arrive, if there is one. */
  upload(chunks: ChunkLocation[]): Promise<Errno | undefined> {
    return this.commits.run(async () => {
      const batches = [...inBatches(await this.lacking(chunks), lengthOf)];
      const errors = await Promise.all(batches.map((batch) => this.batches.run(() => this.send(batch))));
      return errors.find((error) => error !== undefined);
    });
  }

  private async lacking(all: ChunkLocation[]): Promise<ChunkLocation[]> {
    const chunks = [...new Map(all.map((chunk) => [chunk[0], chunk])).values()];
    if (chunks.reduce((bytes, chunk) => bytes + lengthOf(chunk), 0) <= UNASKED_BYTES) return chunks;
    const lacking = new Set<string>();
    for (let at = 0; at < chunks.length; at += MAX_HASHES_PER_CALL) {
      const hashes = chunks.slice(at, at + MAX_HASHES_PER_CALL).map(([hash]) => hash);
      for (const hash of await this.connection.insist("a chunk check", (it) => it.lacking(hashes))) lacking.add(hash);
    }
    return chunks.filter(([hash]) => lacking.has(hash));
  }

  private async send(batch: ChunkLocation[]): Promise<Errno | undefined> {
    const packed = this.pack(batch);
    try {
      await this.connection.insist(
        "an upload",
        (it) => it.putChunks(packed),
        (code) => code === "ENOSPC",
      );
    } catch (error) {
      this.log.error((error as Error).message);
      return "ENOSPC";
    }
    this.chunksSent += packed.length;
    this.onProgress();
    return packed.length < batch.length ? "EIO" : undefined;
  }

  /** Leaves out a chunk that the disk has lost or damaged. */
  private pack(batch: ChunkLocation[]): PackedChunk[] {
    const files = new Map<number, number>();
    const packed: PackedChunk[] = [];
    for (const [hash, segment, offset, length] of batch) {
      try {
        const fd = files.get(segment) ?? openSync(segmentPath(this.folder, segment), "r");
        files.set(segment, fd);
        const bytes = Buffer.allocUnsafe(length);
        const intact = readSync(fd, bytes, 0, length, offset) === length && nativeCodec.hash(bytes) === hash;
        if (!intact) throw new Error("it does not match its hash");
        packed.push(packChunk(nativeCodec, bytes, hash));
      } catch (error) {
        this.log.error(`the unsent chunk ${hash} is lost from the cache folder: ${(error as Error).message}`);
      }
    }
    for (const fd of files.values()) closeSync(fd);
    return packed;
  }
}
