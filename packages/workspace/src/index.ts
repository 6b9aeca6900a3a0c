/** The entry point for Workers. */

export type * from "../../archive/src/types.ts";
export { type ErrorCode, errorCode, WorkspaceError } from "../../core/src/errors.ts";
export type { Marks, ViewOptions } from "../../core/src/origin.ts";
export type { ExtensionRoute as Route, RouteCall } from "../../core/src/route.ts";
export type * from "../../events/src/types.ts";
export type { Backend } from "../../exec/src/backend.ts";
export { DaemonBackend, type DaemonBackendOptions, type DaemonLaunch } from "../../exec/src/daemon-backend.ts";
export type { Credentials, NetworkOptions } from "../../exec/src/network/policy.ts";
export type { Extension } from "../../exec/src/part.ts";
export type { BackendEvent } from "../../exec/src/replicas/lives.ts";
export type * from "../../exec/src/shell/types.ts";
export type * from "../../grants/src/types.ts";
export type * from "../../history/src/types.ts";
export * from "../../live/src/public.ts";
export type * from "../../memory/src/types.ts";
export type * from "../../ports/src/types.ts";
export type * from "../../vfs/src/types.ts";
export type {
  RemoteExecHandle,
  RemoteFs,
  RemoteShell,
  RemoteWatcher,
  RemoteWorkspace,
  WorkspaceApi,
  WorkspaceStub,
} from "./api.ts";
export type * from "./git/types.ts";
export { hasToken } from "./http/access.ts";
export type { WorkspaceMeter } from "./meter.ts";
export type { WorkspaceStatus } from "./status.ts";
export type { DestroyOptions } from "./tombstone.ts";
export { getWorkspace } from "./workerd/get-workspace.ts";
export { type WithWorkspace, withWorkspace } from "./workerd/with-workspace.ts";
export { Workspace } from "./workerd/workspace.ts";
export type { WorkspaceOptions, WorkspaceView } from "./workspace.ts";
