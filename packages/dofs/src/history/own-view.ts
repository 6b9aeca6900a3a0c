/**
 * The tree before and after one writer's work, as if nobody else had committed meanwhile. In `before`, a row is what
 * the first of the writer's runs to change it found; in `after`, what the last one left. Other rows are equal in both.
 */
import { pathOf } from "../commit-record.ts";
import { sameContent } from "../content.ts";
import { sameState, weightOf } from "../inode-state.ts";
import { type Inode, type InodeId, isDirectory, type Name, NO_INODE, type Revision } from "../model.ts";
import { entryKey } from "../tables/changes.ts";
import type { Run } from "../tables/checkpoints.ts";
import type { Tables } from "../tables/tables.ts";
import type { ChangedRows } from "./changed-rows.ts";
import type { ComparedTree } from "./comparison.ts";
import { PastTree } from "./past-tree.ts";

type End = "before" | "after";

interface Version<Value> {
  value: Value;
  rev: Revision;
  died?: Revision;
}

/** What one run did to one row. */
interface Transition<Value> extends Partial<Record<End, Value>> {
  run: Run;
  /** The commit that ended `before` or, with none, wrote `after`. Its list of changes is sure to have the key. */
  rev: Revision;
}

interface Ends {
  /** The commit in which a walk visits it, if any does. */
  listedIn?: Revision;
  /** Another writer changed it between two of the runs, and `before` is what that one left. */
  interrupted?: boolean;
}

interface EntryEnds extends Ends, Record<End, InodeId> {
  /** Only other writers made this name. */
  isOthers: boolean;
}

interface InodeEnds extends Ends, Partial<Record<End, Inode>> {
  /** Its last version, also if it is at neither end. */
  latest?: Inode;
  /** Where to look up its further names. */
  revs: Record<End, Revision>;
}

/** Each is followed apart, so that another writer's chmod does not count as part of a rename. */
const ASPECTS: { same(a: Inode, b: Inode): boolean; of(inode: Inode): Partial<Inode> }[] = [
  { same: (a, b) => a.parent === b.parent && a.name === b.name, of: ({ parent, name }) => ({ parent, name }) },
  { same: (a, b) => sameContent(a.content, b.content), of: ({ content }) => ({ content }) },
  {
    same: (a, b) => sameState(a, { ...b, content: a.content }),
    of: ({ mode, uid, gid, rdev, xattrs }) => ({ mode, uid, gid, rdev, xattrs }),
  },
];

const timesOf = ({ atime, mtime }: Inode): Partial<Inode> => ({ atime, mtime });

export class OwnView implements ChangedRows {
  readonly before = this.treeAt("before");
  readonly after = this.treeAt("after");
  /** The weight of the rows that it holds. It forgets none, so use it for one page or step. */
  work = 0;
  private readonly from: Revision;
  private readonly to: Revision;
  private readonly inodes = new Map<InodeId, InodeEnds>();
  private readonly entries = new Map<string, EntryEnds>();

  /** The runs are in order, and both ends of each are retained. */
  constructor(
    private readonly tables: Tables,
    readonly runs: readonly Run[],
    /** For an undo: a row goes back no further than to the last change that another writer made to it. */
    private readonly sparesOthers = false,
  ) {
    this.from = runs[0]?.before ?? 0;
    this.to = runs.at(-1)?.after ?? 0;
  }

  /** A row that several runs changed counts in the first. */
  listedIn(id: InodeId, name?: Name): Revision | undefined {
    if (name === undefined) return this.inode(id).listedIn;
    const { listedIn, before, after } = this.entry(id, name);
    return before === after ? undefined : listedIn;
  }

  /** Whether what the work left at an inode, or at an entry of a directory, has another writer's change in it. */
  isShared(id: InodeId, name?: Name): boolean {
    const { interrupted, after } = name === undefined ? this.inode(id) : this.entry(id, name);
    return interrupted === true && Boolean(after);
  }

  lastVersion(id: InodeId): Inode | undefined {
    return this.inode(id).latest;
  }

  private treeAt(end: End): ComparedTree {
    const inode = (id: InodeId): Inode | undefined => (id === NO_INODE ? undefined : this.inode(id)[end]);
    const childId = (parent: InodeId, name: Name): InodeId =>
      parent === NO_INODE ? NO_INODE : this.entry(parent, name)[end];
    const placeOf = (id: InodeId): Inode | undefined =>
      id === NO_INODE ? undefined : (inode(id) ?? this.inode(id).after ?? this.inode(id).latest);
    return {
      inode,
      childId,
      placeOf,
      pathOf: (id, name) => pathOf(placeOf, id, name),
      namesOf: (file) => {
        const tree = new PastTree(this.tables.past, this.inode(file.id).revs[end]);
        const names = tree.namesOf({ ...file, nlink: tree.inode(file.id)?.nlink ?? 1 });
        this.work += names.length;
        return names;
      },
      list: (dir, after, limit) => {
        const names = this.tables.past.names(dir, after, limit);
        const entries = names.flatMap((name) => {
          const child = this.entry(dir, name).isOthers ? undefined : inode(childId(dir, name));
          return child ? [{ name, inode: child }] : [];
        });
        return { entries, next: names.length < limit ? undefined : names.at(-1) };
      },
    };
  }

