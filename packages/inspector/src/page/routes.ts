/** Calls to the workspace's routes. The cookie goes with each, and the page never sees a token. */
import { type Answer, encode, MessageReader } from "../../../workspace/src/calls/wire.ts";
import { refusalIn } from "../client/http.ts";
import { decodePath } from "./path-encoding.ts";

/** The page is served at the workspace's root, with or without a trailing slash. */
export const workspaceUrl = location.origin + location.pathname.replace(/\/+$/, "");

/** What a proxy, or a workspace that is restarting, answers for a while. */
const PASSING_STATUSES = [408, 429, 502, 503, 504];
/** On HTTP/1.1 a browser has six sockets for a host, and a click must always find one free. */
const MAX_IN_BULK = 3;

export class RouteError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** The same call may well succeed in a moment. A write may have been applied. */
    readonly isPassing = false,
  ) {
    super(message);
  }
}

export const unreachable = (): RouteError => new RouteError("OFFLINE", "The server cannot be reached.", true);

export const isPassing = (error: unknown): boolean => error instanceof RouteError && error.isPassing;

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof RouteError && codes.includes(error.code);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Dispatches "refused", with the route, for each 401. */
export const refusals = new EventTarget();

export async function call(route: string, init: RequestInit = {}): Promise<Response> {
  const headers = { "X-Actor": "inspector", ...init.headers };
  const response = await fetch(workspaceUrl + route, { cache: "no-store", ...init, headers }).catch((error) => {
    throw init.signal?.aborted ? error : unreachable();
  });
  const { ok, status } = response;
  if (ok) return response;
  if (status === 401) refusals.dispatchEvent(new CustomEvent("refused", { detail: route }));
  const refusal = await refusalIn(response);
  const passes = PASSING_STATUSES.includes(status) || (!refusal && status >= 500);
  const { code, message } = refusal ?? { code: "HTTP", message: `The server answered ${status}.` };
  throw new RouteError(code, message.replace(`${code}: `, ""), passes);
}

/** A body can break off, or be a proxy's own page. */
export const bodyOf = <T>(reading: Promise<T>): Promise<T> => reading.catch(() => Promise.reject(unreachable()));

export type Query = Record<string, string | number | boolean | string[] | undefined>;

export function withQuery(route: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, `${one}`]));
  return given.length > 0 ? `${route}?${new URLSearchParams(given)}` : route;
}

export async function get<T>(route: string, query: Query = {}): Promise<T> {
  return bodyOf((await call(withQuery(route, query))).json());
}

export async function send<T>(method: "POST" | "DELETE", route: string, body: unknown = {}): Promise<T> {
  const headers = { "Content-Type": "application/json" };
  return bodyOf((await call(route, { method, headers, body: JSON.stringify(body) })).json());
}

/** A call of the API that has no route of its own, such as `fs.grep`. */
export async function invoke<T>(name: string, ...args: unknown[]): Promise<T> {
  const body = (await call("/calls", { method: "POST", body: encode({ name, args }) })).body?.getReader();
  const messages = new MessageReader(async () => (await body?.read())?.value);
  for (;;) {
    const answer = (await bodyOf(messages.next())) as Answer;
    if (answer.kind === "result") return answer.value as T;
    if (answer.kind === "error") throw new RouteError(answer.code, answer.message.replace(`${answer.code}: `, ""));
  }
}

const waiting: (() => void)[] = [];
let inBulk = 0;

/** For calls that are made by the dozen. */
export async function inTurn<T>(work: () => Promise<T>): Promise<T> {
  if (inBulk < MAX_IN_BULK) inBulk++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    // The latest is for what is in view now.
    const next = waiting.pop();
    if (next) next();
    else inBulk--;
  }
}

/** An id for a command or a write. randomUUID is missing on plain HTTP. */
export const newId = (): string => `page-${crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36)}`;

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export const RETRY_MS = 1000;

export const workspaceName = decodePath(workspaceUrl.slice(workspaceUrl.lastIndexOf("/") + 1));
