/** The entry point for Workers. */

export type * from "./archive/types.ts";
export type { Backend } from "./backends/backend.ts";
export { DaemonBackend, type DaemonBackendOptions, type DaemonLaunch } from "./backends/daemon.ts";
export { type ErrorCode, errorCode, WorkspaceError } from "./errors.ts";
export type * from "./events/types.ts";
export type { RemoteFs, RemoteWatcher } from "./fs/remote.ts";
export type * from "./fs/types.ts";
export type * from "./history/types.ts";
export { hasToken } from "./http/access.ts";
export type { Route, RouteCall } from "./http/route.ts";
export * from "./live/public.ts";
export type * from "./memory/types.ts";
export type { Marks } from "./origin.ts";
export type { Extension } from "./part.ts";
export type * from "./ports/types.ts";
export type * from "./shell/types.ts";
export type { WorkspaceStatus } from "./status.ts";
export { getWorkspace, type RemoteExecHandle, type RemoteShell, type WorkspaceStub } from "./stub.ts";
export { type WithWorkspace, withWorkspace } from "./workerd/with-workspace.ts";
export { Workspace } from "./workerd/workspace.ts";
export type { WorkspaceOptions, WorkspaceView } from "./workspace.ts";
