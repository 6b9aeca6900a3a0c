/** The shell's view: a read-only root, with `/workspace` and `/tmp` mounted in it. It follows paths as a kernel does. */
import {
  decodeName,
  encodeName,
  FsError,
  type Inode,
  isDirectory,
  isSymlink,
  type ListedEntry,
  MAX_NAME_BYTES,
  type Name,
  newAttributes,
  S_IFCHR,
  S_IFDIR,
  timeToMs,
} from "../../../dofs/src/index.ts";
import { type FileInfo, MIB } from "../protocol.ts";
import { MemoryVolume } from "./memory-volume.ts";
import type { Volume } from "./volume.ts";

const MAX_SYMLINKS = 40;
const MAX_SCRATCH_BYTES = 32 * MIB;

export interface Node {
  volume: Volume;
  inode: Inode;
}

/** Where a path leads. */
export interface Location {
  /** The directories from the root down to the one that holds `name`. */
  above: Node[];
  /** The real path's names. */
  names: Name[];
  name: Name;
  /** Undefined if the last name is free. */
  node: Node | undefined;
}

export const newScratchVolume = (): Volume => new MemoryVolume(2, 0o1777, MAX_SCRATCH_BYTES);

/** The shell fills /bin and /dev on its own side. /dev/null is here for symlinks that point to it. */
function newSystemVolume(): Volume {
  const volume = new MemoryVolume(0, 0o755, MIB);
  const make = (dir: Inode, name: Name, mode = S_IFDIR | 0o755): Inode =>
    volume.create(dir, name, newAttributes(mode, volume.time));
  for (const name of ["bin", "tmp", "workspace"]) make(volume.root(), name);
  make(make(volume.root(), "usr"), "bin");
  make(make(volume.root(), "dev"), "null", S_IFCHR | 0o666);
  return volume;
}

export class Namespace {
  private readonly system = newSystemVolume();
  private readonly mounts: Map<Name, Volume>;

  constructor(
    private readonly workspace: Volume,
    private readonly scratch: Volume,
  ) {
    this.mounts = new Map([
      ["workspace", workspace],
      ["tmp", scratch],
    ]);
  }

  get version(): number {
    return this.workspace.version + this.scratch.version;
  }

  /** `follow` is about the last name only. */
  locate(path: string, follow: boolean): Location {
    const root = { volume: this.system, inode: this.system.root() };
    const trail: Node[] = [root];
    const names: Name[] = [];
    const pending = encodeName(path).split("/").reverse();
    let links = 0;
    for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
      const dir = trail.at(-1) ?? root;
      if (!isDirectory(dir.inode)) throw new FsError("ENOTDIR");
      if (name === "" || name === ".") continue;
      if (name === "..") {
        if (names.pop() !== undefined) trail.pop();
        continue;
      }
      if (name.length > MAX_NAME_BYTES) throw new FsError("ENAMETOOLONG");
      const inode = dir.volume.child(dir.inode, name);
      if (!inode) {
        if (pending.length > 0) throw new FsError("ENOENT");
        return { above: trail, names: [...names, name], name, node: undefined };
      }
      if (isSymlink(inode) && (follow || pending.length > 0)) {
        if (++links > MAX_SYMLINKS) throw new FsError("ELOOP");
        if (inode.content.inline.startsWith("/")) {
          trail.length = 1;
          names.length = 0;
        }
        pending.push(...inode.content.inline.split("/").reverse());
      } else {
        trail.push(this.enter(dir, { name, inode }));
        names.push(name);
      }
    }
    return { above: trail.slice(0, -1), names, name: names.at(-1) ?? "", node: trail.at(-1) };
  }

  find(path: string, follow: boolean): Node {
    return existing(this.locate(path, follow));
  }

  /** An entry of `dir`, or the root of what is mounted on it. */
  enter(dir: Node, { name, inode }: ListedEntry): Node {
    const mounted = dir.inode === this.system.root() ? this.mounts.get(name) : undefined;
    return mounted ? { volume: mounted, inode: mounted.root() } : { volume: dir.volume, inode };
  }

  /** The directory to change in order to make or remove the name at `location`. */
  parent({ above, node }: Location): Node {
    const dir = above.at(-1);
    if (!dir || (node && node.volume !== dir.volume)) throw new FsError("EBUSY", "it is a mount point");
    return this.writable(dir);
  }

  writable(node: Node): Node {
    if (node.volume === this.system) throw new FsError("EACCES", "only /workspace and /tmp can be written");
    return node;
  }
}

export function existing({ node }: Location): Node {
  if (!node) throw new FsError("ENOENT");
  return node;
}

export const sameNode = (a: Node, b: Node): boolean => a.volume === b.volume && a.inode.id === b.inode.id;

export function infoOf({ volume, inode }: Node): FileInfo {
  const info: FileInfo = {
    mode: inode.mode,
    size: inode.content.size,
    nlink: inode.nlink,
    dev: volume.device,
    ino: inode.id,
    atimeMs: timeToMs(inode.atime),
    mtimeMs: timeToMs(inode.mtime),
    ctimeMs: timeToMs(inode.ctime),
  };
  if (isSymlink(inode)) info.target = decodeName(inode.content.inline);
  return info;
}
