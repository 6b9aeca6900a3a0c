/** `durable-workspace/agent/mastra`. */
import { type AdapterOptions, Turn, type WorkspaceSource } from "../turn.ts";
import { filesystemOf } from "./filesystem.ts";
import { sandboxOf } from "./sandbox.ts";

export type { AdapterOptions, WorkspaceSource };

/** For Mastra's `new Workspace(...)`. */
export function mastraWorkspace(workspace: WorkspaceSource, options: AdapterOptions) {
  const turn = new Turn("mastraWorkspace", workspace, options);
  return { filesystem: filesystemOf(turn), sandbox: sandboxOf(turn) };
}
