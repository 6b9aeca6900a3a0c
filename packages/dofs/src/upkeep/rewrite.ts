/**
 * Stores live chunks in another form, so that the dead bytes around them can go. Each change is one transaction, which
 * runs only once any new object is in the bucket. So at every moment each chunk can be read, in its old form or its new.
 */
import type { BucketTier } from "../bucket-tier.ts";
import { fetchChunks } from "../chunks/fetch.ts";
import { MAX_DEAD_SHARE } from "../chunks/intake.ts";
import { type Chunk, compress } from "../codec.ts";
import { FsError, unlessDamaged } from "../errors.ts";
import type { Hash } from "../model.ts";
import { MAX_PACK_BYTES, MAX_PACK_CHUNKS, makePack } from "../pack.ts";
import { mergePatches } from "../patch.ts";
import type { Store } from "../store.ts";
import { DEFAULT_GRACE_MS } from "../tables/chunks.ts";
import { liveMembers, type Member, totalSize } from "../tables/pack-members.ts";
import { type PackInfo, toStoredPack } from "../tables/packs.ts";
import type { ObjectName } from "../tables/released.ts";
import type { Steps } from "./references.ts";
import { comeBackAt, type Tally } from "./tally.ts";

export interface BucketAccess {
  tier: BucketTier;
  /** Aborts when the store may no longer be written. */
  closed: AbortSignal;
  /** The caller runs `work` to its end before the next step. */
  defer(work: () => Promise<void>): void;
}

const PACKS_PER_STEP = 64;
/** How many packs one step opens. */
const MAX_SOURCES = 24;

/** The new form of some chunks. */
interface Replacement {
  name: ObjectName;
  data: Uint8Array;
  /** Puts it in the place of the old form. `data` is null if it went to the bucket. */
  record(data: Uint8Array | null): void;
}

type Remake = (chunks: Chunk[]) => Replacement;

/** Packs whose live members fit in one. They were stored one after another, so neighbours stay neighbours. */
interface Group {
  packs: PackInfo[];
  live: Member[];
}

export class Rewriter {
  constructor(
    private readonly store: Store,
    private readonly tally: Tally,
    private readonly bucket?: BucketAccess,
  ) {}

  /** If a dead chunk is a patch with one patch on it, makes one of the two. Returns whether it tried. */
  foldMiddle(hash: Hash): boolean {
    const { chunks, codec } = this.store;
    const [dead, heir] = [chunks.rows.info(hash), chunks.rows.onlyPatchOn(hash)];
    if (!dead?.base || !heir) return false;
    const baseSize = chunks.sizeOf(dead.base);
    const merged = unlessDamaged(() => {
      const [first, second] = [chunks.rows.findPatch(hash), chunks.rows.findPatch(heir.hash)];
      return first && second && baseSize ? { ...second, ...mergePatches(codec, baseSize, [first], second) } : undefined;
    });
    if (merged) {
      chunks.rows.replace(heir, merged);
      chunks.rows.delete(dead);
    }
    return true;
  }

  /** If a dead chunk is whole and has one patch on it, stores that patch's chunk whole. Returns whether it tried. */
  foldStart(base: Hash): boolean {
    const { chunks, codec } = this.store;
    const heir = chunks.rows.onlyPatchOn(base);
    if (!heir || chunks.rows.info(base)?.base) return false;
    const { hash, size } = heir;
    const remake: Remake = ([chunk]) => ({
      name: hash,
      data: compress(codec, chunk?.bytes ?? new Uint8Array()),
      record: (data) => {
        const row = chunks.rows.info(hash);
        if (row?.base) chunks.rows.replace(row, { hash, size, data });
      },
    });
    if (this.bucket) this.rewriteLater(this.bucket, [hash], remake);
    else this.rewriteNow([hash], remake);
    return true;
  }

  /** Rewrites the packs with many dead bytes, or with any where `thorough` says so. */
  *rewritePacks(thorough: { inDatabase: boolean; inBucket: boolean }): Steps {
    yield* this.rewriteSparse(thorough.inDatabase, false);
    if (this.bucket) yield* this.rewriteSparse(thorough.inBucket, true);
  }

