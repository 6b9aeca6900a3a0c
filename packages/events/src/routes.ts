import * as z from "zod";
import { json, type Route, readJson, readQuery, validate } from "../../core/src/route.ts";
import type { Origin } from "../../dofs/src/index.ts";
import { MAX_APPEND_BYTES } from "./append.ts";
import { ARCHIVE, BATCH, EVENT, QUERY } from "./arguments.ts";
import type { EventsApi } from "./types.ts";

const number = z.coerce.number();
const PARAMETERS = z
  .object({
    kind: z.string(),
    key: z.string(),
    exec: z.string(),
    label: z.string(),
    version: number,
    after: number,
    before: number,
    since: number,
    until: number,
    limit: number,
    reverse: z.stringbool(),
  })
  .partial();
/** The kinds, keys and punctuation around a full batch's data. */
const ENVELOPE_BYTES = 2 * 1024 * 1024;

export function eventRoutes(api: (origin: Origin) => EventsApi): Route[] {
  return [
    {
      method: "GET",
      path: "/events",
      right: "read",
      readsQuery: true,
      async handle({ url }) {
        const query = validate(QUERY, readQuery(url, PARAMETERS), "the query");
        const nearest = query.before !== undefined && query.reverse === undefined;
        const page = await api({}).query(nearest ? { ...query, reverse: true } : query);
        if (nearest) page.events.reverse();
        return json(page);
      },
    },
    {
      method: "POST",
      path: "/events",
      right: "write",
      async handle({ request, origin }) {
        const body = await readJson(request, z.looseObject({}), MAX_APPEND_BYTES + ENVELOPE_BYTES);
        if (!("events" in body)) return json(await api(origin).append(validate(EVENT, body, "the event")));
        return json({ events: await api(origin).appendBatch(validate(BATCH, body, "the batch").events) });
      },
    },
    {
      method: "POST",
      path: "/events/archive",
      right: "write",
      handle: async ({ request, origin }) => json(await api(origin).archive(await readJson(request, ARCHIVE))),
    },
  ];
}
