export { ContainerBackend, type ContainerBackendOptions } from "./backend.ts";
export { WorkspaceGateway } from "./gateway.ts";
