/**
 * The walk of one page of a diff that leaves paths out. The commits' lists cost as much as the whole change, and a
 * survey of the directories that are left in costs as much as those hold. Nothing tells beforehand which is less. So
 * the walk follows the lists, and puts into the survey as much work as it has wasted on them. If the survey ends, its
 * keys stand in for the rest of the lists. Both give the same rows in the same order, so a cursor serves either.
 */
import { type InodeId, isDirectory, type Name, ROOT } from "../model.ts";
import { entryKey, inodeKey, type RowKey } from "../tables/changes.ts";
import type { EntrySummary } from "../tables/past-rows.ts";
import type { Tables } from "../tables/tables.ts";
import {
  type ChangedRows,
  isAfter,
  type KeyPosition,
  type RowVisitor,
  visitKey,
  walkChangedRows,
} from "./changed-rows.ts";
import type { Comparison } from "./comparison.ts";

/** What the lists may waste before a survey begins, so that a small change never pays for one. */
const FREE_WORK = 128;
/** Less than a page's work, so that a single page finds out whether a survey is too large. */
const MAX_SURVEY_WORK = 10_000;

export class FilteredWalk {
  /** What the survey has loaded into the trees. It has a bound of its own, and so is no part of the page's work. */
  surveyLoads = 0;
  private readonly survey = this.surveyed();
  private found?: KeyPosition[];
  private wasted = 0;
  private surveyWork = 0;
  private last = { loaded: 0, reported: 0 };

  constructor(
    private readonly tables: Tables,
    private readonly rows: ChangedRows,
    private readonly comparison: Comparison,
    /** The weight of all the rows that the compared trees have loaded. */
    private readonly loaded: () => number,
    /** Too much is left in for a survey. Later pages are told, and try none. */
    public isWide: boolean,
  ) {}

  walk(start: KeyPosition | undefined, visitor: RowVisitor): KeyPosition | undefined {
    let position = start;
    if (!this.found) {
      position = walkChangedRows(this.tables.changes, this.rows, start, {
        ...visitor,
        skips: (parent, name) => this.comparison.isOutside({ parent, name }),
        proceed: () => visitor.proceed() && !this.advanceSurvey(),
      });
      if (!position || !this.found) return position;
    }
    for (const next of this.found) {
      if (position && !isAfter(next, position)) continue;
      if (!visitor.proceed()) return position;
      position = next;
      visitKey(this.rows, position, visitor);
    }
    return undefined;
  }

  /** Called between two keys. Returns whether the survey has ended. */
  private advanceSurvey(): boolean {
    const reported = this.comparison.changes.length;
    if (reported === this.last.reported) this.wasted += 1 + this.loaded() - this.last.loaded;
    while (!this.found && !this.isWide && this.surveyWork < this.wasted - FREE_WORK) {
      const before = this.loaded();
      const step = this.survey.next();
      if (step.done) this.found = step.value;
      this.surveyLoads += this.loaded() - before;
      this.surveyWork += 1 + this.loaded() - before;
      this.isWide = !this.found && this.surveyWork > MAX_SURVEY_WORK;
    }
    this.last = { loaded: this.loaded(), reported };
    return this.found !== undefined;
  }

  /**
   * Yields for each entry that it reads. It follows every entry that stood between the two ends, since one writer's
   * view of the tree can have a directory in a place that it has at neither.
   */
  private *surveyed(): Generator<void, KeyPosition[]> {
    const { rows, comparison } = this;
    const [first, last] = [rows.runs[0]?.before ?? 0, rows.runs.at(-1)?.after ?? 0];
    const found = new Map<RowKey, KeyPosition>();
    const note = (id: InodeId, name?: Name): void => {
      const [rev, key] = [rows.listedIn(id, name), name === undefined ? inodeKey(id) : entryKey(id, name)];
      if (rev !== undefined) found.set(key, [rev, key]);
    };
    note(ROOT);
    const directories = new Set([ROOT]);
    for (const parent of directories) {
      for (const { name, child, rev, died = Number.POSITIVE_INFINITY, inode } of this.entriesOf(parent)) {
        yield;
        if (rev > last || died <= first) continue;
        const [entryChanged, inodeChanged] = [rev > first || died <= last, !inode || inode.rev > first];
        const mayHoldMore = !inode || isDirectory(inode);
        if (!(entryChanged || inodeChanged || mayHoldMore) || comparison.isOutside({ parent, name })) continue;
        if (entryChanged) note(parent, name);
        if (inodeChanged) note(child);
        if (mayHoldMore && comparison.showsDirectory(child)) directories.add(child);
      }
    }
    return [...found.values()].sort((a, b) => (isAfter(a, b) ? 1 : -1));
  }

  private *entriesOf(dir: InodeId): Iterable<EntrySummary> {
    const { past } = this.tables;
    const names = this.comparison.onlyNamesIn(dir);
    if (!names) yield* past.summaries(dir);
    for (const name of names ?? []) {
      for (const version of past.entryVersions(dir, name, 0, Number.MAX_SAFE_INTEGER)) yield { ...version, name };
    }
  }
}
