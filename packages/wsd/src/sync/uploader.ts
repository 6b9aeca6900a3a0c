import type { Errno, Hash } from "../../../dofs/src/index.ts";
import { MAX_HASHES_PER_CALL, type Timed } from "../../../rpc/src/index.ts";
import type { Log } from "../log.ts";
import type { ChunkBase, ChunkLocation } from "../replica/messages.ts";
import type { Connection } from "./connection.ts";
import { Lane } from "./lane.ts";
import { bytesOf, fitting, makeParcel, type Piece, piecesOf } from "./parcel.ts";

const BATCH_BYTES = 1024 * 1024;
/** Up to this much is sent outright, which is quicker than asking first. */
const UNASKED_BYTES = 256 * 1024;
/** A few uploads this small delay nothing, so they need not wait for the lane. */
const UNPACED_BYTES = 64 * 1024;
const UNPACED_AT_ONCE = 4;
const HASH_JSON_BYTES = 67;

type Pace = <T extends Timed>(bytes: number, call: () => Promise<T>) => Promise<T>;

export interface Upload {
  /** Resolves with the reason why some chunk will never arrive, if there is one. */
  stored: Promise<Errno | undefined>;
  /** Resolves sooner, or never: all the chunks were small and intact, and are on the socket. */
  sent: Promise<true>;
}

/** The chunks of one commit. */
interface Job {
  chunks: Map<Hash, ChunkLocation>;
  bases: Map<Hash, ChunkBase>;
  /** The chunks that the authority has yet to be asked about. */
  unasked: ChunkLocation[];
  pieces: Piece[];
  /** About how much is left to send. */
  bytes: number;
  openCalls: number;
  error?: Errno;
  onSent?: () => void;
  finish(error: Errno | undefined): void;
}

/** Sends the chunks that the authority lacks, straight from the cache folder. */
export class Uploader {
  chunksSent = 0;
  /** Those of them that went as patches. */
  patchesSent = 0;
  private readonly lane: Lane;
  /** Every job that is not over. */
  private readonly uploads = new Map<Job, Upload>();
  /** The jobs that wait for the lane, or are in it, the oldest first. */
  private readonly paced = new Set<Job>();
  private unpaced = 0;
  private turn = 0;

  constructor(
    private readonly connection: Connection,
    private readonly folder: string,
    private readonly log: Log,
    private readonly onProgress: () => void,
  ) {
    this.lane = new Lane({
      maxBatchBytes: BATCH_BYTES,
      roundTripMs: () => connection.roundTrip.ms,
      next: () => this.stepNext(),
    });
  }

  upload(chunks: readonly ChunkLocation[], bases: readonly ChunkBase[] = []): Upload {
    const job: Job = {
      chunks: new Map(chunks.map((chunk) => [chunk[0], chunk])),
      bases: new Map(this.connection.protocol > 1 ? bases.map((base) => [base.hash, base]) : []),
      ...{ unasked: [], pieces: [], bytes: 0, openCalls: 0, finish: () => {} },
    };
    const stored = new Promise<Errno | undefined>((resolve) => {
      job.finish = resolve;
    });
    const sent = new Promise<true>((resolve) => {
      // A patch that passed its base on the way would have to go again as a whole chunk.
      const earlier = [...this.uploads].filter(([other]) => bases.some(({ base }) => other.chunks.has(base)));
      const begin = (): void => this.begin(job, () => resolve(true));
      void Promise.all(earlier.map(([, upload]) => upload.stored)).then(begin);
    });
    this.uploads.set(job, { stored, sent });
    return { stored, sent };
  }

  private begin(job: Job, onSent: () => void): void {
    const chunks = [...job.chunks.values()];
    const pieces = piecesOf(chunks, job.bases);
    job.bytes = bytesOf(pieces);
    if (job.bytes > UNASKED_BYTES) job.unasked = chunks;
    else job.pieces = pieces;
    // An authority of version 1 does not make a commit wait for the chunks before it.
    if (job.unasked.length === 0 && this.connection.protocol > 1) job.onSent = onSent;
    if (pieces.length === 0) this.end(job);
    else if (job.bytes <= UNPACED_BYTES && this.unpaced < UNPACED_AT_ONCE) {
      this.unpaced++;
      void this.step(job, () => this.send(job, (_, call) => call().finally(() => this.unpaced--)));
    } else {
      this.paced.add(job);
      this.lane.wake();
    }
  }

  /** Commits apply in order as a rule, so the oldest must move. Every other turn lets a small one get ahead of it. */
  private stepNext(): boolean {
    const ready = [...this.paced].filter(({ unasked, pieces }) => unasked.length + pieces.length > 0);
    if (ready.length === 0) return false;
    const bySize = this.turn++ % 2 === 1;
    const job = ready.reduce((best, other) => (bySize && other.bytes < best.bytes ? other : best));
    const pace: Pace = (bytes, call) => this.lane.carry(bytes, call);
    void this.step(job, () => (job.pieces.length > 0 ? this.send(job, pace) : this.ask(job)));
    return true;
  }

  /** Makes one call of a job, whose result is more to send. */
  private async step(job: Job, call: () => Promise<Piece[]>): Promise<void> {
    job.openCalls++;
    const answer = call();
    if (job.pieces.length === 0 && !job.error) job.onSent?.();
    const more = await answer;
    job.openCalls--;
    job.pieces = job.pieces.concat(more);
    job.bytes += bytesOf(more);
    if (job.openCalls + job.pieces.length + job.unasked.length === 0) this.end(job);
    else this.paced.add(job);
    this.lane.wake();
  }

  private end(job: Job): void {
    this.paced.delete(job);
    this.uploads.delete(job);
    job.finish(job.error);
  }

  private async ask(job: Job): Promise<Piece[]> {
    const chunks = job.unasked.splice(0, MAX_HASHES_PER_CALL);
    const hashes = chunks.map(([hash]) => hash);
    const { lacking } = await this.lane.carry(hashes.length * HASH_JSON_BYTES, async () => ({
      lacking: new Set(await this.connection.insist("a chunk check", (it) => it.lacking(hashes))),
      storageMs: 0,
    }));
    job.bytes -= bytesOf(piecesOf(chunks, job.bases));
    return piecesOf(
      chunks.filter(([hash]) => lacking.has(hash)),
      job.bases,
    );
  }

  /** Resolves with the whole chunks that must follow, in place of patches that did not apply. */
  private async send(job: Job, pace: Pace): Promise<Piece[]> {
    const pieces = job.pieces.splice(0, fitting(job.pieces, this.lane.batchBytes));
    job.bytes -= bytesOf(pieces);
    const { packs, patches, count, lost } = makeParcel(pieces, this.folder, this.log);
    if (lost) job.error ??= "EIO";
    const bytes = [...packs, ...patches].reduce((sum, { data }) => sum + data.length, count * HASH_JSON_BYTES);
    const isFinal = (code: unknown): boolean => code === "ENOSPC";
    let unpatched: Set<Hash>;
    try {
      const put = () => this.connection.insist("an upload", (it) => it.putPacks(packs, patches), isFinal);
      unpatched = new Set((await pace(bytes, put)).unpatched);
    } catch (error) {
      this.log.error((error as Error).message);
      job.error ??= "ENOSPC";
      return [];
    }
    const again = pieces.flatMap(({ base, chunks }) => (base && unpatched.has(base.hash) ? chunks : []));
    this.chunksSent += count - again.length;
    this.patchesSent += patches.length - again.length;
    this.onProgress();
    return piecesOf(again);
  }
}
