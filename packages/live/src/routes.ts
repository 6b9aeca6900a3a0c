/** The routes of projections, watchers and the push channel. docs/reference/live-views.md describes them. */
import * as z from "zod";
import { type Access, OWNER } from "../../core/src/access.ts";
import { EVENT_GROUP } from "../../core/src/event-group.ts";
import { json, type Route, readJson, readQuery } from "../../core/src/route.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { Channel } from "./channel.ts";
import { RESET } from "./definitions.ts";
import { PULL } from "./frames.ts";
import type { LiveApi, ProjectionDefinition } from "./types.ts";
import type { Projected } from "./values.ts";

/** `register` checks the rest. */
const DEFINITION = z.looseObject({ fold: z.string() });

export function liveRoutes(
  api: (origin: Origin, access: Access) => LiveApi,
  channel: Channel,
  overview: (name: string) => Promise<Projected>,
): Route[] {
  const { projections, watchers } = api({}, OWNER);
  return [
    {
      method: "GET",
      path: "/projections",
      right: "read",
      handle: async () => json({ projections: await projections.list() }),
    },
    {
      method: "GET",
      path: "/projections/:name",
      right: "read",
      readsQuery: true,
      handle: async ({ url, params: { name = "" } }) => json(await projections.get(name, readQuery(url, EVENT_GROUP))),
    },
    {
      method: "PUT",
      path: "/projections/:name",
      right: "write",
      async handle({ request, access, params: { name = "" } }) {
        // The reply is the projection's value, and a fold can copy the whole log into that.
        access.demand({ right: "read" }, "a projection's value");
        const definition = await readJson(request, DEFINITION.extend({ name: z.literal(name).optional() }));
        await projections.register({ ...definition, name } as ProjectionDefinition);
        return json(await overview(name));
      },
    },
    {
      method: "DELETE",
      path: "/projections/:name",
      right: "write",
      async handle({ access, params: { name = "" } }) {
        await api({}, access).projections.remove(name);
        return json({ removed: true });
      },
    },
    {
      method: "POST",
      path: "/projections/:name/reset",
      right: "write",
      async handle({ request, access, params: { name = "" } }) {
        return json(await api({}, access).projections.reset(name, await readJson(request, RESET)));
      },
    },
    {
      method: "PUT",
      path: "/title",
      right: "write",
      async handle({ request, origin, access }) {
        const { title } = await readJson(request, z.strictObject({ title: z.string() }));
        return json(await api(origin, access).setTitle(title));
      },
    },
    { method: "GET", path: "/watchers", right: "read", handle: async () => json({ watchers: await watchers.list() }) },
    { method: "GET", path: "/live", right: "read", handle: ({ request, access }) => channel.accept(request, access) },
    {
      method: "POST",
      path: "/live",
      right: "read",
      handle: async ({ request, access }) => json(await channel.poll(await readJson(request, PULL.strict()), access)),
    },
  ];
}
