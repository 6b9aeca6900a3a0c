/**
 * Large chunks and packs in a bucket. A workspace that has never forked deletes its own. From its first fork on, the family's
 * registry does, and a member tells it of an object before relying on it.
 */
import { FsError } from "./errors.ts";
import type { Hash } from "./model.ts";
import type { Store } from "./store.ts";
import type { ObjectName } from "./tables/released.ts";
import { Transfers } from "./transfers.ts";
import { Turns } from "./turns.ts";

/** Below this, a row in SQLite is cheaper and quicker than an object. */
export const MIN_BUCKET_BYTES = 64 * 1024;
/** The most keys that R2 deletes in one call. */
export const KEYS_PER_CALL = 1000;
/** In each direction. An object is at most 512 KiB, so this bounds the memory too. At 50 ms each it allows 240 MB/s. */
const REQUESTS_AT_ONCE = 24;
const MEMBERSHIP = "family";

/** What a workspace uses of an R2 bucket. */
export interface ChunkBucket {
  get(key: string): Promise<{ arrayBuffer(): Promise<ArrayBuffer> } | null>;
  put(key: string, value: Uint8Array): Promise<unknown>;
  delete(keys: string[]): Promise<void>;
  /** Only the meter needs `size` and `cursor`. */
  list(options: {
    prefix: string;
    cursor?: string;
  }): Promise<{ objects: { key: string; size?: number }[]; truncated: boolean; cursor?: string }>;
}

/** A workspace and its forks. Their chunks lie under one prefix in the bucket. */
export interface Family {
  id: string;
  prefix: string;
}

export interface RegistryCalls {
  /** Also makes `member` one of the family, unless it is an image. */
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

/** Without data, it is in the bucket already, held by a fork's parent. */
export interface BucketObject {
  name: ObjectName;
  data: Uint8Array | null;
}

export const keyOf = ({ prefix, id }: Family, name: ObjectName): string => `${prefix}${id}/${name}`;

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
  /** Work under way, and the objects that must not be deleted until it ends. */
  private readonly busy = new Map<Promise<unknown>, Set<ObjectName>>();
  private readonly reads = new Transfers<Uint8Array | undefined>(REQUESTS_AT_ONCE);
  private readonly writes = new Transfers<unknown>(REQUESTS_AT_ONCE);
  private readonly deletions = new Turns();

  constructor(
    private readonly store: Store,
    private readonly options: BucketOptions,
    private readonly registryOf: (family: Family) => RegistryCalls,
    private readonly closed: AbortSignal,
  ) {}

  get hasBucket(): boolean {
    return this.options.bucket !== undefined;
  }

  takes(data: Uint8Array): boolean {
    return this.hasBucket && data.length >= MIN_BUCKET_BYTES;
  }

  /** Callers that ask at the same time share the result, so none may change it. */
  async read(name: ObjectName): Promise<Uint8Array | undefined> {
    const [bucket, key] = [needBucket(this.options.bucket), keyOf(this.family(), name)];
    try {
      return await this.reads.run(key, async () => {
        const object = await bucket.get(key);
        return object ? new Uint8Array(await object.arrayBuffer()) : undefined;
      });
    } catch (cause) {
      throw new FsError("EIO", `the bucket did not give ${name} (${String(cause)}); try again`);
    }
  }

  /** `record` stores the objects' rows. */
  async upload(objects: readonly BucketObject[], record: () => void): Promise<void> {
    this.closed.throwIfAborted();
    needBucket(this.options.bucket);
    const names = objects.map(({ name }) => name);
    const family = this.family();
    this.store.chunks.released.add(names);
    this.store.garbage.raise();
    // A deletion under way may be of one of these. Later ones pass over what is arriving.
    const arrival = this.deletions.idle().then(async () => {
      if (family.state !== "alone") await this.hold(family, names);
      await this.put(family, objects);
      record();
    });
    await this.keep(names, arrival);
  }

  /** Has the registry hold objects for an image, and uploads those that have data. */
  async holdFor(image: string, objects: readonly BucketObject[]): Promise<void> {
    if (objects.length === 0) return;
    const [family, names] = [this.family(), objects.map(({ name }) => name)];
    await this.keep(
      names,
      this.registryOf(family)
        .hold(image, names)
        .then(() => this.put(family, objects)),
    );
  }

