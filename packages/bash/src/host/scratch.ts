/** The `/tmp` of a backend's commands. A confined grant has one of its own, since `$HOME` is there too. */
import type { Access } from "../../../core/src/access.ts";
import type { MemoryShare } from "../../../dofs/src/index.ts";
import type { MemoryVolume } from "../../../vfs/src/memory-volume.ts";
import { newScratchVolume } from "../../../vfs/src/namespace.ts";

/** Past either, those that were used longest ago are dropped, as all are when the object restarts. */
const MAX_GRANTS = 64;
const MAX_GRANTS_BYTES = 16 * 1024 * 1024;

export class Scratch {
  private readonly shared: MemoryVolume;
  /** In the order of their last use. */
  private readonly ofGrants = new Map<string, MemoryVolume>();

  constructor(private readonly memory: MemoryShare) {
    this.shared = newScratchVolume(memory);
  }

  of(confinedTo: Access | undefined): MemoryVolume {
    const id = confinedTo?.grant?.id;
    if (id === undefined) return this.shared;
    const volume = this.ofGrants.get(id) ?? newScratchVolume(this.memory);
    this.ofGrants.delete(id);
    let bytes = [...this.ofGrants.values()].reduce((sum, { usedBytes }) => sum + usedBytes, 0);
    for (const [other, dropped] of this.ofGrants) {
      if (bytes <= MAX_GRANTS_BYTES && this.ofGrants.size < MAX_GRANTS) break;
      this.ofGrants.delete(other);
      bytes -= dropped.usedBytes;
      dropped.release();
    }
    this.ofGrants.set(id, volume);
    return volume;
  }
}
