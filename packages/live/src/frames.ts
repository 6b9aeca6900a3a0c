/** Answers a client's pull. A frame is built from the log when it is asked for, so nothing queues for a client. */
import * as z from "zod";
import type { Store } from "../../dofs/src/index.ts";
import { type LogReader, readable } from "./log-reader.ts";
import type { Projections } from "./projections.ts";
import type { Frame, Pull } from "./values.ts";

const CHANGES_PER_COMMIT = 100;
/** A waiting pull lives in its socket's attachment, which holds 2,048 bytes. */
const MAX_NAME_CHARACTERS = 1500;

const count = z.number().int().min(0);

export const PULL = z.object({
  identity: z.string().max(64).optional(),
  after: count.optional(),
  ack: z.string().max(64).optional(),
  tick: z.number().optional(),
  capacity: count.default(0),
  projections: z
    .array(z.string().regex(/^[\w.-]+$/, "not a projection's name"))
    .max(80)
    .refine((names) => names.join("").length <= MAX_NAME_CHARACTERS, "too many for one client")
    .default([]),
}) satisfies z.ZodType<Pull>;

export class Frames {
  constructor(
    private readonly store: Store,
    private readonly log: LogReader,
    private readonly projections: Projections,
  ) {}

  /** Undefined while there is nothing new. */
  async answer(pull: Pull): Promise<Frame | undefined> {
    const { log, projections } = this;
    if (pull.projections.includes("replicas")) projections.sampleReplicas();
    // Read both before any await, so that what happens while projections fold goes into the next frame.
    const { head } = log;
    const { tick } = projections;
    const { identity } = this.store;
    const after = pull.identity === identity && (pull.after ?? 0) <= head ? pull.after : undefined;
    const known = after === undefined ? undefined : pull.tick;

    const news: [string, Frame["projections"][string]][] = [];
    for (const name of new Set(pull.projections)) {
      const pushed = await projections.news(name, after ?? 0, known ?? Number.NEGATIVE_INFINITY);
      if (pushed !== undefined) news.push([name, pushed]);
    }
    if (known !== undefined && after === head && news.length === 0) return undefined;

    const tail = after === undefined || head - after > pull.capacity || log.archivedThrough({}) > after;
    const page = tail ? { rows: log.tail(pull.capacity, head), through: head } : log.page({}, after, head);
    const events = page.rows.map((row) => readable(row, CHANGES_PER_COMMIT));
    return { identity, seq: head, tick, events, through: page.through, tail, projections: Object.fromEntries(news) };
  }
}
