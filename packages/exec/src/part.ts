/** How a part of the product, such as history or memory, plugs into a workspace. */
import type { Access } from "../../core/src/access.ts";
import type { Core } from "../../core/src/core.ts";
import type { Marks } from "../../core/src/origin.ts";
import type { ExtensionRoute, Route, RouteCall } from "../../core/src/route.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { WorkspaceFs } from "../../vfs/src/types.ts";
import type { ReplicaHub } from "./replicas/hub.ts";
import type { Shell } from "./shell/shell.ts";

/** State beside the tree that goes with a fork and an export, in pages of JSON of at most about 256 KiB. */
export interface Carried {
  name: string;
  exportPages(): Iterable<unknown>;
  /** A page may come from a user's archive, so it is validated. Importing one twice is harmless. */
  importPage(page: unknown): void;
}

/** The whole public API. No feature can name that, so the facade adds the rest to this interface where it is declared. */
export interface WholeWorkspace {
  readonly fs: WorkspaceFs;
  destroy(): Promise<void>;
}

export interface PartHost<Options = unknown> {
  core: Core;
  hub: ReplicaHub;
  shell: Shell;
  options: Options;
  /** The whole workspace. Like `carried`, it cannot be used while the parts are opening. */
  view(origin?: Origin, access?: Access): WholeWorkspace;
  carried(): Carried[];
}

export interface Part<Api = undefined> {
  /**
   * Its calls. The table of calls checks their right and their arguments first, and a route checks what it passes.
   * A call that is declared `narrows` must keep to the paths of `access`.
   */
  api(origin: Origin, access: Access): Api;
  routes?: Route[];
  carried?: Carried;
  /** Both give false for a socket that is not the part's. */
  socketMessage?(socket: WebSocket, message: string | ArrayBuffer): boolean;
  socketClosed?(socket: WebSocket): boolean;
  /** A daemon has spoken or left, so the hub's status may have changed. */
  replicasMoved?(): void;
  /** Removes what the part keeps outside the workspace's tables. It runs before they are dropped. */
  destroy?(): Promise<void>;
}

/** Adds routes behind the workspace's token. Given a route's `call`, `workspace` has only that caller's rights. */
export type Extension = (workspace: (marks?: Marks, call?: RouteCall) => WholeWorkspace) => ExtensionRoute[];
