/** How a command's HTTP request travels to the object and back: its head in one header, and its body as the body. */

export const OUTBOUND_PATH = "/outbound";
export const HEAD_HEADER = "x-dws-head";

export type HeaderList = [name: string, value: string][];

export interface RequestHead {
  method: string;
  url: string;
  headers: HeaderList;
}

export interface ResponseHead {
  status: number;
  statusText: string;
  headers: HeaderList;
}

export const encodeHead = (head: RequestHead | ResponseHead): string => encodeURIComponent(JSON.stringify(head));

/** Undefined if it is not JSON. */
export function decodeHead(header: string | null | undefined): unknown {
  try {
    return JSON.parse(decodeURIComponent(header ?? ""));
  } catch {
    return undefined;
  }
}

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host)$/i;

/** Without the headers that are about one connection. */
export const endToEnd = (headers: Iterable<[string, string]>): HeaderList =>
  [...headers].filter(([name]) => !HOP_BY_HOP.test(name));

/** From Node's `rawHeaders`. */
export const pairsOf = (raw: string[]): HeaderList =>
  raw.flatMap((name, i): HeaderList => (i % 2 === 0 ? [[name, raw[i + 1] ?? ""]] : []));

export const hasNoBody = (method: string, status: number): boolean =>
  method === "HEAD" || status === 204 || status === 205 || status === 304;

/** What a command reads in place of an answer. git prints a body of this type. */
export function refusalOf(status: number, reply: string): { head: ResponseHead; text: string } {
  const message = /"message":("(?:[^"\\]|\\.)*")/.exec(reply.slice(0, 16_384))?.[1];
  const text = `${message ? JSON.parse(message) : `the workspace answered ${status}`}\n`;
  const headers: HeaderList = [["content-type", "text/plain; charset=utf-8"]];
  // After a 401, git would ask for a password.
  return { head: { status: status === 403 ? 403 : 502, statusText: "", headers }, text };
}

/** The variables that make common programs trust the authority whose certificate is in this file. */
export const trusting = (file: string): Record<string, string> =>
  Object.fromEntries(
    ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT"].map(
      (name) => [name, file],
    ),
  );
