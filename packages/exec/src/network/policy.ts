/** Which URLs commands may reach, and the credentials that the object adds on the way out. */
import * as z from "zod";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { callback } from "../../../core/src/options.ts";
import { Masker, Secrets } from "../../../core/src/secrets.ts";
import { isHttp, type Pattern, parsePattern } from "./patterns.ts";

type HeaderValues = Record<string, string>;
export type Credentials = HeaderValues | ((url: URL) => HeaderValues | Promise<HeaderValues>);

export interface NetworkOptions {
  /** Such as `github.com`, `*.example.com` and `https://api.example.com/v1/`. `"*"` allows every URL. */
  allow: string[];
  /** The headers to add, by an entry like those of `allow`. Commands never see them. */
  credentials?: Record<string, Credentials>;
  /** Sends each allowed request. The default is the global `fetch`. */
  fetch?: (request: Request) => Promise<Response>;
}

const HEADERS = z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), z.string().regex(/^[ -~]+$/, "must be ASCII text"));

const FIELDS = z.strictObject({
  allow: z.array(z.string(), 'must be a list of URLs, or ["*"]'),
  credentials: z.record(z.string(), z.union([HEADERS, callback], "must be headers, each a line of ASCII")).optional(),
  fetch: callback.optional(),
} satisfies Record<keyof NetworkOptions, z.ZodType>);

/** It takes `network: online && { allow }`. */
export const NETWORK = z.preprocess((given) => given || undefined, FIELDS.optional()).optional();

/** A shorter value, such as an API's version, is no secret. */
const MIN_SECRET_LENGTH = 8;

/** Each header's token, and the password in one of the Basic kind. */
function secretsIn(headers: HeaderValues): string[] {
  const secrets = Object.values(headers).flatMap((value) => {
    const [, scheme, token = value] = /^(\w+) +(\S+)$/.exec(value) ?? [];
    if (scheme?.toLowerCase() !== "basic" || !z.base64().safeParse(token).success) return [token];
    const [, name = "", password = ""] = /^([^:]*):?(.*)$/s.exec(atob(token)) ?? [];
    return [token, password || name];
  });
  return secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH);
}

/** For a server that repeats a request's headers, as some do in an error. */
function masked(response: Response, values: string[]): Response {
  const secrets = new Secrets(values);
  const masker = new Masker(secrets, { sameLength: true });
  const headers = [...response.headers].map(([name, value]) => [name, secrets.mask(value)] as [string, string]);
  const body = response.body?.pipeThrough(
    new TransformStream<Uint8Array, Uint8Array>({
      transform: (piece, controller) => controller.enqueue(masker.push(piece)),
      flush: (controller) => controller.enqueue(masker.flush()),
    }),
  );
  return new Response(body, { status: response.status, statusText: secrets.mask(response.statusText), headers });
}

export class NetworkPolicy {
  private readonly allowed: Pattern[];
  /** The longest entry comes last, so its headers win. */
  private readonly credentials: [Pattern, Credentials][];
  private readonly fetch: (request: Request) => Promise<Response>;

  /** @param secrets Learns the credentials, so that they are masked wherever else they turn up. */
  constructor(
    { allow, credentials = {}, fetch: send = (request) => fetch(request) }: NetworkOptions,
    private readonly secrets = new Secrets(),
  ) {
    this.allowed = allow.map((entry) => (entry === "*" ? isHttp : parsePattern(entry, "network.allow", true)));
    this.credentials = Object.entries(credentials)
      .sort(([a], [b]) => a.length - b.length)
      .map(([entry, given]) => [parsePattern(entry, "network.credentials", false), given]);
    this.fetch = send;
    for (const given of Object.values(credentials)) if (typeof given !== "function") secrets.learn(secretsIn(given));
  }

  allows(url: URL): boolean {
    return this.allowed.some((matches) => matches(url));
  }

  /** It follows no redirect, so each hop is checked anew and gets only the credentials of its own URL. */
  async send(url: URL, init: Pick<RequestInit, "method" | "headers" | "body" | "signal">): Promise<Response> {
    if (!this.allows(url)) {
      throw new WorkspaceError(
        "FORBIDDEN",
        `Network access denied: ${url.origin}${url.pathname} is not in network.allow`,
      );
    }
    const headers = new Headers(init.headers);
    const added = await this.credentialsFor(url);
    for (const [name, value] of Object.entries(added)) headers.set(name, value);
    const secrets = secretsIn(added);
    this.secrets.learn(secrets);
    if (secrets.length > 0) {
      if (/^TRAC[EK]$/i.test(init.method ?? "")) throw new WorkspaceError("FORBIDDEN", "TRACE would show credentials");
      // Another name could lead to another site behind the same address, and a packed answer cannot be masked.
      headers.delete("host");
      headers.set("accept-encoding", "identity");
    }
    const { fetch: send } = this;
    const response = await send(
      new Request(url, { ...init, headers, redirect: "manual", duplex: "half" } as RequestInit),
    );
    return secrets.length > 0 ? masked(response, secrets) : response;
  }

  private async credentialsFor(url: URL): Promise<HeaderValues> {
    const all: HeaderValues = {};
    for (const [matches, given] of this.credentials) {
      if (!matches(url)) continue;
      try {
        Object.assign(all, typeof given === "function" ? HEADERS.parse(await given(new URL(url))) : given);
      } catch (cause) {
        // The application's own error could quote a secret.
        throw new Error(`the workspace could not get its credentials for ${url.host}`, { cause });
      }
    }
    return all;
  }
}
