/** A file's bytes as a response, with ranges and conditions as in RFC 9110. */

import type { Core } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { type Inode, PERMISSION_BITS, timeToMs } from "../../../dofs/src/index.ts";
import { contentOf, readStream, type Span } from "../../../vfs/src/bytes-out.ts";
import { checkEtag } from "../../../vfs/src/edit.ts";
import { errorResponse } from "./router.ts";

/** The tags of an `If-Match` or `If-None-Match`. A proxy that compresses marks ours as weak, so that is ignored. */
export function tagsIn(header: string | null): string[] | undefined {
  return header?.split(",").map((tag) => tag.trim().replace(/^(?:W\/)?"(.*)"$/, "$1"));
}

/** Undefined for the whole file, which is also the answer to several ranges or to a malformed one. */
function requestedSpan(header: string | null, size: number): Span | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(header ?? "") ?? [];
  if (!first) return last ? { start: Math.max(0, size - Number(last)), stop: size } : undefined;
  if (last && Number(last) < Number(first)) return undefined;
  return { start: Number(first), stop: last ? Math.min(Number(last) + 1, size) : size };
}

export function download({ store, chunks, runtime }: Core, request: Request, node: Inode): Response {
  const content = contentOf(node);
  const etag = store.tagOf(node);
  const tags = (name: string): string[] | undefined => tagsIn(request.headers.get(name));
  const headers = new Headers({
    ETag: `"${etag}"`,
    "Accept-Ranges": "bytes",
    "Cache-Control": "private, no-cache, no-transform",
    // A stored page or SVG must never run on the origin that holds the token.
    "Content-Type": "application/octet-stream",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Last-Modified": new Date(timeToMs(node.mtime)).toUTCString(),
    "X-File-Type": "file",
    "X-File-Mode": (node.mode & PERMISSION_BITS).toString(8),
    "X-File-Mtime": String(timeToMs(node.mtime)),
  });
  if (!tags("If-Match")?.includes(etag)) checkEtag(store, node, tags("If-Match")?.[0]);
  if (tags("If-None-Match")?.some((tag) => tag === etag || tag === "*")) {
    return new Response(null, { status: 304, headers });
  }

  const unchanged = tags("If-Range")?.includes(etag) ?? true;
  const range = unchanged ? requestedSpan(request.headers.get("Range"), content.size) : undefined;
  if (range && range.start >= range.stop) {
    const error = new WorkspaceError("ERANGE", `the range is outside the file's ${content.size} bytes`);
    return errorResponse(error, { "Content-Range": `bytes */${content.size}` });
  }
  if (range) headers.set("Content-Range", `bytes ${range.start}-${range.stop - 1}/${content.size}`);
  const span = range ?? { start: 0, stop: content.size };
  const length = span.stop - span.start;
  headers.set("Content-Length", String(length));
  const init = { status: range ? 206 : 200, headers };
  if (request.method === "HEAD") return new Response(null, init);
  const body = readStream(chunks, content, span);
  return new Response(runtime.withLength?.(body, length) ?? body, init);
}
