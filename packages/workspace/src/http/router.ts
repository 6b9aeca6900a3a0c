/** Finds the route, checks the caller, and turns errors into responses. */

import { errorCode, httpStatus, isFault, WorkspaceError } from "../../../core/src/errors.ts";
import type { Log } from "../../../core/src/log.ts";
import { checkOrigin } from "../../../core/src/origin.ts";
import { type ExtensionRoute, json, MAX_JSON_BYTES } from "../../../core/src/route.ts";
import type { InSpan } from "../../../core/src/spans.ts";
import { decodeName, encodeName, type Origin } from "../../../dofs/src/index.ts";
import { confine, identify, type Keys } from "./access.ts";
import { allowedOrigin, isPreflight, preflight, withCors } from "./cors.ts";
import { limitedRequest, limitedResponse } from "./term-limits.ts";

export const ROUTE_PREFIX = /^\/c\/[^/]+/;
const MAX_DISCARDED_BYTES = 1024 ** 3;

/** By byte, so that a name that is not UTF-8 has a URL. A stray "%" stands for itself. */
function percentDecode(text: string): string {
  const byte = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return decodeName(encodeName(text).replace(/%([0-9a-f]{2})/gi, byte));
}

function matchPath(pattern: string, path: string): Record<string, string> | undefined {
  const wanted = pattern.split("/").filter(Boolean);
  const given = path.split("/").slice(1);
  const params: Record<string, string> = {};
  for (const [i, segment] of wanted.entries()) {
    if (segment === "*") return { ...params, "*": percentDecode(`/${given.slice(i).join("/")}`) };
    const value = given[i];
    if (value && segment.startsWith(":")) params[segment.slice(1)] = percentDecode(value);
    else if (value !== segment) return undefined;
  }
  return given.slice(wanted.length).some(Boolean) ? undefined : params;
}

function originOf({ headers }: Request): Origin {
  const read = (name: string): string | undefined => percentDecode(headers.get(name) ?? "") || undefined;
  return checkOrigin({ actor: read("X-Actor"), label: read("X-Label") }, "the headers X-Actor and X-Label");
}

export function errorResponse(error: unknown, headers: Record<string, string> = {}): Response {
  const code = errorCode(error) ?? "INTERNAL";
  const message = error instanceof Error ? error.message : String(error);
  const challenge = code === "UNAUTHORIZED" && { "WWW-Authenticate": "Bearer" };
  return json({ error: { code, message } }, { status: httpStatus(code), headers: { ...challenge, ...headers } });
}

export interface Site extends Keys {
  routes: readonly ExtensionRoute[];
  cors: readonly string[] | undefined;
  log: Log;
  inSpan: InSpan;
}

async function dispatch(request: Request, site: Site): Promise<Response> {
  const { routes } = site;
  const url = new URL(request.url);
  const path = url.pathname.replace(ROUTE_PREFIX, "") || "/";
  const method = request.method === "HEAD" ? "GET" : request.method;
  if (path === "/health" && method === "GET") return json({ ok: true });

  const candidates = routes.flatMap((route) => {
    const params = matchPath(route.path, path);
    return params ? [{ route, params }] : [];
  });
  const found = candidates.find(({ route }) => route.method === method);
  const signIn = routes.find((route) => route.signIn)?.signIn;
  const access = await identify(request, site, found?.route, signIn);
  if (access instanceof Response) return access;
  if (found) {
    const { route, params } = found;
    access.demand(route, `${route.method} ${route.path}`);
    const call = {
      request: limitedRequest(request, access),
      url,
      params,
      origin: access.mark(originOf(request)),
      access,
    };
    const handled = site.inSpan(`${route.method} ${route.path}`, () => route.handle(call));
    const response = limitedResponse(await handled, access);
    return access.signIn && !route.signIn ? confine(response) : response;
  }
  if (candidates.length === 0) throw new WorkspaceError("NO_ROUTE", `there is no route ${path}`);
  const allowed = candidates.map(({ route }) => route.method).join(", ");
  return errorResponse(new WorkspaceError("METHOD_NOT_ALLOWED", `${path} takes ${allowed}`), { Allow: allowed });
}

/** Answering in the middle of an upload resets the connection, and the client would never see the error. */
async function discardBody({ body }: Request, maxBytes: number): Promise<void> {
  let bytes = 0;
  if (!body || body.locked) return;
  for await (const piece of body.values({ preventCancel: true })) {
    bytes += piece.length;
    if (bytes > maxBytes) return;
  }
}

async function finish(request: Request, response: Response): Promise<Response> {
  // If the upload breaks off, the refusal is still the answer.
  const patience = response.status === 401 || response.status === 410 ? MAX_JSON_BYTES : MAX_DISCARDED_BYTES;
  if (response.status >= 400) await Promise.allSettled([discardBody(request, patience)]);
  if (request.method !== "HEAD" || !response.body) return response;
  await response.body.cancel();
  return new Response(null, response);
}

async function respond(request: Request, cors: Site["cors"], answer: () => Promise<Response>): Promise<Response> {
  if (!cors) return finish(request, await answer());
  const origin = allowedOrigin(request, cors);
  const isAsking = origin !== undefined && isPreflight(request);
  return withCors(isAsking ? preflight(request) : await finish(request, await answer()), origin);
}

export function refuse(request: Request, error: Error, cors: Site["cors"]): Promise<Response> {
  return respond(request, cors, async () => errorResponse(error));
}

export function serve(request: Request, site: Site): Promise<Response> {
  return respond(request, site.cors, () =>
    dispatch(request, site).catch((error: unknown) => {
      if (isFault(error)) site.log("a request failed", error);
      return errorResponse(error);
    }),
  );
}
