/** Makes one path, and all below it, what it was at a revision. No name outside it changes. */
import { FsError } from "../errors.ts";
import { sameState } from "../inode-state.ts";
import { fileType, type Inode, type InodeId, isDirectory, type Name, NO_INODE, ROOT } from "../model.ts";
import { parseKey } from "../tables/changes.ts";
import type { Tables } from "../tables/tables.ts";
import type { Transaction } from "../transaction.ts";
import type { PastTree } from "./past-tree.ts";
import { isRenewed } from "./renewed-time.ts";
import type { UndoConflict } from "./revert.ts";

/** A live directory being made equal to a past one, or emptied if `source` is `NO_INODE`. Names up to `after` are done. */
export type Frame = [source: InodeId, target: InodeId, after: Name];

/** Up to this many changed rows, the walk visits only the names that lead to one. Past it, it visits every name. */
const GUIDE_KEYS = 1000;
const NAMES_PER_QUERY = 64;

export class PathRestore {
  private guide?: Map<InodeId, Name[]> | null;
  private readonly upcoming = new Map<Frame, Name[]>();

  constructor(
    private readonly tables: Tables,
    private readonly tx: Transaction,
    private readonly past: PastTree,
    private readonly path: readonly Name[],
    /** The job's place in the walk. */
    private readonly stack: Frame[],
    private readonly report: (conflict: UndoConflict) => void,
  ) {}

  /** Does one name. Returns false once the path is restored. */
  advance(): boolean {
    const frame = this.stack.at(-1);
    if (!frame) return this.visitPath();
    const dir = this.tx.inode(frame[1]);
    const name = dir && this.nextName(frame);
    if (dir && name !== undefined) {
      if (this.visit(dir, name, this.past.inode(this.past.childId(frame[0], name)))) frame[2] = name;
      return true;
    }
    const source = this.past.inode(frame[0]);
    if (dir && source) this.tx.setState(dir, source);
    this.stack.pop();
    return this.stack.length > 0 || !source;
  }

  /** Brings back the directories that lead to the path, if it needs them, and starts on the path itself. */
  private visitPath(): boolean {
    const sources: (Inode | undefined)[] = [];
    for (const name of this.path) {
      const above = sources.length === 0 ? ROOT : (sources.at(-1)?.id ?? NO_INODE);
      sources.push(this.past.inode(this.past.childId(above, name)));
    }
    let dir = this.tx.inode(ROOT);
    for (const [i, name] of this.path.entries()) {
      const source = sources[i];
      if (!dir) break;
      if (!isDirectory(dir)) {
        if (sources.at(-1)) this.conflict(dir, undefined, "is no longer a directory");
        break;
      }
      if (i === this.path.length - 1) this.visit(dir, name, source);
      else dir = this.tx.child(dir, name) ?? (source && sources.at(-1) && this.recreate(dir, name, source));
    }
    return this.stack.length > 0;
  }

  /** Returns false if the name must be visited again, after the directory that has it was emptied. */
  private visit(dir: Inode, name: Name, source: Inode | undefined): boolean {
    try {
      let live = this.tx.child(dir, name);
      if (live && !this.canBecome(live, source)) {
        if (isDirectory(live) && !this.tx.isEmpty(live)) {
          this.stack.push([NO_INODE, live.id, ""]);
          return false;
        }
        this.tx.unlink(dir, name);
        live = undefined;
      }
      if (!source) return true;
      live ??= this.reuse(dir, name, source) ?? this.recreate(dir, name, source);
      if (isDirectory(source)) this.stack.push([source.id, live.id, ""]);
      else this.tx.setState(live, isRenewed(live, source) ? { ...source, mtime: live.mtime } : source);
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      this.conflict(dir, name, error.detail);
    }
    return true;
  }

  private canBecome(live: Inode, source: Inode | undefined): boolean {
    return source?.id === live.id && fileType(source) === fileType(live);
  }

