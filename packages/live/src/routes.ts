/** The routes of projections, watchers and the push channel. docs/live-views.md describes them. */
import * as z from "zod";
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
  api: (origin: Origin) => LiveApi,
  channel: Channel,
  overview: (name: string) => Promise<Projected>,
): Route[] {
  const { projections, watchers } = api({});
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
      async handle({ request, params: { name = "" } }) {
        const definition = await readJson(request, DEFINITION.extend({ name: z.literal(name).optional() }));
        await projections.register({ ...definition, name } as ProjectionDefinition);
        return json(await overview(name));
      },
    },
    {
      method: "DELETE",
      path: "/projections/:name",
      right: "write",
      async handle({ params: { name = "" } }) {
        await projections.remove(name);
        return json({ removed: true });
      },
    },
    {
      method: "POST",
      path: "/projections/:name/reset",
      right: "write",
      async handle({ request, params: { name = "" } }) {
        return json(await projections.reset(name, await readJson(request, RESET)));
      },
    },
    {
      method: "PUT",
      path: "/title",
      right: "write",
      async handle({ request, origin }) {
        const { title } = await readJson(request, z.strictObject({ title: z.string() }));
        return json(await api(origin).setTitle(title));
      },
    },
    { method: "GET", path: "/watchers", right: "read", handle: async () => json({ watchers: await watchers.list() }) },
    { method: "GET", path: "/live", right: "read", handle: ({ request }) => channel.accept(request) },
    {
      method: "POST",
      path: "/live",
      right: "read",
      handle: async ({ request }) => json(await channel.poll(await readJson(request, PULL.strict()))),
    },
  ];
}
