/**
 * Keeps a grant to its paths. A fence stands between a tree and whoever resolves names in it, so it sees each step of
 * a path after symlinks and `..`. It answers for a name outside without looking, so no error tells what is there.
 */
import type { Access } from "../../core/src/access.ts";
import {
  EMPTY_CONTENT,
  encodeName,
  FsError,
  type Inode,
  type InodeId,
  isDirectory,
  type ListedEntry,
  MAX_LINKS,
  MOUNT_OWNER,
  type Name,
  NO_XATTRS,
  newAttributes,
  ROOT,
  S_IFDIR,
  type Store,
  type Time,
  type Transaction,
  type TreeReader,
  WORKSPACE,
} from "../../dofs/src/index.ts";
import type { Editor, Page, ReadVolume } from "./volume.ts";

/** A granted path or what lies below it; or a directory on the way to one, with the names that lead on. */
type Zone = "inside" | Map<Name, Zone>;
/** Every name of a file that has several. */
type NamesOf = (node: Inode) => { parent: InodeId; name: Name }[];

/** The shell shows it as EACCES, and the API as FORBIDDEN. */
export class Fenced extends FsError {
  readonly isForbidden = true;

  constructor(detail = "it is outside the paths of this grant") {
    super("EACCES", detail);
  }
}

const NEVER: Time = [0, 0];

/**
 * A directory on the way, whose own times and link count would tell of its other entries. The fields are in the order of
 * a stored inode's, so that the engine sees one shape.
 */
const onTheWay = ({ id, parent, name }: Pick<Inode, "id" | "parent" | "name">): Inode => ({
  id,
  rev: 0,
  mode: S_IFDIR | 0o755,
  uid: MOUNT_OWNER,
  gid: MOUNT_OWNER,
  nlink: 2,
  rdev: 0,
  atime: NEVER,
  mtime: NEVER,
  ctime: NEVER,
  xattrs: NO_XATTRS,
  content: EMPTY_CONTENT,
  parent,
  name,
});

const WORKSPACE_ON_THE_WAY = onTheWay({ id: WORKSPACE, parent: ROOT, name: "workspace" });

const shared = (): Fenced => new Fenced("the file also has a name outside the paths of this grant");
const step = (zone: Zone | undefined, name: Name): Zone | undefined => (zone === "inside" ? zone : zone?.get(name));
const namesIn = (path: string): Name[] => encodeName(path).split("/").filter(Boolean);

function withPath(zone: Zone | undefined, [name, ...rest]: Name[]): Zone {
  if (zone === "inside" || name === undefined) return "inside";
  return (zone ?? new Map<Name, Zone>()).set(name, withPath(zone?.get(name), rest));
}

const liveNames =
  (store: Store): NamesOf =>
  ({ id }) => {
    // A transaction's own new names are all inside, so the stored ones decide.
    const stored = store.inode(id);
    return stored ? [stored, ...store.dirents.extraNames(id, MAX_LINKS)] : [];
  };

export class Fence {
  readonly root: Zone;

  constructor(
    readonly paths: readonly string[],
    /** A shell's tools look for `.git` and the like in every directory above, so for them what is outside is absent. */
    readonly forShell?: { mayWrite: boolean },
  ) {
    this.root = paths.map(namesIn).reduce<Zone>(withPath, new Map([["workspace", new Map()]]));
  }

  /** For an absolute path with no symlink or `..` in it, as are the next two. */
  holds(path: string): boolean {
    return namesIn(path).reduce(step, this.root) === "inside";
  }

  /** Also true of the directories that lead to the granted paths. */
  shows(path: string): boolean {
    return namesIn(path).reduce(step, this.root) !== undefined;
  }

  checkWritable(): void {
    if (this.forShell?.mayWrite === false) throw new Fenced("this grant cannot write");
  }

  live(store: Store): FencedVolume {
    return new FencedVolume(this, store, liveNames(store));
  }

  past(tree: ReadVolume, namesOf: NamesOf): FencedVolume {
    return new FencedVolume(this, tree, namesOf);
  }

