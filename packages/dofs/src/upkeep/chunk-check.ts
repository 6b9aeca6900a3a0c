/** Reads every stored chunk as a reader would, and checks it against its hash. */
import type { Chunks } from "../chunks/catalog.ts";
import { ChunkReader, type Read } from "../chunks/reader.ts";
import { FsError } from "../errors.ts";
import type { Hash } from "../model.ts";
import { liveMembers } from "../tables/pack-members.ts";
import type { ObjectName } from "../tables/released.ts";
import type { Steps } from "./references.ts";

export interface Fault {
  kind: "missing-chunk" | "damaged-chunk";
  message: string;
}

/** Asks for an object of the bucket. Before the next step the caller calls `check`, with undefined if there is none. */
export type InBucket = (name: ObjectName, check: (data: Uint8Array | undefined) => void) => void;

const MAX_FAULTS = 16_384;
const ROWS_PER_STEP = 500;
const PACKS_PER_STEP = 24;
const BYTES_PER_STEP = 12 * 1024 * 1024;

export class ChunkCheck {
  private readonly faults = new Map<Hash, Fault>();
  /** Its own, since a cache that was filled before the damage would hide it. */
  private readonly reader: ChunkReader;

  constructor(
    private readonly chunks: Chunks,
    private readonly inBucket?: InBucket,
  ) {
    this.reader = new ChunkReader(chunks.rows, chunks.packs, chunks.inherited, chunks.codec);
  }

  *run(): Steps<Map<Hash, Fault>> {
    const { rows, packs } = this.chunks;
    packs.forget();
    for (let page = rows.list(-1, ROWS_PER_STEP), after = -1; page.length > 0; page = rows.list(after, ROWS_PER_STEP)) {
      let bytes = 0;
      for (const chunk of page) {
        if (bytes > BYTES_PER_STEP) break;
        [after, bytes] = [chunk.slot, bytes + chunk.size];
        this.check([chunk.hash]);
        if (chunk.base === null || rows.holdsBase(chunk)) continue;
        this.report([chunk.hash], "damaged-chunk", `the patch for chunk ${chunk.hash} is not listed under its base`);
      }
      yield;
    }
    for (
      let page = packs.list(0, PACKS_PER_STEP);
      page.length > 0;
      page = packs.list(page.at(-1)?.id ?? 0, PACKS_PER_STEP)
    ) {
      for (const { members } of page) this.check(liveMembers(members.all()).map(({ hash }) => hash));
      yield;
    }
    for (const [number, , hashes] of this.chunks.inherited.image?.from("objects") ?? []) {
      this.check(hashes);
      if ((number + 1) % PACKS_PER_STEP === 0) yield;
    }
    yield;
    return this.faults;
  }

  private check(hashes: Hash[]): void {
    this.guarded(hashes, () => {
      const { found, remote } = this.reader.read(hashes);
      this.verify(found);
      for (const { name, hashes: inside, isInherited, finish } of remote) {
        this.inBucket?.(name, (data) =>
          this.guarded(inside, () => {
            if (data) finish(data);
            else if (isInherited || this.chunks.isInBucket(name)) {
              this.report(inside, "missing-chunk", `the bucket lacks ${name}`);
            }
            this.verify(found);
          }),
        );
      }
    });
  }

  /** Empties `found`, so that a step's worth of chunks is never in memory together. */
  private verify(found: Read["found"]): void {
    for (const [hash, bytes] of found) {
      if (this.chunks.codec.hash(bytes) !== hash)
        this.report([hash], "damaged-chunk", `chunk ${hash} does not match its hash`);
    }
    found.clear();
  }

  private guarded(hashes: Hash[], work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      this.report(hashes, "damaged-chunk", error.detail);
    }
  }

  private report(hashes: Hash[], kind: Fault["kind"], message: string): void {
    for (const hash of hashes) if (this.faults.size < MAX_FAULTS) this.faults.set(hash, { kind, message });
  }
}
