/** Takes back what happened between two revisions, wherever the live tree still has it. */
import { sameContent } from "../content.ts";
import { FsError } from "../errors.ts";
import { sameState } from "../inode-state.ts";
import { MAX_ANCESTORS } from "../limits.ts";
import {
  compareTimes,
  type Inode,
  type InodeId,
  isDirectory,
  type Name,
  NO_INODE,
  type Revision,
  ROOT,
} from "../model.ts";
import type { EntryKey } from "../tables/past-rows.ts";
import type { Transaction } from "../transaction.ts";
import type { RowVisitor } from "./changed-rows.ts";
import type { ComparedTree } from "./comparison.ts";
import { inodeAt, type PastTree } from "./past-tree.ts";
import { isRenewed } from "./renewed-time.ts";
import type { Selection } from "./selection.ts";

/**
 * Each phase is one walk over the changed rows, in any order, and can be cut anywhere. `clear` removes what the work
 * made and parks what it moved under a hidden name, so no swap or nesting stands in the way of `place`, which puts
 * the old names back. `settle` restores content, attributes and times.
 */
export const PHASES = ["clear", "place", "settle"] as const;
export type Phase = (typeof PHASES)[number];

export interface UndoConflict {
  path: string;
  /** Where the version that stays is. */
  kept: string;
  reason: string;
}

/** What `clear` leaves for `place`, which may come in a later step. */
export interface RevertRange {
  /** Files that lost a name and are owed their old one, though links made by others hide that from the link count. */
  relink?: InodeId[];
  /** No name that `clear` has met was in use before. If none is, as after most installs, nothing is to be placed. */
  onlyAdds?: boolean;
}

export interface RevertJob {
  id: string;
  /** The head when the job began. */
  began: Revision;
  /** The tree before all of the work, without what others did while it went on. */
  start: PastTree;
  /** For an inode, or an entry of a directory: whether the work built on another writer's change to it. Then it stays. */
  isShared?(id: InodeId, name?: Name): boolean;
  /** Of an inode that came into being while the work went on. */
  lastVersion?(id: InodeId): Inode | undefined;
  /** Without one, everything is taken back. */
  selection?: Selection;
  /** Says that the selection leaves some of the work standing. */
  leave(): void;
  report(conflict: UndoConflict): void;
  /** Conflicts that were reported at or below a path go along with it. */
  moved(from: string, to: string): void;
  /** The paths that conflicts have kept so far. */
  reported: ReadonlySet<string>;
}

const CHANGED = "changed again since";
const TAKEN = "its name has been taken since";
const GONE = "moved, replaced or deleted since";
const INTERRUPTED = "also changed by another while the work went on";
const NO_DIRECTORY = "its directory is gone";
const KEPT_STEM_BYTES = 200;
/** The list is part of the job's row. */
const MAX_RELINKS = 20_000;

export class Revert {
  private readonly placed = new Map<InodeId, Inode | undefined>();

  constructor(
    private readonly tx: Transaction,
    private readonly before: ComparedTree,
    private readonly after: ComparedTree,
    private readonly range: RevertRange,
    private readonly job: RevertJob,
  ) {}

  visitor(phase: Phase): Omit<RowVisitor, "proceed"> {
    if (phase === "clear") return { entry: (parent, name) => this.clear({ parent, name }) };
    if (phase === "place") return { entry: (parent, name) => this.place({ parent, name }) };
    return { inode: (id) => this.settle(id) };
  }

