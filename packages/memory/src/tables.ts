import type { Core } from "../../core/src/core.ts";
import { type Migrations, migrate } from "../../dofs/src/index.ts";
import { GRAPH_SCHEMA, Graph } from "./graph.ts";
import { PERSONA_SCHEMA, Traits } from "./persona.ts";
import { TASKS_SCHEMA, Tasks } from "./tasks.ts";

const MIGRATIONS: Migrations = [[...GRAPH_SCHEMA, ...TASKS_SCHEMA, ...PERSONA_SCHEMA]];

export interface MemoryTables {
  graph: Graph;
  tasks: Tasks;
  traits: Traits;
}

export const hasMemory = ({ store }: Core): boolean => store.meta.get("schema:memory") !== undefined;

/** Runs `work` in one transaction. The tables are made on first use, so a workspace with no memory pays for none. */
export function withTables<T>({ store, closed }: Core, work: (tables: MemoryTables) => T): T {
  closed.throwIfAborted();
  return store.sql.transaction(() => {
    migrate(store.sql, "memory", MIGRATIONS);
    const graph = new Graph(store);
    return work({ graph, tasks: new Tasks(store, graph), traits: new Traits(store, graph) });
  });
}
