/** `durable-workspace/client`: a workspace's whole API, and its live values and events, for browsers and Node. */
export { type ErrorCode, errorCode, WorkspaceError } from "../../../core/src/errors.ts";
export type { RemoteWorkspace, WorkspaceApi } from "../../../workspace/src/api.ts";
export { type ConnectOptions, connect } from "../../../workspace/src/remote/connect.ts";
export * from "./live.ts";
