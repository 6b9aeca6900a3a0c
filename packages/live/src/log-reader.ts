/** Reads the log in bounded pages, and knows what has left it. */

import type { Core } from "../../core/src/core.ts";
import { loadData } from "../../core/src/large-data.ts";
import {
  archivedThrough,
  type CommitRecord,
  type EventGroup,
  type EventRow,
  eventFromRow,
  groupsOf,
  indexedEvents,
  type Store,
} from "../../dofs/src/index.ts";
import { changesOf } from "../../vfs/src/watch.ts";
import type { LiveEvent } from "./values.ts";

const PAGE_EVENTS = 256;
const PAGE_BYTES = 512 * 1024;

/** Undefined means every kind. */
export type Kinds = readonly string[] | undefined;

/** The events that a projection or a watcher reads. */
export interface Selection extends EventGroup {
  kinds?: Kinds;
}

interface Size {
  seq: number;
  kind: string;
  scope: string | null;
  object: string | null;
  bytes: number;
}

const SIZE = "seq, kind, scope, object, octet_length(data) AS bytes";

export interface Page {
  rows: EventRow[];
  /** The log is searched up to here. */
  through: number;
}

/** A commit is stored as ids and names, and is shown as paths. */
export function readable(row: EventRow, maxChanges = Number.POSITIVE_INFINITY): LiveEvent {
  const event = eventFromRow(row);
  if (event.kind !== "commit") return event;
  const changes = changesOf(event.data as CommitRecord);
  return { ...event, data: { changes: changes.slice(0, maxChanges), changeCount: changes.length } };
}

const isLarge = ({ data }: EventRow): boolean => data.startsWith('{"$stored":');

/** The sequence numbers that fit in a page. The first always does. */
function fitting(sizes: { seq: number; bytes: number }[]): number[] {
  let total = 0;
  return sizes
    .filter(({ bytes }, i) => {
      total += bytes;
      return i === 0 || total <= PAGE_BYTES;
    })
    .map(({ seq }) => seq);
}

export class LogReader {
  private readonly store: Store;

  constructor(private readonly core: Core) {
    this.store = core.store;
  }

  get head(): number {
    return this.store.events.head().seq;
  }

  /** A page may be empty and still not be the last: go on until `through` reaches `until`. */
  page(selection: Selection, after: number, until: number): Page {
    if (after >= until) return { rows: [], through: after };
    const groups = groupsOf(selection);
    const { found, end } =
      groups.length > 0 ? this.inGroup(selection, after, until) : this.inLog(selection, after, until);
    const sizes = found.filter(
      (row) => (selection.kinds?.includes(row.kind) ?? true) && groups.every(([field, name]) => row[field] === name),
    );
    const fit = this.rows(fitting(sizes));
    // Large data is loaded whole, so a page ends with the first event that has some.
    const rows = fit.slice(0, fit.findIndex(isLarge) + 1 || undefined);
    return { rows, through: rows.length < sizes.length ? (rows.at(-1)?.seq ?? end) : end };
  }

  /** The last events up to `until`, oldest first. */
  tail(count: number, until: number): EventRow[] {
    const sizes = this.store.sql.query<{ seq: number; bytes: number }>(
      "SELECT seq, octet_length(data) AS bytes FROM dws_events WHERE seq <= ? ORDER BY seq DESC LIMIT ?",
      until,
      Math.min(count, PAGE_EVENTS),
    );
    return this.rows(fitting(sizes));
  }

  /** Selected events up to this sequence number may have left the log. */
  archivedThrough({ kinds, scope, object }: Selection): number {
    return Math.max(...(kinds ?? [undefined]).map((kind) => archivedThrough(this.store, kind, { scope, object })));
  }

  /** The row with its data, if the log holds only the hashes of that. */
  async whole(row: EventRow): Promise<EventRow> {
    return isLarge(row) ? { ...row, data: JSON.stringify(await loadData(this.core, JSON.parse(row.data))) } : row;
  }

  private inGroup({ scope, object }: Selection, after: number, until: number): { found: Size[]; end: number } {
    const [source, ...values] = indexedEvents({ scope, object });
    const query = `SELECT ${SIZE} FROM ${source} AND seq > ? AND seq <= ? ORDER BY seq LIMIT ${PAGE_EVENTS}`;
    const found = this.store.sql.query<Size>(query, ...values, after, until);
    return { found, end: found[PAGE_EVENTS - 1]?.seq ?? until };
  }

  private inLog({ kinds }: Selection, after: number, until: number): { found: Size[]; end: number } {
    const first = this.firstAfter(kinds, after);
    if (first === undefined || first > until) return { found: [], end: until };
    const end = Math.min(until, first + PAGE_EVENTS - 1);
    const query = `SELECT ${SIZE} FROM dws_events WHERE seq BETWEEN ? AND ? ORDER BY seq`;
    return { found: this.store.sql.query<Size>(query, first, end), end };
  }

  /** The index on `kind` omits commits, so if commits are wanted this simply starts at the next event. */
  private firstAfter(kinds: Kinds, after: number): number | undefined {
    const first = (condition: string, ...values: string[]): number[] =>
      this.store.sql
        .query<{ seq: number }>(
          `SELECT seq FROM dws_events WHERE ${condition} seq > ? ORDER BY seq LIMIT 1`,
          ...values,
          after,
        )
        .map(({ seq }) => seq);
    const found =
      !kinds || kinds.includes("commit")
        ? first("")
        : kinds.flatMap((kind) => first("kind = ? AND kind <> 'commit' AND", kind));
    return found.length > 0 ? Math.min(...found) : undefined;
  }

  private rows(seqs: number[]): EventRow[] {
    if (seqs.length === 0) return [];
    return this.store.sql.query<EventRow>(
      "SELECT * FROM dws_events WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY seq",
      JSON.stringify(seqs),
    );
  }
}
