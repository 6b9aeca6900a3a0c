/** The routes about the workspace as a whole. */
import * as z from "zod";
import type { Core } from "../core.ts";
import { queryEvents } from "../events/query.ts";
import type { ReplicaHub } from "../replicas/hub.ts";
import { statusOf } from "../status.ts";
import { json, type Route, readQuery } from "./route.ts";

const sequence = z.coerce.number().int().min(0).optional();
const EVENTS = z.object({
  after: sequence,
  before: sequence,
  kind: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});

export function workspaceRoutes(core: Core, hub: ReplicaHub, destroy: () => Promise<void>): Route[] {
  return [
    { method: "GET", path: "/status", handle: () => json(statusOf(core, hub)) },
    {
      method: "GET",
      path: "/events",
      handle: ({ url }) => json({ events: queryEvents(core.sql, readQuery(url, EVENTS)) }),
    },
    {
      method: "GET",
      path: "/sync",
      accepts: (token) => hub.isSyncToken(token),
      handle: ({ request }) => hub.accept(request),
    },
    {
      method: "DELETE",
      path: "/",
      async handle() {
        await destroy();
        return json({ destroyed: true });
      },
    },
  ];
}
