/** The entry point for Node and Bun. */

export type * from "../../../archive/src/types.ts";
export { type ErrorCode, errorCode, WorkspaceError } from "../../../core/src/errors.ts";
export type { Marks, ViewOptions } from "../../../core/src/origin.ts";
export type { ExtensionRoute as Route, RouteCall } from "../../../core/src/route.ts";
export type * from "../../../events/src/types.ts";
export type { Backend } from "../../../exec/src/backend.ts";
export type { Credentials, NetworkOptions } from "../../../exec/src/network/policy.ts";
export type { Extension } from "../../../exec/src/part.ts";
export type * from "../../../exec/src/shell/types.ts";
export type * from "../../../grants/src/types.ts";
export type * from "../../../history/src/types.ts";
export * from "../../../live/src/public.ts";
export type * from "../../../memory/src/types.ts";
export type * from "../../../vfs/src/types.ts";
export type { WorkspaceApi } from "../api.ts";
export type * from "../git/types.ts";
export type { WorkspaceMeter } from "../meter.ts";
export type { WorkspaceStatus } from "../status.ts";
export type { DestroyOptions } from "../tombstone.ts";
export type { WorkspaceView } from "../workspace.ts";
export type { SqliteDriver } from "./drivers.ts";
export { InProcessBackend, type InProcessBackendOptions } from "./in-process-backend.ts";
export { Workspace, type WorkspaceOptions } from "./workspace.ts";
