import { WorkspaceError } from "../../../core/src/errors.ts";
import { pageSource } from "./page-source.ts";

/** The page holds no data, so the same document signs a browser in under a 401. */
export function pageResponse(status: 200 | 401): Response {
  if (!pageSource) throw new WorkspaceError("ENOTSUP", "the inspector page is only in the built package");
  const policy = [
    "default-src 'none'",
    `script-src '${pageSource.scriptHash}'`,
    `style-src '${pageSource.styleHash}'`,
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
