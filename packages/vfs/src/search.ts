/** `find`, and what it shares with `grep`: the filters, the budget of one call, and the cursor. */
import { decodeName, encodeName, FsError, isDirectory } from "../../dofs/src/index.ts";
import { toCount } from "./arguments.ts";
import type { Found } from "./paths.ts";
import { compileGlobs, type Globs } from "./patterns.ts";
import type { Dirent, FindOptions, FindResult } from "./types.ts";
import { direntOf, FILE_TYPES, typeOf } from "./view.ts";
import type { ReadVolume } from "./volume.ts";
import { type Visit, walk } from "./walk.ts";

/** One call's work, in characters times a pattern's cost. The slowest patterns spend it in a few seconds. */
export const WORK_PER_CALL = 200_000_000;
const WORK_PER_ENTRY = 1000;
/** The characters of paths and lines in one result. */
const TEXT_PER_CALL = 4_000_000;
const DEFAULT_LIMIT = 1000;
const MAX_LIMIT = 10_000;

/** The numbers after the path are `grep`'s place within that file. */
export function encodeCursor(relative: string, place: number[] = []): string {
  const base64 = btoa(encodeName(relative));
  return [`c${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`, ...place].join(".");
}

function decodeCursor(cursor: string): { after: string; place: number[] } {
  const [, path, place] = /^c([\w-]*)((?:\.\d{1,15})*)$/.exec(cursor) ?? [];
  if (path === undefined || path.length % 4 === 1) throw new FsError("EINVAL", "the cursor is not from a result");
  return {
    after: decodeName(atob(path.replaceAll("-", "+").replaceAll("_", "/"))),
    place: (place ?? "").split(".").slice(1).map(Number),
  };
}

export class Search {
  work = WORK_PER_CALL;
  readonly resume: { after: string; place: number[] } | undefined;
  private room: number;
  private text = TEXT_PER_CALL;
  private readonly include: Globs | undefined;
  private readonly exclude: Globs | undefined;
  private readonly maxDepth: number;

  constructor({ glob, exclude, maxDepth, limit = DEFAULT_LIMIT, cursor }: FindOptions) {
    this.room = toCount("limit", limit, 1, MAX_LIMIT);
    this.include = compileGlobs(glob);
    this.exclude = compileGlobs(exclude);
    this.maxDepth = toCount("maxDepth", maxDepth ?? Number.MAX_SAFE_INTEGER, 1);
    this.resume = cursor === undefined ? undefined : decodeCursor(cursor);
  }

  get isFull(): boolean {
    return this.room <= 0 || this.text <= 0;
  }

  take(results: number, characters: number): void {
    this.room -= results;
    this.text -= characters;
  }

  /** Everything below a directory, or a file itself. */
  visits(view: ReadVolume, start: Found): Iterable<Visit> {
    if (!isDirectory(start.node)) {
      const cut = start.path.lastIndexOf("/");
      const name = start.path.slice(cut + 1);
      return [{ parentPath: start.path.slice(0, cut) || "/", name, relative: name, node: start.node }];
    }
    return walk(view, start, {
      after: this.resume?.after,
      inclusive: true,
      enter: (visit, depth) => depth < this.maxDepth && !this.exclude?.test(visit),
    });
  }

  workOf(visit: Visit): number {
    return WORK_PER_ENTRY + visit.relative.length * ((this.include?.cost ?? 0) + (this.exclude?.cost ?? 0));
  }

  wants(visit: Visit): boolean {
    return (this.include?.test(visit) ?? true) && !this.exclude?.test(visit);
  }
}

export function find(view: ReadVolume, start: Found, options: FindOptions): FindResult {
  const { type } = options;
  if (type !== undefined && !FILE_TYPES.includes(type)) {
    throw new FsError("EINVAL", `unknown type "${type}"; use ${FILE_TYPES.join(", ")}`);
  }
  const search = new Search(options);
  const entries: Dirent[] = [];
  for (const visit of search.visits(view, start)) {
    if (search.work <= 0) return { entries, cursor: encodeCursor(visit.relative) };
    search.work -= search.workOf(visit);
    if (!search.wants(visit) || (type && typeOf(visit.node) !== type)) continue;
    if (search.isFull) return { entries, cursor: encodeCursor(visit.relative) };
    entries.push(direntOf(visit.parentPath, visit.name, visit.node));
    search.take(1, 2 * (visit.parentPath.length + visit.name.length) + visit.node.content.inline.length);
  }
  return { entries };
}
