import { WorkspaceError } from "../../../core/src/errors.ts";
import type { RemoteWorkspace } from "../api.ts";
import { isPlain, type TraitTable } from "../calls/traits.ts";
import { HttpLink } from "./http-link.ts";
import { DEFAULT_RETRY_MS, Lost } from "./link.ts";
import { remoteWorkspace } from "./workspace.ts";

export interface ConnectOptions {
  /** `https://HOST/c/NAME`. In a page it may be relative. */
  url: string | URL;
  /** Leave it out in a page that has the inspector's cookie. */
  token?: string;
  /** Sent with each request. */
  headers?: Record<string, string>;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** For how long a call waits for a workspace that is away; 30,000 by default. */
  retryMs?: number;
}

const OPTIONS: Record<keyof ConnectOptions, [expected: string, fits: (value: unknown) => boolean]> = {
  url: ["a string or a URL", (value) => typeof value === "string" || value instanceof URL],
  token: ["a string of printable ASCII", (value) => typeof value === "string" && /^[ -~]*$/.test(value.trim())],
  headers: ["a plain object", isPlain],
  fetch: ["a function", (value) => typeof value === "function"],
  retryMs: ["a number of 0 or more", (value) => typeof value === "number" && value >= 0],
};

const invalid = (problem: string): Error => new WorkspaceError("EINVAL", `connect: ${problem}`);

/** Gives the URL with no slash at its end. It uses no schema library, which would outweigh the client in a page. */
function checkedUrl(options: ConnectOptions): string {
  if (!isPlain(options)) throw invalid("the options must be an object, such as { url, token }");
  for (const [name, value] of Object.entries(options).filter(([, value]) => value !== undefined)) {
    if (!Object.hasOwn(OPTIONS, name)) {
      throw invalid(`unknown option ${JSON.stringify(name)}; the options are ${Object.keys(OPTIONS).join(", ")}`);
    }
    const [expected, fits] = OPTIONS[name as keyof ConnectOptions];
    if (!fits(value)) throw invalid(`${name}: expected ${expected}`);
  }
  const page = (globalThis as { location?: { href: string } }).location?.href;
  const url = options.url && URL.canParse(String(options.url), page) ? new URL(options.url, page) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw invalid("url: expected one such as https://HOST/c/NAME");
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** A workspace's whole API, over HTTP. It fails at once if the URL or the token is wrong. */
export async function connect(options: ConnectOptions): Promise<RemoteWorkspace> {
  const url = checkedUrl(options);
  const { token, retryMs = DEFAULT_RETRY_MS, fetch: send = fetch } = options;
  const headers = { ...(token !== undefined && { authorization: `Bearer ${token.trim()}` }), ...options.headers };
  const link = new HttpLink({ url, headers, retryMs, fetch: send });

  // The workspace lists its calls, so the client needs none of their schemas.
  const listing = await link.json("GET", "/calls").catch((error: unknown) => {
    if (error instanceof Lost) throw new WorkspaceError("UNAVAILABLE", `cannot reach ${url} (${error.message})`);
    if (!(error instanceof WorkspaceError && error.code === "NO_ROUTE")) throw error;
  });
  if (!isPlain(listing) || !isPlain(listing.calls)) {
    const detail = `${url} is not a workspace, or one too old to connect to; a workspace's URL ends in /c/NAME`;
    throw new WorkspaceError("NO_ROUTE", detail);
  }
  const table = { ...listing.calls, close: { right: "read" }, destroy: { right: "admin" } } as TraitTable;
  return remoteWorkspace(link, table, () => link.close());
}
