/** Puts chunks' bytes together from rows, packs and patches. */
import { type Codec, expand } from "../codec.ts";
import { FsError } from "../errors.ts";
import { CHUNK_SIZE } from "../limits.ts";
import { Lru, STORE_CACHES } from "../lru.ts";
import type { Hash } from "../model.ts";
import { packSize } from "../pack.ts";
import { applyPatches, type Patch } from "../patch.ts";
import { type ChunkRow, type ChunkRows, isPatch } from "../tables/chunks.ts";
import type { Inherited } from "../tables/inherited.ts";
import { isPackName, type PackPlace, type Packs } from "../tables/packs.ts";
import type { ObjectName } from "../tables/released.ts";

/** Sixteen packs or windows. */
const CACHE_BYTES = 16 * CHUNK_SIZE;
/** No chain is written this long, so a longer one is a loop in damaged rows. */
const MAX_CHAIN = 256;

/** An object that must come from the bucket before some of a read's chunks can be made. */
export interface RemoteRead {
  name: ObjectName;
  hashes: Hash[];
  /** It is an image's, which collection never rewrites. */
  isInherited?: true;
  /** Takes the object, and adds those chunks to the read's `found`. */
  finish(data: Uint8Array): void;
}

export interface Read {
  /** The caller owns these bytes. A chunk that is neither here nor in `remote` is not stored. */
  found: Map<Hash, Uint8Array>;
  remote: RemoteRead[];
}

/** A pack or a whole chunk, from which others are cut or patched. */
interface Source {
  name: ObjectName;
  size: number;
  isInherited?: true;
  /** Null if it lives in a bucket. */
  load(): Uint8Array | null;
}

/** A chunk is a stretch of a source, with patches on top. */
interface Recipe {
  hash: Hash;
  source: Source;
  offset: number;
  size: number;
  patches: Patch[];
}

const ofWhole = ({ hash, size }: ChunkRow, load: Source["load"]): Recipe => ({
  hash,
  source: { name: hash, size, load },
  offset: 0,
  size,
  patches: [],
});

export class ChunkReader {
  /** Opened packs, patched windows and what came from the bucket. A name always means the same bytes, so none goes stale. */
  private readonly opened = new Lru<ObjectName, Uint8Array>(CACHE_BYTES, STORE_CACHES);

  constructor(
    private readonly rows: ChunkRows,
    private readonly packs: Packs,
    private readonly inherited: Inherited,
    private readonly codec: Codec,
  ) {}

  /** Opens each pack once, and one at a time. The caller bounds the chunks' total size. */
  read(hashes: readonly Hash[]): Read {
    const { found, remote }: Read = { found: new Map(), remote: [] };
    for (const { source, recipes } of this.recipesBySource(hashes)) {
      const make = (bytes: Uint8Array): void => {
        for (const recipe of recipes) found.set(recipe.hash, this.follow(recipe, bytes));
      };
      const cached = this.opened.get(source.name);
      const data = cached ?? source.load();
      const [only] = recipes;
      if (cached) make(cached);
      else if (!data) {
        const finish = (fetched: Uint8Array) => make(this.opened.get(source.name) ?? this.open(source, fetched));
        const { name, isInherited } = source;
        remote.push({ name, isInherited, hashes: recipes.map(({ hash }) => hash), finish });
      } else if (recipes.length === 1 && only?.hash === source.name) found.set(only.hash, this.inflate(source, data));
      else make(this.open(source, data));
    }
    return { found, remote };
  }

  /** Keeps a copy of a window that was just patched or sent to the bucket, since the next write likely starts from it. */
  remember(hash: Hash, bytes: Uint8Array): void {
    this.opened.set(hash, new Uint8Array(bytes), bytes.length);
  }

  private recipesBySource(hashes: readonly Hash[]): Iterable<{ source: Source; recipes: Recipe[] }> {
    const groups = new Map<ObjectName, { source: Source; recipes: Recipe[] }>();
    const add = (recipe: Recipe): void => {
      const group = groups.get(recipe.source.name) ?? { source: recipe.source, recipes: [] };
      groups.set(recipe.source.name, group);
      group.recipes.push(recipe);
    };
    const wanted = new Set(hashes);
    for (const row of this.rows.findAll([...wanted])) {
      wanted.delete(row.hash);
      add(this.ofRow(row));
    }
    for (const [hash, place] of this.packs.locate([...wanted])) {
      wanted.delete(hash);
      add(this.ofMember(hash, place));
    }
    for (const hash of wanted) {
      const recipe = this.ofImage(hash);
      if (recipe) add(recipe);
    }
    return groups.values();
  }

  private ofImage(hash: Hash): Recipe | undefined {
    const place = this.inherited.image?.placeOf(hash);
    if (!place) return undefined;
    const { object, offset, size } = place;
    const source: Source = { name: object.name, size: packSize(object), isInherited: true, load: () => null };
    return { hash, source, offset, size, patches: [] };
  }

  private ofMember(hash: Hash, { pack, offset, size }: PackPlace): Recipe {
    const { id, name, stored } = pack;
    const source = { name, size: pack.size, load: () => this.packs.dataOf({ id, name, stored }) };
    return { hash, source, offset, size, patches: [] };
  }

  /** Walks down a chain of patches, to a whole chunk or to a version that is in the cache. */
  private ofRow(top: ChunkRow): Recipe {
    const patches: Patch[] = [];
    const from = (base: Recipe): Recipe => ({ ...base, hash: top.hash, patches: patches.reverse() });
    for (let row = top; patches.length <= MAX_CHAIN; ) {
      const { data } = row;
      if (!isPatch(row)) return from(ofWhole(row, () => data));
      const cached = this.opened.get(row.hash);
      if (cached) return from(ofWhole(row, () => new Uint8Array(cached)));
      patches.push(row);
      const below = this.rows.find(row.base);
      if (below) {
        row = below;
        continue;
      }
      const place = this.packs.placeOf(row.base);
      const base = place ? this.ofMember(row.base, place) : this.ofImage(row.base);
      if (base) return from(base);
      break;
    }
    throw new FsError("EIO", `the patch for chunk ${top.hash} has lost the chunk that it starts from`);
  }

  private inflate({ name, size }: Source, data: Uint8Array): Uint8Array {
    const what = isPackName(name) ? name : `chunk ${name}`;
    const bytes = size <= CHUNK_SIZE ? expand(this.codec, data, size, what) : undefined;
    if (bytes?.length !== size) throw new FsError("EIO", `${what} does not have the size that is on record`);
    return bytes;
  }

  private open(source: Source, data: Uint8Array): Uint8Array {
    const bytes = this.inflate(source, data);
    this.opened.set(source.name, bytes, bytes.buffer.byteLength);
    return bytes;
  }

  /** The result is a copy, since a view would keep all of a pack in memory. */
  private follow({ hash, offset, size, patches }: Recipe, source: Uint8Array): Uint8Array {
    const bytes = applyPatches(this.codec, source.subarray(offset, offset + size), patches);
    if (patches.length > 0) this.remember(hash, bytes);
    return bytes;
  }
}
