/** The API as it crosses Workers RPC. */
import { fsForRpc, type RemoteFs } from "./fs/remote.ts";
import type { Marks } from "./origin.ts";
import { shellForRpc } from "./shell/remote.ts";
import type { WorkspaceView } from "./workspace.ts";

export interface WorkspaceStub extends Pick<WorkspaceView, "ready" | "push" | "pull" | "status" | "close" | "destroy"> {
  readonly fs: RemoteFs;
  readonly shell: ReturnType<typeof shellForRpc>;
  as(marks: Marks): WorkspaceStub;
}

export function stubOf(view: WorkspaceView): WorkspaceStub {
  return {
    get fs() {
      return fsForRpc(view.fs);
    },
    get shell() {
      return shellForRpc(view.shell);
    },
    as: (marks) => view.as(marks).stub(),
    ready: (backend) => view.ready(backend),
    push: (backend) => view.push(backend),
    pull: (backend) => view.pull(backend),
    status: () => view.status(),
    close: () => view.close(),
    destroy: () => view.destroy(),
  };
}