  editor(store: Store, tx: Transaction): TreeReader & Editor {
    return new FencedEditor(this, tx, liveNames(store));
  }
}

const fences = new WeakMap<readonly string[], Fence>();

/** For the API, where the table of calls has checked the rights already. */
export function fenceOf({ grant }: Access): Fence | undefined {
  if (!grant?.paths) return undefined;
  let fence = fences.get(grant.paths);
  if (!fence) {
    fence = new Fence(grant.paths);
    fences.set(grant.paths, fence);
  }
  return fence;
}

/** A command reads and writes only what its grant could. */
export function shellFenceOf(access: Access): Fence | undefined {
  if (!access.isConfined) return undefined;
  return new Fence(access.has("read") ? (access.grant?.paths ?? ["/"]) : [], { mayWrite: access.has("write") });
}

class FencedTree<Tree extends TreeReader> implements TreeReader {
  /** Of the directories that this has listed or made, which saves climbing from each to the root. */
  private zones: WeakMap<Inode, Zone> | undefined;
  /** A path's next step starts at the directory that was reached last, so resolving one needs no map. */
  private reached: Inode | undefined;
  private reachedZone: Zone | undefined;

  constructor(
    protected readonly fence: Fence,
    protected readonly tree: Tree,
    private readonly namesOf: NamesOf,
  ) {}

  /** A file that was moved out is gone, also for a command that has it open. */
  inode(id: InodeId): Inode | undefined {
    const node = this.tree.inode(id);
    const zone = node && this.climb(node);
    return node && zone && !this.isShared(node) ? this.reach(node, zone) : undefined;
  }

  child(dir: Inode, name: Name): Inode | undefined {
    const zone = step(this.zoneOf(dir), name);
    const node = zone && this.entry(dir, name, zone);
    if (!zone || (node && zone !== "inside" && !isDirectory(node))) {
      if (this.fence.forShell) return undefined;
      throw new Fenced();
    }
    if (node && this.isShared(node)) throw shared();
    return node && this.reach(node, zone);
  }

  isShared(node: Inode): boolean {
    if (node.nlink < 2 || isDirectory(node) || this.fence.root === "inside") return false;
    const parents = new Map<InodeId, Zone | undefined>();
    return this.namesOf(node).some(({ parent, name }) => {
      if (!parents.has(parent)) {
        const dir = this.tree.inode(parent);
        parents.set(parent, dir && this.climb(dir));
      }
      return step(parents.get(parent), name) !== "inside";
    });
  }

  protected zoneOf(node: Inode): Zone | undefined {
    return node === this.reached ? this.reachedZone : (this.zones?.get(node) ?? this.climb(node));
  }

  protected entry(dir: Inode, name: Name, _zone: Zone): Inode | undefined {
    return this.tree.child(dir, name);
  }

  /** What the caller gets in place of `node`. */
  protected shown(node: Inode, _zone: Zone): Inode {
    return node;
  }

  protected admit(node: Inode, zone: Zone): Inode {
    if (!isDirectory(node)) return node;
    const dir = this.shown(node, zone);
    this.zones ??= new WeakMap();
    this.zones.set(dir, zone);
    return dir;
  }

  private reach(node: Inode, zone: Zone): Inode {
    if (!isDirectory(node)) return node;
    this.reached = this.shown(node, zone);
    this.reachedZone = zone;
    return this.reached;
  }

  /** The entries of a directory that is not inside. */
  protected waysOn(dir: Inode, zone: Exclude<Zone, "inside"> | undefined, after: Name): ListedEntry[] {
    return [...(zone ?? [])]
      .filter(([name]) => name > after)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .flatMap(([name, below]) => {
        const node = this.tree.child(dir, name);
        const isShown = node && (below === "inside" ? !this.isShared(node) : isDirectory(node));
        return isShown ? [{ name, inode: this.admit(node, below) }] : [];
      });
  }

