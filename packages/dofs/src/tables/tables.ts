import type { Chunks } from "../chunks/catalog.ts";
import type { GarbageSignal } from "../upkeep/garbage-signal.ts";
import type { RecentDrops } from "../upkeep/recent-drops.ts";
import type { Changes } from "./changes.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Dirents } from "./dirents.ts";
import type { Events } from "./events.ts";
import type { Inodes } from "./inodes.ts";
import type { Jobs } from "./jobs.ts";
import type { Meta } from "./meta.ts";
import type { PastRows } from "./past-rows.ts";
import type { Points } from "./points.ts";
import type { Relatives } from "./relatives.ts";
import type { Replicas } from "./replicas.ts";
import type { Stages } from "./stages.ts";

export interface Tables {
  readonly meta: Meta;
  readonly inodes: Inodes;
  readonly dirents: Dirents;
  readonly chunks: Chunks;
  readonly events: Events;
  readonly replicas: Replicas;
  readonly past: PastRows;
  readonly changes: Changes;
  readonly points: Points;
  readonly checkpoints: Checkpoints;
  readonly jobs: Jobs;
  readonly relatives: Relatives;
  readonly stages: Stages;
  readonly garbage: GarbageSignal;
  readonly drops: RecentDrops;
}
