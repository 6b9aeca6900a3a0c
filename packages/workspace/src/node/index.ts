/** The entry point for Node and Bun. */

export type * from "../archive/types.ts";
export type { Backend } from "../backends/backend.ts";
export type { NetworkOptions } from "../backends/bash/host/network.ts";
export { type ErrorCode, errorCode, WorkspaceError } from "../errors.ts";
export type * from "../events/types.ts";
export type * from "../fs/types.ts";
export type * from "../history/types.ts";
export type { Route, RouteCall } from "../http/route.ts";
export * from "../live/public.ts";
export type * from "../memory/types.ts";
export type { Marks } from "../origin.ts";
export type { Extension } from "../part.ts";
export type * from "../shell/types.ts";
export type { WorkspaceStatus } from "../status.ts";
export type { WorkspaceView } from "../workspace.ts";
export type { SqliteDriver } from "./drivers.ts";
export { InProcessBackend, type InProcessBackendOptions } from "./in-process-backend.ts";
export { Workspace, type WorkspaceOptions } from "./workspace.ts";
