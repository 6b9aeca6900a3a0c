import * as z from "zod";
import type { Access } from "../../core/src/access.ts";
import { errorCode } from "../../core/src/errors.ts";
import { json, type Route, type RouteCall, readJson, readQuery } from "../../core/src/route.ts";
import { EVENT_STREAM_HEADERS, serverEvent, wantsEvents } from "../../core/src/server-events.ts";
import type { Origin } from "../../dofs/src/index.ts";
import { toPoint, toWork } from "../../vfs/src/point.ts";
import { GC, MERGE_BODY, RESTORE, UNDO } from "./arguments.ts";
import type { HistoryApi } from "./types.ts";

const text = z.string().optional();
const count = z.coerce.number().optional();
const flag = z.stringbool().optional();
const point = z.union([z.string(), z.record(z.string(), z.unknown())], "expected a snapshot's name or another point");

const NAMED = z.strictObject({ name: z.string(), at: point.default("now") });
const PAGE = z.object({ after: text, limit: count });
const LIMIT = z.object({ limit: count });
const LOG = z.object({ before: count, limit: count });
const DIFF = z.object({
  from: text,
  to: text,
  exec: text,
  label: text,
  own: flag,
  path: text,
  exclude: z.array(z.string()).optional(),
  gitignore: flag,
  patch: flag,
  limit: count,
  cursor: text,
});
/** The routes that keep to a grant's paths. */
const NARROWING = ["/diff", "/restore", "/undo"];
const RESTORE_TO = RESTORE.extend({ to: point });

const MERGING = ["merge", "admin"] as const;

/** A client that leaves does not stop the work. */
function progressEvents(work: (onProgress: (progress: object) => void) => Promise<object>): Response {
  let listening = true;
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      const send = (event: string, data: unknown): void => {
        if (listening) controller.enqueue(serverEvent(event, data));
      };
      work((progress) => send("progress", progress))
        .then(
          (result) => send("result", result),
          (error: Error) => send("error", { code: errorCode(error) ?? "INTERNAL", message: error.message }),
        )
        .finally(() => listening && controller.close());
    },
    cancel() {
      listening = false;
    },
  });
  return new Response(body, { headers: EVENT_STREAM_HEADERS });
}

export function historyRoutes(apiFor: (origin: Origin, access: Access) => HistoryApi): Route[] {
  const route = (
    method: Route["method"],
    path: string,
    right: Route["right"],
    work: (history: HistoryApi, call: RouteCall) => Promise<unknown>,
  ): Route => ({
    method,
    path,
    right,
    ...(NARROWING.includes(path) && { narrows: true }),
    async handle(call) {
      const result = await work(apiFor(call.origin, call.access), call);
      return result instanceof Response ? result : json(result);
    },
  });
  const query = <T>(
    path: string,
    schema: Parameters<typeof readQuery<T>>[1],
    work: (history: HistoryApi, options: T) => Promise<unknown>,
  ): Route => ({
    ...route("GET", path, "read", (history, { url }) => work(history, readQuery(url, schema))),
    readsQuery: true,
  });

  return [
    query("/snapshots", PAGE, async (history, page) => ({ snapshots: await history.list(page) })),
    route("POST", "/snapshots", "write", async (history, { request }) => {
      const { name, at } = await readJson(request, NAMED);
      const { rev, behind } = await history.snapshot(name, { at: toPoint(at) });
      return { name, rev, behind };
    }),
    route("DELETE", "/snapshots/:name", "write", async (history, { params: { name = "" } }) => {
      await history.delete(name);
      return { deleted: name };
    }),
    query("/checkpoints", LIMIT, async (history, page) => ({ checkpoints: await history.checkpoints(page) })),
    query("/log", LOG, async (history, page) => ({ entries: await history.log(page) })),
    query("/diff", DIFF, (history, options) => history.diff(options)),
    route("POST", "/restore", "write", async (history, { request }) => {
      const { to, ...options } = await readJson(request, RESTORE_TO);
      return history.restore(toPoint(to), options);
    }),
    route("POST", "/undo", "write", async (history, { request }) => {
      const { exec, label, ...options } = await readJson(request, UNDO);
      const work = exec === undefined && label === undefined ? {} : toWork({ exec, label });
      return history.undo({ ...work, ...options });
    }),
    route("POST", "/fork", "admin", async (history, { request }) => {
      const { name, at: given } = await readJson(request, NAMED);
      const at = toPoint(given);
      if (!wantsEvents(request)) return history.fork(name, { at });
      return progressEvents((onProgress) => history.fork(name, { at, onProgress }));
    }),
    { ...query("/forks", PAGE, (history, page) => history.forks(page)), right: MERGING },
    route("DELETE", "/forks/:name", "admin", async (history, { params: { name = "" } }) => {
      await history.detach(name);
      return { detached: name };
    }),
    route("POST", "/merge", MERGING, async (history, { request }) => {
      const options = await readJson(request, MERGE_BODY);
      if (!wantsEvents(request)) return history.merge(options);
      return progressEvents((onProgress) => history.merge({ ...options, onProgress }));
    }),
    route("POST", "/gc", "admin", async (history, { request }) => history.gc(await readJson(request, GC))),
    route("GET", "/fsck", "read", (history) => history.fsck()),
  ];
}
