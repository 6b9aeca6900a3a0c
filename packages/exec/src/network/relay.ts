/** `POST /outbound`: makes the request of a command on a daemon or in a container, under the workspace's policy. */
import * as z from "zod";
import type { Core } from "../../../core/src/core.ts";
import { errorCode, WorkspaceError } from "../../../core/src/errors.ts";
import { json, type Route, validate } from "../../../core/src/route.ts";
import { decodeHead, encodeHead, endToEnd, HEAD_HEADER, OUTBOUND_PATH } from "../../../rpc/src/outbound.ts";
import type { ReplicaHub } from "../replicas/hub.ts";
import type { NetworkPolicy } from "./policy.ts";

const HEAD = z.object({
  method: z.string().max(32),
  url: z.url(),
  headers: z.array(z.tuple([z.string(), z.string()])),
});
/** `fetch` has unpacked such a body, though it keeps the headers. */
const UNPACKED = /^(gzip|br)$/;

async function relay(core: Core, policy: NetworkPolicy, request: Request): Promise<Response> {
  const head = validate(HEAD, decodeHead(request.headers.get(HEAD_HEADER)), `the header ${HEAD_HEADER}`);
  const headers = new Headers(endToEnd(head.headers));
  headers.set("accept-encoding", "identity");
  const length = headers.get("content-length");
  const isChunked = head.headers.some(([name]) => name.toLowerCase() === "transfer-encoding");
  let body = /^(GET|HEAD)$/.test(head.method) || !(isChunked || Number(length) > 0) ? null : request.body;
  // Some servers refuse an upload that does not say its length.
  if (body && length !== null) body = core.runtime.withLength?.(body, Number(length)) ?? body;
  else headers.delete("content-length");

  const response = await policy.send(new URL(head.url), { method: head.method, headers, body });
  const answer = new Headers(response.headers);
  if (UNPACKED.test(answer.get("content-encoding") ?? "")) {
    for (const name of ["content-encoding", "content-length"]) answer.delete(name);
  }
  const { status, statusText } = response;
  return new Response(response.body, {
    headers: {
      [HEAD_HEADER]: encodeHead({ status, statusText, headers: endToEnd(answer) }),
      "Content-Type": "application/octet-stream",
      "Cache-Control": "no-store, no-transform",
    },
  });
}

export function outboundRoute(core: Core, hub: ReplicaHub, policy: NetworkPolicy | undefined): Route {
  return {
    method: "POST",
    path: OUTBOUND_PATH,
    right: "admin",
    accepts: (token) => hub.isSyncToken(token),
    tokenOnly: true,
    // A daemon sends the query of its --url, which is for the Worker in front.
    readsQuery: true,
    async handle({ request }) {
      if (!policy)
        throw new WorkspaceError("FORBIDDEN", "Network access denied: the workspace has no `network` option");
      return relay(core, policy, request).catch((error: unknown) => {
        if (errorCode(error)) throw error;
        const message = `the request failed: ${core.secrets.mask(error instanceof Error ? error.message : String(error))}`;
        return json({ error: { code: "UNAVAILABLE", message } }, { status: 502 });
      });
    },
  };
}
