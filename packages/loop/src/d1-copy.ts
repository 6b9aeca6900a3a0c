/** A watcher that copies events and objects to a D1 database, which many workspaces may share. */
import * as z from "zod";
import { printable } from "../../core/src/event-group.ts";
import { callback, checkOptions } from "../../core/src/options.ts";
import type {
  EventsWake,
  LiveEvent,
  ObjectPage,
  WatcherDefinition,
  WorkspaceObject,
} from "../../workspace/src/index.ts";

/** What is used of a D1 binding. */
export interface D1Like<Statement> {
  prepare(query: string): { bind(...values: unknown[]): Statement };
  batch(statements: Statement[]): Promise<unknown>;
}

export interface D1CopyOptions<Statement> {
  database: D1Like<Statement>;
  /** This workspace's name in the database. No other may have it. */
  workspace: string;
  /** The kinds of event to copy. */
  kinds?: readonly string[];
  /** Only the events for which this is true. */
  when?(event: LiveEvent): boolean;
  /** The types of object to copy, or true for all. */
  objects?: true | readonly string[];
  /** The watcher's name, "d1" by default. Under a new name it copies from the start again. */
  name?: string;
}

const OPTIONS = z
  .strictObject({
    database: z.custom((value) => typeof Object(value).batch === "function", "expected a D1 binding"),
    workspace: printable(256),
    kinds: z.array(z.string()).optional(),
    when: callback.optional(),
    objects: z.union([z.literal(true), z.array(z.string())]).optional(),
    name: z.string().optional(),
  })
  .refine(({ kinds = [], objects }) => kinds.length > 0 || objects, "say what to copy, with kinds or objects");

const CREATED = "dws.object";
/** D1 takes 2,000,000 bytes in a string or a row, and 100 parameters. So many rows travel as one JSON parameter. */
const PARAMETER_BYTES = 1_600_000;
const MAX_DATA_BYTES = 1_500_000;

// A workspace that is destroyed and used again counts from 1 again, so `time` is part of an event's key.
const SCHEMA = [
  `CREATE TABLE IF NOT EXISTS workspace_events (
    workspace TEXT NOT NULL, seq INTEGER NOT NULL, time INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT, version INTEGER,
    scope TEXT, object TEXT, actor TEXT, label TEXT, exec TEXT, data TEXT, PRIMARY KEY (workspace, seq, time))`,
  `CREATE TABLE IF NOT EXISTS workspace_objects (
    workspace TEXT NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL, external_id TEXT, version INTEGER, data TEXT,
    PRIMARY KEY (workspace, id))`,
  `CREATE TABLE IF NOT EXISTS workspace_gaps (
    workspace TEXT NOT NULL, after INTEGER NOT NULL, through INTEGER NOT NULL, PRIMARY KEY (workspace, after, through))`,
];

/** A row that is there already is left alone, so a batch may be sent any number of times. */
function insertInto(table: string, columns: string[]): string {
  const fields = columns.map((column, i) => `value ${column === "data" ? "->" : "->>"} ${i}`);
  return `INSERT OR IGNORE INTO ${table} (workspace, ${columns.join(", ")}) SELECT ?, ${fields.join(", ")} FROM json_each(?)`;
}

const EVENT_FIELDS = ["seq", "time", "kind", "key", "version", "scope", "object", "actor", "label", "exec"] as const;
const INSERT_EVENTS = insertInto("workspace_events", [...EVENT_FIELDS, "data"]);
const INSERT_OBJECTS = insertInto("workspace_objects", ["id", "type", "external_id", "version", "data"]);
const INSERT_GAPS = insertInto("workspace_gaps", ["after", "through"]);

const bytesOf = (value: unknown): number => new TextEncoder().encode(JSON.stringify(value)).length;

/** A row that ends before its `data` leaves that NULL. */
const eventRow = (event: LiveEvent): unknown[] => [
  ...EVENT_FIELDS.map((field) => event[field]),
  ...(bytesOf(event.data) > MAX_DATA_BYTES ? [] : [event.data]),
];
const objectRow = ({ id, type, externalId, version, data }: WorkspaceObject): unknown[] => [
  ...[id, type, externalId, version],
  ...(data === undefined ? [] : [data]),
];

function* parameters(rows: unknown[][]): Generator<string> {
  let [from, bytes] = [0, 0];
  for (const [at, row] of rows.entries()) {
    const size = bytesOf(row) + 1;
    if (bytes + size > PARAMETER_BYTES && at > from) {
      yield JSON.stringify(rows.slice(from, at));
      [from, bytes] = [at, 0];
    }
    bytes += size;
  }
  if (from < rows.length) yield JSON.stringify(rows.slice(from));
}

export function copyToD1<Statement>(options: D1CopyOptions<Statement>): WatcherDefinition {
  checkOptions("copyToD1", OPTIONS, options);
  const { database, workspace, kinds = [], objects = [], name = "d1" } = options;
  const wantsObjects = objects === true || objects.length > 0;
  const isWanted = ({ type }: WorkspaceObject): boolean => objects === true || objects.includes(type);
  const copiesEvent = (event: LiveEvent): boolean =>
    kinds.includes(event.kind) && (!options.when || options.when(event));
  const copiesObject = ({ kind, data }: LiveEvent): boolean => kind === CREATED && isWanted(data as WorkspaceObject);
  const inserts = (query: string, rows: unknown[][]): Statement[] =>
    Array.from(parameters(rows), (json) => database.prepare(query).bind(workspace, json));
  let hasTables = false;

  async function write(statements: Statement[]): Promise<void> {
    const schema = hasTables ? [] : SCHEMA.map((query) => database.prepare(query).bind());
    // The failure may be that the tables are gone.
    hasTables = false;
    if (schema.length + statements.length > 0) await database.batch([...schema, ...statements]);
    hasTables = true;
  }

  /** Objects outlast the events of their creation, so those that a gap hides can still be copied. */
  async function copyMissedObjects(wake: EventsWake, from: number, through: number): Promise<void> {
    for (let after: number | undefined = from; after !== undefined && after < through; ) {
      const page: ObjectPage = await wake.workspace.objects.list({ after, limit: 1000 });
      await write(inserts(INSERT_OBJECTS, page.objects.filter(isWanted).map(objectRow)));
      after = page.next;
    }
  }

  async function handle(wake: EventsWake): Promise<void> {
    const { events, missed } = wake;
    if (missed && wantsObjects) await copyMissedObjects(wake, missed.after, missed.through);
    await write([
      ...inserts(INSERT_EVENTS, events.filter(copiesEvent).map(eventRow)),
      ...inserts(
        INSERT_OBJECTS,
        events.filter(copiesObject).map(({ data }) => objectRow(data as WorkspaceObject)),
      ),
      ...inserts(INSERT_GAPS, missed && kinds.length > 0 ? [[missed.after, missed.through]] : []),
    ]);
  }

  const watched = [...new Set([...kinds, ...(wantsObjects ? [CREATED] : [])])];
  return {
    name,
    kinds: watched,
    after: 0,
    when: (event: LiveEvent) => copiesEvent(event) || copiesObject(event),
    handle,
  };
}
