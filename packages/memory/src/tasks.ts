/** Tasks. Each is also the entity `task:ID`, and its links are facts about that entity. */

import { WorkspaceError } from "../../core/src/errors.ts";
import { FINISHED_STATES } from "../../core/src/task-states.ts";
import type { Origin, Store } from "../../dofs/src/index.ts";
import { type Graph, type Stamp, stampOf } from "./graph.ts";
import type { Fact, MemoryTask } from "./types.ts";

const FINISHED = `state IN ('${FINISHED_STATES.join("', '")}')`;

export const TASKS_SCHEMA = [
  `CREATE TABLE dws_memory_tasks (
    id TEXT PRIMARY KEY, description TEXT NOT NULL, state TEXT NOT NULL,
    time INTEGER NOT NULL, actor TEXT, label TEXT
  ) WITHOUT ROWID`,
  `CREATE INDEX dws_memory_tasks_order ON dws_memory_tasks (${FINISHED}, time DESC)`,
];

const PREFIX = "task:";
const LINK = "linked_to";
const LINKS_SHOWN = 20;

export type StoredTask = Omit<MemoryTask, "entities">;
type TaskRow = Pick<MemoryTask, "id" | "description" | "state"> & Stamp;
type Change = "created" | "state" | "linked" | "deleted";

export const taskEntity = (id: string): string => PREFIX + id;

function taskOf(row: TaskRow): StoredTask {
  return { id: row.id, description: row.description, state: row.state, ...stampOf(row) };
}

export class Tasks {
  constructor(
    private readonly store: Store,
    private readonly graph: Graph,
  ) {}

  find(id: string): StoredTask | undefined {
    return this.store.sql.query<TaskRow>("SELECT * FROM dws_memory_tasks WHERE id = ?", id).map(taskOf)[0];
  }

  get(id: string): StoredTask {
    const task = this.find(id);
    if (task) return task;
    throw new WorkspaceError("NOT_FOUND", `no task has the id ${JSON.stringify(id)}; introspect lists the tasks`);
  }

  count(): number {
    return this.store.sql.query<{ n: number }>("SELECT count(*) AS n FROM dws_memory_tasks")[0]?.n ?? 0;
  }

  current(limit: number): StoredTask[] {
    const statement = `SELECT * FROM dws_memory_tasks ORDER BY ${FINISHED}, time DESC LIMIT ?`;
    return this.store.sql.query<TaskRow>(statement, limit).map(taskOf);
  }

  after(id: string, limit: number): StoredTask[] {
    const statement = "SELECT * FROM dws_memory_tasks WHERE id > ? ORDER BY id LIMIT ?";
    return this.store.sql.query<TaskRow>(statement, id, limit).map(taskOf);
  }

  withLinks(task: StoredTask): MemoryTask {
    const entity = this.graph.entity(taskEntity(task.id));
    const links = entity ? this.graph.related(entity.id, LINK, LINKS_SHOWN).reverse() : [];
    return { ...task, entities: links.map(({ object }) => object) };
  }

  ownFacts(entity: string): Fact[] {
    const task = entity.startsWith(PREFIX) && this.find(entity.slice(PREFIX.length));
    if (!task) return [];
    const { id: _id, description, state, ...stamp } = task;
    return Object.entries({ description, state }).map(([relation, object]) => {
      return { subject: entity, relation, object, ...stamp };
    });
  }

  put(task: StoredTask, change: Change): void {
    const { id, description, state, time, actor, label } = task;
    const values = [id, description, state, time, actor ?? null, label ?? null];
    this.store.sql.query("INSERT OR REPLACE INTO dws_memory_tasks VALUES (?, ?, ?, ?, ?, ?)", ...values);
    this.graph.pin(taskEntity(id), `${description} ${state}`);
    this.log(task, change, { actor, label });
  }

  /** Returns how many links are new. */
  link(id: string, entities: string[], stamp: Origin & { time: number }): number {
    return this.graph.add(entities.map((object) => ({ subject: taskEntity(id), relation: LINK, object, ...stamp })));
  }

  /** Does not remove the task's facts. The caller purges those first. */
  delete(task: StoredTask, origin: Origin): void {
    this.store.sql.query("DELETE FROM dws_memory_tasks WHERE id = ?", task.id);
    this.graph.unpin(taskEntity(task.id));
    this.log(task, "deleted", origin);
  }

  log({ id, description, state }: StoredTask, change: Change, origin: Origin): void {
    this.store.events.append({ ...origin, kind: "task", key: id, data: { change, id, description, state } });
  }
}
