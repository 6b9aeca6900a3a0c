/** The routes about the workspace as a whole. */
import type { Core } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { json, type Route } from "../../../core/src/route.ts";
import type { ReplicaHub } from "../../../exec/src/replicas/hub.ts";
import { statusOf } from "../status.ts";

export function workspaceRoutes(core: Core, hub: ReplicaHub, destroy: () => Promise<void>): Route[] {
  return [
    { method: "GET", path: "/status", right: "read", handle: () => json(statusOf(core, hub)) },
    {
      method: "GET",
      path: "/sync",
      right: "admin",
      accepts: (token) => hub.isSyncToken(token),
      tokenOnly: true,
      // A daemon sends the query of its --url, which is for the Worker in front.
      readsQuery: true,
      handle: ({ request }) => hub.accept(request),
    },
    {
      method: "DELETE",
      path: "/",
      right: "admin",
      async handle({ url }) {
        // `/file/..` and the like reach here too, since URLs are normalised, and they always end in a slash.
        if (url.pathname.endsWith("/")) {
          throw new WorkspaceError("BAD_REQUEST", "to destroy the workspace, DELETE its URL with no slash at the end");
        }
        await destroy();
        return json({ destroyed: true });
      },
    },
  ];
}
