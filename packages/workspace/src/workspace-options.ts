/** What a workspace is made with. */

import * as z from "zod";
import type { CoreOptions } from "../../core/src/core.ts";
import { callback } from "../../core/src/options.ts";
import { REDACT } from "../../core/src/secrets.ts";
import { RETENTION } from "../../events/src/arguments.ts";
import type { EventsOptions } from "../../events/src/types.ts";
import type { Backend } from "../../exec/src/backend.ts";
import { NETWORK, type NetworkOptions } from "../../exec/src/network/policy.ts";
import type { Extension } from "../../exec/src/part.ts";
import type { HistoryOptions } from "../../history/src/types.ts";
import type { LiveOptions } from "../../live/src/types.ts";
import { ORIGINS } from "./http/cors.ts";

export interface WorkspaceOptions extends CoreOptions, HistoryOptions, EventsOptions, LiveOptions {
  /** Where commands run. The first is the default. */
  backends?: Backend[];
  extensions?: Extension[];
  /** The origins whose pages may call with a bearer token, such as "https://app.example.com". */
  cors?: string[];
  /** The URLs that commands may reach, on every backend, and the credentials that are added on the way out. */
  network?: NetworkOptions;
}

type Fields<Options> = Record<keyof NonNullable<Options>, z.ZodType>;

/** Bindings and backends are instances of many classes, so nothing looks inside them. */
const instance = (what: string) => z.custom((value) => Object(value) === value, `expected ${what}`);
/** The part that reads it refuses a wrong value, with a message of its own. */
const checkedLater = z.unknown().optional();

export const WORKSPACE_OPTIONS = z.strictObject({
  storage: checkedLater,
  ctx: instance("the Durable Object's ctx").nullish(),
  backends: z.array(instance("a backend")).nullish(),
  token: z.string().nullish(),
  maxBytes: checkedLater,
  sharedMemoryBytes: checkedLater,
  namespace: instance("a Durable Object namespace").nullish(),
  name: z.string().min(1).nullish(),
  beforeFork: callback.nullish(),
  cookieMayFork: callback.nullish(),
  cors: ORIGINS.nullish(),
  network: NETWORK,
  redact: REDACT.nullish(),
  bucket: instance("an R2 bucket").nullish(),
  prefix: z.string().nullish(),
  checkpoints: z
    .strictObject({ keep: checkedLater, maxAgeMs: checkedLater } satisfies Fields<HistoryOptions["checkpoints"]>)
    .nullish(),
  events: z
    .strictObject({
      schemas: z.record(z.string(), z.unknown()).optional(),
      retention: RETENTION.nullish(),
    } satisfies Fields<EventsOptions["events"]>)
    .nullish(),
  objectTypes: z.array(checkedLater).nullish(),
  projections: z.array(checkedLater).nullish(),
  watchers: z.array(checkedLater).nullish(),
  extensions: z.array(callback).nullish(),
} satisfies Fields<WorkspaceOptions>);
