/** Builds requests from the options, and sends them. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import type { HttpContinuation, HttpRequest, HttpResponse } from "../../../process/src/protocol.ts";
import { unlessKilled } from "../../../process/src/signals.ts";
import { fromLatin1 } from "../../../process/src/text.ts";
import { asBytes, type Body, baseName, dataOf, formOf, percentEncoded, readFile, urlEncoded } from "./body.ts";
import type { CookieJar } from "./cookies.ts";
import { Code, Failure } from "./failure.ts";
import { checkHeader, withScheme } from "./limits.ts";

/** What every URL of one call is sent. */
export interface Plan {
  method: string;
  body: Body | undefined;
  query: string[];
  /** As they were typed. */
  headers: string[];
  jar: CookieJar | undefined;
}

/** One request of a transfer. `trusted` is false once a redirect has left the first origin. */
export interface Hop {
  url: URL;
  method: string;
  body: Body | undefined;
  trusted: boolean;
}

export async function planOf(call: Call, jar: CookieJar | undefined): Promise<Plan> {
  const { args } = call;
  const [data, form, upload] = [await dataOf(call), await formOf(call), args.value("T")];
  const posted = args.has("G") ? undefined : data;
  if ([posted, form, upload, args.last("I")].filter((each) => each !== undefined).length > 1) {
    throw new ToolError("You can only select one HTTP request method!");
  }
  const body = upload === undefined ? (posted ?? form) : { content: await readFile(call, upload) };
  const query = data && !posted ? [data.content] : [];
  for (const value of query.length > 0 ? [] : args.values("url-query")) {
    query.push(value.startsWith("+") ? value.slice(1) : await urlEncoded(call, value));
  }
  let headers: string[] = [];
  for (const value of args.values("H")) {
    headers = headers.concat(
      value.startsWith("@") ? (await readFile(call, value.slice(1))).split(/\r?\n/) : asBytes(value),
    );
  }
  for (const header of headers) checkHeader(header);
  const implied = args.has("I") ? "HEAD" : upload !== undefined ? "PUT" : body ? "POST" : "GET";
  return { method: args.value("X") ?? implied, body, query, headers, jar };
}

export function parseUrl(call: Call, text: string, base?: URL): URL {
  const whole = base ? text : withScheme(text);
  if ((!base && /[^!-~\x80-\uffff]/.test(text)) || !URL.canParse(whole, base?.href)) {
    throw new Failure(Code.badUrl, "URL using bad/illegal format or missing URL");
  }
  const url = new URL(whole, base);
  const scheme = url.protocol.slice(0, -1);
  if (!(call.args.value("proto") ?? "=http,https").slice(1).split(",").includes(scheme)) {
    throw new Failure(Code.protocol, `Protocol "${scheme}" not supported or disabled in libcurl`);
  }
  return url;
}

export function firstHop(call: Call, { method, body, query }: Plan, given: string): Hop {
  const url = parseUrl(call, given);
  const upload = call.args.value("T");
  if (upload && upload !== "-" && url.pathname.endsWith("/")) url.pathname += percentEncoded(asBytes(baseName(upload)));
  if (query.some((part) => /[^!-\xff]/.test(part)))
    throw new Failure(Code.badUrl, "URL using bad/illegal format or missing URL");
  const escaped = query.map((part) =>
    part.replace(/%[\dA-F]{2}/g, (code) => code.toLowerCase()).replace(/[\x80-\xff]/g, percentEncoded),
  );
  if (query.length > 0) url.search = [url.search.slice(1), ...escaped].filter(Boolean).join("&");
  return { url, method, body, trusted: true };
}