  private *rewriteSparse(thorough: boolean, inBucket: boolean): Steps {
    const { packs } = this.store.chunks;
    const { lastId } = packs;
    let group: Group = { packs: [], live: [] };
    for (let after = 0; after < lastId; yield) {
      const page = packs.list(after, PACKS_PER_STEP);
      for (const pack of page.filter(({ stored }) => (stored === null) === inBucket)) {
        const members = pack.members.all();
        const live = liveMembers(members);
        const isSparse = totalSize(live) < pack.size * (1 - MAX_DEAD_SHARE);
        if (live.length === members.length || !(thorough || isSparse)) continue;
        const joined = [...group.live, ...live];
        if (
          totalSize(joined) > MAX_PACK_BYTES ||
          joined.length > MAX_PACK_CHUNKS ||
          group.packs.length === MAX_SOURCES
        ) {
          yield* this.rewriteGroup(group);
          group = { packs: [], live: [] };
        }
        group.packs.push(pack);
        group.live.push(...live);
      }
      after = page.at(-1)?.id ?? lastId;
    }
    yield* this.rewriteGroup(group);
  }

  private *rewriteGroup({ packs: sources, live }: Group): Steps {
    const { chunks, codec } = this.store;
    if (live.length === 0) return;
    const inBucket = sources.filter(({ stored }) => stored === null);
    let isDone = false;
    const remake: Remake = (members) => {
      const pack = toStoredPack(codec.hash, makePack(codec, members));
      const record = (data: Uint8Array | null): void => {
        if (!sources.every((source) => chunks.packs.isCurrent(source))) return;
        // An upload may have renewed a source's age meanwhile.
        chunks.packs.insert([{ ...pack, data }], chunks.packs.createdOf(sources.map(({ id }) => id)));
        chunks.packs.delete(sources);
        this.tally.freedBytes += totalSize(inBucket);
        isDone = true;
      };
      return { ...pack, record };
    };
    const hashes = live.map(({ hash }) => hash);
    // A pack in the database stays there, so that a full workspace frees room whatever becomes of the bucket.
    if (this.bucket && inBucket.length > 0) this.rewriteLater(this.bucket, hashes, remake);
    else this.rewriteNow(hashes, remake);
    yield;
    if (isDone || sources.length === 1) return;
    // One damaged pack must not keep the others as they are.
    for (const pack of sources) yield* this.rewriteGroup({ packs: [pack], live: liveMembers(pack.members.all()) });
  }

  /** The old form is about to go, so nothing but the right bytes may replace it. */
  private sound(hashes: Hash[], found: Map<Hash, Uint8Array> | undefined): Chunk[] | undefined {
    const chunks = hashes.flatMap((hash) => {
      const bytes = found?.get(hash);
      return bytes && this.store.codec.hash(bytes) === hash ? [{ hash, bytes }] : [];
    });
    return chunks.length === hashes.length ? chunks : undefined;
  }

  private rewriteNow(hashes: Hash[], remake: Remake): void {
    const chunks = this.sound(
      hashes,
      unlessDamaged(() => this.store.bytesAtHand(hashes)),
    );
    const replacement = chunks && remake(chunks);
    replacement?.record(replacement.data);
  }

  private rewriteLater({ tier, closed, defer }: BucketAccess, hashes: Hash[], remake: Remake): void {
    const { store, tally } = this;
    const rewrite = async (): Promise<void> => {
      const chunks = this.sound(hashes, await fetchChunks(store.chunks, tier, hashes));
      closed.throwIfAborted();
      if (!chunks) return;
      const { name, data, record } = remake(chunks);
      const toBucket = tier.takes(data) || data.length > store.freeBytes;
      const commit = (): void => {
        const size = store.sql.size();
        store.sql.transaction(() => record(toBucket ? null : data));
        tally.freedBytes += size - store.sql.size();
        if (toBucket) for (const { bytes } of chunks) tally.freedBytes -= bytes.length;
      };
      if (toBucket) await tier.upload([{ name, data }], commit);
      else commit();
    };
    defer(() =>
      rewrite().catch((error: unknown) => {
        // The old form still serves, so a bucket that fails only puts this off.
        if (!(error instanceof FsError && error.code === "EIO")) throw error;
        comeBackAt(tally, store.now() + DEFAULT_GRACE_MS);
      }),
    );
  }
}
