/** One command as its callers see it, running or long over: its events and its result. */

import { WorkspaceError } from "../../../core/src/errors.ts";
import { concat } from "../../../dofs/src/index.ts";
import type { ExecOutcome, ExecRecord, ExecTable, Piece } from "./exec-table.ts";
import type { OutputLog, Reader } from "./output-log.ts";
import { OutputText } from "./output-text.ts";
import type { ExecEvent, ExecInfo, ExecLogs, ExecResult, OutputCut } from "./types.ts";

export interface LiveCommand {
  output: OutputLog;
  /** Rejects only if the outcome could not be stored. */
  outcome: Promise<ExecOutcome>;
  kill(signal: string): Promise<void>;
}

const STREAMS = ["stdout", "stderr"] as const;
/** A resumed stream starts decoding this many pieces early, in case a UTF-8 character spans the boundary. */
const LOOK_BACK = 8;

export class Execution {
  constructor(
    private readonly table: ExecTable,
    readonly record: ExecRecord,
    readonly live?: LiveCommand,
  ) {}

  /** The same command, under the id that its caller knows it by. */
  named(id: string): Execution {
    return id === this.record.id ? this : new Execution(this.table, { ...this.record, id }, this.live);
  }

  info(): ExecInfo {
    const { id, number, start, outcome } = this.record;
    const { command, backend, cwd, actor, label, time, terminal } = start;
    const common = { id, command, backend, cwd, actor, label, startedAt: time, ...(terminal && { terminal }) };
    if (!outcome) return { ...common, status: "running", seq: this.live?.output.position.seq ?? 0 };
    const { seq, exitCode, changeCount, error } = outcome;
    const ended = { ...common, seq, changeCount, endedAt: outcome.time, ...this.table.uncertainty(number) };
    if (!error) return { ...ended, status: "exited", exitCode };
    return { ...ended, status: "failed", error: { code: error.code, message: `${error.code}: ${error.detail}` } };
  }

  /** With `through`, it ends at that `seq`, and neither waits nor tells of the exit. */
  async *events(after: number, asText: boolean, through?: number): AsyncGenerator<ExecEvent> {
    const { id } = this.record;
    const from = Math.max(0, after - LOOK_BACK);
    const decoders = { stdout: new OutputText(), stderr: new OutputText() };
    const offsets: { stdout?: number; stderr?: number } = from === 0 ? { stdout: 0, stderr: 0 } : {};
    for await (const { seq, name, value: bytes, offset } of this.pieces(from, through)) {
      let skipped = offset - (offsets[name] ?? offset);
      if (asText && offset > (offsets[name] ?? 0)) skipped += decoders[name].cut();
      offsets[name] = offset + bytes.length;
      const { text: value, lost } = asText ? decoders[name].decode(bytes) : { text: bytes, lost: 0 };
      skipped += lost;
      if (seq > after && (value.length > 0 || skipped > 0))
        yield { id, seq, name, value, ...(skipped > 0 && { skipped }) };
    }
    const outcome = through === undefined ? await this.outcome() : this.record.outcome;
    if (!outcome || after > outcome.seq) return;
    const { seq, exitCode = 0 } = outcome;
    for (const name of STREAMS) {
      // Flush an incomplete last character, and report any final bytes that are no longer stored.
      let skipped = outcome[name] - (offsets[name] ?? outcome[name]);
      if (asText && skipped > 0) skipped += decoders[name].cut();
      const value = asText ? decoders[name].end() : new Uint8Array();
      if (after < seq && (value.length > 0 || skipped > 0))
        yield { id, seq, name, value, ...(skipped > 0 && { skipped }) };
    }
    if (through === undefined) yield { id, seq: seq + 1, name: "exit", value: exitCode };
  }