function headersOf({ args }: Call, plan: Plan, { url, body, trusted }: Hop): [string, string][] {
  const unescaped = (text: string): string =>
    text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const [user, token, range] = [args.value("u"), args.value("oauth2-bearer"), args.value("r")];
  const inUrl = url.username || url.password ? unescaped(`${url.username}:${url.password}`) : undefined;
  const login = user === undefined || !trusted ? inUrl : asBytes(user);
  const typed = trusted ? args.values("b").filter((value) => value.includes("=")) : [];
  const defaults: [string, string | undefined][] = [
    ["Authorization", token && trusted ? `Bearer ${token}` : login && `Basic ${btoa(login)}`],
    ["Range", range && `bytes=${range}${range.includes("-") ? "" : "-"}`],
    ["User-Agent", asBytes(args.value("A") ?? "curl/7.88.1")],
    ["Accept", args.has("json") ? "application/json" : "*/*"],
    // Otherwise fetch asks for compression, and unpacks what curl would have kept as it came.
    ["Accept-Encoding", args.has("compressed") ? "deflate, gzip, br" : "identity"],
    ["Referer", asBytes(args.value("e") ?? "")],
    ["Cookie", [...(plan.jar?.sentTo(url) ?? []), asBytes(typed.join(";"))].filter(Boolean).join("; ")],
    ["Content-Type", args.has("json") ? "application/json" : body?.type],
  ];
  // `Name:` takes a header away, and `Name;` sends it empty.
  const own: [string, string][] = [];
  const named = new Set<string>();
  for (const header of plan.headers) {
    const [, name, mark, rest = ""] = /^([^:;]+)([:;])(.*)$/s.exec(header) ?? [];
    if (!name || (!trusted && /^(authorization|cookie)$/i.test(name))) continue;
    named.add(name.toLowerCase());
    const boundary = /^content-type$/i.test(name) ? (/; boundary=.*/.exec(body?.type ?? "")?.[0] ?? "") : "";
    if ((mark === ":") === (rest.trim() !== "")) own.push([name, rest.trim() + boundary]);
  }
  return [
    ...defaults.flatMap(([name, value]): [string, string][] =>
      value && !named.has(name.toLowerCase()) ? [[name, value]] : [],
    ),
    ...own,
  ];
}

/** The platform's words for a request that failed, as one of curl's. */
function failureOf(call: Call, error: string, url: URL, elapsedMs: number): Error {
  if (error.startsWith("Network access denied")) return new Failure(Code.noConnection, error);
  if (/invalid|unsupported|forbidden|bad port/i.test(error))
    return new Refusal(`the request cannot be made here: ${error}`);
  if (/abort|timed? ?out/i.test(error)) {
    return new Failure(Code.timeout, `Operation timed out after ${elapsedMs} milliseconds with 0 bytes received`);
  }
  if (/getaddrinfo|DNS/.test(error)) return new Failure(Code.noHost, `Could not resolve host: ${url.hostname}`);
  if (/certificate/i.test(error)) {
    if (call.args.has("k")) return new Refusal(`this shell cannot accept a bad certificate: ${error}`);
    return new Failure(Code.certificate, `SSL certificate problem: ${error}`);
  }
  if (error.startsWith("terminated"))
    return new Failure(Code.partial, "transfer closed with outstanding read data remaining");
  if (/other side closed/.test(error)) return new Failure(Code.emptyReply, "Empty reply from server");
  const port = url.port || (url.protocol === "https:" ? 443 : 80);
  return new Failure(
    Code.noConnection,
    `Failed to connect to ${url.hostname} port ${port} after ${elapsedMs} ms: Couldn't connect to server`,
  );
}

async function ask(call: Call, message: HttpRequest | HttpContinuation, url: URL): Promise<HttpResponse> {
  const { request } = call.machine;
  if (!request) throw new Refusal("this backend has no network");
  await call.flush();
  const started = Date.now();
  const reply = await unlessKilled(request(message), call.process.signal);
  if ("error" in reply) throw failureOf(call, reply.error, url, Date.now() - started);
  return reply;
}

export async function* bodyOf(call: Call, first: HttpResponse): AsyncGenerator<Uint8Array> {
  for (let response = first; ; response = await ask(call, { rest: response.rest }, new URL(first.url))) {
    yield response.body;
    if (response.rest === undefined) return;
  }
}

export async function send(call: Call, plan: Plan, hop: Hop, timeoutMs: number | undefined): Promise<HttpResponse> {
  const url = new URL(hop.url);
  url.username = url.password = url.hash = "";
  const headers = headersOf(call, plan, hop);
  if (call.args.has("v")) {
    const lines = [
      `${hop.method} ${url.pathname}${url.search} HTTP/1.1`,
      `Host: ${url.host}`,
      ...headers.map((pair) => pair.join(": ")),
      "",
    ];
    call.print(fromLatin1(lines.map((line) => `> ${line}\r\n`).join("")), 2);
  }
  const body = hop.body && new Uint8Array(fromLatin1(hop.body.content));
  const request = { url: url.href, method: hop.method, headers, body, timeoutMs };
  const reply = await ask(call, { ...request, followRedirects: false, inPieces: true }, url);
  const cookie = reply.headers["set-cookie"];
  for (const line of cookie?.split("\n") ?? []) plan.jar?.receive(line, url);
  return reply;
}
