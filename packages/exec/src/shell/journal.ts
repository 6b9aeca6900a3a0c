/** Writes a command's start and end to the event log and to its row, each in one transaction. */

import { errorCode } from "../../../core/src/errors.ts";
import type { Secrets } from "../../../core/src/secrets.ts";
import { shortened } from "../../../core/src/text.ts";
import type { CommitRecord, Conflict, Origin, Store, WithdrawnConflict } from "../../../dofs/src/index.ts";
import type { Command, CommandExit, Script } from "../backend.ts";
import type { CommandBook } from "../replicas/attribution.ts";
import { maskCredentials } from "./credentials.ts";
import type { ExecEffects, ExecOutcome, ExecRecord, ExecStart, ExecTable } from "./exec-table.ts";
import { NetChanges } from "./net-changes.ts";
import type { OutputLog } from "./output-log.ts";
import type { ExecConflict, SessionResult } from "./types.ts";

const MAX_LOGGED_COMMAND = 4096;
const MAX_CONFLICT_CHARACTERS = 128 * 1024;
const EVENTS_PER_PAGE = 8;
/** The output of finished commands shares this much, or a quarter of a workspace that is smaller. */
const KEPT_BYTES = 32 * 1024 * 1024;
/** Retention reads every command's row, so it runs only after this many commands, or this share of the bytes. */
const TRIM_EVERY_EXECS = 64;
const TRIM_EVERY_SHARE = 1 / 32;

const originOf = ({ id, start }: ExecRecord): Origin => ({ actor: start.actor, label: start.label, exec: id });

/** A command as it is stored. */
function storedCommand(whole: string | string[], secrets: Secrets): string | string[] {
  const mask = (text: string): string => maskCredentials(secrets.mask(text));
  const command = typeof whole === "string" ? mask(whole) : whole.map(mask);
  const text = typeof command === "string" ? command : command.join(" ");
  return text.length <= MAX_LOGGED_COMMAND ? command : shortened(text, MAX_LOGGED_COMMAND);
}

export class ExecJournal implements CommandBook {
  private untrimmedBytes = 0;

  constructor(
    private readonly store: Store,
    private readonly table: ExecTable,
  ) {}

  /** A session's own folder is no part of it, since the first try may have moved the session. */
  digest({ command, cwd, confinedTo }: Script, session?: string): string {
    const more = session === undefined && !confinedTo ? [] : [session, confinedTo?.grant?.id];
    const hashOf = (text: string): string => this.store.codec.hash(new TextEncoder().encode(text));
    return hashOf(JSON.stringify([command, cwd, ...more])).slice(0, 32);
  }

  /** Falls back on the event log, since a background server can still write after its command's row was deleted. */
  find(exec: string): ReturnType<CommandBook["find"]> {
    const record = this.table.find(exec);
    if (record) return { origin: originOf(record), backend: record.start.backend };
    const [event] = this.store.sql.query<{ actor: string | null; label: string | null; backend: string }>(
      "SELECT actor, label, data ->> 'backend' AS backend FROM dws_events WHERE exec = ? AND +kind = 'exec' LIMIT 1",
      exec,
    );
    if (!event) return undefined;
    const { actor, label, backend } = event;
    return { origin: { actor: actor ?? undefined, label: label ?? undefined, exec }, backend };
  }

  doubt(origin: Origin): void {
    const { store } = this;
    store.sql.transaction(() => {
      store.checkpoints.doubt(origin, store.rev);
      if (origin.exec !== undefined) this.table.markUncertain(origin.exec);
    });
  }

  begin(
    { id, command: whole, cwd: folder, origin, timeoutMs }: Command,
    facts: Pick<ExecStart, "backend" | "digest" | "session" | "grant" | "terms" | "redacts" | "terminal">,
    secrets: Secrets,
  ): ExecRecord {
    const { store } = this;
    const { backend } = facts;
    const command = storedCommand(whole, secrets);
    const cwd = secrets.mask(folder);
    return store.sql.transaction(() => {
      const event = store.events.append({ ...origin, kind: "exec", data: { phase: "start", command, backend, cwd } });
      const { actor, label } = origin;
      return this.table.add(id, { ...facts, command, cwd, actor, label, timeoutMs, time: store.now(), event });
    });
  }

  end(
    record: ExecRecord,
    output: OutputLog,
    ending: CommandExit | { error: unknown },
    secrets: Secrets,
    session?: SessionResult,
  ): ExecOutcome {
    const { store } = this;
    output.flush();
    const { changeCount, ...effects } = this.effectsOf(record);
    const how: Pick<ExecOutcome, "error" | "exitCode" | "timedOut"> =
      "error" in ending
        ? { error: describe(ending.error, secrets) }
        : { exitCode: ending.exitCode, timedOut: ending.timedOut || undefined };
    const outcome: ExecOutcome = {
      ...output.position,
      ...how,
      time: store.now(),
      rev: store.rev,
      changeCount,
      session,
    };
    const { command, backend, time } = record.start;
    const error = how.error && { code: how.error.code, message: how.error.detail };
    const changed = { changeCount, ...this.table.uncertainty(record.number) };
    const data = { phase: "exit", command, backend, ...how, error, ...changed, durationMs: outcome.time - time };
    store.sql.transaction(() => {
      store.events.append({ ...originOf(record), kind: "exec", data });
      this.untrimmedBytes += this.table.finish(record.number, outcome, effects, output.storedBytes);
      const keptBytes = Math.min(KEPT_BYTES, store.maxBytes / 4);
      if (record.number % TRIM_EVERY_EXECS !== 0 && this.untrimmedBytes < keptBytes * TRIM_EVERY_SHARE) return;
      this.table.trim(record.number, keptBytes);
      this.untrimmedBytes = 0;
    });
    return outcome;
  }

  private effectsOf({ id, start }: ExecRecord): ExecEffects & { changeCount: number } {
    const net = new NetChanges();
    const conflicts: ExecConflict[] = [];
    const withdrawn = new Set<string>();
    let characters = 0;
    for (let after = start.event, more = true; more; ) {
      const page = this.store.sql.query<{ seq: number; kind: string; data: string }>(
        "SELECT seq, kind, data FROM dws_events WHERE exec = ? AND seq > ? ORDER BY seq LIMIT ?",
        id,
        after,
        EVENTS_PER_PAGE,
      );
      for (const { seq, kind, data } of page) {
        after = seq;
        if (kind === "commit") net.add(JSON.parse(data) as CommitRecord);
        if (kind === "conflict-withdrawn") withdrawn.add((JSON.parse(data) as WithdrawnConflict).kept);
        if (kind !== "conflict" || characters > MAX_CONFLICT_CHARACTERS) continue;
        const { path, kept } = JSON.parse(data) as Conflict;
        characters += path.length + kept.length;
        conflicts.push({ path, kept });
      }
      more = page.length === EVENTS_PER_PAGE;
    }
    net.addOtherNames(this.store);
    return { ...net.result(), conflicts: conflicts.filter(({ kept }) => !withdrawn.has(kept)) };
  }
}

function describe(error: unknown, secrets: Secrets): NonNullable<ExecOutcome["error"]> {
  const code = errorCode(error) ?? "EIO";
  const message = secrets.mask(error instanceof Error ? error.message : String(error));
  return { code, detail: message.replace(`${code}: `, "").slice(0, 4096) };
}
