/** Checks the points and work that callers name, and finds the commands that left no checkpoint. */

import * as z from "zod";
import type { Access } from "../../core/src/access.ts";
import { FsError, HistoryError, type Revision, type Store, type Point as StorePoint } from "../../dofs/src/index.ts";

/** One command, or all the writes and commands under one label. */
export type Work = { exec: string } | { label: string };

/**
 * A moment: "now", a snapshot's name, or just before or after some work. The last also have a string form, for URLs
 * and the command line: "before:EXEC", "after:EXEC", "before-label:LABEL" and "after-label:LABEL".
 */
export type Point = string | { before: Work } | { after: Work };

const STRING_FORM = /^(before|after)(-label)?:(.*)$/s;
/** How many of the latest commands' events are searched for a label. */
const LABEL_SEARCH = 2000;

const name = z.string().min(1).max(1024);
const WORK = z.union([z.strictObject({ exec: name }), z.strictObject({ label: name })]);
const POINT = z.union([name, z.strictObject({ before: WORK }), z.strictObject({ after: WORK })]);

export const isStringForm = (text: string): boolean => STRING_FORM.test(text);
export const describeWork = (work: Work): string =>
  "exec" in work ? `exec ${JSON.stringify(work.exec)}` : `label ${JSON.stringify(work.label)}`;

export function toWork({ exec, label }: { exec?: unknown; label?: unknown }): Work {
  const { data } = WORK.safeParse(label === undefined ? { exec } : exec === undefined ? { label } : undefined);
  if (!data) throw new FsError("EINVAL", "name the work by one of `exec` and `label`, as a string");
  return data;
}

/** Checks a point, and parses its string form. */
export function toPoint(input: unknown): Point {
  const { data } = POINT.safeParse(input);
  if (data === undefined) {
    const fields = typeof input === "object" && input ? `, not ${JSON.stringify(input).slice(0, 200)}` : "";
    throw new FsError(
      "EINVAL",
      `a point is "now", a snapshot's name, or { before | after: { exec | label } }${fields}`,
    );
  }
  const [, side, byLabel, id] = (typeof data === "string" && STRING_FORM.exec(data)) || [];
  if (id === undefined) return data;
  const work = byLabel ? { label: id } : { exec: id };
  return side === "before" ? { before: work } : { after: work };
}

export function formatPoint(point: Point): string {
  if (typeof point === "string") return point;
  const [side, work] = "before" in point ? ["before", point.before] : ["after", point.after];
  return "exec" in work ? `${side}:${work.exec}` : `${side}-label:${work.label}`;
}

/** With a command's id as it is stored for this caller. */
export function pointFor(access: Access, given: Point | undefined): Point | undefined {
  if (given === undefined || !access.grant?.paths) return given;
  const point = toPoint(given);
  const work = workOf(point);
  if (typeof point === "string" || !work || !("exec" in work)) return point;
  const exec = access.commandId(work.exec);
  return "before" in point ? { before: { exec } } : { after: { exec } };
}

export const workOf = (point: Point): Work | undefined =>
  typeof point === "string" ? undefined : "before" in point ? point.before : point.after;

/**
 * The revision at which the work ran, if it is known and changed nothing. Undefined if it has a checkpoint, or had
 * one. Unknown work is an error.
 */
export function idleRevision(store: Store, work: Work): Revision | undefined {
  const [kind, id] = "exec" in work ? (["exec", work.exec] as const) : (["label", work.label] as const);
  if (store.checkpoints.get(kind, id) || store.checkpoints.hasExpired(kind, id)) return undefined;
  const source =
    kind === "exec"
      ? "dws_events"
      : `(SELECT * FROM dws_events WHERE kind = 'exec' AND kind <> 'commit' ORDER BY seq DESC LIMIT ${LABEL_SEARCH})`;
  const [found] = store.sql.query<{ rev: Revision | null; changed: number }>(
    `SELECT min(rev) AS rev,
            max(iif(kind = 'exec', data ->> 'changeCount' > 0, kind = 'commit')) AS changed
     FROM ${source} WHERE ${kind} = ?`,
    id,
  );
  if (typeof found?.rev !== "number") {
    throw new HistoryError("unknown-checkpoint", `${describeWork(work)} is unknown in this workspace`);
  }
  if (found.changed)
    throw new HistoryError("expired-checkpoint", `the checkpoint of ${describeWork(work)} has expired`);
  return found.rev;
}

/** Whether the work wrote nothing. A label needs no making, so that is true of any that no commit has had. */
export function isIdle(store: Store, work: Work): boolean {
  if ("exec" in work) return idleRevision(store, work) !== undefined;
  return !store.checkpoints.get("label", work.label) && !store.checkpoints.hasExpired("label", work.label);
}

/** The point in the form that the store resolves. */
export function resolvable(store: Store, input: unknown): StorePoint {
  const point = toPoint(input);
  const work = workOf(point);
  const rev = work && idleRevision(store, work);
  if (!work || rev === undefined) return point;
  if (rev === store.rev || store.points.retains(rev)) return { rev };
  throw new HistoryError("expired-checkpoint", `${describeWork(work)} changed nothing, so that moment was not kept`);
}
