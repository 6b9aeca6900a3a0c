/** The event log, read as a list of what was done. */
import {
  type DiffPage,
  type EventRow,
  eventFromRow,
  type JobResult,
  MERGE_EVENT,
  type Store,
  type StoredEvent,
} from "../../dofs/src/index.ts";
import type { ExecTable } from "../../exec/src/shell/exec-table.ts";
import { formatPoint } from "../../vfs/src/point.ts";
import type { LogEntry, Point, Work } from "./types.ts";

const KINDS = ["exec", "restore", "undo", "import", "snapshot", "fork", MERGE_EVENT] as const;
const CHANGES_PER_ENTRY = 20;
const LATE_CHANGES_COUNTED = 200;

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

function summarizeChoice({ request, changeCount }: JobResult): string {
  const {
    paths = [],
    pathCount = 0,
    ...work
  } = request as (Work | { from: string }) & { paths?: string[]; pathCount?: number };
  return [
    "from" in work
      ? `merge ${quoteWord(work.from)}`
      : "exec" in work
        ? `undo ${work.exec}`
        : `undo --label ${work.label}`,
    ...paths.map((path) => `--path ${quoteWord(path)}`),
    ...(pathCount > paths.length ? [`and ${pathCount - paths.length} more`] : []),
    ...(changeCount !== 0 ? [] : "from" in work ? ["(changed nothing)"] : ["(took nothing back)"]),
  ].join(" ");
}

function summarizeJob({ kind, data }: StoredEvent): string {
  if (kind === "import") return `import into ${(data as { path: string }).path}`;
  if (kind === "undo" || kind === MERGE_EVENT) return summarizeChoice(data as JobResult);
  const { to, path } = (data as JobResult).request as { to: Point | { rev: number }; path?: string };
  const point = typeof to === "object" && "rev" in to ? `revision ${to.rev}` : formatPoint(to);
  return `${kind} ${point}${path === undefined ? "" : ` ${path}`}`;
}

type Changes = Pick<LogEntry, "changes" | "changeCount" | "moreChanges">;

function firstOf(all: LogEntry["changes"], more: boolean): Changes {
  const changes = all.slice(0, CHANGES_PER_ENTRY).map(({ path, type, from }) => ({ path, type, from }));
  return { changes, ...((more || all.length > changes.length) && { moreChanges: true }) };
}

/** Undefined unless the checkpoint can say what the work itself changed. */
function ownPage({ history, checkpoints }: Store, exec: string, limit: number): DiffPage | undefined {
  const checkpoint = checkpoints.get("exec", exec);
  if (!checkpoint || checkpoint.partial || checkpoint.doubted) return undefined;
  return history.diff({ own: { exec }, limit, once: true });
}

function jobChanges(store: Store, { kind, exec = "", data }: StoredEvent): Changes {
  const { changes, changeCount = 0 } = data as JobResult;
  if (kind !== "import" && changes) return { ...firstOf(changes, changeCount > changes.length), changeCount };
  const page = ownPage(store, exec, CHANGES_PER_ENTRY + 1);
  return firstOf(page?.changes ?? [], page?.done === false);
}

function execChanges(store: Store, execs: ExecTable, { seq, exec = "", data }: StoredEvent): Changes {
  const { changeCount } = data as ExecExit;
  // A background job, or a mount whose link was down, can write after the exit event has counted the changes.
  const late = "SELECT 1 FROM dws_events WHERE exec = ? AND seq > ? AND +kind = 'commit' LIMIT 1";
  const wroteLate = store.sql.query(late, exec, seq).length > 0;
  const page = wroteLate ? ownPage(store, exec, LATE_CHANGES_COUNTED) : undefined;
  if (page) {
    const count = Math.max(page.changes.length, page.done ? 0 : changeCount);
    return {
      changes: firstOf(page.changes, false).changes,
      changeCount: count,
      ...(!page.done && { moreChanges: true }),
    };
  }
  const record = changeCount > 0 ? execs.find(exec) : undefined;
  const changes = record ? execs.effects(record.number).changes.slice(0, CHANGES_PER_ENTRY) : [];
  return { changes, changeCount, ...(wroteLate && { moreChanges: true }) };
}

function entryOf(store: Store, execs: ExecTable, event: StoredEvent): LogEntry {
  const { seq, time, actor, label, exec: id = "", key } = event;
  const entry = {
    seq,
    time,
    type: (event.kind === MERGE_EVENT ? "merge" : event.kind) as LogEntry["type"],
    actor,
    label,
    changes: [],
  };
  if (entry.type === "fork") {
    const { parent } = event.data as { parent?: string };
    return { ...entry, summary: `forked from ${parent === undefined ? "another workspace" : quoteWord(parent)}` };
  }
  if (entry.type === "snapshot") return { ...entry, id: key, summary: `snapshot ${key}` };
  if (entry.type !== "exec") return { ...entry, id, summary: summarizeJob(event), ...jobChanges(store, event) };
  const { command, exitCode, error } = event.data as ExecExit;
  const summary = typeof command === "string" ? command : command.map(quoteWord).join(" ");
  return { ...entry, id, summary, exitCode, error: error?.message, ...execChanges(store, execs, event) };
}

export function readLog(store: Store, execs: ExecTable, before: number, limit: number): LogEntry[] {
  return KINDS.flatMap((kind) => latestSeqs(store, kind, before, limit))
    .sort((a, b) => b - a)
    .slice(0, limit)
    .flatMap((seq) => store.sql.query<EventRow>("SELECT * FROM dws_events WHERE seq = ?", seq))
    .map((row) => entryOf(store, execs, eventFromRow(row)));
}
