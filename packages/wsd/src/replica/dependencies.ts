/** Which packages an installed one needs. It is only a hint for prefetching, so what cannot be read names none. */
import { concat, fromByteString } from "../../../dofs/src/index.ts";
import type { Cache } from "./cache.ts";
import type { ChunkFetcher } from "./chunk-fetcher.ts";
import type { Node } from "./node.ts";
import { type Errand, MODULES, type PackageFinder } from "./packages.ts";

/** npm writes it into the top `node_modules`. It has every package's needs, which saves a round trip for each level. */
const HIDDEN_LOCKFILE = ".package-lock.json";
const MAX_JSON_BYTES = 2 * 1024 * 1024;

interface Manifest {
  dependencies?: object;
  peerDependencies?: object;
}

type NeedsByPath = Map<string, string[]>;

const needsIn = (manifest: Manifest | undefined): string[] =>
  Object.keys({ ...manifest?.dependencies, ...manifest?.peerDependencies });

/** The outermost `node_modules` above a package, and the package's path from beside that. */
function placeOf(root: Node): { modules: Node; path: string } | undefined {
  const above = new Set<Node>();
  for (let dir: Node | undefined = root; dir && !above.has(dir); dir = dir.parent) above.add(dir);
  const down = [...above].reverse();
  const steps = down.slice(down.findIndex(({ name }) => name === MODULES));
  return steps[0]?.name === MODULES ? { modules: steps[0], path: steps.map(({ name }) => name).join("/") } : undefined;
}

export class Dependencies {
  private readonly lockfiles = new WeakMap<Node, NeedsByPath>();

  constructor(
    private readonly finder: PackageFinder,
    private readonly fetcher: ChunkFetcher,
    private readonly cache: Cache,
  ) {}

  *of(root: Node): Errand<string[]> {
    const place = placeOf(root);
    const locked = place && (yield* this.lockedIn(place.modules))?.get(place.path);
    if (locked) return locked;
    const manifest = yield* this.finder.child(root, "package.json");
    if (manifest) yield* this.fetch(manifest);
    return needsIn(manifest && this.parse<Manifest>(manifest));
  }

  private *lockedIn(modules: Node): Errand<NeedsByPath | undefined> {
    const file = yield* this.finder.child(modules, HIDDEN_LOCKFILE);
    if (!file) return undefined;
    if (!this.lockfiles.has(file)) yield* this.fetch(file);
    if (!this.lockfiles.has(file)) {
      const packages = Object.entries(this.parse<{ packages?: Record<string, Manifest> }>(file)?.packages ?? {});
      this.lockfiles.set(file, new Map(packages.map(([path, manifest]) => [path, needsIn(manifest)])));
    }
    return this.lockfiles.get(file);
  }

  private *fetch(file: Node): Errand {
    const chunks = file.size > MAX_JSON_BYTES ? [] : file.content.chunks;
    for (const [index, hash] of chunks) this.fetcher.add(file, index, hash);
    while (chunks.some(([, hash]) => this.fetcher.isAsked(hash))) yield;
  }

  private parse<T>({ size, content }: Node): T | undefined {
    if (size > MAX_JSON_BYTES) return undefined;
    // Copies, since the cache may lend one buffer for them all.
    const windows = content.chunks.map(([, hash]) => Uint8Array.from(this.cache.chunk(hash) ?? []));
    try {
      return JSON.parse(new TextDecoder().decode(concat([fromByteString(content.inline), ...windows])));
    } catch {
      return undefined;
    }
  }
}
