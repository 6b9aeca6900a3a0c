/** Holds the bodies of a request and of its response to the caller's time, whichever route they belong to. */
import type { Access } from "../../../core/src/access.ts";
import { errorCode } from "../../../core/src/errors.ts";
import { serverEvent } from "../../../core/src/server-events.ts";
import { WIRE_TYPE } from "../calls/wire.ts";

/** A reply this small has left before anyone could end its grant. */
const WHOLE_AT_ONCE_BYTES = 512 * 1024;

/** Without this, a request that was begun in time could be finished, and obeyed, long after a revocation. */
export function limitedRequest(request: Request, access: Access): Request {
  const { body } = request;
  if (!body || access.terms.length === 0) return request;
  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    // The lock is held only while reading, so the router can still discard the rest of a refused upload.
    const reader = (body as ReadableStream<Uint8Array>).getReader();
    const step = await reader.read().finally(() => reader.releaseLock());
    access.check();
    if (step.done) controller.close();
    else controller.enqueue(step.value);
  }
  return new Request(request, {
    body: new ReadableStream({ pull }, { highWaterMark: 0 }),
    duplex: "half",
  } as RequestInit);
}

export function limitedResponse(response: Response, access: Access): Response {
  const { body, headers } = response;
  if (!body || access.terms.length === 0) return response;
  if (Number(headers.get("Content-Length") ?? Infinity) <= WHOLE_AT_ONCE_BYTES) return response;
  const type = headers.get("Content-Type") ?? "";
  // A connection's call ends by itself, with an error that its caller can read.
  if (type.startsWith("application/json") || type === WIRE_TYPE) return response;
  const lastEvent = (error: Error) => serverEvent("error", { code: errorCode(error), message: error.message });
  return new Response(access.guard(body, type.startsWith("text/event-stream") ? lastEvent : undefined), response);
}
