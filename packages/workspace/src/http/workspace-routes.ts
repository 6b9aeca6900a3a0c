/** The routes about the workspace as a whole. */
import * as z from "zod";
import type { Core } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { json, type Route, readQuery } from "../../../core/src/route.ts";
import { outboundRoute } from "../../../exec/src/network/relay.ts";
import type { ReplicaHub } from "../../../exec/src/replicas/hub.ts";
import type { Shell } from "../../../exec/src/shell/shell.ts";
import { meterOf } from "../meter.ts";
import { statusOf } from "../status.ts";
import type { DestroyOptions } from "../tombstone.ts";

const DESTROY_QUERY = z.object({ permanent: z.stringbool().optional() });

export function workspaceRoutes(
  core: Core,
  hub: ReplicaHub,
  shell: Shell,
  destroy: (options: DestroyOptions) => Promise<void>,
): Route[] {
  return [
    { method: "GET", path: "/status", right: "read", handle: () => json(statusOf(core, hub)) },
    { method: "GET", path: "/meter", right: "read", handle: async () => json(await meterOf(core, hub, shell)) },
    {
      method: "GET",
      path: "/sync",
      right: "admin",
      accepts: (token) => hub.isSyncToken(token),
      tokenOnly: true,
      // A daemon sends the query of its --url, which is for the Worker in front.
      readsQuery: true,
      handle: ({ request, access }) => hub.accept(request, access),
    },
    outboundRoute(core, hub, shell.places.host.network),
    {
      method: "DELETE",
      path: "/",
      right: "admin",
      readsQuery: true,
      async handle({ url }) {
        // `/file/..` and the like reach here too, since URLs are normalised, and they always end in a slash.
        if (url.pathname.endsWith("/")) {
          throw new WorkspaceError("BAD_REQUEST", "to destroy the workspace, DELETE its URL with no slash at the end");
        }
        const { permanent } = readQuery(url, DESTROY_QUERY);
        await destroy({ permanent });
        return json({ destroyed: true, ...(permanent && { permanent }) });
      },
    },
  ];
}
