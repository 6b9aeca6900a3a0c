/** The shapes of what callers pass to `ws.events`, over RPC and HTTP too. */
import * as z from "zod";
import { EVENT_GROUP, printable } from "../../core/src/event-group.ts";

const MAX_BATCH = 1000;
const MAX_KEEP_LAST = 100_000;

/** The kinds that only the workspace appends. Any that it adds later start with `OWN_PREFIX`. */
const OWN_KINDS = new Set([
  "archive",
  "commit",
  "conflict",
  "conflict-withdrawn",
  "exec",
  "fork",
  "import",
  "memory",
  "restore",
  "snapshot",
  "snapshot-deleted",
  "task",
  "title",
  "undo",
]);
const OWN_PREFIX = "dws.";

const kind = printable(128);
const key = printable(1024);
const count = z.int().min(0);

export const EVENT = z.strictObject({
  kind: kind.refine((name) => !OWN_KINDS.has(name) && !name.startsWith(OWN_PREFIX), {
    error: ({ input }) => `only the workspace appends ${JSON.stringify(input)} events; choose another kind`,
  }),
  key: key.optional(),
  ...EVENT_GROUP.shape,
  version: count.optional(),
  data: z.unknown().optional(),
});
export const BATCH = z.strictObject({ events: z.array(EVENT).max(MAX_BATCH) });

export const FILTER = z
  .strictObject({
    kind,
    key,
    ...EVENT_GROUP.shape,
    version: count,
    exec: z.string(),
    label: z.string(),
    after: count,
    before: count,
    since: z.number(),
    until: z.number(),
  })
  .partial();
export const QUERY = FILTER.extend({ reverse: z.boolean().optional(), limit: z.int().min(1).max(1000).optional() });

const thinning = { kind, ...EVENT_GROUP.shape, keepLast: count.max(MAX_KEEP_LAST), everyMs: z.int().min(1) };

export const ARCHIVE = z
  .strictObject({ ...thinning, key, before: count, until: z.number() })
  .partial()
  .refine(
    ({ before, until, keepLast }) => (before ?? until ?? keepLast) !== undefined,
    "say which events are old, with before, until or keepLast",
  );

export const RETENTION = z.array(
  z
    .strictObject({ ...thinning, maxAgeMs: count })
    .partial()
    .refine(({ maxAgeMs, keepLast }) => (maxAgeMs ?? keepLast) !== undefined, "a rule needs maxAgeMs or keepLast"),
);

const type = printable(128);
const isObject = (value: unknown): boolean => Object(value) === value && !Array.isArray(value);

export const OBJECT_TYPE = z.strictObject({
  type,
  version: count.optional(),
  schema: z.custom<object>(isObject, "expected a JSON Schema, or a Standard Schema such as zod's"),
});
export const OBJECT = z.strictObject({
  type,
  externalId: key.optional(),
  version: count.optional(),
  data: z.unknown().optional(),
});
export const OBJECT_QUERY = z.strictObject({ type, after: count, limit: z.int().min(1).max(1000) }).partial();
