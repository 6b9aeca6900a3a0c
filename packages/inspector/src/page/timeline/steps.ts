/** Turns the window's events into the timeline's rows, and works out which of them were undone. */
import type { ExecSummary, LiveEvent } from "../../client/live.ts";
import type { Undone } from "../history/diff.tsx";
import type { Reverted } from "../history/revert-dialogs.tsx";
import { commandText } from "../text.ts";
import { type Writes, writersOf } from "./folding.ts";

/** Each of these stands for the commits that carry its `exec`. */
const JOBS = ["exec", "undo", "restore", "import", "dws.merge"];

export interface Revert extends Reverted {
  request?: {
    exec?: string;
    label?: string;
    paths?: string[];
    pathCount?: number;
    from?: string;
    to?: unknown;
    path?: string;
  };
  remaining?: boolean;
}

export interface Step {
  key: string;
  /** One of these two. */
  event?: LiveEvent;
  running?: ExecSummary;
  label?: string;
  /** The id under which it changed files, if it did and has one. */
  exec?: string;
  undone?: Undone;
  /** What was taken back of its turn afterwards, which may have been other steps' files. */
  undoneInTurn?: Undone;
  /** Of an undo: what it took back, if that is in the window. */
  subject?: string;
}

type ExecData = Omit<ExecSummary, "command" | "error"> & {
  command: string | string[];
  error?: string | { message: string };
};

export function summaryOf({ exec = "", actor, label, time, data }: LiveEvent): ExecSummary {
  const { command, error, ...rest } = data as ExecData;
  const reason = typeof error === "object" ? error.message : error;
  return { ...rest, id: exec, actor, label, time, command: commandText(command), error: reason };
}

function subjectOf(event: LiveEvent): string {
  if (event.kind === "exec") return summaryOf(event).command;
  return event.kind === "dws.merge" ? `the merge of ${(event.data as Revert).request?.from}` : `the ${event.kind}`;
}

const joined = (a: Undone | undefined, b: Undone | undefined): Undone | undefined =>
  a && b ? { isWhole: a.isWhole || b.isWhole, paths: new Set([...a.paths, ...b.paths]) } : (a ?? b);

/** Gives each step what later ones took back of it. A deleted snapshot counts as undone. */
function markUndone(newestFirst: Step[]): void {
  const gone = new Map<string, Undone | undefined>();
  for (const step of newestFirst) {
    const { event, exec, label } = step;
    if (!event) continue;
    const ofTurn = label === undefined ? undefined : gone.get(`label ${label}`);
    step.undoneInTurn = ofTurn;
    if (event.kind === "snapshot") step.undone = gone.get(`snapshot ${event.key}`);
    else if (hasChanged(step))
      step.undone = joined(exec ? gone.get(`exec ${exec}`) : undefined, ofTurn?.isWhole ? ofTurn : undefined);
    if (event.kind === "snapshot-deleted") gone.set(`snapshot ${event.key}`, { isWhole: true, paths: new Set() });
    if (event.kind !== "undo" || step.undone?.isWhole) continue;
    const { request, changes = [], changeCount, conflicts, remaining } = event.data as Revert;
    const isWhole = !remaining && conflicts.length === 0;
    if (!isWhole && changeCount === 0) continue;
    const work = request?.label === undefined ? `exec ${request?.exec}` : `label ${request.label}`;
    const paths = new Set(changes.flatMap(({ path, from }) => (from === undefined ? [path] : [path, from])));
    gone.set(work, joined(gone.get(work), { isWhole, paths }));
  }
}

export const hasChanged = ({ exec, event }: Step): boolean => exec !== undefined || event?.kind === "commit";

/** The latest first. */
export function stepsOf(window: readonly LiveEvent[], allRunning: readonly ExecSummary[]): Step[] {
  const events = window.flatMap((event): LiveEvent[] => writersOf(event) ?? [event]).reverse();
  const jobs = new Map(events.filter(({ kind }) => JOBS.includes(kind)).map((event) => [event.exec, event]));
  const running = allRunning.filter(({ id }) => !jobs.has(id)).reverse();
  const isJob = (exec: string): boolean => jobs.has(exec) || running.some(({ id }) => id === exec);
  // A write with an id of its own is told of by the call of the tool that made it, if there was one.
  const writes = new Set(events.flatMap(({ kind, exec }) => (kind === "commit" && exec && !isJob(exec) ? [exec] : [])));
  const writeOf = ({ kind, data }: LiveEvent): string | undefined => {
    const exec: unknown = kind === "tool" && Object(data).exec;
    return typeof exec === "string" && writes.has(exec) ? exec : undefined;
  };
  const called = new Set(events.map(writeOf));

  const steps: Step[] = running.map((exec) => ({ key: `exec ${exec.id}`, running: exec, label: exec.label }));
  for (const event of events) {
    const { kind, seq, label, exec, data } = event;
    if (kind === "commit") {
      if (exec === undefined || !(isJob(exec) || called.has(exec))) {
        steps.push({ key: `${(data as Writes).firstSeq}`, event, label, exec });
      }
    } else if (JOBS.includes(kind)) {
      const taken = kind === "undo" ? jobs.get((data as Revert).request?.exec) : undefined;
      steps.push({
        key: kind === "exec" && jobs.get(exec) === event ? `exec ${exec}` : `${seq}`,
        event,
        label,
        exec: (data as { changeCount?: number }).changeCount === 0 ? undefined : exec,
        subject: taken && subjectOf(taken),
      });
    } else steps.push({ key: `${seq}`, event, label, exec: writeOf(event) });
  }
  markUndone(steps);
  return steps;
}

export interface Turn {
  label: string;
  steps: Step[];
}

/** Gathers the steps of each label where its latest stands, so that two agents' turns do not interleave. */
export function byTurn(steps: Step[]): (Step | Turn)[] {
  const turns = new Map<string, Turn>();
  return steps.flatMap((step): (Step | Turn)[] => {
    const { label } = step;
    if (label === undefined) return [step];
    const turn = turns.get(label) ?? { label, steps: [] };
    turns.set(label, turn);
    return turn.steps.push(step) === 1 ? [turn] : [];
  });
}

/** What undos have taken back of a turn, whole or step by step. */
export function undoneOfTurn(steps: Step[], label: string): Undone | undefined {
  const own = steps.filter((step) => step.label === label && hasChanged(step));
  const isWhole = own.length > 0 && own.every(({ undone }) => undone?.isWhole);
  const paths = new Set(
    [own[0]?.undoneInTurn, ...own.map(({ undone }) => undone)].flatMap((one) => [...(one?.paths ?? [])]),
  );
  return isWhole || paths.size > 0 ? { isWhole, paths } : undefined;
}
