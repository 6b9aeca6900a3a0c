/** Walks through commits in git's order: the newest by commit time first. */
import { diffTrees } from "../diff/changes.ts";
import { unsupported } from "../errors.ts";
import { type Commit, EMPTY_TREE, type Oid } from "../store/formats.ts";
import type { Objects } from "../store/objects.ts";
import type { Pathspec } from "../worktree/pathspec.ts";

export interface Range {
  include: Oid[];
  /** These and their ancestors are left out. */
  exclude: Oid[];
}

export interface WalkOptions {
  firstParent?: boolean;
  /** Only commits that change these paths, and at a merge only a parent that explains them. */
  pathspec?: Pathspec;
  /** The walk does not go past a commit that is older. */
  since?: number;
}

/** How many more commits to look at once all seem excluded, in case a clock was wrong. */
const SLOP = 5;
const MAX_COMMITS = 200_000;

/** Items with equal times leave in the order in which they came. */
class ByTime<Item extends { time: number }> {
  readonly items: Item[] = [];

  add(item: Item): void {
    let [low, high] = [0, this.items.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.items[middle]?.time ?? 0) < item.time) low = middle + 1;
      else high = middle;
    }
    this.items.splice(low, 0, item);
  }

  take(): Item | undefined {
    return this.items.pop();
  }
}

export interface Visit {
  oid: Oid;
  time: number;
  /** Those that the walk follows. */
  parents: Oid[];
}

async function visit(objects: Objects, oid: Oid): Promise<Visit> {
  const { committer, parents } = await objects.commit(oid);
  return { oid, time: committer.seconds, parents };
}

export async function* walk(objects: Objects, range: Range, options: WalkOptions = {}): AsyncGenerator<Visit> {
  const { firstParent, pathspec, since = -Infinity } = options;
  const queue = new ByTime<Visit>();
  const seen = new Map<Oid, Visit>();
  const hidden = new Set<Oid>();
  const enqueue = async (oid: Oid): Promise<void> => {
    if (seen.has(oid)) return;
    if (seen.size > MAX_COMMITS) throw unsupported(`walking through over ${MAX_COMMITS} commits`);
    const found = await visit(objects, oid);
    seen.set(oid, found);
    queue.add(found);
  };
  const hide = (oids: Oid[]): void => {
    const pending = [...oids];
    for (let oid = pending.pop(); oid; oid = pending.pop()) {
      if (!hidden.has(oid)) pending.push(...(seen.get(oid)?.parents ?? []));
      hidden.add(oid);
    }
  };
  const differs = async ({ tree }: Commit, parent: Oid | undefined): Promise<boolean> => {
    const before = parent ? (await objects.commit(parent)).tree : EMPTY_TREE;
    return (await diffTrees(objects, before, tree, pathspec)).length > 0;
  };
  const simplify = async (current: Visit): Promise<boolean> => {
    const commit = await objects.commit(current.oid);
    if (current.parents.length === 0) return differs(commit, undefined);
    const relevant = current.parents.filter((oid) => !hidden.has(oid) || range.exclude.includes(oid));
    let changed = false;
    for (const parent of relevant.length > 0 ? relevant : current.parents) {
      if (await differs(commit, parent)) changed = true;
      else if (relevant.length > 0) {
        current.parents = [parent];
        return false;
      }
    }
    return changed;
  };

  for (const oid of [...range.exclude, ...range.include]) await enqueue(oid);
  hide(range.exclude);
  const held: Visit[] = [];
  let slop = SLOP;
  for (let current = queue.take(); current; current = queue.take()) {
    if (objects.disk.due(100 + queue.items.length)) await objects.disk.rest();
    const excluded = hidden.has(current.oid);
    if (!excluded && current.time < since) continue;
    if (excluded) hide(current.parents);
    else if (firstParent) current.parents = current.parents.slice(0, 1);
    const shown = !excluded && (!pathspec || (await simplify(current)));
    for (const parent of current.parents) await enqueue(parent);
    if (shown && range.exclude.length === 0) yield current;
    else if (shown) held.push(current);
    if (!excluded) continue;
    const oldest = held.at(-1)?.time ?? Infinity;
    slop = queue.items.some(({ oid, time }) => !hidden.has(oid) || time >= oldest) ? SLOP : slop - 1;
    if (slop === 0) break;
  }
  yield* held.filter(({ oid }) => !hidden.has(oid));
}

export async function listCommits(objects: Objects, range: Range, options?: WalkOptions): Promise<Visit[]> {
  const visits: Visit[] = [];
  for await (const found of walk(objects, range, options)) visits.push(found);
  return visits;
}

/** No parent comes before its children. Without `byTime`, each line of history stays together. */
export function sortTopologically(visits: Visit[], byTime: boolean): Visit[] {
  const nodes = new Map(visits.map((one) => [one.oid, { visit: one, children: 0 }]));
  const parentsOf = ({ parents }: Visit) => parents.flatMap((oid) => nodes.get(oid) ?? []);
  for (const one of visits) for (const parent of parentsOf(one)) parent.children++;
  const ready = new ByTime<Visit>();
  const add = (one: Visit): unknown => (byTime ? ready.add(one) : ready.items.push(one));
  const tips = visits.filter(({ oid }) => nodes.get(oid)?.children === 0);
  for (const tip of byTime ? tips : tips.reverse()) add(tip);
  const sorted: Visit[] = [];
  for (let next = ready.take(); next; next = ready.take()) {
    sorted.push(next);
    for (const parent of parentsOf(next)) if (--parent.children === 0) add(parent.visit);
  }
  return sorted;
}

const [FROM_ONE, FROM_OTHER, BELOW_COMMON] = [1, 2, 4];

async function commonAncestors(objects: Objects, one: Oid, others: Oid[]): Promise<Oid[]> {
  const marks = new Map<Oid, number>();
  const queue = new ByTime<Visit>();
  const mark = async (oid: Oid, flags: number): Promise<void> => {
    const had = marks.get(oid) ?? 0;
    if ((had & flags) === flags) return;
    marks.set(oid, had | flags);
    queue.add(await visit(objects, oid));
  };
  const isOpen = (oid: Oid): boolean => !((marks.get(oid) ?? 0) & BELOW_COMMON);
  await mark(one, FROM_ONE);
  for (const other of others) await mark(other, FROM_OTHER);
  const common = new Set<Oid>();
  while (queue.items.some(({ oid }) => isOpen(oid))) {
    const { oid = "", parents = [] } = queue.take() ?? {};
    const flags = marks.get(oid) ?? 0;
    const isCommon = flags === (FROM_ONE | FROM_OTHER);
    if (isCommon) common.add(oid);
    for (const parent of parents) await mark(parent, isCommon ? flags | BELOW_COMMON : flags);
  }
  return [...common].filter(isOpen);
}

export const isAncestor = async (objects: Objects, ancestor: Oid, of: Oid): Promise<boolean> =>
  (await commonAncestors(objects, ancestor, [of])).includes(ancestor);

/** The best common ancestors, the newest first. */
export async function mergeBases(objects: Objects, one: Oid, other: Oid): Promise<Oid[]> {
  const candidates = await commonAncestors(objects, one, [other]);
  const bases: Oid[] = [];
  for (const candidate of candidates) {
    const rest = candidates.filter((oid) => oid !== candidate);
    if (rest.length === 0 || !(await commonAncestors(objects, candidate, rest)).includes(candidate))
      bases.push(candidate);
  }
  return bases;
}
