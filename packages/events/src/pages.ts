/** Reads pages of the event log for users. */

import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { isStored, loadData } from "../../core/src/large-data.ts";
import { archivedThrough, queryEvents, type Store, type StoredEvent } from "../../dofs/src/index.ts";
import { breathe } from "../../vfs/src/committer.ts";
import { readable } from "./query.ts";
import type { EventPage, EventQuery, WorkspaceEvent } from "./types.ts";

/** A page ends once it has loaded this much large data from chunks. */
const LARGE_BYTES_PER_PAGE = 4 * 1024 * 1024;

/** A cursor expires only if its own event was archived. Otherwise a log with gaps could not be paged through. */
function checkCursor(store: Store, query: EventQuery): void {
  const { after, kind, reverse } = query;
  const archived = archivedThrough(store, kind, query);
  if (!after || reverse || after >= archived) return;
  if (store.sql.query("SELECT 1 FROM dws_events WHERE seq = ?", after).length > 0) return;
  throw new WorkspaceError(
    "CURSOR_EXPIRED",
    `event ${after} and later ones, up to ${archived}, were archived; read what is left with after: 0`,
  );
}

async function loaded(core: Core, stored: StoredEvent[]): Promise<WorkspaceEvent[]> {
  const pin = core.chunks.pin(stored.flatMap(({ data }) => (isStored(data) ? data.$stored.chunks : [])));
  try {
    const events: WorkspaceEvent[] = [];
    let bytes = 0;
    for (const event of stored) {
      if (bytes > LARGE_BYTES_PER_PAGE) break;
      if (isStored(event.data)) bytes += event.data.$stored.bytes;
      events.push(readable({ ...event, data: await loadData(core, event.data) }));
    }
    return events;
  } finally {
    pin.release();
  }
}

/** Searches in bounded steps until something matches or the log ends. */
export async function readPage(core: Core, query: EventQuery): Promise<EventPage> {
  const { store, closed } = core;
  closed.throwIfAborted();
  checkCursor(store, query);
  let page = queryEvents(store, query);
  while (page.events.length === 0 && page.next !== undefined) {
    await breathe();
    closed.throwIfAborted();
    page = queryEvents(store, { ...query, [query.reverse ? "before" : "after"]: page.next });
  }
  const archived = archivedThrough(store, query.kind, query);
  const events = await loaded(core, page.events);
  const next = events.length < page.events.length ? events.at(-1)?.seq : page.next;
  return { events, ...(next !== undefined && { next }), ...(archived > 0 && { archivedThrough: archived }) };
}
