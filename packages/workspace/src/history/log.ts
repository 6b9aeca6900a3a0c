/** The event log, read as a list of what was done. */
import {
  type EventRow,
  eventFromRow,
  isUndoId,
  type JobResult,
  type Store,
  type StoredEvent,
} from "../../../dofs/src/index.ts";
import type { ExecTable } from "../shell/exec-table.ts";
import { formatPoint } from "./point.ts";
import type { LogEntry, Point, Work } from "./types.ts";

const KINDS = ["exec", "restore", "undo", "import", "snapshot", "fork"] as const;
const CHANGES_PER_ENTRY = 20;
const UNDOS_SEARCHED = 1000;

interface ExecExit {
  command: string | string[];
  exitCode?: number;
  error?: { message: string };
  changeCount: number;
}

const quoteWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function latestSeqs(store: Store, kind: string, before: number, limit: number): number[] {
  const rows = store.sql.query<{ seq: number }>(
    `SELECT seq FROM dws_events WHERE kind = ? AND kind <> 'commit' AND seq < ?
     AND (kind <> 'exec' OR data ->> 'phase' = 'exit') ORDER BY seq DESC LIMIT ?`,
    kind,
    before,
    limit,
  );
  return rows.map(({ seq }) => seq);
}

function summarizeJob({ kind, data }: StoredEvent): string {
  if (kind === "import") return `import into ${(data as { path: string }).path}`;
  const request = (data as JobResult).request as Work | { to: Point | { rev: number }; path?: string };
  if (!("to" in request)) return "exec" in request ? `${kind} ${request.exec}` : `${kind} --label ${request.label}`;
  const { to, path } = request;
  const point = typeof to === "object" && "rev" in to ? `revision ${to.rev}` : formatPoint(to);
  return `${kind} ${point}${path === undefined ? "" : ` ${path}`}`;
}

function jobChanges({ history, checkpoints }: Store, exec: string): Pick<LogEntry, "changes" | "moreChanges"> {
  if (!checkpoints.get("exec", exec)) return { changes: [] };
  const page = history.diff({
    from: { before: { exec } },
    to: { after: { exec } },
    limit: CHANGES_PER_ENTRY + 1,
    once: true,
  });
  const changes = page.changes.slice(0, CHANGES_PER_ENTRY).map(({ path, type, from }) => ({ path, type, from }));
  return { changes, ...(page.changes.length > changes.length && { moreChanges: true }) };
}

function entryOf(store: Store, execs: ExecTable, event: StoredEvent): LogEntry {
  const { seq, time, actor, label, exec: id = "", key } = event;
  const entry = { seq, time, type: event.kind as LogEntry["type"], actor, label, changes: [] };
  if (entry.type === "fork") return { ...entry, summary: "forked from another workspace" };
  if (entry.type === "snapshot") return { ...entry, id: key, summary: `snapshot ${key}` };
  if (entry.type !== "exec") return { ...entry, id, summary: summarizeJob(event), ...jobChanges(store, id) };
  const { command, exitCode, error, changeCount } = event.data as ExecExit;
  const record = changeCount > 0 ? execs.find(id) : undefined;
  const changes = record ? execs.effects(record.number).changes.slice(0, CHANGES_PER_ENTRY) : [];
  const summary = typeof command === "string" ? command : command.map(quoteWord).join(" ");
  return { ...entry, id, summary, exitCode, error: error?.message, changes, changeCount };
}

export function readLog(store: Store, execs: ExecTable, before: number, limit: number): LogEntry[] {
  return KINDS.flatMap((kind) => latestSeqs(store, kind, before, limit))
    .sort((a, b) => b - a)
    .slice(0, limit)
    .flatMap((seq) => store.sql.query<EventRow>("SELECT * FROM dws_events WHERE seq = ?", seq))
    .map((row) => entryOf(store, execs, eventFromRow(row)));
}

/** The last command, restore or import that changed something and still stands, so that undoing again goes further back. */
export function lastUndoable(store: Store): Work | undefined {
  const undos = store.sql.query<{ id: string; seq: number; exec: string | null; label: string | null }>(
    `SELECT exec AS id, seq, data ->> '$.request.exec' AS exec, data ->> '$.request.label' AS label
     FROM dws_events WHERE kind = 'undo' AND kind <> 'commit' ORDER BY seq DESC LIMIT ?`,
    UNDOS_SEARCHED,
  );
  const undoneExecs = new Set<string | null>();
  const labelUndoneAt = new Map<string | null, number>();
  for (const { id, seq, exec, label } of undos) {
    if (undoneExecs.has(id)) continue;
    undoneExecs.add(id).add(exec);
    if (label !== null && !labelUndoneAt.has(label)) labelUndoneAt.set(label, seq);
  }
  for (const { kind, name, doubted } of store.checkpoints.list(UNDOS_SEARCHED)) {
    // An undo is also known by its id, since its event may have been archived.
    if (kind !== "exec" || undoneExecs.has(name) || isUndoId(name)) continue;
    const [end] = store.sql.query<{ seq: number; label: string | null; count: number | null }>(
      `SELECT seq, label, iif(kind = 'exec', data ->> 'changeCount', NULL) AS count FROM dws_events
       WHERE exec = ? AND +kind IN ('exec', 'commit') ORDER BY seq DESC LIMIT 1`,
      name,
    );
    const isUndone = end && (labelUndoneAt.get(end.label) ?? 0) > end.seq;
    if (!isUndone && (doubted || end?.count !== 0)) return { exec: name };
  }
  return undefined;
}
