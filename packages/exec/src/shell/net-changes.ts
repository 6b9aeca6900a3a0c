/** Folds a command's commits into their net effect. It works by ids, so a later rename gives the final paths. */
import {
  type CommitRecord,
  decodeName,
  InodeChangeKind,
  type InodeId,
  isDirectory,
  MAX_DEPTH,
  type Name,
  NO_INODE,
  placesOf,
  ROOT,
  S_IFDIR,
  type Store,
} from "../../../dofs/src/index.ts";
import type { ExecChange } from "./types.ts";

export const MAX_CHANGES = 1000;
const MAX_LISTED_CHARACTERS = 256 * 1024;
/** Limits on the names tracked; the rest are only counted. `NOISY` folders stop first, to leave room for others. */
const MAX_NOISY_NAMES = 120_000;
const MAX_NAMES = 160_000;
const NOISY = new Set(["node_modules", ".git"]);

interface Place {
  parent: InodeId;
  name: Name;
}

/** The inode at a name before and after the command. `formerParent` is set if its directory was deleted and remade. */
type Slot = [before: InodeId, after: InodeId, formerParent?: InodeId];

/** Each directory's parent and name at one moment. */
class Directories {
  readonly places = new Map<InodeId, Place>();
  private readonly paths = new Map<InodeId, Name>([[ROOT, ""]]);

  /** Call only once `places` is complete. */
  path(id: InodeId, depth = 0): Name {
    let path = this.paths.get(id);
    if (path === undefined) {
      const place = depth < MAX_DEPTH ? this.places.get(id) : undefined;
      path = place ? `${this.path(place.parent, depth + 1)}/${place.name}` : "";
      this.paths.set(id, path);
    }
    return path;
  }

  isNoisy(id: InodeId): boolean {
    let place = this.places.get(id);
    for (let depth = 0; place && depth < MAX_DEPTH; depth++) {
      if (NOISY.has(place.name)) return true;
      place = this.places.get(place.parent);
    }
    return false;
  }
}

export class NetChanges {
  private readonly slots = new Map<InodeId, Map<Name, Slot>>();
  private readonly edited = new Set<InodeId>();
  /** Files that lost a name but still exist, as after a rename or the removal of one hard link. */
  private readonly unlinked = new Set<InodeId>();
  private readonly before = new Directories();
  private readonly after = new Directories();
  private names = 0;
  private unfollowed = 0;

  add(record: CommitRecord): void {
    const places = placesOf(record);
    const files = new Set(record.inodes.filter(([, , type]) => type !== S_IFDIR).map(([id]) => id));
    for (const [parent, name, id] of record.entries) {
      if (id !== NO_INODE && !files.has(id) && !this.before.places.has(id))
        this.before.places.set(id, { parent, name });
    }
    for (const [id, place] of places) {
      if (files.has(id) || (this.after.places.size >= MAX_NAMES && !this.after.places.has(id))) continue;
      this.after.places.set(id, place);
      if (!this.before.places.has(id)) this.before.places.set(id, place);
    }
    for (const [parent, name, before, after] of record.entries) {
      const slot = this.slot(parent, name, before);
      if (!slot) continue;
      slot[1] = after;
      if (files.has(before) && this.unlinked.size < MAX_NAMES) this.unlinked.add(before);
      // A temporary file leaves no trace.
      if (slot[0] === NO_INODE && after === NO_INODE && this.slots.get(parent)?.delete(name)) this.names--;
    }
    for (const [id, kind] of record.inodes) {
      if (kind === InodeChangeKind.deleted) for (const set of [this.edited, this.unlinked]) set.delete(id);
      if (kind !== InodeChangeKind.content && kind !== InodeChangeKind.attributes) continue;
      const place = places.get(id);
      if (place && this.slot(place.parent, place.name, id)) this.edited.add(id);
    }
  }

  /** A commit records only one name for a file that it edits. This lists the edit under its other hard links too. */
  addOtherNames(store: Store): void {
    for (const id of this.edited) {
      const inode = store.inodes.get(id);
      if (!inode || isDirectory(inode)) continue;
      // If this command removed none of the file's names, a different name now is another writer's rename.
      if (inode.nlink === 1 && !this.unlinked.has(id)) continue;
      const others = inode.nlink > 1 ? store.dirents.extraNames(id, Math.min(inode.nlink, MAX_NAMES)) : [];
      for (const { parent, name } of [inode, ...others]) {
        this.placeDirectory(store, parent);
        this.slot(parent, name, id);
      }
    }
  }

