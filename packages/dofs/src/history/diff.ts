/** The net change between two points, or of one writer's commits between them, by path. */
import { FsError } from "../errors.ts";
import type { Revision } from "../model.ts";
import type { Run } from "../tables/checkpoints.ts";
import { CURSOR_HOLDER } from "../tables/points.ts";
import type { Tables } from "../tables/tables.ts";
import { type KeyPosition, type RowVisitor, rowsBetween, walkChangedRows } from "./changed-rows.ts";
import { Comparison, type PathChange, Side } from "./comparison.ts";
import { type DiffPlace, decodeCursor, encodeCursor } from "./diff-cursor.ts";
import { FilteredWalk } from "./filtered-walk.ts";
import { OwnView } from "./own-view.ts";
import { PastTree } from "./past-tree.ts";
import { checkRetained, endOf, findOwnCheckpoint, NOW, type Point, resolvePoint, type Work } from "./point.ts";

export interface PageOptions {
  /** An absolute path. Leaves out all but it, what is below it, and the directories above it. */
  scope?: string;
  /** Leaves out a path; for a directory, all below it too. */
  exclude?: (path: string, directory: boolean, trees: { from: PastTree; to: PastTree }) => boolean;
  /** Also lists each file that a renamed directory took along, as a patch must. A function picks the directories. */
  expand?: boolean | ((path: string) => boolean);
  /** What a change counts for towards `limit`; 1 by default. */
  weigh?: (change: PathChange) => number;
  /** A page stops at this many changes, or a few more when one inode accounts for several. */
  limit?: number;
}

export type DiffOptions = PageOptions & {
  /** No further page is wanted, so no cursor is made and nothing is pinned. */
  once?: boolean;
  /** From the page before. It fixes both revisions, so later commits do not show. */
  cursor?: string;
} & ({ from: Point; to?: Point } | { own: Work });

export interface DiffPage {
  from: Revision;
  to: Revision;
  /** Sorted by path within the page. It may be empty although a `cursor` follows. */
  changes: PathChange[];
  cursor?: string;
  /** Whether the page is the last. */
  done: boolean;
}

const DEFAULT_LIMIT = 1000;
const PAGE_WORK = 12_000;
const PAGE_CHARACTERS = 2 * 1024 * 1024;

export const byPath = (a: { path: string }, b: { path: string }): number =>
  Number(a.path > b.path) - Number(a.path < b.path);

export const isFinished = (place: DiffPlace): boolean => place.walked === true && place.descent === undefined;

function firstPlace(tables: Tables, options: DiffOptions): DiffPlace {
  if ("from" in options) {
    return { from: resolvePoint(tables, options.from), to: resolvePoint(tables, options.to ?? NOW) };
  }
  const checkpoint = findOwnCheckpoint(tables, options.own);
  return { from: checkpoint.first, to: endOf(tables, checkpoint), own: true };
}

export function diff(tables: Tables, options: DiffOptions): DiffPage {
  const { cursor, limit = DEFAULT_LIMIT } = options;
  if (!(limit >= 1)) throw new FsError("EINVAL", "a diff's limit must be at least 1");
  const place = cursor ? decodeCursor(cursor) : firstPlace(tables, options);
  const { from, to } = place;
  const checkpoint = "own" in options ? findOwnCheckpoint(tables, options.own) : undefined;
  if (checkpoint ? !place.own || checkpoint.first !== from : place.own) {
    throw new FsError("EINVAL", "the cursor is from another diff; give the options of its first page again");
  }
  if (cursor) for (const rev of [from, to]) checkRetained(tables, rev);

  const changes = readPage(tables, place, checkpoint && tables.checkpoints.runsOf(checkpoint, to), options);
  const done = isFinished(place);
  const more = !options.once && !done;
  if (more) for (const rev of [from, to]) tables.points.pin(rev, CURSOR_HOLDER);
  return { from, to, changes, cursor: more ? encodeCursor(place) : undefined, done };
}

/** Reads on from `place`, and moves it. With `runs`, which reach from its one end to the other, only those count. */
export function readPage(
  tables: Tables,
  place: DiffPlace,
  runs: Run[] | undefined,
  options: PageOptions,
): PathChange[] {
  const { scope = "/", exclude, expand, weigh = () => 1, limit = DEFAULT_LIMIT } = options;
  const trees = { from: new PastTree(tables.past, place.from), to: new PastTree(tables.past, place.to) };
  const own = runs && runs.length > 1 ? new OwnView(tables, runs) : undefined;
  const [before, after] = own ? [own.before, own.after] : [trees.from, trees.to];
  const excludes = exclude && ((path: string, directory: boolean) => exclude(path, directory, trees));
  const filter = excludes || scope !== "/" ? { scope, exclude: excludes } : undefined;
  const expands = expand === true ? () => true : expand || undefined;
  const comparison = new Comparison(new Side(before, after, filter), new Side(after, before, filter), expands);
  const { changes } = comparison;
  const rows = own ?? (place.from <= place.to ? rowsBetween(trees.from, trees.to) : rowsBetween(trees.to, trees.from));
  const loaded = (): number => trees.from.work + trees.to.work + (own?.work ?? 0);
  const filtered = filter && new FilteredWalk(tables, rows, comparison, loaded, place.wide === true);
  let [keys, weighed, weight, characters] = [0, 0, 0, 0];
  const proceed = (): boolean => {
    for (const change of changes.slice(weighed)) {
      weight += weigh(change);
      characters += change.path.length + (change.from?.length ?? 0);
    }
    weighed = changes.length;
    const work = keys++ + loaded() - (filtered?.surveyLoads ?? 0);
    return weight < limit && characters < PAGE_CHARACTERS && work < PAGE_WORK;
  };
  const walk = (start: KeyPosition | undefined, visitor: RowVisitor): KeyPosition | undefined =>
    filtered ? filtered.walk(start, visitor) : walkChangedRows(tables.changes, rows, start, visitor);
  comparison.descent = place.descent;
  while (comparison.descend(proceed) && !place.walked) {
    place.position = walk(place.position, {
      proceed: () => !comparison.descent && proceed(),
      entry: (parent, name) => comparison.compareEntry({ parent, name }),
      inode: (id) => comparison.compareInode(id),
    });
    place.walked = !place.position;
    if (!comparison.descent) break;
  }
  place.descent = comparison.descent;
  if (filtered?.isWide) place.wide = true;
  return changes.sort(byPath);
}
