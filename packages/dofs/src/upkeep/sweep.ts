/**
 * Finds the chunks that no retained row names, and deletes them. A dead chunk that patches start from stays until they
 * are gone or folded. One that several start from is left, since folding would copy it into each.
 */
import type { CommitRecord } from "../commit-record.ts";
import type { Hash, Revision } from "../model.ts";
import type { Store } from "../store.ts";
import { ARCHIVED_REV } from "../sync/exchange.ts";
import { type ChunkInfo, DEFAULT_GRACE_MS } from "../tables/chunks.ts";
import { liveMembers } from "../tables/pack-members.ts";
import type { PackInfo } from "../tables/packs.ts";
import { MarkedChunks } from "./marked-chunks.ts";
import { type Steps, visitReferences, visitWritten } from "./references.ts";
import type { Rewriter } from "./rewrite.ts";
import { comeBackAt, type Tally } from "./tally.ts";

export interface SweepOptions {
  /** Chunks stored less than this long ago stay. An hour by default. */
  graceMs: number;
  /** Spares a chunk that no inode names: one being uploaded or read, or an event's data. Asked right before deleting. */
  isPinned?: (hash: Hash) => boolean;
  /** Like `isPinned`, for a chunk that a replica may still build on, and will let go of once it has caught up. */
  isAwaited?: (hash: Hash) => boolean;
  /** How many chunks are marked at once, at nine bytes each. Each round reads every inode row. */
  chunksPerRound?: number;
}

const CHUNKS_PER_ROUND = 2 ** 20;
const ROWS_PER_STEP = 1000;
const PACKS_PER_STEP = 16;
const BYTES_PER_STEP = 32 * 1024 * 1024;
const COMMITS_PER_STEP = 256;

/** How far the rounds have come: through the rows by slot, and then through the packs by id. */
interface Place {
  slot: number;
  pack: number;
}

/** About what a member of `size` bytes takes in the database. */
const storedShare = (pack: PackInfo, size: number): number => Math.round((size * (pack.stored ?? 0)) / pack.size);

export class Sweep {
  private from: Place = { slot: -1, pack: 0 };
  private to = this.from;
  private marks = new MarkedChunks();
  /** Every reference that a commit up to this one made is marked. */
  private markedRev: Revision = 0;
  /** Chunks that have just lost a patch, which may have been all that kept them. */
  private readonly unburdened = new Set<Hash>();

  constructor(
    private readonly store: Store,
    private readonly options: SweepOptions,
    private readonly tally: Tally,
    private readonly rewriter: Rewriter,
  ) {}

  *run(): Steps {
    for (;;) {
      const isLast = yield* this.listRound();
      if (this.marks.count === 0) return;
      this.markedRev = this.store.rev;
      yield* visitReferences(this.store, (_id, hash) => this.marks.mark(hash));
      if (!(yield* this.whileMarked(this.sweepRound()))) continue;
      if (isLast) return;
      this.from = this.to;
    }
  }

  /** Returns whether it reached the end. */
  private *listRound(): Steps<boolean> {
    const { rows, packs } = this.store.chunks;
    const { chunksPerRound = CHUNKS_PER_ROUND } = this.options;
    const [marks, to] = [new MarkedChunks(), { ...this.from }];
    let isLast = false;
    for (; marks.count < chunksPerRound && !isLast; yield) {
      const chunks = rows.list(to.slot, Math.min(ROWS_PER_STEP, chunksPerRound - marks.count));
      const page = chunks.length > 0 ? [] : packs.list(to.pack, PACKS_PER_STEP);
      for (const { hash } of [...chunks, ...page.flatMap(({ members }) => liveMembers(members.all()))]) marks.add(hash);
      to.slot = chunks.at(-1)?.slot ?? to.slot;
      to.pack = page.at(-1)?.id ?? to.pack;
      isLast = chunks.length === 0 && page.length < PACKS_PER_STEP;
    }
    marks.seal();
    [this.marks, this.to] = [marks, to];
    return isLast;
  }

  /** Runs each step with the marks up to date, so that deleting is safe. Returns false if the round must be marked again. */
  private *whileMarked(steps: Steps): Steps<boolean> {
    for (; yield* this.catchUp(); yield) if (steps.next().done) return true;
    return false;
  }

  private *sweepRound(): Steps {
    const { rows, packs } = this.store.chunks;
    for (let after = this.from.slot; after < this.to.slot; yield) {
      const last = this.sweepRows(rows.list(after, ROWS_PER_STEP));
      if (!last) break;
      after = last.slot;
      yield* this.sweepUnburdened();
    }
    // Dead versions in the middle of a chain go first, so that each window is written whole only once.
    for (const base of this.deadBases()) if (!base || this.rewriter.foldMiddle(base)) yield;
    for (const base of this.deadBases()) {
      if (base && !this.rewriter.foldStart(base)) continue;
      yield;
      if (base) this.unburdened.add(base);
      yield* this.sweepUnburdened();
    }
    for (let after = this.from.pack; after < this.to.pack; yield) {
      const page = packs.list(after, PACKS_PER_STEP);
      for (const pack of page) this.sweepPack(pack);
      after = page.at(-1)?.id ?? this.to.pack;
    }
  }

