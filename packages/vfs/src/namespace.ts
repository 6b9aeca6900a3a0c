/**
 * Volumes at paths, as a shell sees them: a read-only root, with the live `/workspace` and a `/tmp` in memory.
 * Inodes in memory have negative ids, so an id tells its volume and the whole is one tree to `paths.ts` and `Edit`.
 * Nothing leads from `/workspace` up to the store's own root, so the rest of the store is out of reach.
 */

import {
  FsError,
  type Inode,
  type InodeId,
  type ListedEntry,
  type MemoryShare,
  type Name,
  newAttributes,
  ROOT,
  S_IFCHR,
  S_IFDIR,
  type TreeReader,
  WORKSPACE,
} from "../../dofs/src/index.ts";
import type { Fence } from "./fence.ts";
import { MemoryVolume } from "./memory-volume.ts";
import type { Location } from "./paths.ts";
import type { Volume } from "./volume.ts";

const SYSTEM_ROOT: InodeId = -1;
const SCRATCH_ROOT: InodeId = -100;
const MOUNTS = new Map<Name, InodeId>([
  ["workspace", WORKSPACE],
  ["tmp", SCRATCH_ROOT],
]);

export const newScratchVolume = (memory?: MemoryShare): MemoryVolume =>
  new MemoryVolume(2, SCRATCH_ROOT, 0o1777, memory?.account());

export class Namespace {
  /** The whole as one tree, outside any commit. */
  readonly tree: TreeReader;
  readonly nullDevice: Inode;
  private readonly system = new MemoryVolume(0, SYSTEM_ROOT, 0o755);

  constructor(
    private readonly live: Volume,
    private readonly scratch: MemoryVolume,
    /** What `live` is read through, for a command that is confined. */
    readonly fence?: Fence,
  ) {
    const { system } = this;
    const make = (dir: Inode, name: Name, mode = S_IFDIR | 0o755): Inode =>
      system.create(dir, name, newAttributes(mode, system.time));
    // The shell fills /bin and /dev on its own side. /dev/null is here for symlinks that point to it.
    for (const name of ["bin", ...MOUNTS.keys()]) make(system.root, name);
    make(make(system.root, "usr"), "bin");
    this.nullDevice = make(make(system.root, "dev"), "null", S_IFCHR | 0o666);
    this.tree = this.over(live);
  }

  get version(): number {
    return this.live.version + this.scratch.version;
  }

  /** The whole as one tree, with the live volume read through `live`, such as an open transaction. */
  over(live: TreeReader): TreeReader {
    const inode = (id: InodeId) => (id === ROOT ? this.system.root : (this.memoryOf(id) ?? live).inode(id));
    const child = (dir: Inode, name: Name): Inode | undefined => {
      const mounted = dir.id === SYSTEM_ROOT && MOUNTS.get(name);
      return mounted ? inode(mounted) : (this.memoryOf(dir.id) ?? live).child(dir, name);
    };
    return { inode, child };
  }

  /** A listed entry of `dir`, or the root of what is mounted on it. */
  enter(dir: Inode, { name, inode }: ListedEntry): Inode {
    return (dir.id === SYSTEM_ROOT && this.tree.child(dir, name)) || inode;
  }

  /** Undefined for an inode of the live volume. */
  memoryOf(id: InodeId): MemoryVolume | undefined {
    return id >= 0 ? undefined : id <= SCRATCH_ROOT ? this.scratch : this.system;
  }

  volumeOf(node: Inode): Volume {
    return this.memoryOf(node.id) ?? this.live;
  }

  writable(node: Inode): Volume {
    const volume = this.volumeOf(node);
    if (volume === this.system) throw new FsError("EACCES", "only /workspace and /tmp can be written");
    if (volume === this.live) this.fence?.checkWritable();
    return volume;
  }

  /** The volume that changes when the name at `location` is made or removed. */
  holderOf({ dir, node }: Location): Volume {
    const isMounted = node && (node === dir || this.volumeOf(node) !== this.volumeOf(dir));
    if (isMounted) throw new FsError("EBUSY", "it is a mount point");
    return this.writable(dir);
  }
}
