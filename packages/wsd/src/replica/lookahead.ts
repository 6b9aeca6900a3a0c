import { chunkAt, type InodeId, type WorkingSet } from "../../../dofs/src/index.ts";
import type { Cache } from "./cache.ts";
import type { ChunkFetcher } from "./chunk-fetcher.ts";
import { Dependencies } from "./dependencies.ts";
import type { Node } from "./node.ts";
import { type Errand, isLoadable, PackageFinder, packageOf } from "./packages.ts";
import type { UseLog } from "./use-log.ts";
import type { Wants } from "./wants.ts";

const MIB = 1024 * 1024;
const MAX_RECALLED_BYTES = 64 * MIB;
/** For one package, and for all that one script leads to. */
const MAX_PACKAGE_BYTES = 3 * MIB;
const MAX_FOLLOWED_BYTES = 64 * MIB;
const MAX_FOLLOWED_PACKAGES = 2048;

/** Fetches what programs have not asked for yet: what the last daemons used, and what a package that is loaded needs. */
export class Lookahead {
  private readonly errands = new Set<Errand>();
  private readonly followed = new WeakSet<Node>();
  private readonly finder: PackageFinder;
  private readonly dependencies: Dependencies;
  private recalling = false;
  private isDue = false;
  private bytesLeft = 0;
  private packagesLeft = 0;

  constructor(
    private readonly nodes: ReadonlyMap<InodeId, Node>,
    private readonly wants: Wants,
    private readonly fetcher: ChunkFetcher,
    cache: Cache,
    readonly uses: UseLog,
    private readonly now: () => number,
  ) {
    this.finder = new PackageFinder((dir) => wants.guess(dir.id));
    this.dependencies = new Dependencies(this.finder, fetcher, cache);
    fetcher.onRead = (file, index) => this.read(file, index);
  }

  recall(used: WorkingSet): void {
    for (const [id, entries] of used.directories) this.wants.guess(id, entries);
    this.start(this.fetchRecalled(used.windows));
  }

  private read(file: Node, index: number): void {
    this.uses.window(file, index);
    if (this.recalling || !isLoadable(file) || file.name.endsWith(".json")) return;
    // A tiny script comes with its listing, so it never misses the cache itself.
    if (!this.fetcher.hasMissedLately && !this.wants.hasMissedLately(this.now())) return;
    if (this.errands.size === 0) {
      this.bytesLeft = Math.min(MAX_FOLLOWED_BYTES, this.fetcher.roomBytes);
      this.packagesLeft = MAX_FOLLOWED_PACKAGES;
    }
    this.follow(packageOf(file));
  }

  /** Rows or chunks have come. */
  stir(): void {
    this.isDue = this.errands.size > 0;
  }

  /** Returns whether it took a step, after which there may be rows to ask for. */
  advance(): boolean {
    if (!this.isDue) return false;
    for (const errand of this.errands) if (errand.next().done) this.errands.delete(errand);
    this.isDue = false;
    this.fetcher.flush();
    return true;
  }

  private start(errand: Errand): void {
    this.errands.add(errand);
    this.isDue = true;
  }

  private *fetchRecalled(windows: WorkingSet["windows"]): Errand {
    let bytesLeft = Math.min(MAX_RECALLED_BYTES, this.fetcher.roomBytes);
    this.recalling = true;
    for (let unknown = windows; ; yield) {
      unknown = unknown.filter(([id, index]) => {
        const file = this.nodes.get(id);
        const hash = file && chunkAt(file.content, index);
        if (hash && bytesLeft > 0) bytesLeft -= this.fetcher.add(file, index, hash);
        return !file;
      });
      if (!this.wants.hasGuesses) break;
    }
    this.recalling = false;
  }

  private follow(root: Node | undefined): void {
    if (!root || this.followed.has(root) || this.bytesLeft <= 0 || this.packagesLeft-- <= 0) return;
    this.followed.add(root);
    this.start(this.followNeeds(root));
    this.start(this.fetchPackage(root));
  }

  private *followNeeds(root: Node): Errand {
    const names = yield* this.dependencies.of(root);
    for (const name of names.slice(0, MAX_FOLLOWED_PACKAGES)) this.start(this.followName(root, name));
  }

  private *followName(from: Node, name: string): Errand {
    this.follow(yield* this.finder.resolve(from, name));
  }

  private *fetchPackage(root: Node): Errand {
    let bytesLeft = MAX_PACKAGE_BYTES;
    for (const file of yield* this.finder.loadableIn(root)) {
      if (file.size > Math.min(bytesLeft, this.bytesLeft)) continue;
      bytesLeft -= file.size;
      for (const [index, hash] of file.content.chunks) this.bytesLeft -= this.fetcher.add(file, index, hash);
    }
  }
}