  private entry(parent: InodeId, name: Name): EntryEnds {
    const key = entryKey(parent, name);
    const known = this.entries.get(key);
    if (known) return known;
    const rows = this.tables.past.entryVersions(parent, name, this.from, this.to);
    const versions = rows.map(({ child, rev, died }) => ({ value: child, rev, died }));
    const own = [...this.transitions(versions)].filter(({ before, after }) => before !== after);
    const isOthers = ({ before }: Transition<InodeId>, i: number): boolean => {
      if (i === 0 || !before) return false;
      if (before !== own[i - 1]?.after) return before !== own[0]?.before;
      // The work's own file, which another writer edited before the work deleted it or saved over it.
      const { interrupted, after, latest } = this.inode(before);
      return interrupted === true && !after && latest?.parent === parent && latest.name === name;
    };
    const resumed = this.sparesOthers ? own.findLast(isOthers) : undefined;
    const [first, last] = [resumed ?? own[0], own.at(-1)];
    const latest = rows.at(-1)?.child ?? NO_INODE;
    const ends: EntryEnds = first
      ? {
          before: first.before ?? NO_INODE,
          after: last?.after ?? NO_INODE,
          listedIn: first.rev,
          isOthers: false,
          interrupted: resumed !== undefined,
        }
      : { before: latest, after: latest, isOthers: !rows.some(({ rev }) => rev <= this.from) };
    this.work++;
    this.entries.set(key, ends);
    return ends;
  }

  private inode(id: InodeId): InodeEnds {
    const ends = this.inodes.get(id) ?? this.followInode(id);
    this.inodes.set(id, ends);
    return ends;
  }

  private followInode(id: InodeId): InodeEnds {
    const ends: InodeEnds = { revs: { before: this.from, after: this.to } };
    const rows = this.tables.past.inodeVersions(id, this.from, this.to);
    const versions = (function* (): Iterable<Version<Inode>> {
      for (const { inode, died } of rows) {
        ends.latest = inode;
        yield { value: inode, rev: inode.rev, died };
      }
    })();
    let [found, left]: Partial<Inode>[] = [{}, {}];
    let gained = 0;
    let [first, last]: (Transition<Inode> | undefined)[] = [];
    for (last of this.transitions(versions)) {
      const { before, after, rev } = last;
      first ??= last;
      if (before) ends.listedIn ??= rev;
      if (before && after) gained += after.nlink - before.nlink;
      for (const aspect of ASPECTS) {
        if (before && after && aspect.same(before, after)) continue;
        // Deleting a file also destroys what another writer put in it, which then is the version to bring back.
        const isOthers = before && !aspect.same(before, { ...before, ...left });
        const wasUndone = before && first.before && aspect.same(before, { ...before, ...found });
        if (this.sparesOthers && isOthers && !wasUndone) {
          ends.interrupted = true;
          found = { ...found, ...aspect.of(before) };
          if (!first.before) first = last;
        }
        if (before) found = { ...aspect.of(before), ...found };
        if (after) left = { ...left, ...aspect.of(after) };
      }
    }
    const { latest } = ends;
    this.work += weightOf(latest);
    if (!latest || !first || !last) return { ...ends, before: latest, after: latest };
    // A directory that others moved is shown where it ended up, so that all the work below it has one path.
    const base = isDirectory(latest) ? latest : (last.after ?? latest);
    return {
      ...ends,
      before: first.before && {
        ...base,
        ...timesOf(first.before),
        ...found,
        nlink: (last.after ?? last.before ?? base).nlink - gained,
      },
      after: last.after && { ...base, ...timesOf(last.after), ...left, nlink: last.after.nlink },
      revs: { before: first.run.before, after: last.run.after },
    };
  }

  /** From a row's versions, oldest first. One that came and went within a run is of no account. */
  private *transitions<Value>(versions: Iterable<Version<Value>>): Iterable<Transition<Value>> {
    let open: Transition<Value> | undefined;
    for (const { value, rev, died = Number.POSITIVE_INFINITY } of versions) {
      const [wroteIt, endedIt] = [this.runOf(rev), this.runOf(died)];
      if (wroteIt && wroteIt === endedIt) continue;
      if (open && open.run !== wroteIt) yield open;
      if (wroteIt) yield open?.run === wroteIt ? { ...open, after: value } : { run: wroteIt, rev, after: value };
      open = endedIt && { run: endedIt, rev: died, before: value };
    }
    if (open) yield open;
  }

  /** The run that holds this commit. */
  private runOf(rev: Revision): Run | undefined {
    let [low, high] = [0, this.runs.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.runs[middle]?.after ?? rev) < rev) low = middle + 1;
      else high = middle;
    }
    const run = this.runs[low];
    return run && run.before < rev ? run : undefined;
  }
}
