/** Decides where each entry of an archive goes, and refuses one that would leave the target or cannot be put there. */
import {
  type ByteString,
  checkContent,
  decodeName,
  EMPTY_CONTENT,
  encodeName,
  FsError,
  type Inode,
  isDirectory,
  isSymlink,
  type Name,
  newAttributes,
  ROOT,
  rules,
  S_IFDIR,
  type Store,
  type TreeReader,
  timeFromMs,
  WORKSPACE,
} from "../../dofs/src/index.ts";
import type { Fence } from "../../vfs/src/fence.ts";
import { locateAhead } from "../../vfs/src/paths.ts";
import type { StagedNode, StagingTables } from "./staging-tables.ts";

const MAX_PATH_BYTES = 16 * 1024;
const MAX_PATH_DEPTH = 1024;

/** The target's names from the root, with its symlinks resolved. It need not exist. */
function targetNames(store: Store, path: string): Name[] {
  const target = locateAhead(store, path, { follow: true });
  if (target.node && !isDirectory(target.node)) throw new FsError("ENOTDIR");
  return encodeName(target.path).split("/").filter(Boolean);
}

export class Placement {
  private readonly target: Name[];
  /** The directories above the last entry, each with the one that the tree has there now. All are staged. */
  private readonly parents: { name: Name; live: Inode | undefined }[] = [];
  /** The tree as the caller may see it, which refuses a file that also has a name outside a grant's paths. */
  private readonly tree: TreeReader;
  private families = 0;

  constructor(
    private readonly store: Store,
    private readonly tables: StagingTables,
    path: string,
    private readonly strip: number,
    fence?: Fence,
  ) {
    this.tree = fence?.live(store) ?? store;
    this.target = targetNames(store, path);
  }

  get path(): string {
    return decodeName(`/${this.target.join("/")}`);
  }

  /** An entry's names from the root, or undefined if stripping leaves none. As in tar, a leading "." counts. */
  namesOf(path: ByteString): Name[] | undefined {
    const given = path.split("/").filter(Boolean);
    if (path.startsWith("/") || given.includes("..")) {
      const why = path.startsWith("/") ? "is absolute" : 'has ".." in it';
      throw new FsError("EPERM", `the path ${JSON.stringify(decodeName(path))} ${why}, and could leave the target`);
    }
    if (path === "") throw new FsError("EINVAL", "an entry has no name");
    if (given.length <= this.strip) return undefined;
    const names = this.target.concat(given.slice(this.strip).filter((name) => name !== "."));
    if (path.length > MAX_PATH_BYTES || names.length > MAX_PATH_DEPTH) {
      throw new FsError("ENAMETOOLONG", `a path has at most ${MAX_PATH_BYTES} bytes and ${MAX_PATH_DEPTH} names`);
    }
    for (const name of names) rules.checkName(name);
    return names;
  }

  /** Makes the target even for an archive with nothing in it. */
  addTarget(): void {
    // From the root again, since a file outside a grant's paths may have come to stand in the way.
    this.parents.length = 0;
    this.enter(this.target);
  }

  add(names: Name[], node: StagedNode): void {
    const { attributes } = node;
    checkContent(attributes, node.content);
    rules.checkXattrs(attributes.xattrs);
    const name = names.at(-1);
    const dir = this.enter(names.slice(0, -1));
    const live = name === undefined ? dir : dir && this.tree.child(dir, name);
    const path = names.join("/");
    const isTarget = names.length === this.target.length;
    if (!isDirectory(attributes)) {
      const staged = this.tables.get(path);
      if (isTarget || (staged && isDirectory(staged.attributes)) || (live && !this.isReplaceable(live))) {
        throw new FsError("EISDIR", "a file cannot take the place of a directory");
      }
    } else if (isTarget && live) {
      // An archive of a private temporary folder must not lock others out of the workspace.
      const { mode, uid, gid } = live;
      if (name !== undefined) this.tables.put(path, { ...node, attributes: { ...attributes, mode, uid, gid } });
      return;
    }
    this.tables.put(path, node);
  }

  /** A hard link may name only what the archive itself has brought so far. */
  addHardLink(names: Name[], link: ByteString): void {
    const path = this.namesOf(link)?.join("/");
    const source = path === undefined ? undefined : this.tables.get(path);
    if (!source || isDirectory(source.attributes)) {
      const shown = JSON.stringify(decodeName(link));
      throw new FsError("EPERM", `it is a hard link to ${shown}, which is not an earlier file of the archive`);
    }
    if (source.family === undefined) {
      source.family = ++this.families;
      this.tables.put(source.path, source);
    }
    this.add(names, source);
  }

  private isReplaceable(live: Inode): boolean {
    return !isDirectory(live) || (live.id !== WORKSPACE && this.store.dirents.list(live.id, "", 1).length === 0);
  }

  /** Stages the directories of a path, never through a link, and returns the tree's own at its end. */
  private enter(names: Name[]): Inode | undefined {
    const { parents, store, tree, tables } = this;
    const differs = parents.findIndex(({ name }, depth) => name !== names[depth]);
    if (differs >= 0) parents.length = differs;
    let dir = parents.length > 0 ? parents.at(-1)?.live : tree.inode(ROOT);
    for (const name of names.slice(parents.length)) {
      const path = names.slice(0, parents.length + 1).join("/");
      const staged = tables.get(path);
      const live = dir && tree.child(dir, name);
      const there = staged?.attributes ?? live;
      if (there && !isDirectory(there)) {
        const shown = JSON.stringify(decodeName(`/${path}`));
        if (isSymlink(there))
          throw new FsError("EPERM", `it lies behind the symlink ${shown}, and could leave the target`);
        throw new FsError("ENOTDIR", `${shown} is not a directory`);
      }
      if (!staged) {
        const attributes = newAttributes(S_IFDIR | 0o755, timeFromMs(store.now()));
        tables.put(path, { attributes, content: EMPTY_CONTENT, implied: true });
      }
      dir = live && isDirectory(live) ? live : undefined;
      parents.push({ name, live: dir });
    }
    return dir;
  }
}
