/** Where a remote is. Credentials are split from its URL here, so that no later step can store or print them. */
import { cut } from "../bytes.ts";
import { unsupported } from "../errors.ts";
import type { Config } from "../store/config.ts";

export interface Address {
  /** With no credentials. */
  url: string;
  isHttp: boolean;
  headers: [string, string][];
}

const CREDENTIALS = /^(https?:\/\/)([^/?#]*)@/i;

export const withoutCredentials = (url: string): string => url.replace(CREDENTIALS, "$1");

export const unescapeUrl = (text: string): string =>
  text.replace(/%([0-9a-f]{2})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));

/** The URL of a remote, with `url.BASE.insteadOf` applied. `remote` may be a URL itself. */
export function urlOf(config: Config, remote: string, pushing: boolean): string {
  const forPush = pushing ? config.all(`remote.${remote}.pushurl`) : [];
  const [url = remote, ...others] = forPush.length > 0 ? forPush : config.all(`remote.${remote}.url`);
  if (pushing && others.length > 0) throw unsupported("a remote with several URLs");
  const [rewrite] = config
    .subsections("url")
    .flatMap((base) => config.all(`url.${base}.insteadof`).map((start) => ({ base, start })))
    .filter(({ start }) => url.startsWith(start))
    .sort((a, b) => b.start.length - a.start.length);
  return rewrite ? rewrite.base + url.slice(rewrite.start.length) : url;
}

export function addressOf(config: Config, remote: string, pushing = false): Address {
  const whole = urlOf(config, remote, pushing);
  const url = withoutCredentials(whole);
  const isHttp = /^https?:\/\//i.test(url);
  if (!isHttp && /^[^/]*:/.test(url) && !url.startsWith("file:///")) {
    throw unsupported("remotes over SSH or git://; use an https:// URL");
  }
  let headers: Address["headers"] = [];
  for (const [key, value] of config.entries) {
    const [, scope = ""] = /^http\.(?:(.*)\.)?extraheader$/s.exec(key) ?? ["", "\0"];
    if (scope && !`${url}/`.startsWith(scope.replace(/\/?$/, "/"))) continue;
    const [name, text = ""] = cut(value ?? "", ":");
    headers = value ? [...headers, [name, text.trim()]] : [];
  }
  const credentials = CREDENTIALS.exec(whole)?.[2];
  if (credentials) {
    const [user, password = ""] = cut(credentials, ":");
    headers.push(["authorization", `Basic ${btoa(unescapeUrl(`${user}:${password}`))}`]);
  }
  return { url, isHttp, headers };
}
