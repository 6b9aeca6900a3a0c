/** The requests of `curl` and `git`. The host makes them, so the shell itself needs no network and cannot skip the rules. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import { type HttpRequest, type HttpResponse, MIB } from "../../../process/src/protocol.ts";

export interface NetworkOptions {
  /** Origins, or URLs that end at a folder, such as `https://api.example.com/v1/`. `"*"` allows every URL. */
  allow: string[];
  /** Sends each allowed request, and is the place to add credentials. The default is the global `fetch`. */
  fetch?: (request: Request) => Promise<Response>;
}

const MAX_REDIRECTS = 20;
const MAX_RESPONSE_BYTES = 16 * MIB;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];
/** A server may read these as separators, and so leave the allowed folder. */
const ENCODED_SEPARATOR = /%2f|%5c/i;

const isHttp = (url: URL): boolean => url.protocol === "http:" || url.protocol === "https:";

type Head = Omit<HttpResponse, "body" | "rest">;

/** The responses that one command reads in pieces. Its end aborts their requests. */
export class UnfinishedResponses {
  private readonly open = new Map<number, { head: Head; reader?: ReadableStreamDefaultReader<Uint8Array> }>();
  private count = 0;

  begin(head: Head, response: Response): Promise<HttpResponse> {
    this.open.set(++this.count, { head, reader: response.body?.getReader() });
    return this.next(this.count);
  }

  async next(rest: number): Promise<HttpResponse> {
    const found = this.open.get(rest);
    if (!found) throw new Error("the response has ended");
    const pieces: Uint8Array[] = [];
    for (let size = 0; size < MIB && this.open.has(rest); ) {
      const { value } = (await found.reader?.read()) ?? {};
      if (value) pieces.push(value);
      else this.open.delete(rest);
      size += value?.length ?? 0;
    }
    return { ...found.head, body: await joined(pieces), rest: this.open.has(rest) ? rest : undefined };
  }
}

const joined = async (pieces: Uint8Array[]): Promise<Uint8Array> =>
  new Uint8Array(await new Blob(pieces).arrayBuffer());

export class Network {
  private readonly allowed: URL[] | "*";
  private readonly send: (request: Request) => Promise<Response>;

  constructor({ allow, fetch: send = (request) => fetch(request) }: NetworkOptions) {
    const urls = allow.filter((entry) => entry !== "*").map(parseAllowed);
    this.allowed = allow.includes("*") ? "*" : urls;
    this.send = send;
  }

  async request(
    request: HttpRequest,
    over: AbortSignal,
    unfinished = new UnfinishedResponses(),
  ): Promise<HttpResponse> {
    const signal = request.timeoutMs ? AbortSignal.any([over, AbortSignal.timeout(request.timeoutMs)]) : over;
    const headers = new Headers(request.headers);
    let { method, body } = request;
    let url = new URL(request.url);
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      if (!this.allows(url)) throw new Error(`Network access denied: ${url} is not in the backend's network.allow`);
      const response = await this.send(new Request(url, { method, headers, body, signal, redirect: "manual" }));
      const { status, statusText } = response;
      const location = response.headers.get("location");
      if (!request.followRedirects || !REDIRECTS.has(status) || !location) {
        const head = { url: url.href, status, statusText, headers: headersOf(response) };
        return request.inPieces ? unfinished.begin(head, response) : { ...head, body: await bodyOf(response) };
      }
      await response.body?.cancel();
      const next = new URL(location, url);
      if (next.origin !== url.origin) for (const name of CREDENTIALS) headers.delete(name);
      if (status <= 303 && method !== "HEAD") [method, body] = ["GET", undefined];
      url = next;
    }
    throw new Error(`Too many redirects (max: ${MAX_REDIRECTS})`);
  }

  allows(url: URL): boolean {
    if (!isHttp(url)) return false;
    if (this.allowed === "*") return true;
    return this.allowed.some(({ origin, pathname }) => {
      if (origin !== url.origin) return false;
      if (pathname === "/") return true;
      return `${url.pathname}/`.startsWith(pathname.replace(/\/?$/, "/")) && !ENCODED_SEPARATOR.test(url.pathname);
    });
  }
}

function parseAllowed(entry: string): URL {
  const url = URL.canParse(entry) ? new URL(entry) : undefined;
  if (url && isHttp(url) && !url.search && !url.hash && !entry.includes("*")) return url;
  throw new WorkspaceError(
    "EINVAL",
    `network.allow takes URLs such as "https://example.com/api/", not ${JSON.stringify(entry)}`,
  );
}

/** Cookies hold commas, so several stand on lines of their own. */
function headersOf({ headers }: Response): Record<string, string> {
  const cookies = [...headers].flatMap(([name, value]) => (name === "set-cookie" ? value : [])).join("\n");
  return { ...Object.fromEntries(headers), ...(cookies && { "set-cookie": cookies }) };
}

async function bodyOf(response: Response): Promise<Uint8Array> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of response.body ?? []) {
    size += piece.length;
    if (size > MAX_RESPONSE_BYTES) throw new Error(`the response is over this shell's ${MAX_RESPONSE_BYTES / MIB} MiB`);
    pieces.push(piece);
  }
  return joined(pieces);
}
