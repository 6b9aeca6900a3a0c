/** The open directories of the file tree, kept current from the commits that are pushed. */
import type { LiveEvent } from "../../client/live.ts";
import { encodePath, isWithin, nameOf, parentOf } from "../path-encoding.ts";
import { Refresher } from "../refresher.ts";
import { get } from "../routes.ts";
import type { Change, Commit } from "../ui/paths.tsx";
import { isGone, statOf } from "./stat.ts";

const PAGE_ENTRIES = 5000;
const MAX_PENDING_CHANGES = 2000;
/** Up to this many changed names in a large directory are read one by one, to spare listing it again. */
const PATCHED_NAMES = 16;
const LARGE = 1000;
/** Past this many edited files, listing again is quicker than asking whether each has other names. */
const CHECKED_EDITS = 64;

export interface Entry {
  name: string;
  path: string;
  type: string;
  size: number;
}

export interface Row extends Entry {
  depth: number;
  /** Its place among its directory's entries, from 1, and their number. */
  position: number;
  siblings: number;
}

function inOrder(a: Entry, b: Entry): number {
  return Number(b.type === "directory") - Number(a.type === "directory") || (a.name < b.name ? -1 : 1);
}

export class Listings {
  /** Undefined until the top is listed. */
  rows: Row[] | undefined;
  error: unknown;
  private readonly open = new Map<string, Entry[] | undefined>([
    ["/", undefined],
    ["/workspace", undefined],
  ]);
  private readonly listeners = new Set<() => void>();
  /** What the listings may not yet show. Undefined when that is not known, and all are listed again. */
  private pending: Change[] | undefined;
  readonly refresher = new Refresher(() => this.update());

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  isOpen(path: string): boolean {
    return this.open.has(path);
  }

  isLoading(path: string): boolean {
    return this.open.has(path) && this.open.get(path) === undefined;
  }

  expand(path: string): void {
    if (this.open.has(path)) return;
    this.open.set(path, undefined);
    this.changed();
    this.refresher.request();
  }

  collapse(path: string): void {
    for (const other of this.open.keys()) if (isWithin(other, path)) this.open.delete(other);
    this.changed();
  }

  reveal(path: string): void {
    for (let parent = parentOf(path); parent !== "/"; parent = parentOf(parent)) this.expand(parent);
  }

  hear(events: readonly LiveEvent[], skipped: boolean): void {
    const commits = events.filter(({ kind }) => kind === "commit").map(({ data }) => data as Commit);
    if (commits.length === 0 && !skipped) return;
    const changes = this.pending?.concat(commits.flatMap(({ changes }) => changes));
    const isWhole = !skipped && commits.every(({ changes, changeCount }) => changes.length === changeCount);
    this.pending = isWhole && changes && changes.length <= MAX_PENDING_CHANGES ? changes : undefined;
    this.refresher.request();
  }

  /** A commit names only one of an edited file's hard links, and the others may be in any directory. */
  private async mayHideLinks(changes: Change[]): Promise<boolean> {
    const edited = new Set(changes.filter(({ type }) => type === "modified").map(({ path }) => path));
    if (edited.size > CHECKED_EDITS) return true;
    const stats = await Promise.all([...edited].map(statOf));
    return stats.some((stat) => !stat || (stat.type === "file" && stat.nlink > 1));
  }

  private async update(): Promise<void> {
    try {
      await this.catchUp();
      this.error = undefined;
    } catch (error) {
      [this.error, this.pending] = [error, undefined];
      throw error;
    } finally {
      this.notify();
    }
  }

  private async catchUp(): Promise<void> {
    let changes = this.pending;
    this.pending = [];
    if (changes && (await this.mayHideLinks(changes))) changes = undefined;
    for (const [directory, entries] of [...this.open]) {
      const names = new Set<string>();
      let replaced = !changes;
      for (const { path, from, type } of changes ?? []) {
        for (const touched of from === undefined ? [path] : [path, from]) {
          if (parentOf(touched) === directory) names.add(touched);
          replaced ||= type !== "modified" && isWithin(directory, touched);
        }
      }
      if (entries && !replaced && names.size === 0) continue;
      if (!entries || replaced || entries.length < LARGE || names.size > PATCHED_NAMES) await this.list(directory);
      else await this.patch(directory, entries, names);
    }
  }

  private async list(directory: string): Promise<void> {
    const isFirst = this.isLoading(directory);
    const entries: Entry[] = [];
    let cursor: string | undefined;
    try {
      do {
        // The slash makes a file that has taken the directory's place an error, and not a download.
        const route = `/file${encodePath(directory).replace(/\/?$/, "/")}`;
        const page = await get<{ entries: Entry[]; cursor?: string }>(route, { limit: PAGE_ENTRIES, cursor });
        entries.push(...page.entries);
        cursor = page.cursor;
        if (isFirst || !cursor) this.show(directory, entries);
      } while (cursor && this.open.has(directory));
    } catch (error) {
      if (isGone(error)) return this.collapse(directory);
      // A part of a listing must not pass for the whole.
      if (isFirst && this.open.has(directory)) this.open.set(directory, undefined);
      throw error;
    }
  }

  private async patch(directory: string, entries: Entry[], paths: Set<string>): Promise<void> {
    const read = async (path: string): Promise<Entry[]> => {
      const stat = await statOf(path);
      return stat ? [{ name: nameOf(path), path, type: stat.type, size: stat.size }] : [];
    };
    const fresh = (await Promise.all([...paths].map(read))).flat();
    this.show(directory, [...entries.filter(({ path }) => !paths.has(path)), ...fresh]);
  }

  private show(directory: string, entries: Entry[]): void {
    if (!this.open.has(directory)) return;
    this.open.set(directory, entries.toSorted(inOrder));
    this.changed();
  }

  private changed(): void {
    const rows: Row[] = [];
    const add = (directory: string, depth: number): void => {
      const entries = this.open.get(directory) ?? [];
      entries.forEach(({ name, path, type, size }, index) => {
        rows.push({ name, path, type, size, depth, position: index + 1, siblings: entries.length });
        if (type === "directory" && this.open.has(path)) add(path, depth + 1);
      });
    };
    // Most workspaces hold nothing outside /workspace, and then that is the top.
    const top = (this.open.get("/")?.length ?? 0) > 1 ? "/" : "/workspace";
    if (!this.open.has(top)) this.expand(top);
    add(top, 0);
    this.rows = this.open.get(top) && rows;
    this.notify();
  }

  private notify(): void {
    for (const listener of this.listeners) listener();
  }
}
