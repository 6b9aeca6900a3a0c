import { WorkspaceError } from "../../../core/src/errors.ts";
import { checkOptions } from "../../../core/src/options.ts";
import type { WorkspaceStub } from "../api.ts";
import { ROUTE_PREFIX } from "../http/router.ts";
import type { WorkspaceOptions } from "../workspace.ts";
import { WORKSPACE_OPTIONS } from "../workspace-options.ts";
import { Workspace } from "./workspace.ts";

export interface WithWorkspace {
  readonly workspace: Workspace;
  /** The workspace's API, for a caller on the other side of Workers RPC. */
  stub(): WorkspaceStub;
  fetch(request: Request): Promise<Response>;
}

type ObjectClass<Env, Instance> = abstract new (ctx: DurableObjectState, env: Env) => Instance;
type Handlers = Partial<
  Pick<DurableObject, "fetch" | "alarm" | "webSocketMessage" | "webSocketClose" | "webSocketError">
>;

/**
 * Puts the workspace in front of the handlers that the class defines, on the instance, so that a subclass cannot
 * cut it off by forgetting `super`. Those handlers hear only of their own alarm and sockets.
 */
function intercept(object: Handlers, workspace: Workspace): void {
  const { alarm, webSocketMessage, webSocketClose, webSocketError } = object;
  object.alarm = (info) => workspace.alarm(info, () => alarm?.call(object, info));
  object.webSocketMessage = async (...event) => {
    if (!(await workspace.webSocketMessage(...event))) await webSocketMessage?.apply(object, event);
  };
  object.webSocketClose = async (...event) => {
    if (!(await workspace.webSocketClose(...event))) await webSocketClose?.apply(object, event);
  };
  object.webSocketError = async (...event) => {
    if (!(await workspace.webSocketError(...event))) await webSocketError?.apply(object, event);
  };
}

/** A subclass of `Base` that has `this.workspace`, with its routes, alarm and sockets wired. */
export function withWorkspace<Env, Instance extends object>(
  Base: ObjectClass<Env, Instance>,
  configure: (ctx: DurableObjectState, env: Env) => Partial<WorkspaceOptions> = () => ({}),
): new (
  ctx: DurableObjectState,
  env: Env,
) => Instance & WithWorkspace {
  if (typeof configure !== "function") {
    throw new WorkspaceError(
      "EINVAL",
      "withWorkspace takes a function that gives the options: (ctx, env) => ({ ... })",
    );
  }
  class WorkspaceObject extends (Base as ObjectClass<Env, object>) implements WithWorkspace {
    readonly workspace: Workspace;

    constructor(ctx: DurableObjectState, env: Env) {
      super(ctx, env);
      const options = configure(ctx, env);
      // Before the spread, which would turn the promise of an async function into no options.
      checkOptions("withWorkspace", WORKSPACE_OPTIONS, options);
      this.workspace = new Workspace({ storage: ctx.storage, ctx, ...options });
      intercept(this, this.workspace);
    }

    stub(...surplus: []): WorkspaceStub {
      return this.workspace.stub(...surplus);
    }

    /** A base class with a `fetch` of its own keeps every path outside `/c/NAME`. */
    async fetch(request: Request): Promise<Response> {
      const inherited = (Base.prototype as Handlers).fetch;
      const isOurs = !inherited || ROUTE_PREFIX.test(new URL(request.url).pathname);
      return isOurs ? this.workspace.fetch(request) : inherited.call(this, request);
    }
  }
  return WorkspaceObject as unknown as ReturnType<typeof withWorkspace<Env, Instance>>;
}