  private clear({ parent, name }: EntryKey): void {
    this.range.onlyAdds &&= this.before.childId(parent, name) === NO_INODE;
    const made = this.after.inode(this.after.childId(parent, name));
    const live = made && this.tx.inode(made.id);
    if (!made) return;
    if (!this.isChosen({ parent, name }, made)) {
      if (this.tx.entry(parent, name).after !== made.id) return;
      if (this.job.selection?.hasName({ parent, name }, made.id) === false) this.job.leave();
      else this.conflict(this.tx.pathOf(this.tx.inode(parent) ?? made, name), INTERRUPTED);
      return;
    }
    if (!live) {
      this.checkReplaced({ parent, name }, made);
      return;
    }
    const dir = this.liveDirectory(this.after, parent);
    const old = this.before.inode(made.id);
    const path = (): string => this.after.pathOf(parent, name);
    if (!dir || this.tx.child(dir, name) !== live) {
      if (!old && this.hasNewName(live, made)) this.conflict(path(), GONE, this.tx.pathOf(live));
    } else if (this.isEdited(live, made) && !(old && isDirectory(old))) {
      this.conflict(this.tx.pathOf(dir, name), CHANGED);
    } else if (!old || (!isDirectory(live) && (live.nlink > 1 || this.onlyGainedNames(old, made)))) {
      if (isDirectory(live) && !this.tx.isEmpty(live)) return;
      if (old && live.nlink > made.nlink) this.oweName(old);
      this.keepingTimes([dir], () => this.tx.unlink(dir, name));
      this.removeEmptied(dir);
    } else if (this.before.namesOf(old).some((entry) => this.canReturn(old, entry))) {
      this.park(dir, name, live);
    } else {
      this.conflict(this.tx.pathOf(dir, name), this.whyStuck(old));
    }
  }

  /** Neither as the work left it, nor as an earlier undo would have. */
  private isEdited(live: Inode, made: Inode): boolean {
    const old = this.before.inode(made.id);
    return !sameState(live, made) && !(old && sameState(live, old));
  }

  private isChosen(entry: EntryKey, { id }: Inode): boolean {
    const { selection, isShared } = this.job;
    return (selection?.hasName(entry, id) ?? true) && !isShared?.(entry.parent, entry.name) && !isShared?.(id);
  }

  private whyStuck(old: Inode): string {
    const made = this.after.childId(old.parent, old.name);
    const isSpared =
      made === this.tx.entry(old.parent, old.name).after && this.job.selection?.hasName(old, made) === false;
    if (made === NO_INODE || !isSpared) return "its old name is not free";
    return `the same work put another file at its old name; undo ${this.after.pathOf(old.parent, old.name)} too`;
  }

  /** Otherwise the missing name was just one of the work's links, and is gone already. */
  private hasNewName(live: Inode, made: Inode): boolean {
    const isHeld = ({ parent, name }: EntryKey): boolean => this.tx.entry(parent, name).after === live.id;
    return isDirectory(live) || live.nlink > this.after.namesOf(made).filter(isHeld).length;
  }

  /** As with `ln`. Such a link goes even if it is the last, since somebody else meant to delete the original. */
  private onlyGainedNames(old: Inode, made: Inode): boolean {
    const isKept = ({ parent, name }: EntryKey): boolean =>
      [this.before, this.after].every((tree) => tree.childId(parent, name) === old.id);
    return made.nlink > old.nlink && this.before.namesOf(old).every(isKept);
  }

  private oweName(old: Inode): void {
    if (!this.before.namesOf(old).some((entry) => this.canReturn(old, entry))) return;
    this.range.relink ??= [];
    if (this.range.relink.length < MAX_RELINKS) this.range.relink.push(old.id);
  }

  /** For a file that the work put here and is gone: it was saved over by rename, or deleted. */
  private checkReplaced({ parent, name }: EntryKey, made: Inode): void {
    const dir = isDirectory(made) ? undefined : this.tx.inode(parent);
    if (!dir) return;
    const successor = this.tx.child(dir, name);
    if (successor) {
      const isNew =
        !this.before.inode(successor.id) && !this.after.inode(successor.id) && !this.job.start.inode(successor.id);
      if (isNew) this.conflict(this.tx.pathOf(dir, name), CHANGED);
    } else {
      const displaced = this.before.childId(parent, name);
      const wouldReturn =
        displaced !== NO_INODE && !this.after.inode(displaced) && this.job.start.childId(parent, name) !== NO_INODE;
      if (wouldReturn) this.conflict(this.tx.pathOf(dir, name), GONE);
    }
  }

