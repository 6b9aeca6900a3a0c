/** The ten actions, on input that is already checked. */
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import type { Origin } from "../../dofs/src/index.ts";
import { breathe } from "../../vfs/src/committer.ts";
import type { Action, Params } from "./params.ts";
import { OWNERS } from "./persona.ts";
import { recall } from "./recall.ts";
import { type MemoryTables, withTables } from "./tables.ts";
import { taskEntity } from "./tasks.ts";
import type { PurgeFilter } from "./types.ts";

/** A large commit or purge lets other requests in between steps. Running one again finishes it. */
const FACTS_PER_STEP = 1000;

export function memoryActions(core: Core, origin: Origin) {
  const { store } = core;
  const stamp = () => ({ time: store.now(), ...origin });
  const log = (action: Action, count: number): void => {
    if (count > 0) store.events.append({ ...origin, kind: "memory", data: { action, count } });
  };

  function growing<T>(work: (tables: MemoryTables) => T): T {
    if (store.freeBytes > 0) return withTables(core, work);
    throw new WorkspaceError("ENOSPC", "the workspace is full; delete files or purge facts");
  }

  async function purge(filter: PurgeFilter): Promise<{ removed: number }> {
    let removed = 0;
    for (let after = 0; ; await breathe()) {
      const facts = withTables(core, ({ graph }) => {
        // No cursor with a label: its index is not ordered by id, so each step would read and sort all of its facts.
        const found = graph.matching(filter, filter.label === undefined ? after : undefined, FACTS_PER_STEP);
        graph.remove(found);
        log("purge", found.length);
        return found;
      });
      removed += facts.length;
      if (facts.length < FACTS_PER_STEP) return { removed };
      after = facts.at(-1)?.id ?? after;
    }
  }

  return {
    async commit({ triplets }: Params<"commit">) {
      const now = stamp();
      let added = 0;
      for (let i = 0; i < triplets.length; i += FACTS_PER_STEP) {
        if (i > 0) await breathe();
        added += growing(({ graph }) => {
          const count = graph.add(triplets.slice(i, i + FACTS_PER_STEP).map((triplet) => ({ ...triplet, ...now })));
          log("commit", count);
          return count;
        });
      }
      return { added, known: triplets.length - added };
    },

    recall: (params: Params<"recall">) =>
      withTables(core, ({ graph, tasks, traits }) =>
        recall(graph, (entity) => [...tasks.ownFacts(entity), ...traits.ownFacts(entity)], params),
      ),

    purge,

    introspect: ({ limit }: Params<"introspect">) =>
      withTables(core, ({ graph, tasks, traits }) => ({
        ...graph.counts(),
        taskCount: tasks.count(),
        top: graph.bestConnected(limit),
        tasks: tasks.current(limit).map((task) => tasks.withLinks(task)),
        persona: traits.persona(),
      })),

    persona_update: ({ attributes: { agent = {}, user = {}, ...plain }, of }: Params<"persona_update">) =>
      growing(({ traits }) => {
        const given = { agent, user, [of]: { ...plain, ...(of === "agent" ? agent : user) } };
        const changes = OWNERS.flatMap((owner) =>
          Object.entries(given[owner]).map(([name, value]) => ({ owner, name, value, ...stamp() })),
        );
        traits.change(changes);
        log("persona_update", changes.length);
        return { persona: traits.persona() };
      }),

    persona_clear: ({ attributes, of }: Params<"persona_clear">) =>
      withTables(core, ({ traits }) => {
        const held = (of ? [of] : OWNERS).flatMap((owner) => traits.of(owner));
        const cleared = held.filter(({ name }) => attributes?.includes(name) ?? true);
        traits.change(cleared.map((trait) => ({ ...trait, value: null })));
        log("persona_clear", cleared.length);
        return { persona: traits.persona() };
      }),

    task_create: ({ entities, ...given }: Params<"task_create">) =>
      growing(({ tasks }) => {
        const known = tasks.find(given.id);
        if (known && known.description !== given.description) {
          const detail = `id: another task is named ${JSON.stringify(given.id)}; pick a new id, or use task_set_state`;
          throw new WorkspaceError("EEXIST", detail);
        }
        if (!known) tasks.put({ ...given, ...stamp() }, "created");
        if (tasks.link(given.id, entities, stamp()) > 0 && known) tasks.log(known, "linked", origin);
        return { task: tasks.withLinks(tasks.get(given.id)) };
      }),

    task_set_state: ({ id, state }: Params<"task_set_state">) =>
      withTables(core, ({ tasks }) => {
        const task = tasks.get(id);
        if (task.state !== state) tasks.put({ id, description: task.description, state, ...stamp() }, "state");
        return { task: tasks.withLinks(tasks.get(id)) };
      }),

    task_link_info: ({ id, entities }: Params<"task_link_info">) =>
      growing(({ tasks }) => {
        const task = tasks.get(id);
        if (tasks.link(id, entities, stamp()) > 0) tasks.log(task, "linked", origin);
        return { task: tasks.withLinks(task) };
      }),

    async task_delete({ id }: Params<"task_delete">) {
      withTables(core, ({ tasks }) => tasks.get(id));
      // The task goes last, so that a delete that was cut short can be run again.
      await purge({ subject: taskEntity(id) });
      await purge({ object: taskEntity(id) });
      withTables(core, ({ tasks }) => tasks.delete(tasks.get(id), origin));
      return { deleted: id };
    },
  };
}
