/** The inspector's routes: the page, and signing in and out. docs/reference/inspector.md describes them. */

import * as z from "zod";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { NO_OPTIONS } from "../../../core/src/options.ts";
import { RIGHTS } from "../../../core/src/rights.ts";
import { json, type Route, type RouteCall, readJson, readQuery } from "../../../core/src/route.ts";
import type { Part, PartHost } from "../../../exec/src/part.ts";
import type { GrantsPart } from "../../../grants/src/part.ts";
import { bearerOf } from "../http/access.ts";
import { pageResponse, partResponse } from "./page.ts";
import { Passes } from "./passes.ts";

const CODE_MS = 5 * 60_000;
const COOKIE_MS = 7 * 24 * 3_600_000;
/** A browser remembers a script that failed to load, so the page tries again with another query. */
const RETRY = z.object({ try: z.string().optional() });

export function openInspector({ core, options }: PartHost<{ token?: string }>, { grantOf }: GrantsPart): Part {
  const { store } = core;
  const token = options.token?.trim() ?? "";
  const codes = new Passes(core, token, "sign-in-codes", CODE_MS, grantOf);
  const cookies = new Passes(core, token, "sign-in-cookies", COOKIE_MS, grantOf);

  /** Cookies ignore ports, so two servers on one host need different names. */
  const cookieName = (): string => `dws-${store.codec.hash(new TextEncoder().encode(store.identity)).slice(0, 12)}`;

  function cookiesIn({ headers }: Request): string[] {
    const pairs = headers.get("Cookie")?.split(/; */) ?? [];
    return pairs.filter((pair) => pair.startsWith(`${cookieName()}=`)).map((pair) => pair.slice(pair.indexOf("=") + 1));
  }

  /** With no Path, a browser scopes it to the folder of the URL that it asked for, even if a Worker rewrote that. */
  function setCookie({ request, url }: RouteCall, value: string, ms: number): ResponseInit {
    const secure = url.protocol === "https:" || request.headers.get("Origin")?.startsWith("https:");
    const attributes = [
      `Max-Age=${Math.ceil(ms / 1000)}`,
      "HttpOnly",
      "SameSite=Strict",
      ...(secure ? ["Secure"] : []),
    ];
    return { headers: { "Set-Cookie": [`${cookieName()}=${value}`, ...attributes].join("; ") } };
  }

  /** The code carries the grant that asked for it. */
  async function issueCode({ request, access }: RouteCall): Promise<Response> {
    await readJson(request, NO_OPTIONS);
    const { secret, expiresAt } = codes.issue(access.grant);
    return json({ code: secret, expiresAt }, { headers: { "Cache-Control": "no-store" } });
  }

  async function signIn(call: RouteCall): Promise<Response> {
    await readJson(call.request, NO_OPTIONS);
    const holder = codes.take(bearerOf(call.request) ?? "");
    if (!holder) {
      throw new WorkspaceError("UNAUTHORIZED", "send a code from POST /sign-in-codes as the bearer token");
    }
    for (const replaced of cookiesIn(call.request)) cookies.take(replaced);
    const { secret, expiresAt } = cookies.issue(holder.grant);
    return json({ expiresAt }, setCookie(call, secret, expiresAt - store.now()));
  }

  async function signOut(call: RouteCall): Promise<Response> {
    await readJson(call.request, NO_OPTIONS);
    for (const cookie of cookiesIn(call.request)) cookies.take(cookie);
    return json({}, setCookie(call, "", 0));
  }

  const routes: Route[] = [
    {
      method: "GET",
      path: "/",
      right: RIGHTS,
      narrows: true,
      // Chat and mail programs add parameters of their own to a link.
      readsQuery: true,
      signIn: {
        accessOf: (request) => cookiesIn(request).flatMap((cookie) => cookies.find(cookie) ?? [])[0],
        challenge: () => pageResponse(401),
      },
      handle: () => pageResponse(200),
    },
    {
      method: "GET",
      path: "/page/:file",
      right: RIGHTS,
      narrows: true,
      readsQuery: true,
      handle({ params, url }) {
        readQuery(url, RETRY);
        return partResponse(params.file);
      },
    },
    // A cookie that could make codes could renew itself for ever.
    { method: "POST", path: "/sign-in-codes", right: RIGHTS, narrows: true, tokenOnly: true, handle: issueCode },
    {
      method: "POST",
      path: "/sign-in",
      right: RIGHTS,
      narrows: true,
      tokenOnly: true,
      accepts: (code) => codes.find(code) !== undefined,
      handle: signIn,
    },
    { method: "POST", path: "/sign-out", right: RIGHTS, narrows: true, handle: signOut },
  ];
  return { api: () => undefined, routes };
}
