/** What a route is, and how it reads its input. A handler refuses by throwing a `WorkspaceError`. */
import type { z } from "zod";
import type { Origin } from "../../../dofs/src/index.ts";
import { WorkspaceError } from "../errors.ts";

export const MAX_JSON_BYTES = 4 * 1024 * 1024;

export interface RouteCall {
  request: Request;
  url: URL;
  /** The path's `:name` segments, decoded, and under "*" what its trailing `/*` matched, with the leading slash. */
  params: Record<string, string>;
  /** From the `X-Actor` and `X-Label` headers. */
  origin: Origin;
}

export interface Route {
  /** A GET route also answers HEAD. */
  method: "GET" | "PUT" | "POST" | "PATCH" | "DELETE";
  /** Below `/c/NAME`: "/status", "/exec/:id/kill" or "/file/*". */
  path: string;
  /** Lets in a bearer token other than the workspace's own, for this route alone. */
  accepts?(token: string): boolean | Promise<boolean>;
  /** A signed-in browser's cookie does not open it. */
  tokenOnly?: true;
  /** Makes this route the page that browsers sign in at. */
  signIn?: SignIn;
  handle(call: RouteCall): Response | Promise<Response>;
}

export interface SignIn {
  /** Whether the request carries the cookie of a browser that has signed in. */
  knows(request: Request): boolean;
  /** The 401 that a browser without one gets at the page's route. */
  challenge(): Response;
}

export function json(value: unknown, init?: ResponseInit): Response {
  return Response.json(value, init);
}

/** The value if it fits, or a BAD_REQUEST that names the field. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.map(String).join(".")}: ${message}` : message));
  throw new WorkspaceError("BAD_REQUEST", `${what} is not valid (${problems.join("; ")})`);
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

/** Every value is a string, so use `z.coerce`. A parameter with an empty value counts as absent. */
export function readQuery<T>(url: URL, schema: z.ZodType<T>): T {
  const given = [...url.searchParams].filter(([, value]) => value !== "");
  return validate(schema, Object.fromEntries(given), "the query");
}
