/** Who may call a route: the bearer of a token, or a signed-in browser on the workspace's own origin. */

import { type Access, OWNER } from "../../../core/src/access.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { ExtensionRoute, SignIn } from "../../../core/src/route.ts";
import { sameSecret } from "../../../core/src/secrets.ts";
import { withSocketToken } from "../../../core/src/socket-token.ts";
import type { GrantsPart } from "../../../grants/src/part.ts";

const LOOPBACK = /^(?:(?:.+\.)?localhost|127(?:\.\d+){3}|\[::1\])$/;

export const bearerOf = ({ headers }: Request): string | undefined =>
  /^Bearer +(.+)$/i.exec(headers.get("Authorization") ?? "")?.[1];

function isToken(given: string | undefined, token: string | undefined): boolean {
  const secret = token?.trim();
  return !!given && !!secret && sameSecret(given, secret);
}

/** For a Worker that turns strangers away before it names an object. It knows no grant, cookie or sync token. */
export function hasToken(request: Request, token: string | undefined): boolean {
  return isToken(bearerOf(withSocketToken(request)), token);
}

/** SameSite ignores ports and subdomains, so a browser sends the cookie for a dev server's page on this host too. */
function isSameOrigin({ headers, url }: Request): boolean {
  const site = headers.get("Sec-Fetch-Site");
  if (site !== null) return site === "same-origin" || site === "none";
  const own = new URL(url);
  const source = headers.get("Origin") ?? headers.get("Referer");
  // A proxy that ends TLS hands on an https page's request as http.
  if (source !== null) return [own.origin, `https://${own.host}`].some((o) => `${source}/`.startsWith(`${o}/`));
  // Browsers send Sec-Fetch-Site to these hosts, so this is no browser. Elsewhere it may be a page that hides itself.
  return own.protocol === "https:" || LOOPBACK.test(own.hostname);
}

export interface Keys {
  token: string | undefined;
  grants: Pick<GrantsPart, "accessOf">;
}

/** Who is calling, or the sign-in page for a browser that has not said. Anyone else is refused. */
export async function identify(
  request: Request,
  { token, grants }: Keys,
  route: ExtensionRoute | undefined,
  signIn: SignIn | undefined,
): Promise<Access | Response> {
  const given = bearerOf(request);
  const granted = given && grants.accessOf(given);
  if (granted) return granted;
  if (isToken(given, token)) return OWNER;
  if (given && (await route?.accepts?.(given))) return OWNER;
  const signedIn = given || route?.tokenOnly ? undefined : signIn?.accessOf(request);
  if (signedIn && isSameOrigin(request)) return signedIn;

  if (!given && route?.signIn && request.headers.get("Accept")?.includes("text/html")) return route.signIn.challenge();
  if (signedIn) throw new WorkspaceError("FORBIDDEN", "the inspector's cookie works only from the inspector's origin");
  if (!token?.trim()) {
    const detail = "this workspace has no `token` option, so it refuses every request but those of a grant that holds";
    throw new WorkspaceError("UNAUTHORIZED", detail);
  }
  if (given) throw new WorkspaceError("UNAUTHORIZED", "the token is wrong, or its grant has ended");
  throw new WorkspaceError("UNAUTHORIZED", "send `Authorization: Bearer TOKEN`");
}

/** A browser can be sent to any route that its cookie opens, so no reply but the page may run, whoever wrote the route. */
export function confine(response: Response): Response {
  if (response.status === 101) return response;
  const confined = new Response(response.body, response);
  confined.headers.set("Content-Security-Policy", "sandbox; default-src 'none'");
  confined.headers.set("Cross-Origin-Resource-Policy", "same-origin");
  confined.headers.set("X-Content-Type-Options", "nosniff");
  if (!confined.headers.has("Cache-Control")) confined.headers.set("Cache-Control", "no-store");
  return confined;
}
