/** Calls to one workspace's routes. */

export interface HttpOptions {
  /** `https://HOST/c/NAME`. In a page it may be relative. */
  url: string | URL;
  /** Leave it out in a page that has the inspector's cookie. */
  token?: string;
  /** Sent with each HTTP call, such as `X-Actor`. */
  headers?: Record<string, string>;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** A refusal by the workspace. */
export class ClientError extends Error {
  override readonly name = "ClientError";

  constructor(
    readonly code: string,
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Undefined if the reply is not a workspace's. A proxy may send any body, under any type. */
export async function refusalIn(response: Response): Promise<{ code: string; message: string } | undefined> {
  if (!response.headers.get("content-type")?.includes("json")) return void (await response.body?.cancel());
  const body: unknown = await response.json().catch(() => undefined);
  const { code, message } = Object(Object(body).error) as Record<string, unknown>;
  return typeof code === "string" && typeof message === "string" ? { code, message } : undefined;
}

export class Http {
  readonly url: string;

  constructor(private readonly options: HttpOptions) {
    const page = (globalThis as { location?: { href: string } }).location?.href;
    const { origin, pathname } = new URL(options.url, page);
    this.url = origin + pathname.replace(/\/+$/, "");
  }

  async call<Reply>(method: string, route: string, body?: unknown, signal?: AbortSignal): Promise<Reply> {
    const { token, headers, fetch: send = fetch } = this.options;
    // With no slash between them, the route would become part of the workspace's name.
    const url = this.url + route.replace(/^(?=[^/?])/, "/");
    const response = await send(url, {
      method,
      signal,
      body: body === undefined ? undefined : JSON.stringify(body),
      headers: {
        ...(token === undefined ? {} : { authorization: `Bearer ${token}` }),
        ...(body === undefined ? {} : { "content-type": "application/json" }),
        ...headers,
      },
    });
    const isJson = response.headers.get("content-type")?.includes("json");
    if (response.ok && isJson) return (await response.json()) as Reply;
    const error = await refusalIn(response);
    const message = error?.message ?? `${method} ${url} answered ${response.status}, not as a workspace does`;
    throw new ClientError(error?.code ?? "EPROTO", message, response.status);
  }
}
