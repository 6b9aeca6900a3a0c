/** The entry point for Workers. */
export type { Backend } from "./backends/backend.ts";
export { DaemonBackend, type DaemonBackendOptions, type DaemonLaunch } from "./backends/daemon.ts";
export { type ErrorCode, errorCode, WorkspaceError } from "./errors.ts";
export type { RemoteFs, RemoteWatcher } from "./fs/remote.ts";
export type * from "./fs/types.ts";
export type { Marks } from "./origin.ts";
export type * from "./shell/types.ts";
export type { WorkspaceStatus } from "./status.ts";
export { getWorkspace, type RemoteExecHandle, type RemoteShell, type WorkspaceStub } from "./stub.ts";
export { type WithWorkspace, withWorkspace } from "./workerd/with-workspace.ts";
export { Workspace } from "./workerd/workspace.ts";
export type { WorkspaceOptions, WorkspaceView } from "./workspace.ts";
