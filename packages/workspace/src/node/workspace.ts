import * as z from "zod";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { checkOptions, checkSurplus } from "../../../core/src/options.ts";
import { checkOrigin, type Marks } from "../../../core/src/origin.ts";
import { BaseWorkspace, type WorkspaceOptions as SharedOptions } from "../workspace.ts";
import { WORKSPACE_OPTIONS } from "../workspace-options.ts";
import { nodeCodec } from "./codec.ts";
import type { SqliteDriver } from "./drivers.ts";
import { FileStorage } from "./file-storage.ts";
import { InProcessBackend } from "./in-process-backend.ts";
import { vfsMethods } from "./vfs/provider.ts";

export interface WorkspaceOptions extends Omit<SharedOptions, "storage" | "ctx"> {
  /** The SQLite file, which is made if need be, or ":memory:". */
  file: string;
  /** By default, the first that works here. */
  driver?: SqliteDriver;
}

const OPTIONS = WORKSPACE_OPTIONS.omit({ storage: true, ctx: true }).extend({
  file: z.unknown().optional(),
  driver: z.string().optional(),
});

/** A filesystem and its shell, stored in a local SQLite file. */
export class Workspace extends BaseWorkspace {
  readonly #storage: FileStorage;

  constructor(options: WorkspaceOptions) {
    // Before the file is made.
    if (typeof options !== "string") checkOptions("Workspace", OPTIONS, options);
    if (typeof options?.file !== "string" || options.file === "") {
      throw new WorkspaceError("EINVAL", 'say where the workspace is stored: new Workspace({ file: "workspace.db" })');
    }
    const { file, driver, backends = [new InProcessBackend()], ...shared } = options;
    const storage = new FileStorage(file, driver);
    try {
      super({ ...shared, storage, backends }, { codec: nodeCodec, localPacks: true });
    } catch (error) {
      storage.close();
      throw error;
    }
    this.#storage = storage;
    storage.startAlarms((scheduledTime) => this.alarm({ scheduledTime }));
  }

  get driver(): SqliteDriver {
    return this.#storage.driver;
  }

  /** Give it `VirtualProvider` from `@platformatic/vfs`. The provider's root is `/workspace`. */
  vfsProvider<Provider extends object>(Base: new () => Provider, marks: Marks = {}): Provider {
    const methods = vfsMethods(() => this.lifetime.parts.core, checkOrigin(marks, "vfsProvider"));
    return Object.defineProperties(new Base(), Object.getOwnPropertyDescriptors(methods));
  }

  /** Also closes the file, so that another process can open it. */
  override async close(...surplus: []): Promise<void> {
    checkSurplus("close", ...surplus);
    const stopped = this.#storage.stopAlarms();
    try {
      await super.close();
    } finally {
      await stopped;
      this.#storage.close();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
