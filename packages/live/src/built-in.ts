/** The projections that every workspace has. Each value is bounded. `replicas` is not in the log, so it is not here. */

import { FINISHED_STATES } from "../../core/src/task-states.ts";
import { shortened } from "../../core/src/text.ts";
import { type CommitRecord, type Conflict, eventFromRow } from "../../dofs/src/index.ts";
import type { Folder } from "./definitions.ts";
import { addCommit, addPoint, NO_USAGE } from "./usage.ts";
import type { BuiltInProjections, ExecSummary, Execs, LiveEvent, TaskSummary, Usage } from "./values.ts";

const RECENT = 20;
const MAX_RUNNING = 100;
const MAX_TASKS = 200;
const MAX_TEXT = 200;

const short = (text: string): string => shortened(text, MAX_TEXT);

function builtIn<Name extends keyof BuiltInProjections, Data>(
  name: Name,
  kinds: string[],
  initial: BuiltInProjections[Name],
  fold: (value: BuiltInProjections[Name], event: LiveEvent<Data>) => BuiltInProjections[Name],
  recounted?: (value: BuiltInProjections[Name], usage: Usage, time: number) => BuiltInProjections[Name],
): Folder {
  return {
    name,
    kinds,
    version: 1,
    stamp: "1",
    source: "built-in",
    initial: JSON.stringify(initial),
    fold: (value, row) => JSON.stringify(fold(JSON.parse(value), eventFromRow(row))),
    recounted: recounted && ((value, usage, time) => JSON.stringify(recounted(JSON.parse(value), usage, time))),
  };
}

interface ExecData extends Pick<ExecSummary, "backend" | "exitCode" | "durationMs" | "changeCount"> {
  phase: "start" | "exit";
  command: string | string[];
  error?: { message: string };
}

function foldExec(execs: Execs, { exec: id = "", actor, label, time, data }: LiveEvent<ExecData>): Execs {
  const { phase, backend, exitCode, durationMs, changeCount } = data;
  const command = short([data.command].flat().join(" "));
  const summary = { id, command, backend, actor, label, time: time - (durationMs ?? 0) };
  const running = execs.running.filter((other) => other.id !== id);
  if (phase === "start") {
    return { ...execs, started: execs.started + 1, running: [...running, summary].slice(-MAX_RUNNING) };
  }
  const ended = { ...summary, exitCode, durationMs, changeCount, error: data.error && short(data.error.message) };
  const recent = [...execs.recent, ended].slice(-RECENT);
  return { ...execs, failed: execs.failed + (exitCode === 0 ? 0 : 1), running, recent };
}

type TaskData = Omit<TaskSummary, "time"> & { change: string };

/** When the list is full, the oldest task that is over goes first. */
function foldTask(tasks: TaskSummary[], { time, data }: LiveEvent<TaskData>): TaskSummary[] {
  const { change, id, description, state } = data;
  const at = tasks.findIndex((task) => task.id === id);
  if (change === "deleted") return tasks.filter((task) => task.id !== id);
  const task = { id, description: short(description), state: short(state), time };
  if (at >= 0) return tasks.with(at, task);
  const over = tasks.findIndex((other) => FINISHED_STATES.includes(other.state));
  return [...(tasks.length < MAX_TASKS ? tasks : tasks.toSpliced(Math.max(0, over), 1)), task];
}

export const BUILT_IN: Folder[] = [
  builtIn(
    "usage",
    ["commit", "fork"],
    NO_USAGE,
    (usage, { data }: LiveEvent<CommitRecord>) => addCommit(usage, data),
    (_, usage) => usage,
  ),
  builtIn(
    "storage",
    ["commit", "fork"],
    { stepMs: 1000, points: [] },
    (series, { data, time }: LiveEvent<CommitRecord>) =>
      addPoint(series, addCommit(series.points.at(-1) ?? NO_USAGE, data), time),
    addPoint,
  ),
  builtIn("execs", ["exec"], { started: 0, failed: 0, running: [], recent: [] }, foldExec),
  builtIn("conflicts", ["conflict"], { count: 0, recent: [] }, (conflicts, event: LiveEvent<Conflict>) => {
    const { seq, time, exec, data } = event;
    const recent = [...conflicts.recent, { seq, time, path: data.path, kept: data.kept, exec }].slice(-RECENT);
    return { count: conflicts.count + 1, recent };
  }),
  builtIn("tasks", ["task"], [], foldTask),
  builtIn("title", ["title"], null, (old, { data }) => {
    const { title } = Object(data) as { title?: unknown };
    return typeof title === "string" ? title : old;
  }),
];
