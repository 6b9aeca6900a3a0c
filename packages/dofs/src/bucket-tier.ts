/**
 * Large chunks in a bucket. A workspace that has never forked deletes its own. From its first fork on, the family's
 * registry does, and a member tells it of a chunk before relying on it.
 */
import type { PackedChunk } from "./codec.ts";
import { FsError } from "./errors.ts";
import type { Hash } from "./model.ts";
import type { Store } from "./store.ts";
import type { StoredChunk } from "./tables/chunks.ts";
import { Turns } from "./turns.ts";

/** Below this, a row in SQLite is cheaper and quicker than an object. */
export const MIN_BUCKET_BYTES = 64 * 1024;
/** The most keys that R2 deletes in one call. */
export const KEYS_PER_CALL = 1000;
const MEMBERSHIP = "family";

/** What a workspace uses of an R2 bucket. */
export interface ChunkBucket {
  get(key: string): Promise<{ arrayBuffer(): Promise<ArrayBuffer> } | null>;
  put(key: string, value: Uint8Array): Promise<unknown>;
  delete(keys: string[]): Promise<void>;
  list(options: { prefix: string }): Promise<{ objects: { key: string }[]; truncated: boolean }>;
}

/** A workspace and its forks. Their chunks lie under one prefix in the bucket. */
export interface Family {
  id: string;
  prefix: string;
}

export interface RegistryCalls {
  /** Also makes `member` one of the family. */
  hold(member: string, hashes: Hash[]): Promise<void>;
  release(family: Family, member: string, hashes: Hash[]): Promise<void>;
  /** Releases some of the member's chunks, and returns where to go on if there may be more. */
  leave(family: Family, member: string, after: Hash): Promise<Hash | undefined>;
}

interface BucketOptions {
  bucket?: ChunkBucket;
  prefix?: string;
}

interface Membership extends Family {
  /** "joining" until the registry has heard of every chunk from before the first fork. */
  state: "alone" | "joining" | "member";
}

export const keyOf = ({ prefix, id }: Family, hash: Hash): string => `${prefix}${id}/${hash}`;

export function needBucket(bucket: ChunkBucket | undefined): ChunkBucket {
  if (bucket) return bucket;
  throw new FsError("EIO", "some chunks live in a bucket, and this workspace was opened without the `bucket` option");
}

export async function deleteFamily(bucket: ChunkBucket, family: Family): Promise<void> {
  for (let more = true; more; ) {
    const { objects, truncated } = await bucket.list({ prefix: keyOf(family, "") });
    if (objects.length > 0) await bucket.delete(objects.map(({ key }) => key));
    more = truncated;
  }
}

export class BucketTier {
  private readonly arrivals = new Map<Promise<void>, Set<Hash>>();
  private readonly deletions = new Turns();

  constructor(
    private readonly store: Store,
    private readonly options: BucketOptions,
    private readonly registryOf: (family: Family) => RegistryCalls,
    private readonly closed: AbortSignal,
  ) {}

  takes({ data }: PackedChunk): boolean {
    return this.options.bucket !== undefined && data.length >= MIN_BUCKET_BYTES;
  }

  async read(hash: Hash): Promise<Uint8Array | undefined> {
    const [bucket, key] = [needBucket(this.options.bucket), keyOf(this.family(), hash)];
    try {
      const object = await bucket.get(key);
      return object ? new Uint8Array(await object.arrayBuffer()) : undefined;
    } catch (cause) {
      throw new FsError("EIO", `the bucket did not give chunk ${hash} (${String(cause)}); try again`);
    }
  }

