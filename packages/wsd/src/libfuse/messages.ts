/** What passes between the daemon and the process that serves a `libfuse` mount. */
import type { CommandNews } from "../exec/owners.ts";
import type { ToLink, ToReplica } from "../replica/messages.ts";
import type { ReplicaSetup } from "../replica/replica.ts";

export type ToProcess =
  | ToReplica
  /** With no replica, it only shows whether mounting works. */
  | { type: "mount"; path: string; replica: ReplicaSetup | undefined; timeoutMs: number }
  | { type: "command"; news: CommandNews }
  | { type: "freeze" }
  | { type: "count" };

export type FromProcess =
  | ToLink
  | { type: "ready" }
  | { type: "refused"; reason: string }
  | { type: "fault"; message: string }
  | { type: "writeFailed"; code: string }
  | { type: "counts"; requests: Record<string, number> };
