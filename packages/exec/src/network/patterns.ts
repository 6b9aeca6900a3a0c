/** The entries of a network policy, each of which names some URLs. */
import { WorkspaceError } from "../../../core/src/errors.ts";

export type Pattern = (url: URL) => boolean;

/** A server may read these as separators, and so leave the allowed folder. */
const ENCODED_SEPARATOR = /%2f|%5c/i;
const WILDCARD = /^([a-z]+:\/\/)?\*\./i;

export const isHttp = (url: URL): boolean => url.protocol === "http:" || url.protocol === "https:";

/** A host with no scheme stands for HTTPS, and with `alsoPlain` for HTTP too. */
export function parsePattern(entry: string, option: string, alsoPlain: boolean): Pattern {
  const isWild = WILDCARD.test(entry);
  const text = entry.replace(WILDCARD, "$1");
  const schemes = text.includes("://") ? [""] : ["https://", ...(alsoPlain ? ["http://"] : [])];
  const bases = schemes.map((scheme) => {
    const url = URL.canParse(scheme + text) && !/[*?#@\s]|^\//.test(text) ? new URL(scheme + text) : undefined;
    if (url && isHttp(url)) return url;
    const examples = '"example.com", "*.example.com" or "https://example.com/api/"';
    throw new WorkspaceError(
      "EINVAL",
      `${option} takes hosts and URLs such as ${examples}, not ${JSON.stringify(entry)}`,
    );
  });
  return (url) =>
    bases.some(({ protocol, hostname, port, pathname }) => {
      if (protocol !== url.protocol || port !== url.port) return false;
      if (isWild ? !url.hostname.endsWith(`.${hostname}`) : url.hostname !== hostname) return false;
      if (pathname === "/") return true;
      return `${url.pathname}/`.startsWith(pathname.replace(/\/?$/, "/")) && !ENCODED_SEPARATOR.test(url.pathname);
    });
}
