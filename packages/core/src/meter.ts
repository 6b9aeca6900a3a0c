/**
 * What a workspace has used over its life. Each event's row carries the totals so far, which costs nothing more.
 * Work that makes no event, such as an upload or a long read, is saved in a row of its own now and then.
 * There is no timer, so an idle workspace writes nothing.
 */
import type { Store } from "../../dofs/src/index.ts";
import type { Log } from "./log.ts";
import type { CountingSql } from "./storage.ts";

export interface Usage {
  rowsWritten: number;
  rowsRead: number;
  backendMs: number;
}

const SAVED = "meter";
/** A crash loses at most this share of what this run of the object has used, or the two amounts below. */
const UNSAVED_SHARE = 0.04;
const UNSAVED_WRITES = 16;
/** They cost as much as the one row that would record them. */
const UNSAVED_READS = 1000;
/** Reading the totals is work too, and saving that would have a caller who polls write rows for ever. */
const UNSAVED_READS_WHEN_SHOWN = 100;

const encode = ({ rowsWritten, rowsRead, backendMs }: Usage): string => [rowsWritten, rowsRead, backendMs].join();

export class Meter {
  /** Adding the counters of `sql` to it gives the totals. */
  private readonly offset: Usage;
  private readonly opened: Usage;
  /** The counters of `sql` at which to look again. */
  private writesDue = 0;
  private readsDue = 0;
  private readsWhenShown: number | undefined;

  /** @param before The counters of `sql` before the store was opened. They are not zero after a `destroy()`. */
  constructor(
    private readonly store: Store,
    private readonly sql: CountingSql,
    before: Omit<Usage, "backendMs">,
    private readonly closed: AbortSignal,
    private readonly log: Log,
  ) {
    this.opened = this.stored();
    const { rowsWritten, rowsRead, backendMs } = this.opened;
    this.offset = { rowsWritten: rowsWritten - before.rowsWritten, rowsRead: rowsRead - before.rowsRead, backendMs };
    this.plan(this.opened);
    store.events.stamp = () => encode(this.totals(1));
  }

  /** Call it before appending the event that tells of that time, which then stores it. */
  addBackendTime(ms: number): void {
    this.offset.backendMs += Math.max(0, Math.round(ms));
  }

  /** Call it after each statement. */
  check(): void {
    if (this.sql.rowsWritten < this.writesDue && this.sql.rowsRead < this.readsDue) return;
    this.writesDue = this.readsDue = Number.POSITIVE_INFINITY;
    // Outside the transaction, which may yet append an event, or roll back.
    queueMicrotask(() => {
      if (this.closed.aborted) return;
      try {
        this.plan(this.stored());
        if (this.sql.rowsWritten >= this.writesDue || this.sql.rowsRead >= this.readsDue) this.save();
      } catch (error) {
        this.plan(this.totals());
        this.log("the meter could not be saved", error);
      }
    });
  }

  /** The totals, saved first so that a later reading is not lower. */
  settle(): Usage {
    const stored = this.stored();
    const { rowsWritten, rowsRead } = this.totals();
    const hasRead = rowsRead - Math.max(stored.rowsRead, this.readsWhenShown ?? 0) > UNSAVED_READS_WHEN_SHOWN;
    if (rowsWritten > stored.rowsWritten || hasRead) this.save();
    this.readsWhenShown = rowsRead;
    return this.totals();
  }

  /** @param ownRows The rows that storing the result will take. */
  private totals(ownRows = 0): Usage {
    const { offset, sql } = this;
    const rowsWritten = offset.rowsWritten + sql.rowsWritten + ownRows;
    return { rowsWritten, rowsRead: offset.rowsRead + sql.rowsRead, backendMs: offset.backendMs };
  }

  private stored(): Usage {
    const both = [this.store.meta.get<string>(SAVED), this.store.events.lastStamp()].map((text) => text?.split(","));
    const field = (index: number): number => Math.max(...both.map((fields) => Number(fields?.[index] ?? 0)));
    return { rowsWritten: field(0), rowsRead: field(1), backendMs: field(2) };
  }

  private save(): void {
    const totals = this.totals(1);
    this.plan(totals);
    this.store.meta.set(SAVED, encode(totals));
  }

  private plan(stored: Usage): void {
    const due = (counter: "rowsWritten" | "rowsRead", least: number): number =>
      stored[counter] -
      this.offset[counter] +
      Math.max(least, UNSAVED_SHARE * (stored[counter] - this.opened[counter]));
    this.writesDue = due("rowsWritten", UNSAVED_WRITES);
    this.readsDue = due("rowsRead", UNSAVED_READS);
  }
}
