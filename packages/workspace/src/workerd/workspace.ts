import { BaseWorkspace, type WorkspaceOptions } from "../workspace.ts";
import { workerdRuntime } from "./runtime.ts";

/** A filesystem and its shells, stored in a Durable Object. */
export class Workspace extends BaseWorkspace {
  constructor(options: WorkspaceOptions) {
    super(options, workerdRuntime);
  }
}
