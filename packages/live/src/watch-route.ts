/** `fs.watch` as server-sent events. The log is read only as fast as the client takes them. */

import * as z from "zod";
import { errorCode } from "../../core/src/errors.ts";
import { type Route, readQuery } from "../../core/src/route.ts";
import { EVENT_STREAM_HEADERS, serverEvent } from "../../core/src/server-events.ts";
import type { PartHost } from "../../exec/src/part.ts";
import { streamOf } from "../../exec/src/shell/handle.ts";
import type { WatchEvent, Watcher } from "../../vfs/src/types.ts";
import { describeFailure } from "./definitions.ts";

const KEEP_ALIVE_MS = 15_000;

const seq = z.coerce.number().int().min(0);
const QUERY = z.object({ path: z.string().optional(), after: seq.optional(), recursive: z.stringbool().optional() });

async function* messages(watcher: Watcher): AsyncGenerator<Uint8Array> {
  const position = (): Uint8Array => serverEvent("cursor", { seq: watcher.cursor }, watcher.cursor);
  let pending: Promise<IteratorResult<WatchEvent>> | undefined;
  try {
    yield position();
    for (;;) {
      const next = pending ?? watcher.next();
      const result = await new Promise<IteratorResult<WatchEvent> | Uint8Array>((resolve, reject) => {
        // Read the position inside the timer's callback, when no change can have been found but not yet sent.
        const timer = setTimeout(() => resolve(position()), KEEP_ALIVE_MS);
        next.finally(() => clearTimeout(timer)).then(resolve, reject);
      });
      pending = result instanceof Uint8Array ? next : undefined;
      if (result instanceof Uint8Array) yield result;
      else if (result.done) return;
      else yield serverEvent("change", result.value, result.value.seq);
    }
  } catch (error) {
    yield serverEvent("error", { code: errorCode(error) ?? "INTERNAL", message: describeFailure(error) });
  } finally {
    watcher.close();
  }
}

export function watchRoute({ view }: PartHost): Route {
  return {
    method: "GET",
    path: "/watch",
    right: "read",
    narrows: true,
    readsQuery: true,
    handle({ request, url, access }) {
      const { path, after, recursive } = readQuery(url, QUERY);
      const resumed = seq.safeParse(request.headers.get("last-event-id") ?? undefined).data;
      const watcher = view({}, access).fs.watch(path, { after: resumed ?? after, recursive });
      return new Response(
        streamOf(() => messages(watcher)),
        { headers: EVENT_STREAM_HEADERS },
      );
    },
  };
}
