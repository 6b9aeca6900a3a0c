import type { EventGroup } from "../../dofs/src/index.ts";
import type { WholeWorkspace } from "../../exec/src/part.ts";
import type { FileChange } from "../../vfs/src/types.ts";
import type { BuiltInProjections, LiveEvent, Projected } from "./values.ts";

/** The data of a `commit` event, as a fold or a watcher gets it. */
export interface CommitData {
  changes: FileChange[];
  changeCount: number;
}

interface ProjectionBase<Name extends string, Value> extends EventGroup {
  name: Name;
  /** Another number folds the log again. 1 by default. */
  version?: number;
  /** The kinds of event to fold; all by default. */
  kinds?: readonly string[];
  /** Keeps a value for each scope or each object, folded from its events alone. */
  per?: keyof EventGroup;
  /** Like every later value, it must be JSON. */
  initial: Value;
}

export interface FunctionProjection<Name extends string = string, Value = unknown, Data = unknown>
  extends ProjectionBase<Name, Value> {
  /** Synchronous, and dependent on nothing else. It may change `value` and return it. */
  fold(value: Value, event: LiveEvent<Data>): Value;
  /** Converts the baseline that another version folded from events that have since been archived. */
  upgrade?(baseline: unknown, version: number): Value;
}

export interface ExpressionProjection<Name extends string = string, Value = unknown>
  extends ProjectionBase<Name, Value> {
  /** JSONata. Its input is the event, and `$value` is the value so far. */
  fold: string;
  /** JSONata, with the baseline as `$value` and its version as `$version`. */
  upgrade?: string;
}

export type ProjectionDefinition<Name extends string = string, Value = unknown, Data = unknown> =
  FunctionProjection<Name, Value, Data> | ExpressionProjection<Name, Value>;

/** Names to values, for `createClient<ProjectionValues<typeof definitions>>`. */
export type ProjectionValues<Definitions extends readonly ProjectionDefinition[]> = {
  [Definition in Definitions[number] as Definition["name"]]: Definition["initial"];
};

export interface ProjectionInfo extends EventGroup {
  name: string;
  version: number;
  kinds?: readonly string[];
  per?: keyof EventGroup;
  source: "built-in" | "function" | "expression";
  seq: number;
  error?: string;
  /** Events of its kinds were archived while it was stopped or not registered. */
  partial: boolean;
}

export interface ProjectionsApi {
  /** An expression is stored. A function is not, so register it each time the object starts. */
  register(definition: ProjectionDefinition): Promise<void>;
  get<Name extends keyof BuiltInProjections>(name: Name): Promise<Projected<BuiltInProjections[Name]>>;
  /** One with `per` needs `of`, to say which scope or object. */
  get<Value>(definition: { name: string; initial: Value }, of?: EventGroup): Promise<Projected<Value>>;
  get<Value = unknown>(name: string, of?: EventGroup): Promise<Projected<Value>>;
  list(): Promise<ProjectionInfo[]>;
  /** Folds again from the baseline, or with `baseline: false` from the initial value. */
  reset(name: string, options?: { baseline?: boolean }): Promise<Projected>;
  remove(name: string): Promise<void>;
}

interface Wake {
  /** 1, and one more for each retry. */
  attempt: number;
  workspace: WholeWorkspace;
}

export interface EventsWake<Data = unknown> extends Wake {
  events: LiveEvent<Data>[];
  /** Events in this range were archived before the watcher saw them. */
  missed?: { after: number; through: number };
  /** Aborts when the workspace is closed or destroyed. */
  signal: AbortSignal;
  /** Has the handler run again by this time, even with no events. Each run must ask anew, before it returns. */
  again(time: number): void;
  /** Keeps the object awake for work that outlasts the handler, which runs again when it ends or after a restart. */
  waitUntil(work: Promise<unknown>): void;
}

export interface ValueWake<Value = unknown> extends Wake {
  seq: number;
  value: Value;
}

export interface EventWatcher<Data = unknown> extends EventGroup {
  name: string;
  /** It may be left out if there is a `scope` or an `object`. */
  kinds?: readonly string[];
  when?(event: LiveEvent<Data>): boolean;
  /** Where a new watcher starts; by default, now. */
  after?: number;
  handle(wake: EventsWake<Data>): unknown;
}

/** `scope` or `object` picks one value of a projection with `per`. */
export interface ProjectionWatcher<Value = unknown> extends EventGroup {
  name: string;
  projection: string | { name: string; initial: Value };
  /** Wakes the handler each time it turns true. Without it, each change of the value does. */
  when?(value: Value): boolean;
  handle(wake: ValueWake<Value>): unknown;
}

export interface ProbeWatcher<Value = unknown> {
  name: string;
  everyMs: number;
  /** Any JSON but null and false wakes the handler. */
  probe(workspace: WholeWorkspace): Value | false | null | undefined | Promise<Value | false | null | undefined>;
  handle(wake: ValueWake<Value>): unknown;
}

export type WatcherDefinition = EventWatcher | ProjectionWatcher | ProbeWatcher;

export interface WatcherInfo {
  name: string;
  /** False for one that is stored, and that this run of the object has not registered. */
  registered: boolean;
  cursor: number;
  /** How often it has failed in a row, and why it last did. */
  failures: number;
  error?: string;
  /** When it next runs, in milliseconds since 1970. */
  due?: number;
}

export interface WatchersApi {
  /** Call it each time the object starts, from the constructor. Only the watcher's progress is stored. */
  register<Data>(definition: EventWatcher<Data>): void;
  register<Value>(definition: ProjectionWatcher<Value> | ProbeWatcher<Value>): void;
  list(): Promise<WatcherInfo[]>;
  remove(name: string): Promise<void>;
}

export interface LiveOptions {
  projections?: readonly ProjectionDefinition[];
  watchers?: readonly WatcherDefinition[];
}

export interface LiveApi {
  projections: ProjectionsApi;
  watchers: WatchersApi;
  setTitle(title: string): Promise<Projected<string | null>>;
}
