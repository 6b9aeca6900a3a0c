/** The container's way back to its own object, which needs neither the internet nor a public address. */
import { WorkerEntrypoint } from "cloudflare:workers";
import * as outbound from "../../rpc/src/outbound.ts";
import { REDIAL_HEADER } from "../../rpc/src/protocol.ts";

/** The platform intercepts requests to this name, so no DNS server ever has to know it. */
export const GATEWAY_HOST = "workspace.internal";
export const GATEWAY_URL = `http://${GATEWAY_HOST}/c/container`;
const SYNC_URL = `${GATEWAY_URL}/sync`;

export interface GatewayProps {
  /** The object's id. The platform attaches it to each request, so a container cannot reach another workspace. */
  id: string;
  /** A sync token, if the workspace has a network policy. */
  token?: string;
}

/** Tries each binding, since an id is valid only in the namespace that made it. So the user need not name one. */
function findObject(exports: object, id: string): DurableObjectStub {
  const refusals: unknown[] = [];
  for (const value of Object.values(exports)) {
    // A service binding seems to have every method, so only its type tells it from a namespace.
    if (!Object.prototype.toString.call(value).endsWith("DurableObjectNamespace]")) continue;
    const namespace: DurableObjectNamespace = value;
    try {
      return namespace.get(namespace.idFromString(id));
    } catch (error) {
      refusals.push(error);
    }
  }
  throw new AggregateError(refusals, `no Durable Object class that this Worker exports has the object ${id}`);
}

/** Hands a command's request to the object, which has the network policy and the credentials. */
async function relay(object: DurableObjectStub, token: string, request: Request): Promise<Response> {
  const { method, url, body } = request;
  const sent = [...request.headers];
  if (body && !request.headers.has("content-length")) sent.push(["transfer-encoding", "chunked"]);
  const headers = {
    authorization: `Bearer ${token}`,
    [outbound.HEAD_HEADER]: outbound.encodeHead({ method, url, headers: sent }),
  };
  const reply = await object.fetch(GATEWAY_URL + outbound.OUTBOUND_PATH, { method: "POST", headers, body });
  const head = outbound.decodeHead(reply.headers.get(outbound.HEAD_HEADER)) as outbound.ResponseHead | undefined;
  if (head) return new Response(outbound.hasNoBody(method, head.status) ? null : reply.body, head);
  const refusal = outbound.refusalOf(reply.status, await reply.text());
  return new Response(refusal.text, refusal.head);
}

/** Export it from the Worker's main module. It passes on the daemon's socket, and requests under the network policy. */
export class WorkspaceGateway extends WorkerEntrypoint<unknown> {
  override async fetch(request: Request): Promise<Response> {
    const { exports, props } = this.ctx as unknown as { exports: object; props: GatewayProps };
    const { hostname, pathname } = new URL(request.url);
    if (props.token && hostname !== GATEWAY_HOST) return relay(findObject(exports, props.id), props.token, request);
    const isSync = pathname === new URL(SYNC_URL).pathname;
    if (!isSync || request.headers.get("upgrade")?.toLowerCase() !== "websocket") {
      return new Response("only wsd's socket goes through here\n", { status: 404 });
    }
    const headers = new Headers({ upgrade: "websocket", authorization: request.headers.get("authorization") ?? "" });
    if (request.headers.has(REDIAL_HEADER)) headers.set(REDIAL_HEADER, "1");
    return findObject(exports, props.id).fetch(SYNC_URL, { headers });
  }
}
