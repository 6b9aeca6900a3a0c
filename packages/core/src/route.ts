/** What a route is, and how it reads its input. A handler refuses by throwing a `WorkspaceError`. */

import * as z from "zod";
import type { Origin } from "../../dofs/src/index.ts";
import type { Access } from "./access.ts";
import { WorkspaceError } from "./errors.ts";
import { NO_OPTIONS, parseStrictly } from "./options.ts";
import type { Need } from "./rights.ts";

export const MAX_JSON_BYTES = 4 * 1024 * 1024;

export interface RouteCall {
  request: Request;
  url: URL;
  /** The path's `:name` segments, decoded, and under "*" what its trailing `/*` matched, with the leading slash. */
  params: Record<string, string>;
  /** From the `X-Actor` and `X-Label` headers. A grant's own actor wins. */
  origin: Origin;
  /** Who is calling. It has the route's right. */
  access: Access;
}

export interface Route extends Need {
  /** A GET route also answers HEAD. */
  method: "GET" | "PUT" | "POST" | "PATCH" | "DELETE";
  /** Below `/c/NAME`: "/status", "/exec/:id/kill" or "/file/*". */
  path: string;
  /** Lets in a bearer token other than the workspace's own, for this route alone. */
  accepts?(token: string): boolean | Promise<boolean>;
  /** Makes this route the page that browsers sign in at. */
  signIn?: SignIn;
  /** Its handler calls `readQuery`, or takes any query. The workspace's other routes refuse every parameter. */
  readsQuery?: true;
  handle(call: RouteCall): Response | Promise<Response>;
}

/** A route of the application's own. One that names no right is for the owner alone. */
export type ExtensionRoute = Omit<Route, keyof Need> & Partial<Need>;

export interface SignIn {
  /** Who has signed in, if the request carries such a browser's cookie. */
  accessOf(request: Request): Access | undefined;
  /** The 401 that a browser without one gets at the page's route. */
  challenge(): Response;
}

export function json(value: unknown, init?: ResponseInit): Response {
  return Response.json(value, init);
}

/** The value if it fits, or a BAD_REQUEST that names the field. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = parseStrictly(schema, value);
  if ("data" in result) return result.data;
  throw new WorkspaceError("BAD_REQUEST", `${what} is not valid (${result.problem})`);
}

/** An empty body counts as `{}`. */
export async function readJson<T>(request: Request, schema: z.ZodType<T>, maxBytes = MAX_JSON_BYTES): Promise<T> {
  const decoder = new TextDecoder();
  let text = "";
  let bytes = 0;
  for await (const piece of request.body?.values({ preventCancel: true }) ?? []) {
    bytes += piece.length;
    if (bytes > maxBytes) throw new WorkspaceError("E2BIG", `a JSON body is at most ${maxBytes} bytes`);
    text += decoder.decode(piece, { stream: true });
  }
  let value: unknown;
  try {
    value = JSON.parse((text + decoder.decode()).trim() || "{}");
  } catch (error) {
    throw new WorkspaceError("BAD_REQUEST", `the body is not JSON (${(error as SyntaxError).message})`);
  }
  return validate(schema, value, "the body");
}

const badQuery = (problem: string): Error => new WorkspaceError("BAD_REQUEST", `the query is not valid (${problem})`);

function isList(field: z.core.$ZodType): boolean {
  const isWrapped = field instanceof z.ZodOptional || field instanceof z.ZodDefault;
  return isWrapped ? isList(field.unwrap()) : field instanceof z.ZodArray;
}

/**
 * Refuses a parameter that the schema lacks, and a repeated one unless its field is an array. Every value is a string,
 * so use `z.coerce`. A known parameter with nothing after its "=" counts as absent.
 */
export function readQuery<T>(url: URL, schema: z.ZodType<T> & { shape: z.core.$ZodShape }): T {
  const given: Record<string, string | string[] | undefined> = {};
  const fields = schema.shape;
  for (const name of new Set(url.searchParams.keys())) {
    const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
    if (!field) {
      const known = Object.keys(fields).join(", ");
      throw badQuery(`unknown parameter ${JSON.stringify(name)}; this route takes ${known || "none"}`);
    }
    // Taken for absent, `?append` would replace the file.
    if (url.search.split(/[?&]/).includes(name)) throw badQuery(`${name} needs a value, as in ${name}=true`);
    const values = url.searchParams.getAll(name).filter((value) => value !== "");
    if (values.length > 1 && !isList(field))
      throw badQuery(`${name} is given ${values.length} times, and takes one value`);
    if (values.length > 0) given[name] = isList(field) ? values : values[0];
  }
  return validate(schema, given, "the query");
}

/** Makes one of the workspace's own routes refuse the input that it would not read. No DELETE reads a body. */
export function strictRoute(route: Route): Route {
  return {
    ...route,
    async handle(call) {
      if (!route.readsQuery) readQuery(call.url, NO_OPTIONS);
      if (route.method === "DELETE") await readJson(call.request, NO_OPTIONS);
      return route.handle(call);
    },
  };
}
