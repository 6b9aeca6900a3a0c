/** Checks users' events and appends them. */

import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { isLarge, type LargeData } from "../../core/src/large-data.ts";
import { checkNesting } from "../../core/src/options.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { Objects } from "./objects.ts";
import { conform, isStandardSchema, jsonOf } from "./schemas.ts";
import type { EventInput, EventReceipt, EventSchema } from "./types.ts";
import type { Values } from "./values.ts";

/** The limit on the JSON of one call's events, since all of it is in memory at once. */
export const MAX_APPEND_BYTES = 8 * 1024 * 1024;
/** Roughly the largest reference that the log stores in place of large data. */
const REFERENCE_BYTES = 2048;

type Versioned = EventInput & { version: number };

const dataOf = (kind: string): string => `the data of a ${JSON.stringify(kind)} event`;

export class Appender {
  private readonly schemas: Map<string, Record<number, EventSchema>>;
  /** Calls take turns, so that events keep the order of the calls even if nobody awaits them. */
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly core: Core,
    private readonly large: LargeData,
    private readonly objects: Objects,
    private readonly values: Values,
    schemas: Record<string, Record<number, EventSchema>> = {},
  ) {
    this.schemas = new Map(Object.entries(schemas));
    for (const [kind, versions] of this.schemas) {
      if (Object.values(versions).every(isStandardSchema)) continue;
      throw new WorkspaceError("EINVAL", `events.schemas.${kind} must map versions to schemas, as in { 1: schema }`);
    }
  }

  append(events: Versioned[], origin: Origin): Promise<EventReceipt[]> {
    const work = () => this.write(events, origin);
    const result = this.turn.then(work, work);
    this.turn = result;
    return result;
  }

  private async write(events: Versioned[], origin: Origin): Promise<EventReceipt[]> {
    const { store, chunks, closed, secrets } = this.core;
    closed.throwIfAborted();
    // Refuse in a half-copied fork: retrying the fork would erase these events.
    store.checkWhole();
    for (const id of new Set(events.map(({ object }) => object))) if (id !== undefined) this.objects.get(id);
    const encoded: [Versioned, Uint8Array][] = [];
    const texts: string[] = [];
    let bytes = 0;
    for (const given of events) {
      const event = given.key ? { ...given, key: secrets.mask(given.key) } : given;
      const text = secrets.maskJson(jsonOf(dataOf(event.kind), await this.validated(event)));
      const json = new TextEncoder().encode(text);
      texts.push(`${event.key} ${text}`);
      encoded.push([event, json]);
      bytes += json.length;
      if (bytes > MAX_APPEND_BYTES) {
        throw new WorkspaceError("E2BIG", `one call appends at most ${MAX_APPEND_BYTES} bytes; put more in a file`);
      }
    }
    // Count only the reference for large data. Its chunks are checked as they are stored, perhaps in a bucket.
    const logged = encoded.reduce((sum, [, json]) => sum + (isLarge(json) ? REFERENCE_BYTES : json.length), 0);
    const named = texts.map((text) => this.values.chunksNamedIn(text));
    const pin = chunks.pin(named.flat());
    try {
      await chunks.makeRoom(logged);
      closed.throwIfAborted();
      if (logged > store.freeBytes) throw new WorkspaceError("ENOSPC", "no space left in the workspace for events");
      const packed: Required<Pick<Versioned, "kind" | "data">>[] = [];
      for (const [event, json] of encoded) packed.push({ ...event, data: await this.large.pack(json, pin) });
      closed.throwIfAborted();
      return store.sql.transaction(() => {
        const first = store.events.head().seq + 1;
        for (const [i, event] of packed.entries()) {
          const seq = store.events.append({ ...origin, ...event });
          this.large.hold(seq, event.data, named[i] ?? []);
        }
        return store.sql
          .query<EventReceipt>("SELECT seq, time FROM dws_events WHERE seq >= ? ORDER BY seq", first)
          .map(({ seq, time }) => ({ seq, time }));
      });
    } catch (error) {
      if (pin.hashes.size > 0 && !closed.aborted) store.garbage.raise();
      throw error;
    } finally {
      pin.release();
    }
  }

  private async validated({ kind, version, data }: Versioned): Promise<unknown> {
    checkNesting(data, dataOf(kind));
    const versions = this.schemas.get(kind);
    if (!versions) return data;
    const schema = versions[version];
    const what = `version ${version} of ${JSON.stringify(kind)}`;
    if (!schema) {
      throw new WorkspaceError("EINVAL", `${what} has no schema; its versions are ${Object.keys(versions).join(", ")}`);
    }
    return conform(schema, data, `the data for ${what}`);
  }
}