  /** Whether the work took this name from the inode, and nobody else has filled it. */
  private canReturn(old: Inode, { parent, name }: EntryKey): boolean {
    if (this.after.childId(parent, name) === old.id) return false;
    const dir = this.tx.inode(parent);
    if (!dir) return !this.after.inode(parent);
    const occupant = this.tx.child(dir, name);
    if (!occupant) return true;
    const made = this.after.inode(this.after.childId(parent, name));
    const willGo = made?.id === occupant.id && this.isChosen({ parent, name }, made);
    return willGo && (isDirectory(made) || !this.isEdited(occupant, made));
  }

  private parkedName(id: InodeId): Name {
    return `.${this.job.id}-${id}`;
  }

  private parkedIn(live: Inode): Inode | undefined {
    const dir = live.name === this.parkedName(live.id) ? this.tx.parentOf(live) : undefined;
    return dir && this.tx.child(dir, live.name) === live ? dir : undefined;
  }

  /** Parks in the nearest directory that will stay. */
  private park(dir: Inode, name: Name, live: Inode): void {
    let home = dir;
    for (let up = this.tx.parentOf(home); up && !this.before.inode(home.id); up = this.tx.parentOf(home)) home = up;
    this.attempt(
      () => this.tx.pathOf(dir, name),
      () => this.keepingTimes([dir, home], () => this.move(live, dir, name, home, this.parkedName(live.id))),
    );
    this.removeEmptied(dir);
  }

  /** Rows come in no order, so a directory that the work made goes when its last entry does. */
  private removeEmptied(start: Inode): void {
    for (let dir = start; !this.before.inode(dir.id); ) {
      const made = this.after.inode(dir.id);
      const parent = this.tx.parentOf(dir);
      if (!made || !parent || made.name !== dir.name || !sameState(made, dir) || !this.tx.isEmpty(dir)) return;
      if (this.liveDirectory(this.after, made.parent) !== parent || !this.isChosen(made, made)) return;
      this.keepingTimes([parent], () => this.tx.unlink(parent, made.name));
      dir = parent;
    }
  }

  private place(entry: EntryKey): void {
    const old = this.before.inode(this.before.childId(entry.parent, entry.name));
    if (!old) return;
    if (!this.isToPlace(entry, old)) {
      const isBack = this.tx.entry(entry.parent, entry.name).after === old.id;
      if (!isBack && this.job.selection?.hasName(entry, old.id) === false) this.job.leave();
    } else if (isDirectory(old)) this.placeDirectory(old.id);
    else this.placeIn(this.placeDirectory(entry.parent), entry, old);
  }

  private isToPlace(entry: EntryKey, old: Inode): boolean {
    if (this.isChosen(entry, old)) return true;
    const live = this.tx.inode(old.id);
    return live !== undefined && this.parkedIn(live) !== undefined;
  }

  /** Puts back the directories above first, so that none is moved into itself. Returns what stands for `id`. */
  private placeDirectory(id: InodeId): Inode | undefined {
    const chain: Inode[] = [];
    let at = id;
    while (at !== ROOT && !this.placed.has(at) && chain.length <= MAX_ANCESTORS) {
      const old = this.before.inode(at) ?? (this.tx.inode(at) ? undefined : this.job.lastVersion?.(at));
      if (!old) break;
      chain.push(old);
      at = old.parent;
    }
    let dir = this.placed.has(at) ? this.placed.get(at) : this.tx.inode(at);
    for (const old of chain.reverse()) {
      const left = this.after.inode(old.id);
      const isAway = left?.parent !== old.parent || left.name !== old.name;
      // A deleted directory comes back for the sake of what was chosen in it. A moved one stays unless it was chosen.
      if (!this.before.inode(old.id)) this.remake(dir, old);
      else if (isAway && (!this.tx.inode(old.id) || this.isToPlace(old, old))) this.placeIn(dir, old, old);
      dir = this.tx.inode(old.id) ?? this.directoryAt(dir, old.name);
      this.placed.set(old.id, dir);
    }
    return dir;
  }

  /** A directory that the work made, in which it deleted what another writer had put there. */
  private remake(dir: Inode | undefined, made: Inode): void {
    if (!dir || this.tx.child(dir, made.name)) return;
    this.attempt(
      () => this.tx.pathOf(dir, made.name),
      () => this.tx.create(dir, made.name, { ...made, ctime: this.tx.time }, made.content, { id: made.id }),
    );
  }

