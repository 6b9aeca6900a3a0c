/** Reads the log in bounded pages, and knows what has left it. */

import type { Core } from "../../core/src/core.ts";
import { loadData } from "../../core/src/large-data.ts";
import { archivedThrough, type CommitRecord, type EventRow, eventFromRow, type Store } from "../../dofs/src/index.ts";
import { changesOf } from "../../vfs/src/watch.ts";
import type { LiveEvent } from "./values.ts";

const PAGE_EVENTS = 256;
const PAGE_BYTES = 512 * 1024;

/** Undefined means every kind. */
export type Kinds = readonly string[] | undefined;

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
  page(kinds: Kinds, after: number, until: number): Page {
    const first = after < until ? this.firstAfter(kinds, after) : undefined;
    if (first === undefined || first > until) return { rows: [], through: Math.max(after, until) };
    const end = Math.min(until, first + PAGE_EVENTS - 1);
    const sizes = this.store.sql
      .query<{ seq: number; kind: string; bytes: number }>(
        "SELECT seq, kind, octet_length(data) AS bytes FROM dws_events WHERE seq BETWEEN ? AND ? ORDER BY seq",
        first,
        end,
      )
      .filter(({ kind }) => kinds?.includes(kind) ?? true);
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

  /** Events of these kinds up to this sequence number may have left the log. */
  archivedThrough(kinds: Kinds): number {
    return Math.max(...(kinds ?? [undefined]).map((kind) => archivedThrough(this.store, kind)));
  }

  /** The row with its data, if the log holds only the hashes of that. */
  async whole(row: EventRow): Promise<EventRow> {
    return isLarge(row) ? { ...row, data: JSON.stringify(await loadData(this.core, JSON.parse(row.data))) } : row;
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
