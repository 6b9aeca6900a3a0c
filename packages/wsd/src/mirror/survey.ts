import { readdirSync } from "node:fs";
import { isDirectory, type Name } from "../../../dofs/src/index.ts";
import { below, isMirrored, isMissing, type Seen } from "./disk.ts";
import type { Folder, Trouble } from "./folder.ts";

export interface Found {
  seen: Seen;
  /** Unset for a directory that could not be listed. Nothing in it counts as deleted. */
  children?: Map<Name, Found>;
}

/** One walk of the folder. It follows no symlink. */
export class Survey {
  readonly began = Date.now();
  readonly byKey = new Map<string, Found>();
  readonly troubles: Trouble[] = [];
  /** A directory moved while it was walked, so what seems to be gone may only be elsewhere. */
  disturbed = false;

  /** @param entering Hears of each directory before it is listed. */
  constructor(
    private readonly folder: Folder,
    private readonly entering: (path: string, seen: Seen) => void,
  ) {}

  async walk(path: string, seen: Seen): Promise<Found> {
    const found: Found = { seen };
    this.byKey.set(seen.key, found);
    if (!isDirectory(seen)) return found;
    const { disk, isLocal } = this.folder;
    await disk.breathe();
    try {
      this.entering(path, seen);
      const listed = new Map<Name, Seen>();
      for (const name of readdirSync(disk.absolute(path), "latin1")) {
        const child = isLocal(below(path, name)) ? undefined : disk.look(below(path, name));
        if (child && isMirrored(child)) listed.set(name, child);
      }
      if (disk.look(path)?.key !== seen.key) {
        this.disturbed = true;
        return found;
      }
      found.children = new Map();
      for (const [name, child] of listed) {
        // A directory that is met twice has moved meanwhile, or is mounted in two places.
        if (isDirectory(child) && this.byKey.has(child.key)) this.disturbed = true;
        else found.children.set(name, await this.walk(below(path, name), child));
      }
    } catch (error) {
      if (isMissing(error)) this.disturbed = true;
      else this.troubles.push({ path, error: error as Error, seen });
    }
    return found;
  }
}