  private placeIn(dir: Inode | undefined, { parent, name }: EntryKey, old: Inode): void {
    const live = this.tx.inode(old.id);
    const left = this.after.inode(old.id);
    const parkedIn = live && this.parkedIn(live);
    const occupant = dir && this.tx.child(dir, name);
    const path = (): string => (dir ? this.tx.pathOf(dir, name) : this.before.pathOf(parent, name));
    if (occupant && occupant === live) return;
    if (live && !parkedIn && !this.lacksName(live, old, left)) {
      this.conflict(path(), GONE, this.tx.pathOf(live));
    } else if (!dir) {
      // What another writer made while the work went on is not in `start`, and yet it is lost.
      if (live) this.conflict(path(), NO_DIRECTORY);
      else this.job.report({ path: path(), kept: path(), reason: NO_DIRECTORY });
    } else if (occupant) {
      // A directory that was made again, and holds others' files, takes in the old one's entries.
      const standsIn = !live && (isDirectory(old) ? isDirectory(occupant) : sameState(old, occupant));
      if (!standsIn) this.conflict(path(), TAKEN);
      else if (isDirectory(old) && this.isToPlace(old, old)) this.standIn(occupant, old);
    } else if (!live && (left || (this.after.childId(parent, name) !== NO_INODE && this.job.reported.has(path())))) {
      if (this.job.start.inode(old.id)) this.conflict(path(), GONE);
    } else {
      this.attempt(path, () =>
        this.keepingTimes([dir, parkedIn ?? dir], () => {
          if (!live) this.tx.create(dir, name, { ...old, ctime: this.tx.time }, old.content, { id: old.id });
          else if (parkedIn) this.move(live, parkedIn, live.name, dir, name);
          else this.tx.link(dir, name, live);
        }),
      );
    }
  }

  /** If it does not, then somebody has moved it since, and one more link would make two of it. */
  private lacksName(live: Inode, old: Inode, left: Inode | undefined): boolean {
    if (isDirectory(live)) return false;
    const isSpared = (entry: EntryKey): boolean =>
      this.before.childId(entry.parent, entry.name) !== old.id && !this.isChosen(entry, old);
    const spared = left && this.job.selection ? this.after.namesOf(left).filter(isSpared).length : 0;
    return live.nlink - spared < old.nlink || this.range.relink?.includes(old.id) === true;
  }

  /** It gets the old one's mode and owner, if it has those that the work gave it. */
  private standIn(dir: Inode, old: Inode): void {
    const made = this.before.inode(dir.id) ? undefined : this.after.inode(dir.id);
    if (made && sameState(made, dir)) this.tx.setState(dir, { ...old, atime: dir.atime, mtime: dir.mtime });
  }

  private settle(id: InodeId): void {
    const [old, left, live] = [this.before.inode(id), this.after.inode(id), this.tx.inode(id)];
    if (!old || !left) return;
    if (live) this.unpark(live, left);
    const edited = !sameState(old, left);
    if (this.job.selection?.hasInode(id) === false) {
      if (edited && live && !sameState(live, old)) this.job.leave();
      return;
    }
    if (live && this.job.isShared?.(id)) {
      this.conflict(this.tx.pathOf(live), INTERRUPTED);
      return;
    }
    if (!live) {
      if (edited && this.job.start.inode(id)) this.conflict(this.after.pathOf(id), GONE);
      return;
    }
    const untouched = sameState(live, left);
    if (edited && !untouched && !sameState(live, old)) this.conflict(this.tx.pathOf(live), CHANGED);
    if (!untouched && !isDirectory(live)) return;

    const state = untouched ? old : live;
    const isAt = (time: "atime" | "mtime", other: Inode): boolean => compareTimes(live[time], other[time]) === 0;
    const atime = isAt("atime", left) ? old.atime : live.atime;
    let { mtime } = live;
    const isRewritten = live.rev > this.job.began || this.tx.originals.has(live);
    // If conflicts kept its listing as it is, then its time stays too.
    const isHeld = isDirectory(live) && !isRewritten && this.job.reported.size > 0;
    if (isAt("mtime", left) || !sameContent(old.content, left.content)) {
      if (!isHeld && !isRenewed(live, old)) mtime = old.mtime;
    } else if (isDirectory(live) && isRewritten) {
      // Others changed it too, so it has a listing that it never had, and gets a new time to say so.
      if (!isAt("mtime", old) && compareTimes(old.mtime, left.mtime) !== 0) mtime = this.tx.time;
    }
    this.attempt(
      () => this.tx.pathOf(live),
      () => this.tx.setState(live, { ...state, atime, mtime }),
    );
  }

