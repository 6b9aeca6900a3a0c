import type { Name } from "../../dofs/src/index.ts";
import type { ExecFailure } from "../../rpc/src/index.ts";
import type { CommandNews } from "./exec/owners.ts";
import type { Log } from "./log.ts";
import type { ToLink, ToReplica } from "./replica/messages.ts";
import type { ReplicaSetup } from "./replica/replica.ts";

export interface DriverHost {
  /** The mount point: an existing folder, with no symlinks in its path. */
  mount: string;
  timeoutMs: number;
  log: Log;
  /** Whether a path, as bytes and relative to the mount, is kept out of sync. The replica knows it too. */
  isLocal(path: Name): boolean;
  /** Takes what the replica has for the link to the authority. */
  receive(message: ToLink): void;
  /** The mount is gone, or the driver has failed. The daemon sends what it can and stops. */
  ended(error?: Error): void;
  /** Something that a running command wrote is lost, and no system call has told it so. */
  writeFailed(failure: ExecFailure): void;
}

/** Runs a replica and shows it at a folder. */
export interface Driver {
  /** Where programs cannot wait with `fsync`, a command's result waits for every writer, not only for its own. */
  readonly seesFsync: boolean;
  /** Resolves once the folder can be used. */
  mount(setup: ReplicaSetup): Promise<void>;
  post(message: ToReplica): void;
  /** So that each change can be marked with its command. The news is in force once a later `catchUp` has settled. */
  hear(news: CommandNews): void;
  /** Resolves once the replica has everything that commands have written so far. */
  gather(): Promise<void>;
  /** Resolves once the folder shows everything that the replica has. */
  settled(): Promise<void>;
  /** The driver's own counters, for the log. */
  counts(): Promise<Record<string, number>>;
  /** Takes no more changes. The replica goes on, so that what is pending can be sent. */
  unmount(): Promise<void>;
  /** Ends the replica. Safe at any point, and more than once. */
  close(): Promise<void>;
}
