import * as z from "zod";
import type { Access } from "../../core/src/access.ts";
import type { Core } from "../../core/src/core.ts";
import { json, type Route, readJson, readQuery, validate } from "../../core/src/route.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { memoryActions } from "./actions.ts";
import { carriedMemory } from "./carried.ts";
import { type Action, action, checkParams, MAX_RECALL, mark, type Params } from "./params.ts";
import { hasMemory } from "./tables.ts";
import type { MemoryApi } from "./types.ts";

type Actions = ReturnType<typeof memoryActions>;
type Result<A extends Action> = Awaited<ReturnType<Actions[A]>>;

const READING: Action[] = ["recall", "introspect"];
const Call = z.strictObject({ action, params: z.unknown().optional() });
const GraphQuery = z.object({
  query: z.string().max(2000).optional(),
  label: mark.optional(),
  depth: z.coerce.number().int().min(1).max(MAX_RECALL).default(2),
  limit: z.coerce.number().int().min(1).max(MAX_RECALL).default(200),
});

function memoryApi(core: Core, origin: Origin, access: Access): MemoryApi {
  const actions = memoryActions(core, origin);
  const method =
    <A extends Action>(name: A) =>
    async (params?: unknown): Promise<Result<A>> =>
      await (actions[name] as (params: Params<A>) => Result<A>)(params as Params<A>);
  return {
    commit: method("commit"),
    recall: method("recall"),
    purge: method("purge"),
    introspect: method("introspect"),
    personaUpdate: method("persona_update"),
    personaClear: method("persona_clear"),
    taskCreate: method("task_create"),
    taskSetState: method("task_set_state"),
    taskLinkInfo: method("task_link_info"),
    taskDelete: method("task_delete"),
    async run(name, params) {
      const { action } = validate(Call, { action: name }, "the call");
      access.demand({ right: READING.includes(action) ? "read" : "write" }, `the memory's ${action}`);
      return method(action)(checkParams(action, params));
    },
  };
}

export function openMemory({ core }: PartHost): Part<MemoryApi> {
  const routes: Route[] = [
    {
      method: "POST",
      path: "/memory",
      right: ["read", "write"],
      async handle({ request, origin, access }) {
        const call = await readJson(request, Call);
        return json(await memoryApi(core, origin, access).run(call.action, call.params));
      },
    },
    {
      method: "GET",
      path: "/memory/graph",
      right: "read",
      readsQuery: true,
      handle({ url }) {
        const query = readQuery(url, GraphQuery);
        return json(hasMemory(core) ? memoryActions(core, {}).recall(query) : { facts: [] });
      },
    },
  ];
  return { api: (origin, access) => memoryApi(core, origin, access), routes, carried: carriedMemory(core) };
}
