/** Reads a diff: first its list of files, in the order that a reviewer wants, and then each file's patch. */
import { isWithin, parentOf } from "../path-encoding.ts";
import { get, inTurn, type Query } from "../routes.ts";
import type { Change } from "../ui/paths.tsx";
import { type FilePatch, parsePatch } from "./patch.ts";

/** What tools keep for themselves. It is set apart by name: a .gitignore is the work's to write, and could hide anything. */
const BULK = [".git", "node_modules"];
export const BULK_NAMES = BULK.join(" and ");
/** How many changes are read before the reader has to ask for more. */
export const FIRST_CHANGES = 3000;

export type Work = { exec: string } | { label: string };
/** Some work's own changes, or all since a snapshot. */
export type Subject = Work | { from: string };

interface DiffPage {
  changes: Change[];
  patch?: string;
  cursor?: string;
}

export interface Listed {
  changes: Change[];
  /** There are more than these. */
  isCut: boolean;
}

export interface ChangeSet {
  /** By path, with those that git ignores last. */
  main: Listed;
  ignored: Set<string>;
  bulk: Listed;
}

const queryOf = (subject: Subject): Query => ("from" in subject ? subject : { ...subject, own: true });
const isBulk = (path: string): boolean => bulkRootOf(path) !== undefined;

/** The outermost such folder that the path is in. */
export function bulkRootOf(path: string): string | undefined {
  const names = path.split("/");
  const at = names.findIndex((name) => BULK.includes(name));
  return at < 0 ? undefined : names.slice(0, at + 1).join("/");
}

/** A page may be empty although more follow. */
async function list(query: Query, most: number): Promise<Listed> {
  const changes: Change[] = [];
  let cursor: string | undefined;
  do {
    const page = await get<DiffPage>("/diff", { ...query, cursor });
    changes.push(...page.changes);
    cursor = page.cursor;
  } while (cursor && changes.length < most);
  return { changes, isCut: cursor !== undefined };
}

/** Leaves out a folder that was added or deleted along with something in it. */
function withoutImplied(changes: Change[]): Change[] {
  const implied = new Set(changes.map(({ type, path }) => `${type} ${parentOf(path)}`));
  const speaks = ({ type, path, fileType }: Change): boolean =>
    fileType !== "directory" || (type !== "added" && type !== "deleted") || !implied.has(`${type} ${path}`);
  return changes.filter(speaks);
}

/** Sorts changes that are all known. `ignored` are the paths that go last. */
export function arranged({ changes, isCut }: Listed, ignored = new Set<string>()): ChangeSet {
  const rank = ({ path }: Change): number => Number(ignored.has(path));
  const sorted = withoutImplied(changes).sort((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1));
  const isApart = ({ path, from = path }: Change): boolean => isBulk(path) && isBulk(from);
  return {
    main: { changes: sorted.filter((change) => !isApart(change)), isCut },
    ignored,
    bulk: { changes: sorted.filter(isApart), isCut },
  };
}

/** `known` stands in for the subject's whole list. */
export async function loadChanges(subject: Subject, most: number, known?: Change[]): Promise<ChangeSet> {
  const query = queryOf(subject);
  const all = known ? { changes: known, isCut: false } : await list(query, most);
  // An install can bury the one edit that matters under more pages than are read.
  const rest = all.isCut ? await list({ ...query, exclude: BULK }, most) : all;
  const { main } = arranged(rest);
  const ignored = new Set<string>();
  if (main.changes.length > 1 || main.isCut) {
    const tracked = await list({ ...query, exclude: BULK, gitignore: true }, most);
    const paths = new Set(tracked.changes.map(({ path }) => path));
    if (!tracked.isCut) for (const { path } of main.changes) if (!paths.has(path)) ignored.add(path);
    // So can a build.
    const listed = new Set(main.changes.map(({ path }) => path));
    if (main.isCut) main.changes.push(...tracked.changes.filter(({ path }) => !listed.has(path)));
  }
  return { main: arranged(main, ignored).main, ignored, bulk: arranged(all).bulk };
}

/** Adds a patch's files to `patches`, by path. */
export function addPatches(patches: Map<string, FilePatch>, text: string): void {
  // A file that became a link, or the reverse, has two patches.
  for (const patch of parsePatch(text)) {
    const { lines = [], added = 0, deleted = 0 } = patches.get(patch.path) ?? {};
    const sums = { added: added + patch.added, deleted: deleted + patch.deleted };
    patches.set(patch.path, { ...patch, ...sums, lines: lines.concat(patch.lines) });
  }
}

/** The smallest part of the tree that holds both ends of a change. A diff of less would show a moved file as new. */
function scopeOf({ path, from = path }: Change, moves: Change[]): string {
  const ends = [from, ...moves.filter((move) => isWithin(path, move.path)).map((move) => move.from ?? path)];
  let scope = path;
  // A query cannot carry a name that is not UTF-8.
  while (/\p{Cs}/u.test(scope) || !ends.every((end) => isWithin(end, scope))) scope = parentOf(scope);
  return scope;
}

export type PatchReader = (change: Change) => Promise<FilePatch | undefined>;

export function patchReader(subject: Subject, { main, bulk }: ChangeSet): PatchReader {
  const moves = [...main.changes, ...bulk.changes].filter(({ from, fileType }) => from && fileType === "directory");
  const scopes = new Map<string, ScopeReader>();
  return (change) => {
    const path = scopeOf(change, moves);
    const scope = scopes.get(path) ?? new ScopeReader({ ...queryOf(subject), path, patch: true });
    scopes.set(path, scope);
    return scope.read(change);
  };
}

/** Reads the pages of one part of a diff, no further than is asked for. */
class ScopeReader {
  private readonly patches = new Map<string, FilePatch>();
  private readonly seen = new Set<string>();
  private cursor: string | undefined;
  private isDone = false;
  private page: Promise<void> | undefined;

  constructor(private readonly query: Query) {}

  async read({ type, path }: Change): Promise<FilePatch | undefined> {
    while (!this.isDone && !this.seen.has(`${type} ${path}`)) {
      this.page ??= inTurn(() => this.next()).finally(() => {
        this.page = undefined;
      });
      await this.page;
    }
    return this.patches.get(path);
  }

  private async next(): Promise<void> {
    const { changes, patch = "", cursor } = await get<DiffPage>("/diff", { ...this.query, cursor: this.cursor });
    addPatches(this.patches, patch);
    for (const { type, path } of changes) this.seen.add(`${type} ${path}`);
    [this.cursor, this.isDone] = [cursor, cursor === undefined];
  }
}
