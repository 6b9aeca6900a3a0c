import { WorkspaceError } from "./errors.ts";

const READ_BYTES = 256 * 1024;

/**
 * A request's body. Each piece lasts until the next is asked for. It never cancels the body, since the router reads the
 * rest of a refused upload so that the client gets to see the refusal.
 */
export async function* piecesIn({ body }: Request): AsyncGenerator<Uint8Array> {
  if (!body) return;
  let reader: ReadableStreamBYOBReader;
  try {
    // workerd hands a default reader a few kilobytes at a time, but fills the buffer of a reader that brings one.
    reader = body.getReader({ mode: "byob" });
  } catch {
    // It is a stream of the caller's own making, not one of bytes from the network.
    return yield* body.values({ preventCancel: true });
  }
  try {
    for (let buffer = new ArrayBuffer(READ_BYTES); ; ) {
      const view = new Uint8Array(buffer);
      const { done, value } = await (reader.readAtLeast?.(view.length, view) ?? reader.read(view));
      if (value?.length) yield value;
      if (done) return;
      buffer = value.buffer;
    }
  } catch (cause) {
    throw new WorkspaceError("BAD_REQUEST", "the upload broke off, so nothing was written", { cause });
  } finally {
    reader.releaseLock();
  }
}