  /** Something still parked could not go back. It returns to where the work put it, or stays in sight nearby. */
  private unpark(live: Inode, left: Inode): void {
    const from = this.parkedIn(live);
    if (!from) return;
    const home = this.tx.inode(left.parent);
    const dir = home && !this.isWithin(home, live) ? home : from;
    let { name } = left;
    for (let n = 0; this.tx.child(dir, name); n++) {
      name = `${left.name.slice(0, KEPT_STEM_BYTES)}.conflict-${this.tx.rev}${n > 0 ? `-${n}` : ""}`;
    }
    this.attempt(
      () => this.tx.pathOf(live),
      () => this.keepingTimes([from, dir], () => this.move(live, from, live.name, dir, name)),
    );
    this.conflict(this.after.pathOf(live.id), "could not be moved back", this.tx.pathOf(live));
  }

  private move(live: Inode, dir: Inode, name: Name, toDir: Inode, toName: Name): void {
    const from = this.job.reported.size > 0 ? this.tx.pathOf(dir, name) : undefined;
    this.tx.rename(dir, name, toDir, toName);
    if (from !== undefined) this.job.moved(from, this.tx.pathOf(live));
  }

  private isWithin(start: Inode, ancestor: Inode): boolean {
    let dir: Inode | undefined = start;
    while (dir && dir !== ancestor) dir = this.tx.parentOf(dir);
    return dir !== undefined;
  }

  /** The directory itself or, if it is gone, the one that now has its path. */
  private liveDirectory(tree: ComparedTree, id: InodeId): Inode | undefined {
    const names: Name[] = [];
    let at = id;
    while (at !== NO_INODE && !this.tx.inode(at) && names.length <= MAX_ANCESTORS) {
      const gone = tree.inode(at);
      names.push(gone?.name ?? "");
      at = gone?.parent ?? NO_INODE;
    }
    return names.reduceRight<Inode | undefined>((dir, name) => this.directoryAt(dir, name), this.tx.inode(at));
  }

  private directoryAt(dir: Inode | undefined, name: Name): Inode | undefined {
    const child = dir && this.tx.child(dir, name);
    return child && isDirectory(child) ? child : undefined;
  }

  /** `settle` tells by a directory's mtime whether others changed it, so the job's own changes leave that alone. */
  private keepingTimes(dirs: Inode[], change: () => void): void {
    const settled = dirs.filter(({ id }) => this.job.selection?.hasInode(id) ?? true);
    const times = settled.map((dir) => [dir, dir.mtime] as const);
    change();
    for (const [dir, mtime] of times) this.tx.setAttributes(dir, { mtime });
  }

  /** A refusal by the tree rules is a conflict. It must not stop the job for ever. */
  private attempt(path: () => string, change: () => void): void {
    try {
      change();
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      this.job.report({ path: path(), kept: path(), reason: error.detail });
    }
  }

  private conflict(path: string, reason: string, kept: string = path): void {
    if (!this.isAsAtStart(path) || !this.isAsAtStart(kept)) this.job.report({ path, kept, reason });
  }

  /** An earlier undo of the same work leaves a path so. That is no conflict, whatever the path went through. */
  private isAsAtStart(path: string): boolean {
    const [old, live] = [inodeAt(this.job.start, path), inodeAt(this.tx, path)];
    return old && live ? sameState(old, live) : old === live && path.startsWith("/");
  }
}
