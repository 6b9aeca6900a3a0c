/** The one place where a path becomes an inode. */
import {
  decodeName,
  encodeName,
  FsError,
  type Inode,
  isDirectory,
  isSymlink,
  MAX_NAME_BYTES,
  MAX_PATH_BYTES,
  type Name,
  NO_INODE,
  ROOT,
  type TreeReader,
} from "../../dofs/src/index.ts";

const MAX_SYMLINK_HOPS = 40;

export interface Location {
  dir: Inode;
  name: Name;
  /** Undefined when only the last name is missing. */
  node: Inode | undefined;
  /** Absolute, with no symlink, `.` or `..` before its last name. */
  path: string;
  /** It ended in a slash, so it must be a directory. */
  slash: boolean;
  /** False for `/` and for a path that ends in `.` or `..`, which name a directory but no entry. */
  isEntry: boolean;
}

export interface LocateOptions {
  /** Follow a symlink in the last place. */
  follow: boolean;
  /** Supplies a missing directory on the way. */
  makeDirectory?(dir: Inode, name: Name, path: string): Inode;
}

export const joinPath = (dir: string, name: string): string => (dir === "/" ? `/${name}` : `${dir}/${name}`);
export const isWithin = (path: string, dir: string): boolean => path === dir || path.startsWith(joinPath(dir, ""));

const reversedNames = (path: Name): Name[] => path.split("/").filter(Boolean).reverse();
const pathOfNames = (names: Name[]): string => decodeName(`/${names.join("/")}`);

function absoluteBytes(path: string): Name {
  if (typeof path !== "string") throw new FsError("EINVAL", `a path must be a string, not ${typeof path}`);
  if (path === "") throw new FsError("ENOENT");
  if (path.includes("\0")) throw new FsError("EINVAL", "a path cannot hold a null byte");
  const bytes = encodeName(path);
  if (bytes.length > MAX_PATH_BYTES) throw new FsError("ENAMETOOLONG", `a path is at most ${MAX_PATH_BYTES} bytes`);
  return bytes.startsWith("/") ? bytes : `/workspace/${bytes}`;
}

export function locate(tree: TreeReader, path: string, { follow, makeDirectory }: LocateOptions): Location {
  const bytes = absoluteBytes(path);
  const root = tree.inode(ROOT);
  if (!root) throw new FsError("EIO", "the root directory is missing");
  const pending = reversedNames(bytes);
  const above: Inode[] = [];
  const names: Name[] = [];
  let dir = root;
  let slash = bytes.endsWith("/");
  let hops = 0;
  // How many of `pending` the caller gave. The rest come from links' targets, and are never made if missing.
  let own = pending.length;

  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    const fromLink = pending.length >= own;
    own = Math.min(own, pending.length);
    if (name === ".") continue;
    if (name === "..") {
      dir = above.pop() ?? root;
      names.pop();
      continue;
    }
    if (name.length > MAX_NAME_BYTES) throw new FsError("ENAMETOOLONG");
    const last = pending.length === 0;
    let node = tree.child(dir, name);
    if (node && isSymlink(node) && (follow || !last)) {
      if (++hops > MAX_SYMLINK_HOPS) throw new FsError("ELOOP");
      const target = node.content.inline;
      if (target.startsWith("/")) {
        dir = root;
        above.length = names.length = 0;
      }
      slash ||= last && target.endsWith("/");
      pending.push(...reversedNames(target));
      continue;
    }
    names.push(name);
    if (last) return { dir, name, node, path: pathOfNames(names), slash, isEntry: true };
    if (!node && !fromLink) node = makeDirectory?.(dir, name, pathOfNames(names));
    if (!node) throw new FsError("ENOENT");
    if (!isDirectory(node)) throw new FsError("ENOTDIR");
    above.push(dir);
    dir = node;
  }
  return { dir: above.at(-1) ?? root, name: dir.name, node: dir, path: pathOfNames(names), slash, isEntry: false };
}

/** Where `path` would lead once its missing directories are made. It makes none. */
export function locateAhead(tree: TreeReader, path: string, { follow }: LocateOptions): Location {
  const ahead: TreeReader = {
    inode: (id) => tree.inode(id),
    child: (dir, name) => (dir.id === NO_INODE ? undefined : tree.child(dir, name)),
  };
  return locate(ahead, path, { follow, makeDirectory: (dir) => ({ ...dir, id: NO_INODE }) });
}

export type Found = Location & { node: Inode };

export function existing(location: Location): Found {
  const { node, slash } = location;
  if (!node) throw new FsError("ENOENT");
  if (slash && !isDirectory(node)) throw new FsError("ENOTDIR");
  return { ...location, node };
}

/** What is at `path`. As in POSIX, a trailing slash follows a link even when `follow` is false. */
export function lookup(tree: TreeReader, path: string, follow = true): Found {
  return existing(locate(tree, path, { follow: follow || String(path).endsWith("/") }));
}

/** Where the symlink at `path` leads, unless it leads nowhere. */
export function targetOf(tree: TreeReader, path: string): Found | undefined {
  try {
    return lookup(tree, path);
  } catch (error) {
    if (error instanceof FsError) return undefined;
    throw error;
  }
}