  /** Keeps objects in the bucket until `work` ends, even if collection drops or rewrites them meanwhile. */
  keep<T>(names: readonly ObjectName[], work: Promise<T>): Promise<T> {
    this.busy.set(work, new Set(names));
    return work.finally(() => this.busy.delete(work));
  }

  /** Lets go of the objects that collection has dropped. */
  flush(): Promise<void> {
    const { chunks, garbage, identity } = this.store;
    const isIdle = (name: ObjectName): boolean => ![...this.busy.values()].some((names) => names.has(name));
    return this.deletions.take(async () => {
      for (let page = chunks.released.list(KEYS_PER_CALL); page.length > 0; ) {
        const family = this.family();
        const idle = page.filter(isIdle);
        const names = idle.filter((name) => !chunks.isInBucket(name));
        if (names.length > 0 && family.state === "alone") {
          await needBucket(this.options.bucket).delete(names.map((name) => keyOf(family, name)));
        } else if (names.length > 0) {
          await this.registryOf(family).release(family, identity, names);
        }
        this.closed.throwIfAborted();
        // What began to arrive meanwhile must stay listed until it has its row.
        chunks.released.forget(idle.filter(isIdle));
        if (idle.length < page.length) garbage.raise();
        page = chunks.released.list(KEYS_PER_CALL, page.at(-1));
      }
    });
  }

  /** Makes the chunks safe to share with a fork. Undefined if there is no bucket to share. */
  async share(): Promise<Family | undefined> {
    if (!this.options.bucket && !this.membership) return undefined;
    const { state, ...family } = this.family();
    if (state === "member") return family;
    this.membership = { ...family, state: "joining" };
    await Promise.allSettled(this.busy.keys());
    await this.deletions.take(async () => {
      for (let after: number | undefined = -1; after !== undefined; ) {
        const page = this.store.chunks.rows.list(after, KEYS_PER_CALL);
        await this.hold(
          family,
          page.flatMap(({ hash, stored }) => (stored === null ? [hash] : [])),
        );
        this.closed.throwIfAborted();
        after = page[KEYS_PER_CALL - 1]?.slot;
      }
      for (let after: ObjectName | undefined = ""; after !== undefined; ) {
        const names = this.store.chunks.packs.namesInBucket(after, KEYS_PER_CALL);
        if (names.length > 0) await this.hold(family, names);
        this.closed.throwIfAborted();
        after = names[KEYS_PER_CALL - 1];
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
    await Promise.allSettled([...this.busy.keys(), this.deletions.idle()]);
    const family = this.membership;
    if (!family) return;
    if (family.state === "alone") return deleteFamily(needBucket(this.options.bucket), family);
    for (let after: Hash | undefined = ""; after !== undefined; ) {
      after = await this.registryOf(family).leave(family, this.store.identity, after);
    }
  }

  /** The size of the objects that this workspace relies on. One that forks share counts for each of them. */
  async storedBytes(): Promise<number> {
    const family = this.membership;
    if (!family) return 0;
    const prefix = keyOf(family, "");
    const inherited = new Set(Array.from(this.store.inherited.image?.from("objects") ?? [], ([, name]) => name));
    const reliesOn = (name: ObjectName): boolean => inherited.has(name) || this.store.chunks.isInBucket(name);
    let bytes = 0;
    for (let cursor: string | undefined, more = true; more; ) {
      const page = await needBucket(this.options.bucket).list({ prefix, cursor });
      this.closed.throwIfAborted();
      [cursor, more] = [page.cursor, page.truncated];
      if ((more && !cursor) || page.objects.some(({ size }) => size === undefined)) {
        throw new FsError(
          "ENOTSUP",
          "the bucket's `list` must give each object's `size`, and a `cursor`, as R2's does",
        );
      }
      for (const { key, size = 0 } of page.objects) {
        if (family.state === "alone" || reliesOn(key.slice(prefix.length))) bytes += size;
      }
    }
    return bytes;
  }

  private async put(family: Family, objects: readonly BucketObject[]): Promise<void> {
    const bucket = needBucket(this.options.bucket);
    const put = (key: string, data: Uint8Array) => this.writes.run(key, () => bucket.put(key, data));
    const puts = objects.map(({ name, data }) => data && put(keyOf(family, name), data));
    for (const result of await Promise.allSettled(puts)) {
      if (result.status === "rejected")
        throw new FsError("EIO", `the bucket refused a chunk (${String(result.reason)})`);
    }
    this.closed.throwIfAborted();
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
