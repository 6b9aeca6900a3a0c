import * as z from "zod";
import type { Access } from "../../core/src/access.ts";
import { json, type Route, readJson, readQuery, validate } from "../../core/src/route.ts";
import type { Origin } from "../../dofs/src/index.ts";
import { MAX_APPEND_BYTES } from "./append.ts";
import { ARCHIVE, BATCH, EVENT, OBJECT, OBJECT_QUERY, OBJECT_TYPE, QUERY } from "./arguments.ts";
import type { EventsApi, ObjectsApi, ObjectType, ValuesApi } from "./types.ts";
import { MAX_VALUE_BYTES } from "./values.ts";

const number = z.coerce.number();
const PARAMETERS = z
  .object({
    kind: z.string(),
    key: z.string(),
    scope: z.string(),
    object: z.string(),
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

export function eventRoutes(api: (origin: Origin, access: Access) => EventsApi): Route[] {
  return [
    {
      method: "GET",
      path: "/events",
      right: "read",
      readsQuery: true,
      async handle({ url, access }) {
        const query = validate(QUERY, readQuery(url, PARAMETERS), "the query");
        const nearest = query.before !== undefined && query.reverse === undefined;
        const page = await api({}, access).query(nearest ? { ...query, reverse: true } : query);
        if (nearest) page.events.reverse();
        return json(page);
      },
    },
    {
      method: "POST",
      path: "/events",
      right: "write",
      async handle({ request, origin, access }) {
        const body = await readJson(request, z.looseObject({}), MAX_APPEND_BYTES + ENVELOPE_BYTES);
        if (!("events" in body)) return json(await api(origin, access).append(validate(EVENT, body, "the event")));
        return json({ events: await api(origin, access).appendBatch(validate(BATCH, body, "the batch").events) });
      },
    },
    {
      method: "POST",
      path: "/events/archive",
      right: "write",
      handle: async ({ request, origin, access }) =>
        json(await api(origin, access).archive(await readJson(request, ARCHIVE))),
    },
  ];
}

const OBJECT_PARAMETERS = z.object({ type: z.string(), after: number, limit: number }).partial();

export function objectRoutes(api: (origin: Origin, access: Access) => ObjectsApi): Route[] {
  return [
    {
      method: "POST",
      path: "/objects",
      right: "write",
      handle: async ({ request, origin, access }) =>
        json(await api(origin, access).create(await readJson(request, OBJECT))),
    },
    {
      method: "GET",
      path: "/objects",
      right: "read",
      readsQuery: true,
      handle: async ({ url, access }) =>
        json(await api({}, access).list(validate(OBJECT_QUERY, readQuery(url, OBJECT_PARAMETERS), "the query"))),
    },
    {
      method: "GET",
      path: "/objects/:id",
      right: "read",
      handle: async ({ params: { id = "" }, access }) => json(await api({}, access).get(id)),
    },
    {
      method: "POST",
      path: "/object-types",
      right: "admin",
      async handle({ request, origin, access }) {
        const { type, version = 1, schema } = await readJson(request, OBJECT_TYPE);
        await api(origin, access).register({ type, version, schema } as ObjectType);
        return json({ type, version });
      },
    },
  ];
}

const VALUE = z.strictObject({ value: z.custom((value) => value !== undefined, "expected any JSON") });

export function valueRoutes(api: ValuesApi): Route[] {
  return [
    {
      method: "POST",
      path: "/values",
      right: "write",
      async handle({ request }) {
        const { value } = await readJson(request, VALUE, MAX_VALUE_BYTES + ENVELOPE_BYTES);
        return json(await api.put(value));
      },
    },
    {
      method: "GET",
      path: "/values/:hash",
      right: "read",
      handle: async ({ params: { hash = "" } }) => json(await api.get(hash)),
    },
  ];
}
