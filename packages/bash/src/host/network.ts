/** The requests of `curl` and `git`. The host makes them, so the shell itself needs no network and cannot skip the rules. */
import type { NetworkPolicy } from "../../../exec/src/network/policy.ts";
import { type HttpRequest, type HttpResponse, MIB } from "../../../process/src/protocol.ts";

const MAX_REDIRECTS = 20;
const MAX_RESPONSE_BYTES = 16 * MIB;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];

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
  constructor(private readonly policy: NetworkPolicy) {}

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
      const response = await this.policy.send(url, { method, headers, body, signal });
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
    return this.policy.allows(url);
  }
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
