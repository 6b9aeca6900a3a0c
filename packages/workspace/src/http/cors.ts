/** Lets pages of the listed origins call with a bearer token. No reply allows credentials, so cookies stay at home. */
import * as z from "zod";

const PREFLIGHT_SECONDS = 7200;

const isOrigin = (text: string): boolean => text === "*" || (URL.canParse(text) && originOf(new URL(text)) === text);
/** `URL.origin` is "null" for a scheme such as `chrome-extension:`. */
const originOf = ({ protocol, host }: URL): string => `${protocol}//${host}`;

export const ORIGINS = z.array(
  z.string().refine((text) => isOrigin(text) && !text.includes("*", 1), {
    error: 'expected an origin such as "https://app.example.com", with no path and no slash at its end, or "*"',
  }),
);

export function allowedOrigin({ headers }: Request, cors: readonly string[] | undefined): string | undefined {
  const origin = cors && headers.get("Origin");
  return origin && (cors.includes(origin) || cors.includes("*")) ? origin : undefined;
}

export const isPreflight = ({ method, headers }: Request): boolean =>
  method === "OPTIONS" && headers.has("Access-Control-Request-Method");

/** A browser sends no token with a preflight, so it is answered before any check. */
export function preflight({ headers }: Request): Response {
  return new Response(null, {
    status: 204,
    headers: {
      "Access-Control-Allow-Methods": "GET, HEAD, PUT, POST, PATCH, DELETE",
      "Access-Control-Allow-Headers": headers.get("Access-Control-Request-Headers") ?? "authorization",
      "Access-Control-Max-Age": String(PREFLIGHT_SECONDS),
    },
  });
}

export function withCors(response: Response, origin: string | undefined): Response {
  if (response.status === 101) return response;
  const shared = new Response(response.body, response);
  shared.headers.append("Vary", "Origin");
  if (origin === undefined) return shared;
  shared.headers.set("Access-Control-Allow-Origin", origin);
  shared.headers.set("Access-Control-Expose-Headers", "*");
  return shared;
}
