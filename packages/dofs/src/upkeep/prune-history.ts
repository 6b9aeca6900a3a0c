/** Drops expired checkpoints and pins, then the history that no retained revision needs. */
import type { Revision } from "../model.ts";
import type { SqlValue } from "../sql.ts";
import type { Store } from "../store.ts";
import { parseKey, type RowKey } from "../tables/changes.ts";
import type { Span } from "../tables/checkpoints.ts";
import { retainedBetween } from "../tables/points.ts";
import type { Steps } from "./references.ts";

const ROWS_PER_STEP = 500;

export function* pruneHistory(store: Store, keepCheckpoints: number, dropCursors: boolean): Steps {
  const { checkpoints } = store;
  for (;;) {
    const aged = checkpoints.begunBy(store.now() - checkpoints.retention.checkpointMs, ROWS_PER_STEP);
    const expired = aged.length > 0 ? aged : checkpoints.surplus(keepCheckpoints, ROWS_PER_STEP);
    if (expired.length === 0) break;
    checkpoints.expire(expired);
    yield;
  }
  while (checkpoints.forgetExpired(ROWS_PER_STEP) > 0) yield;

  yield* pruneRows(store, dropCursors);
}

/** A job reads revisions whose snapshot or checkpoint may be gone by now. It raises the signal when it ends. */
function* pruneRows(store: Store, dropCursors: boolean): Steps {
  const steps = (function* (): Steps {
    while (store.points.dropPins(dropCursors, ROWS_PER_STEP) > 0) yield;
    yield* pruneSpans(store);
    yield* prunePast(store, "dws_past_inodes", ["id", "died"], [0, 0]);
    yield* prunePast(store, "dws_past_dirents", ["parent", "name", "died"], [0, "", 0]);
    yield* pruneChanges(store);
  })();
  while (!store.history.busy && !steps.next().done) yield;
}

/**
 * A span's row stays while it starts or ends a run of a retained checkpoint. So once a label's commands have expired,
 * their spans become one, and the versions between them go.
 */
function* pruneSpans({ checkpoints }: Store): Steps {
  let previous: Span | undefined;
  for (let after = -1; ; yield) {
    const spans = checkpoints.spansAfter(after, ROWS_PER_STEP);
    if (spans.length === 0) return;
    const doubted = checkpoints.doubtedEnds();
    let earlier = checkpoints.ownersOf(previous);
    for (const span of spans) {
      const owners = checkpoints.ownersOf(span);
      if (owners === earlier && !doubted.has(span.rev)) checkpoints.deleteSpan(span.rev);
      [earlier, previous, after] = [owners, span, span.rev];
    }
  }
}

function* prunePast({ sql }: Store, table: string, key: string[], start: SqlValue[]): Steps {
  const [columns, slots] = [key.join(", "), key.map(() => "?").join(", ")];
  for (let after = start; ; yield) {
    const rows = sql.query<Record<string, SqlValue>>(
      `SELECT ${columns}, ${retainedBetween("past.rev", "past.died")} AS seen FROM ${table} past
       WHERE (${columns}) > (${slots}) ORDER BY ${columns} LIMIT ?`,
      ...after,
      ROWS_PER_STEP,
    );
    if (rows.length === 0) return;
    for (const row of rows) {
      after = key.map((column) => row[column] ?? null);
      if (!row.seen) sql.query(`DELETE FROM ${table} WHERE (${columns}) = (${slots})`, ...after);
    }
  }
}

function* pruneChanges(store: Store): Steps {
  const { changes } = store;
  const last = store.rev;
  let oldest = store.points.oldest() ?? last;
  let keys = 0;
  for (let list = changes.first(0, last); list; list = changes.first(list.rev + 1, last)) {
    const { rev } = list;
    const needed = rev <= oldest ? [] : list.keys.filter((key) => isNeeded(store, key, rev));
    if (needed.length === 0) changes.delete(rev);
    else if (needed.length < list.keys.length) changes.put(rev, needed);
    keys += list.keys.length;
    if (keys < ROWS_PER_STEP) continue;
    yield;
    [keys, oldest] = [0, store.points.oldest() ?? last];
  }
}

/** A diff finds a key in the commit that ended or wrote a row that is still stored; see `walkChangedRows`. */
function isNeeded({ past }: Store, key: RowKey, rev: Revision): boolean {
  const { id, name } = parseKey(key);
  if (name === undefined) return past.inode(id, rev - 1)?.died === rev;
  return past.entry(id, name, rev)?.rev === rev || past.entry(id, name, rev - 1)?.died === rev;
}