  async logs(after: number, asText: boolean): Promise<ExecLogs> {
    const info = this.info();
    const parts = { stdout: [] as (string | Uint8Array)[], stderr: [] as (string | Uint8Array)[] };
    const truncated: ExecLogs["truncated"] = {};
    for await (const event of this.events(after, asText, info.seq)) {
      if (event.name === "exit") continue;
      const { name, value, skipped } = event;
      if (skipped) truncated[name] = { at: parts[name].reduce((sum, part) => sum + part.length, 0), bytes: skipped };
      parts[name].push(value);
    }
    const whole = (name: "stdout" | "stderr") => (asText ? parts[name].join("") : concat(parts[name] as Uint8Array[]));
    const isCut = truncated.stdout || truncated.stderr;
    return { ...info, stdout: whole("stdout"), stderr: whole("stderr"), ...(isCut && { truncated }) };
  }

  async result(asText: boolean): Promise<ExecResult> {
    const { id, number, start } = this.record;
    const outcome = await this.outcome();
    const pieces: Piece[] = [];
    for (let batch = this.table.outputAfter(number, 0); batch.length > 0; ) {
      pieces.push(...batch);
      batch = this.table.outputAfter(number, batch.at(-1)?.seq ?? outcome.seq);
    }
    const [stdout, stderr] = [join(pieces, "stdout", outcome, asText), join(pieces, "stderr", outcome, asText)];
    const truncated = { ...(stdout.cut && { stdout: stdout.cut }), ...(stderr.cut && { stderr: stderr.cut }) };
    const { exitCode, rev, changeCount, timedOut, session } = outcome;
    const { changes, conflicts } = this.table.effects(number);
    return {
      ...{ id, backend: start.backend, exitCode, stdout: stdout.value, stderr: stderr.value },
      ...{ rev, changes, changeCount, conflicts },
      ...this.table.uncertainty(number),
      ...(timedOut && { timedOut }),
      ...(session && { session }),
      ...((stdout.cut || stderr.cut) && { truncated }),
    };
  }

  private async outcome(): Promise<ExecOutcome & { exitCode: number }> {
    const outcome = this.record.outcome ?? (await this.live?.outcome);
    if (outcome?.error) throw new WorkspaceError(outcome.error.code, outcome.error.detail);
    if (outcome?.exitCode === undefined) {
      throw new WorkspaceError("BACKEND_LOST", `the end of command ${this.record.id} was not recorded`);
    }
    return { ...outcome, exitCode: outcome.exitCode };
  }

  private async *pieces(after: number, through = Number.POSITIVE_INFINITY): AsyncGenerator<Piece> {
    const log = this.live?.output;
    const reader: Reader = { seq: after };
    log?.advance(reader, after);
    try {
      while (reader.seq < through) {
        const batch = this.table.outputAfter(this.record.number, reader.seq);
        const last = batch.at(-1);
        if (last) {
          reader.seq = last.seq;
          log?.advance(reader, last.seq);
          yield* batch.filter(({ seq }) => seq <= through);
        } else if (log && !log.ended && through === Number.POSITIVE_INFINITY) await log.more();
        else return;
      }
    } finally {
      log?.leave(reader);
    }
  }
}

/** What is stored of one stream: its first bytes and its last, perhaps with a gap between. */
function join(
  pieces: Piece[],
  name: "stdout" | "stderr",
  outcome: ExecOutcome,
  asText: boolean,
): { value: string | Uint8Array; cut?: OutputCut } {
  const head: Uint8Array[] = [];
  const tail: Uint8Array[] = [];
  let stored = 0;
  for (const piece of pieces) {
    if (piece.name !== name) continue;
    (piece.offset === stored ? head : tail).push(piece.value);
    stored += piece.value.length;
  }
  const missing = outcome[name] - stored;
  const cutAt = (at: number, lost = 0): OutputCut | undefined =>
    missing > 0 ? { at, bytes: missing + lost } : undefined;
  if (!asText)
    return { value: concat([...head, ...tail]), cut: cutAt(head.reduce((sum, part) => sum + part.length, 0)) };
  const decoder = new OutputText();
  const start = decoder.decode(concat(head)).text;
  const lost = missing > 0 ? decoder.cut() : 0;
  const end = decoder.decode(concat(tail));
  return { value: start + end.text + decoder.end(), cut: cutAt(start.length, lost + end.lost) };
}
