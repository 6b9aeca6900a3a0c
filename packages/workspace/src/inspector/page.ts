import { WorkspaceError } from "../../../core/src/errors.ts";
import { pageSource } from "./page-source.ts";

/** The page holds no data, so the same document signs a browser in under a 401. */
export function pageResponse(status: 200 | 401): Response {
  if (!pageSource) throw new WorkspaceError("ENOTSUP", "the inspector page is only in the built package");
  const policy = [
    "default-src 'none'",
    `script-src '${pageSource.scriptHash}'`,
    `style-src '${pageSource.styleHash}'`,
    // The parts that load on first use are allowed as the page's own script is, each by its hash.
    `script-src-elem '${[pageSource.scriptHash, ...pageSource.parts.map(({ hash }) => hash)].join("' '")}'`,
    "connect-src 'self'",
    // Pictures are shown from data: URLs. Opened in a tab, a blob: URL would have this origin.
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  const headers = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": policy.join("; "),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    ...(status === 401 && { "WWW-Authenticate": "Bearer" }),
  };
  return new Response(pageSource.html, { status, headers });
}

export function partResponse(name: string | undefined): Response {
  const part = pageSource?.parts.find(({ file }) => file === name);
  if (!part) throw new WorkspaceError("NOT_FOUND", "this release has no such part of the page; load the page again");
  const headers = {
    "Content-Type": "text/javascript; charset=utf-8",
    "Cache-Control": "private, max-age=31536000, immutable",
  };
  return new Response(part.text, { headers });
}
