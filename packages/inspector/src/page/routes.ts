/** Calls to the workspace's routes. The cookie goes with each, and the page never sees a token. */
import { decodePath } from "./path-encoding.ts";

/** The page is served at the workspace's root, with or without a trailing slash. */
export const workspaceUrl = location.origin + location.pathname.replace(/\/+$/, "");

export class RouteError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof RouteError && codes.includes(error.code);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Dispatches "refused", with the route, for each 401. */
export const refusals = new EventTarget();

export async function call(route: string, init: RequestInit = {}): Promise<Response> {
  const headers = { "X-Actor": "inspector", ...init.headers };
  const response = await fetch(workspaceUrl + route, { cache: "no-store", ...init, headers }).catch((error) => {
    throw init.signal?.aborted ? error : new RouteError("OFFLINE", "The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) refusals.dispatchEvent(new CustomEvent("refused", { detail: route }));
  const isOurs = response.headers.get("Content-Type")?.includes("json");
  const { error } = isOurs ? ((await response.json()) as { error?: { code: string; message: string } }) : {};
  const { code, message } = error ?? { code: "HTTP", message: `the server answered ${response.status}` };
  throw new RouteError(code, message.replace(`${code}: `, ""));
}

export async function get<T>(route: string, query: Record<string, string | number | undefined> = {}): Promise<T> {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return (await call(given.length > 0 ? `${route}?${new URLSearchParams(given)}` : route)).json();
}

export async function send<T>(method: "POST" | "DELETE", route: string, body: unknown = {}): Promise<T> {
  const headers = { "Content-Type": "application/json" };
  return (await call(route, { method, headers, body: JSON.stringify(body) })).json();
}

export const workspaceName = decodePath(workspaceUrl.slice(workspaceUrl.lastIndexOf("/") + 1));
