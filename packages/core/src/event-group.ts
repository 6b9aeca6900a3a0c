/** How callers name a scope or an object, for events, projections and watchers alike. */
import * as z from "zod";

/** SQLite would store a lone surrogate as another character, and a query would then miss the row. */
export const printable = (max: number) =>
  z
    .string()
    .min(1)
    .max(max)
    .regex(/^[^\p{Cc}\p{Cs}]*$/u, "must be printable text");

export const EVENT_GROUP = z.strictObject({ scope: printable(256).optional(), object: printable(256).optional() });