  /** Links again to a file that lost a name, and moves back what was moved within the path. */
  private reuse(dir: Inode, name: Name, source: Inode): Inode | undefined {
    const live = this.tx.inode(source.id);
    if (!live || !this.canBecome(live, source)) return undefined;
    const home = this.tx.parentOf(live);
    const misplaced =
      home && this.tx.child(home, live.name) === live && this.past.childId(home.id, live.name) !== live.id;
    if (misplaced && this.isAhead(home, live.name)) this.tx.rename(home, live.name, dir, name);
    else if (!isDirectory(live) && live.nlink < source.nlink && sameState(live, source)) this.tx.link(dir, name, live);
    else return undefined;
    return live;
  }

  /** Whether the entry lies within the path, where the walk has yet to come. */
  private isAhead(start: Inode, startName: Name): boolean {
    let name = startName;
    for (let dir: Inode | undefined = start; dir; name = dir.name, dir = this.tx.parentOf(dir)) {
      const { id } = dir;
      const level = this.stack.findIndex(([, target]) => target === id);
      if (level >= 0) return name > (this.stack[level]?.[2] ?? "");
    }
    return false;
  }

  /** With its old id, unless that now lives elsewhere: then this is a copy. */
  private recreate(dir: Inode, name: Name, source: Inode): Inode {
    const id = this.tx.inode(source.id) ? undefined : source.id;
    return this.tx.create(dir, name, { ...source, ctime: this.tx.time }, source.content, { id });
  }

  private nextName(frame: Frame): Name | undefined {
    const [source, target, after] = frame;
    let names = this.upcoming.get(frame) ?? [];
    while (names[0] !== undefined && names[0] <= after) names.shift();
    if (names.length > 0) return names[0];
    if (this.guide === undefined) this.guide = this.readGuide();
    if (source === target && this.guide && !this.wasRecreated(target)) {
      names = (this.guide.get(target) ?? []).filter((name) => name > after);
    } else {
      // Both scans hold more names than either directory has, which only costs a visit that does nothing.
      names = [...new Set([source, target])].flatMap((id) => this.tables.past.names(id, after, NAMES_PER_QUERY));
      names = names.sort().slice(0, NAMES_PER_QUERY);
    }
    this.upcoming.set(frame, names);
    return names[0];
  }

  /** The guide knows only what was committed, and this transaction may have emptied or made the directory. */
  private wasRecreated(id: InodeId): boolean {
    const live = this.tx.inode(id);
    return live?.rev === this.tx.rev;
  }

  /** For each directory, the names that changed since the revision or lead to something that did. */
  private readGuide(): Map<InodeId, Name[]> | null {
    const head = this.tx.rev;
    const guide = new Map<InodeId, Set<Name>>();
    const add = (start: InodeId, startName: Name): void => {
      for (let parent = start, name = startName; parent !== NO_INODE; ) {
        const names = guide.get(parent);
        guide.set(parent, (names ?? new Set<Name>()).add(name));
        const dir = names ? undefined : this.past.inode(parent);
        [parent, name] = dir ? [dir.parent, dir.name] : [NO_INODE, ""];
      }
    };
    const { changes } = this.tables;
    let keys = 0;
    for (let list = changes.first(this.past.rev + 1, head); list; list = changes.first(list.rev + 1, head)) {
      keys += list.keys.length;
      if (keys > GUIDE_KEYS) return null;
      for (const { id, name } of list.keys.map(parseKey)) {
        const old = name === undefined ? this.past.inode(id) : undefined;
        if (name !== undefined) add(id, name);
        for (const entry of old ? this.past.namesOf(old) : []) add(entry.parent, entry.name);
      }
    }
    return new Map([...guide].map(([dir, names]) => [dir, [...names].sort()]));
  }

  private conflict(node: Inode, name: Name | undefined, reason: string): void {
    const path = this.tx.pathOf(node, name);
    this.report({ path, kept: path, reason });
  }
}
