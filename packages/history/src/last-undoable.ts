/** What an undo with no work named takes back. */
import { WorkspaceError } from "../../core/src/errors.ts";
import { isUndoId, type Revision, type Store } from "../../dofs/src/index.ts";

const SEARCHED = 1000;

/** For each undone exec or label, the last of its commits that an undo covered. */
type Undone = Record<"exec" | "label", Map<string | null, Revision>>;

/** An undo does not count if its `paths` left some of the work, if conflicts kept everything, or if it was itself undone. */
function readUndone(store: Store): Undone {
  const undos = store.sql.query<{ id: string; through: Revision; exec: string | null; label: string | null }>(
    `SELECT exec AS id, coalesce(data ->> 'through', seq) AS through,
            data ->> '$.request.exec' AS exec, data ->> '$.request.label' AS label
     FROM (SELECT * FROM dws_events WHERE kind = 'undo' AND kind <> 'commit' ORDER BY seq DESC LIMIT ?)
     WHERE data ->> 'remaining' IS NULL
       AND (data ->> 'changeCount' IS NOT 0 OR json_array_length(data, '$.conflicts') = 0)
     ORDER BY seq DESC`,
    SEARCHED,
  );
  const undone: Undone = { exec: new Map(), label: new Map() };
  for (const { id, through, exec, label } of undos) {
    if (undone.exec.has(id)) continue;
    if (exec !== null && !undone.exec.has(exec)) undone.exec.set(exec, through);
    if (label !== null && !undone.label.has(label)) undone.label.set(label, through);
  }
  return undone;
}

/** Whether the exec's last change, which is at revision `end` or later, is still to be undone. */
function stands(store: Store, undone: Undone, exec: string, end: Revision): boolean {
  // An undo is known by its id, since its event may have been archived.
  if (isUndoId(exec) || (undone.exec.get(exec) ?? -1) >= end) return false;
  const [last] = store.sql.query<{ label: string | null; count: number | null }>(
    `SELECT label, iif(kind = 'exec', data ->> 'changeCount', NULL) AS count FROM dws_events
     WHERE exec = ? AND +kind IN ('exec', 'commit') ORDER BY seq DESC LIMIT 1`,
    exec,
  );
  if ((undone.label.get(last?.label ?? null) ?? -1) >= end) return false;
  const checkpoint = store.checkpoints.get("exec", exec);
  if (last?.count !== 0 || checkpoint?.doubted || checkpoint?.partial) return true;
  if (!checkpoint) return false;
  // A command that lost its link may have been ended before its writes were counted.
  const page = store.history.diff({ own: { exec }, limit: 1, once: true });
  return page.changes.length > 0 || !page.done;
}

/**
 * The last command, restore or import that changed something and still stands, so that undoing again goes further
 * back. It may be one that cannot be undone: to pass over that one would take back work that nobody meant.
 */
export function lastUndoable(store: Store): { exec: string } | undefined {
  const undone = readUndone(store);
  const found = store.history
    .checkpoints(SEARCHED)
    .find(({ kind, name, after }) => kind === "exec" && stands(store, undone, name, after));
  if (!found) return undefined;
  const expired = store.checkpoints
    .expiredSince(found.after - 1)
    .find(({ name, last }) => !store.checkpoints.get("exec", name) && stands(store, undone, name, last + 1));
  return { exec: (expired ?? found).name };
}

/** Null for work with no actor, and undefined if its events have left the log. */
function actorOf(store: Store, exec: string): string | null | undefined {
  const sql = "SELECT actor FROM dws_events WHERE exec = ? AND +kind IN ('exec', 'commit') ORDER BY seq DESC LIMIT 1";
  return store.sql.query<{ actor: string | null }>(sql, exec)[0]?.actor;
}

/** It does not pass over another's work, since the caller may not know of it, and their own may be far older. */
export function lastOwnUndoable(store: Store, actor: string | undefined): { exec: string } | undefined {
  const isOwn = (exec: string): boolean => actorOf(store, exec) === (actor ?? null);
  const last = lastUndoable(store);
  if (!last || isOwn(last.exec)) return last;
  const undone = readUndone(store);
  const own = store.history
    .checkpoints(SEARCHED)
    .find(({ kind, name, after }) => kind === "exec" && isOwn(name) && stands(store, undone, name, after));
  const advice = own
    ? `Your own last change is ${own.name}; to take that back, give ${JSON.stringify({ exec: own.name })}`
    : "You have no change left to undo";
  const other = actorOf(store, last.exec) ?? "someone else";
  throw new WorkspaceError("EPERM", `the last change was made by ${other}, so nothing was taken back. ${advice}`);
}