  /** `record` stores the chunks' rows. A chunk without data is in the bucket already, held by a fork's parent. */
  async upload(chunks: readonly StoredChunk[], record: () => void): Promise<void> {
    this.closed.throwIfAborted();
    const bucket = needBucket(this.options.bucket);
    const hashes = chunks.map(({ hash }) => hash);
    const family = this.family();
    this.store.chunks.markReleased(hashes);
    this.store.garbage.raise();
    // A deletion under way may be of one of these. Later ones pass over what is arriving.
    const arrival = this.deletions.idle().then(async () => {
      if (family.state !== "alone") await this.hold(family, hashes);
      const puts = chunks.map(({ hash, data }) => data && bucket.put(keyOf(family, hash), data));
      for (const put of await Promise.allSettled(puts)) {
        if (put.status === "rejected") throw new FsError("EIO", `the bucket refused a chunk (${String(put.reason)})`);
      }
      this.closed.throwIfAborted();
      record();
    });
    this.arrivals.set(arrival, new Set(hashes));
    await arrival.finally(() => this.arrivals.delete(arrival));
  }

  /** Lets go of the chunks that collection has dropped. */
  flush(): Promise<void> {
    const { chunks, identity } = this.store;
    return this.deletions.take(async () => {
      for (let page = chunks.released(KEYS_PER_CALL); page.length > 0; ) {
        const family = this.family();
        const arriving = [...this.arrivals.values()];
        const hashes = page.filter((hash) => !chunks.sizeOf(hash) && !arriving.some((set) => set.has(hash)));
        if (hashes.length > 0 && family.state === "alone") {
          await needBucket(this.options.bucket).delete(hashes.map((hash) => keyOf(family, hash)));
        } else if (hashes.length > 0) {
          await this.registryOf(family).release(family, identity, hashes);
        }
        this.closed.throwIfAborted();
        // What began to arrive meanwhile must stay listed until it has its row.
        const arrivingNow = [...this.arrivals.values()];
        chunks.forgetReleased(page.filter((hash) => !arrivingNow.some((set) => set.has(hash))));
        page = chunks.released(KEYS_PER_CALL, page.at(-1));
      }
    });
  }

  /** Makes the chunks safe to share with a fork. Undefined if there is no bucket to share. */
  async share(): Promise<Family | undefined> {
    if (!this.options.bucket && !this.membership) return undefined;
    const { state, ...family } = this.family();
    if (state === "member") return family;
    this.membership = { ...family, state: "joining" };
    await Promise.allSettled(this.arrivals.keys());
    await this.deletions.take(async () => {
      for (let after: number | undefined = -1; after !== undefined; ) {
        const page = this.store.chunks.list(after, KEYS_PER_CALL);
        await this.hold(
          family,
          page.flatMap(({ hash, stored }) => (stored === null ? [hash] : [])),
        );
        this.closed.throwIfAborted();
        after = page[KEYS_PER_CALL - 1]?.slot;
      }
      this.membership = { ...family, state: "member" };
    });
    return family;
  }

  /** For a new fork. */
  async join(family: Family): Promise<void> {
    this.membership = { ...family, state: "member" };
    await this.hold(family, []);
  }

  /** Removes from the bucket all that this workspace alone holds. */
  async destroy(): Promise<void> {
    await Promise.allSettled([...this.arrivals.keys(), this.deletions.idle()]);
    const family = this.membership;
    if (!family) return;
    if (family.state === "alone") return deleteFamily(needBucket(this.options.bucket), family);
    for (let after: Hash | undefined = ""; after !== undefined; ) {
      after = await this.registryOf(family).leave(family, this.store.identity, after);
    }
  }

  private hold(family: Family, hashes: Hash[]): Promise<void> {
    return this.registryOf(family).hold(this.store.identity, hashes);
  }

  private get membership(): Membership | undefined {
    return this.store.meta.get<Membership>(MEMBERSHIP);
  }

  private set membership(value: Membership) {
    this.store.meta.set(MEMBERSHIP, value);
  }

  private family(): Membership {
    const known = this.membership;
    if (known) return known;
    const founded: Membership = { id: this.store.identity, prefix: this.options.prefix ?? "", state: "alone" };
    this.membership = founded;
    return founded;
  }
}
