/** What passes between the `kernel` driver's thread and the main thread, beside the replica's own messages. */
import type { Errno, InodeId, Name } from "../../../dofs/src/index.ts";
import type { CommandNews } from "../exec/owners.ts";
import type { ToLink, ToReplica } from "../replica/messages.ts";
import type { ReplicaSetup } from "../replica/replica.ts";

/** An action through the mount that makes the kernel raise the inotify event for a remote change. */
export interface Announcement {
  action: "unlink" | "rmdir" | "mknod" | "mkdir" | "touch" | "stat";
  /** Relative to the mount. */
  dir: Name;
  name: Name;
}

/** What the kernel must be told after one reply from the authority. */
export interface Notices {
  id: number;
  /** Made first, while the kernel still has the names. */
  removals: Announcement[];
  entries: [parent: number, name: Name, expireOnly: boolean][];
  inodes: [handle: number, withPages: boolean][];
  arrivals: Announcement[];
}

/** A process that can have written to a file of the mount through a mapping. */
export interface Mapper {
  pid: number;
  /** The files that it has mapped for writing. If it is unmapping, also those that it has open for that. */
  inodes: InodeId[];
  /** It waits while a mapping of its own is taken away, which `/proc` no longer shows. */
  unmapping: boolean;
}

/** A write that the driver has refused, and the reply that is still to be sent for it. */
export interface FailedWrite {
  handle: number;
  offset: number;
  length: number;
  overwrites: boolean;
  reply: Uint8Array;
}

export interface DriverSetup {
  replica: ReplicaSetup;
  fuseFd: number;
  /** An eventfd that the main thread writes after each message, and a count of those messages. */
  wakeFd: number;
  posted: Int32Array;
  timeoutMs: number;
}

export type FromDriver =
  | ToLink
  | { type: "ready" }
  | { type: "unmounted" }
  | { type: "counts"; requests: Record<string, number> }
  | { type: "notices"; notices: Notices }
  | { type: "isMapped"; question: number; inode: InodeId }
  | { type: "findMappers"; thorough: boolean }
  /** A page from a shared mapping could not be written, and no system call will say so. */
  | { type: "mappedWriteFailed"; error: Errno }
  | { type: "failedWrite"; write: FailedWrite }
  | { type: "fault"; message: string };

export type ToDriver =
  | ToReplica
  | { type: "noticed"; id: number }
  | { type: "mapped"; question: number; mapped: boolean }
  | { type: "mappers"; mappers: Mapper[] }
  | { type: "command"; news: CommandNews }
  | { type: "count" }
  /** Answer no more requests. */
  | { type: "freeze" }
  | { type: "stop" };
