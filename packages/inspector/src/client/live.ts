/** A workspace's live values and events. The page imports this, since the types of the whole API need those of Workers. */
export type {
  BuiltInProjections,
  Conflicts,
  ExecSummary,
  Execs,
  LiveEvent,
  Projected,
  ReplicaSummary,
  StorageSeries,
  TaskSummary,
  Usage,
} from "../../../live/src/values.ts";
export { type ClientStatus, createClient, type EventsListener, type LiveClient } from "./client.ts";
export type { EventWindow, WindowSnapshot } from "./event-window.ts";
export { ClientError } from "./http.ts";
export type { ClientOptions } from "./options.ts";
export type { Store } from "./store.ts";