  result(): { changes: ExecChange[]; changeCount: number } {
    this.mergeRemadeDirectories();
    const plain: ExecChange[] = [];
    const noisy: ExecChange[] = [];
    let changeCount = this.unfollowed;
    for (const [parent, name, type, from] of this.classified()) {
      changeCount++;
      if (plain.length >= MAX_CHANGES) continue;
      const directories = type === "deleted" ? this.before : this.after;
      const list = NOISY.has(name) || directories.isNoisy(parent) ? noisy : plain;
      if (list.length >= MAX_CHANGES) continue;
      const path = decodeName(`${directories.path(parent)}/${name}`);
      list.push(
        from ? { path, type, from: decodeName(`${this.before.path(from.parent)}/${from.name}`) } : { path, type },
      );
    }
    const byPath = (a: ExecChange, b: ExecChange): number => (a.path < b.path ? -1 : 1);
    let characters = 0;
    const changes = [...plain.sort(byPath), ...noisy.sort(byPath)].slice(0, MAX_CHANGES).filter(({ path, from }) => {
      characters += path.length + (from?.length ?? 0);
      return characters <= MAX_LISTED_CHARACTERS;
    });
    return { changes, changeCount };
  }

  private slot(parent: InodeId, name: Name, holder: InodeId): Slot | undefined {
    const known = this.slots.get(parent)?.get(name);
    if (known) return known;
    if (this.names >= MAX_NAMES || (this.names >= MAX_NOISY_NAMES && this.after.isNoisy(parent))) {
      this.unfollowed++;
      return undefined;
    }
    const slot: Slot = [holder, holder];
    this.slots.set(parent, (this.slots.get(parent) ?? new Map()).set(name, slot));
    this.names++;
    return slot;
  }

  private placeDirectory(store: Store, start: InodeId): void {
    for (let id = start; id !== ROOT && !this.after.places.has(id); ) {
      const dir = store.inodes.get(id);
      if (!dir) return;
      const { parent, name } = dir;
      for (const directories of [this.before, this.after]) directories.places.set(id, { parent, name });
      id = parent;
    }
  }

  /** After `rm -r dist` and a new build, a path that is there again was modified, not deleted and added. */
  private mergeRemadeDirectories(): void {
    const byFinalPath = new Map<Name, Map<Name, Slot>>();
    for (const [dir, slots] of this.slots) {
      if ([...slots.values()].some(([, after]) => after !== NO_INODE)) byFinalPath.set(this.after.path(dir), slots);
    }
    for (const [dir, slots] of this.slots) {
      const successors = byFinalPath.get(this.before.path(dir));
      if (!successors || successors === slots) continue;
      for (const [name, [before, after, formerParent = dir]] of slots) {
        const successor = successors.get(name);
        if (after !== NO_INODE || successor?.[0] !== NO_INODE) continue;
        successor[0] = before;
        successor[2] = formerParent;
        slots.delete(name);
      }
    }
  }

  private *classified(): Generator<[parent: InodeId, name: Name, type: ExecChange["type"], from?: Place]> {
    const holdsEntries = (id: InodeId): boolean => this.after.places.has(id);
    const left = new Map<InodeId, Place & { slot: Slot }>();
    for (const [dir, slots] of this.slots) {
      for (const [name, slot] of slots) {
        const [before, after, parent = dir] = slot;
        if (before !== NO_INODE && before !== after) left.set(before, { parent, name, slot });
      }
    }
    const moved = new Set<Slot>();
    for (const [parent, slots] of this.slots) {
      for (const [name, [before, after]] of slots) {
        if (after === NO_INODE) continue;
        const from = before === after ? undefined : left.get(after);
        if (from) {
          left.delete(after);
          moved.add(from.slot);
          yield [parent, name, "renamed", from];
        } else if (before === NO_INODE) yield [parent, name, "added"];
        else if (before === after ? this.edited.has(after) : !holdsEntries(before) || !holdsEntries(after)) {
          yield [parent, name, "modified"];
        }
      }
    }
    for (const [parent, slots] of this.slots) {
      for (const [name, slot] of slots) if (slot[1] === NO_INODE && !moved.has(slot)) yield [parent, name, "deleted"];
    }
  }
}
