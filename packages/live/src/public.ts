import type {
  EventWatcher,
  ProbeWatcher,
  ProjectionDefinition,
  ProjectionWatcher,
  WatcherDefinition,
} from "./types.ts";

export type {
  CommitData,
  EventsWake,
  EventWatcher,
  ProbeWatcher,
  ProjectionDefinition,
  ProjectionInfo,
  ProjectionsApi,
  ProjectionValues,
  ProjectionWatcher,
  ValueWake,
  WatcherDefinition,
  WatcherInfo,
  WatchersApi,
} from "./types.ts";
export type { BuiltInProjections, LiveEvent, Projected, Usage } from "./values.ts";

/** Returns its argument, with the name and the value's type inferred. */
export function defineProjection<const Name extends string, Value, Data = unknown>(
  definition: ProjectionDefinition<Name, Value, Data>,
): ProjectionDefinition<Name, Value, Data> {
  return definition;
}

/** Returns its argument, with the types of its functions inferred. */
export function defineWatcher<Data>(definition: EventWatcher<Data>): WatcherDefinition;
export function defineWatcher<Value>(definition: ProjectionWatcher<Value> | ProbeWatcher<Value>): WatcherDefinition;
export function defineWatcher(definition: WatcherDefinition): WatcherDefinition {
  return definition;
}