  /** Returns the last one that it had time for. */
  private sweepRows(chunks: ChunkInfo[]): ChunkInfo | undefined {
    const { rows } = this.store.chunks;
    const bases = rows.basesAmong(chunks.map(({ hash }) => hash).filter((hash) => this.marks.isUnmarked(hash)));
    let bytes = 0;
    for (const chunk of chunks) {
      if (bases.has(chunk.hash) || !this.isDead(chunk.hash, chunk.created, chunk.stored ?? 0)) continue;
      rows.delete(chunk);
      if (chunk.base !== null) this.unburdened.add(chunk.base);
      if (chunk.stored === null) this.tally.freedBytes += chunk.size;
      bytes += chunk.stored ?? 0;
      if (bytes > BYTES_PER_STEP) return chunk;
    }
    return chunks.at(-1);
  }

  /** A base in a pack is left for the packs' own turn, which comes later. */
  private *sweepUnburdened(): Steps {
    const { rows } = this.store.chunks;
    let work = 0;
    for (const hash of this.unburdened) {
      this.unburdened.delete(hash);
      const chunk = rows.info(hash);
      if (!chunk) continue;
      // Its round is over, and its mark with it.
      if (chunk.slot <= this.from.slot) comeBackAt(this.tally, this.store.now() + DEFAULT_GRACE_MS);
      this.sweepRows([chunk]);
      work += 1 / ROWS_PER_STEP + (chunk.stored ?? 0) / BYTES_PER_STEP;
      if (work < 1) continue;
      work = 0;
      yield;
    }
  }

  /** Each is dead at the moment that it is given. Undefined comes between pages, as a time to pause. */
  private *deadBases(): Generator<Hash | undefined, void, void> {
    const { rows, packs } = this.store.chunks;
    for (let page = rows.bases("", ROWS_PER_STEP); page.length > 0; ) {
      for (const hash of page) {
        if (!this.marks.isUnmarked(hash)) continue;
        const row = rows.info(hash);
        const place = row ? undefined : packs.placeOf(hash);
        const created = place ? packs.createdOf([place.pack.id]) : row?.created;
        const bytes = place ? storedShare(place.pack, place.size) : (row?.stored ?? 0);
        if (created !== undefined && this.isDead(hash, created, bytes)) yield hash;
      }
      yield undefined;
      page = rows.bases(page.at(-1) ?? "", ROWS_PER_STEP);
    }
  }

  private sweepPack(pack: PackInfo & { created: number }): void {
    const { rows, packs } = this.store.chunks;
    const members = pack.members.all();
    const unmarked = liveMembers(members).filter(({ hash }) => this.marks.isUnmarked(hash));
    const bases = rows.basesAmong(unmarked.map(({ hash }) => hash));
    const dead = unmarked.filter(
      ({ hash, size }) => !bases.has(hash) && this.isDead(hash, pack.created, storedShare(pack, size)),
    );
    if (dead.length === 0) return;
    for (const member of dead) member.dropped = true;
    if (liveMembers(members).length > 0) {
      packs.setMembers(pack, members);
      return;
    }
    packs.delete([pack]);
    if (pack.stored === null) this.tally.freedBytes += pack.size;
  }

  /** `bytes` is what deleting it would give the database back. */
  private isDead(hash: Hash, created: number, bytes: number): boolean {
    const { graceMs, isPinned, isAwaited } = this.options;
    if (!this.marks.isUnmarked(hash)) return false;
    if (graceMs > 0 && created + graceMs > this.store.now()) {
      comeBackAt(this.tally, this.store.now() + graceMs);
      return false;
    }
    // A merge that outlasts a restart has no pins. It raises the signal when it ends.
    if (isPinned?.(hash) || (this.store.history.busy && this.store.stages.any)) return false;
    if (!isAwaited?.(hash)) return true;
    this.tally.awaitedBytes += bytes;
    // It stays for the rest of this round, and is counted once.
    this.marks.mark(hash);
    return false;
  }

  /** Marks what commits wrote since marking began. It returns in a step that has seen the head. */
  private *catchUp(): Steps<boolean> {
    const { store } = this;
    for (let work = 0; this.markedRev < store.rev; ) {
      const commit = store.events.nextCommit<CommitRecord>(this.markedRev);
      if (!commit?.data || this.markedRev < (store.meta.get<number>(ARCHIVED_REV) ?? 0)) return false;
      const ids = commit.data.inodes.map(([id]) => id);
      yield* visitWritten(store.sql, ids, commit.rev, (_id, hash) => this.marks.mark(hash));
      this.markedRev = commit.rev;
      work += 1 / COMMITS_PER_STEP + ids.length / (4 * ROWS_PER_STEP);
      if (work < 1) continue;
      work = 0;
      yield;
    }
    return true;
  }
}