  private climb(node: Inode): Zone | undefined {
    if (this.fence.root === "inside" || node.id === ROOT) return this.fence.root;
    const names: Name[] = [];
    let at: Inode | undefined = node;
    for (; at && at.id !== ROOT; at = this.tree.inode(at.parent)) names.push(at.name);
    const zone = at && names.reduceRight(step, this.fence.root);
    return zone === "inside" || isDirectory(node) ? zone : undefined;
  }
}

export class FencedVolume extends FencedTree<ReadVolume> implements ReadVolume {
  list(dir: Inode, after: Name, limit: number, read = (from: Name) => this.tree.list(dir, from, limit)): Page {
    const zone = this.zoneOf(dir);
    if (zone !== "inside") return { entries: this.waysOn(dir, zone, after), done: true };
    // A caller goes on from the last entry, so a page that is not the last must have one.
    for (let from = after; ; ) {
      const { entries: all, done } = read(from);
      const verdicts = new Map(all.map(({ inode }) => [inode.id, inode]));
      const hidden = new Set([...verdicts.values()].filter((inode) => this.isShared(inode)).map(({ id }) => id));
      const entries = all.filter(({ inode }) => !hidden.has(inode.id));
      for (const { inode } of entries) this.admit(inode, zone);
      if (done || entries.length > 0) return { entries, done };
      from = all.at(-1)?.name ?? from;
    }
  }

  /** `/workspace` is always there, and nothing of its row is shown unless all of it is granted, so that is not read. */
  protected override entry(dir: Inode, name: Name, zone: Zone): Inode | undefined {
    const isKnown = zone !== "inside" && name === "workspace" && dir.id === ROOT;
    return isKnown ? WORKSPACE_ON_THE_WAY : this.tree.child(dir, name);
  }

  protected override shown(node: Inode, zone: Zone): Inode {
    return zone === "inside" ? node : onTheWay(node);
  }
}

class FencedEditor extends FencedTree<Transaction> implements Editor {
  *children(dir: Inode, after: Name = ""): Generator<ListedEntry, undefined> {
    const zone = this.zoneOf(dir);
    if (zone !== "inside") return void (yield* this.waysOn(dir, zone, after));
    for (const { name, inode } of this.tree.children(dir, after)) {
      if (!this.isShared(inode)) yield { name, inode: this.admit(inode, zone) };
    }
  }

  /** A missing directory on the way to a granted path may be made too. */
  create(...[dir, name, attributes, content]: Parameters<Editor["create"]>): Inode {
    const zone = step(this.zoneOf(dir), name);
    this.allow(zone === "inside" || (zone !== undefined && isDirectory(attributes)));
    const plain = zone === "inside" ? attributes : newAttributes(S_IFDIR | 0o755, this.tree.time);
    return this.admit(this.tree.create(dir, name, plain, content), zone ?? "inside");
  }

  link(dir: Inode, name: Name, node: Inode): void {
    this.allow(this.holdsEntry(dir, name));
    this.tree.link(dir, name, node);
  }

  unlink(dir: Inode, name: Name): void {
    this.allow(this.holdsEntry(dir, name));
    this.tree.unlink(dir, name);
  }

  rename(dir: Inode, name: Name, toDir: Inode, toName: Name): void {
    this.allow(this.holdsEntry(dir, name) && this.holdsEntry(toDir, toName));
    this.tree.rename(dir, name, toDir, toName);
  }

  setAttributes(...[node, change]: Parameters<Editor["setAttributes"]>): void {
    this.allow(this.holdsNode(node));
    this.tree.setAttributes(node, change);
  }

  setContent(...[node, content]: Parameters<Editor["setContent"]>): void {
    this.allow(this.holdsNode(node));
    this.tree.setContent(node, content);
  }

  private holdsEntry(dir: Inode, name: Name): boolean {
    return step(this.zoneOf(dir), name) === "inside";
  }

  /** A file that this has handed out is inside. Only a directory can be merely on the way. */
  private holdsNode(node: Inode): boolean {
    return !isDirectory(node) || this.zoneOf(node) === "inside";
  }

  private allow(isInside: boolean): void {
    this.fence.checkWritable();
    if (!isInside) throw new Fenced();
  }
}
