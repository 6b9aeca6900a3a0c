/** The event log's public API. docs/events.md explains it. */

export interface EventInput {
  /** Not one of the workspace's own kinds, such as "commit" or "exec". */
  kind: string;
  /** What the event is about, such as an id. */
  key?: string;
  /** Of the data's shape. 1 by default. */
  version?: number;
  /** Any JSON. `null` by default. */
  data?: unknown;
}

export interface EventReceipt {
  seq: number;
  /** Milliseconds since 1970. */
  time: number;
}

export interface WorkspaceEvent<Data = unknown> extends EventReceipt {
  kind: string;
  key?: string;
  version?: number;
  actor?: string;
  label?: string;
  exec?: string;
  data: Data;
}

export interface EventFilter {
  kind?: string;
  key?: string;
  version?: number;
  exec?: string;
  label?: string;
  /** Sequence numbers, both exclusive. */
  after?: number;
  before?: number;
  /** Milliseconds since 1970. `since` is inclusive and `until` is not. */
  since?: number;
  until?: number;
}

export interface EventQuery extends EventFilter {
  /** The latest first. */
  reverse?: boolean;
  /** 100 by default, and at most 1,000. */
  limit?: number;
}

export interface EventPage<Data = unknown> {
  /** May be short, but is empty only if nothing more matches. */
  events: WorkspaceEvent<Data>[];
  /** The `after`, or in reverse the `before`, of the next page. Absent once the log is read to its end. */
  next?: number;
  /** The highest sequence number of the queried kind, or of any, that was archived. Absent if none was. */
  archivedThrough?: number;
}

/** Which events to drop. It needs `before`, `until` or `keepLast`, and drops what all that are given allow. */
export interface EventArchiveOptions extends Pick<EventFilter, "kind" | "key" | "before" | "until"> {
  /** Spares this many of the latest events that match. */
  keepLast?: number;
  /** Downsamples: of each kind and key, the last event in each period of this many milliseconds stays. */
  everyMs?: number;
}

/** Needs `maxAgeMs` or `keepLast`. With both, an event goes once it is past both. */
export interface EventRetentionRule extends Pick<EventArchiveOptions, "kind" | "keepLast" | "everyMs"> {
  maxAgeMs?: number;
}

export interface EventsApi {
  append(event: EventInput): Promise<EventReceipt>;
  /** Appends all of them in order, with nothing in between, or none. */
  appendBatch(events: EventInput[]): Promise<EventReceipt[]>;
  /** Fails with CURSOR_EXPIRED if the event that `after` names was archived, and later ones too. */
  query<Data = unknown>(query?: EventQuery): Promise<EventPage<Data>>;
  latest<Data = unknown>(filter?: EventFilter): Promise<WorkspaceEvent<Data> | undefined>;
  /** Drops old events for good. */
  archive(options: EventArchiveOptions): Promise<{ archived: number }>;
}

interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type SchemaResult =
  { readonly value: unknown; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** A Standard Schema, as zod, Valibot and ArkType make. */
export interface EventSchema {
  readonly "~standard": { readonly validate: (value: unknown) => SchemaResult | Promise<SchemaResult> };
}

export interface EventsOptions {
  events?: {
    /** By kind, then by version. A kind that is listed takes only the versions that are. */
    schemas?: Record<string, Record<number, EventSchema>>;
    retention?: EventRetentionRule[];
  };
}
