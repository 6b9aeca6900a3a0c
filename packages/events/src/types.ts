/** The event log's public API. docs/reference/events.md explains it. */

/** The events of one scope, or about one object, are read without reading the others. */
export interface EventGroup {
  /** Any name, such as a conversation's. */
  scope?: string;
  /** The id of an object. */
  object?: string;
}

export interface EventInput extends EventGroup {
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

export interface WorkspaceEvent<Data = unknown> extends EventReceipt, EventGroup {
  kind: string;
  key?: string;
  version?: number;
  actor?: string;
  label?: string;
  exec?: string;
  data: Data;
}

export interface EventFilter extends EventGroup {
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
export interface EventArchiveOptions extends EventGroup, Pick<EventFilter, "kind" | "key" | "before" | "until"> {
  /** Spares this many of the latest events that match. */
  keepLast?: number;
  /** Downsamples: of each kind, key, scope and object, the last event in each period of this many milliseconds stays. */
  everyMs?: number;
}

/** Needs `maxAgeMs` or `keepLast`. With both, an event goes once it is past both. */
export interface EventRetentionRule extends EventGroup, Pick<EventArchiveOptions, "kind" | "keepLast" | "everyMs"> {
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
  /** Registered each time the workspace opens, and not stored. */
  objectTypes?: readonly ObjectType[];
}

export interface ObjectType {
  type: string;
  /** 1 by default. */
  version?: number;
  /** A Standard Schema, or a JSON Schema. */
  schema: EventSchema | Record<string, unknown>;
}

export interface ObjectInput {
  type: string;
  /** Your own id for it. The same type and external id always give the same object, as it was first created. */
  externalId?: string;
  /** The type's latest by default. */
  version?: number;
  /** Any JSON, or what the type's schema allows. */
  data?: unknown;
}

export interface WorkspaceObject<Data = unknown> {
  id: string;
  type: string;
  externalId?: string;
  /** Absent if none was given and the type was not registered. */
  version?: number;
  data?: Data;
}

export interface ObjectPage<Data = unknown> {
  /** In the order of their creation. */
  objects: WorkspaceObject<Data>[];
  /** The `after` of the next page. Absent on the last. */
  next?: number;
}

export interface ObjectsApi {
  /** A JSON Schema is stored. A Standard Schema is code, so register it each time the workspace opens. */
  register(type: ObjectType): Promise<void>;
  create<Data = unknown>(object: ObjectInput): Promise<WorkspaceObject<Data>>;
  /** Fails with NOT_FOUND. */
  get<Data = unknown>(id: string): Promise<WorkspaceObject<Data>>;
  list<Data = unknown>(query?: { type?: string; after?: number; limit?: number }): Promise<ObjectPage<Data>>;
}

export interface ValuesApi {
  /** Stores JSON. It stays for an hour, and for as long as an event has its hash in its key or its data. */
  put(value: unknown): Promise<{ hash: string }>;
  /** Fails with NOT_FOUND. */
  get<Value = unknown>(hash: string): Promise<{ value: Value }>;
}
