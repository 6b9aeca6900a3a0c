/** The shell fills /bin, /usr/bin and /dev itself. A path that gets there by a symlink or `..` is handed back to it. */
import { FsError, type Inode, NO_INODE, type TreeReader } from "../../../dofs/src/index.ts";
import type { Namespace } from "../../../vfs/src/namespace.ts";
import { existing, type Found, type Location, locate } from "../../../vfs/src/paths.ts";

export class SystemPath extends FsError {
  readonly path: string;

  constructor({ path, slash }: Location) {
    super("ENOENT");
    this.path = slash ? `${path}/` : path;
  }
}

/** Whether only the shell knows what is in this directory. */
export const isShellsOwn = (namespace: Namespace, dir: Inode): boolean =>
  namespace.volumeOf(dir) === namespace.volumeOf(namespace.nullDevice) && ["bin", "dev", "fd"].includes(dir.name);

/** Any name may be in one of the shell's directories, so a stand-in answers for it. */
function locateWithStandIns(namespace: Namespace, path: string, follow: boolean): Location {
  const { tree, nullDevice } = namespace;
  const standIn = (dir: Inode, name: string): Inode =>
    dir.name === "dev" && name === "fd" ? { ...dir, name } : { ...nullDevice, id: NO_INODE };
  const filled: TreeReader = {
    inode: (id) => tree.inode(id),
    child: (dir, name) => tree.child(dir, name) ?? (isShellsOwn(namespace, dir) ? standIn(dir, name) : undefined),
  };
  return locate(filled, path, { follow: follow || path.endsWith("/") });
}

/** For attributes, which the host has for the shell's directories too. */
export function lookupKnown(namespace: Namespace, path: string, follow = true): Found {
  const location = locateWithStandIns(namespace, path, follow);
  if (location.node?.id === NO_INODE) throw new SystemPath(location);
  return existing(location);
}

/** For contents. */
export function locateStored(namespace: Namespace, path: string, follow = true): Location {
  const location = locateWithStandIns(namespace, path, follow);
  const { dir, node = dir } = location;
  if (isShellsOwn(namespace, dir) || isShellsOwn(namespace, node)) throw new SystemPath(location);
  return location;
}
