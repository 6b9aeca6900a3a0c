import type { Chunks } from "./chunks.ts";
import type { Dirents } from "./dirents.ts";
import type { Events } from "./events.ts";
import type { Inodes } from "./inodes.ts";
import type { Meta } from "./meta.ts";
import type { Replicas } from "./replicas.ts";

export interface Tables {
  readonly meta: Meta;
  readonly inodes: Inodes;
  readonly dirents: Dirents;
  readonly chunks: Chunks;
  readonly events: Events;
  readonly replicas: Replicas;
}
