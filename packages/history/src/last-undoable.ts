/** What an undo with no work named takes back. */
import { isUndoId, type Revision, type Store } from "../../dofs/src/index.ts";
import type { Work } from "./types.ts";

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
export function lastUndoable(store: Store): Work | undefined {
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
