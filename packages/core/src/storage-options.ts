/** Where a workspace keeps what is not in its own database, and how much of its past. */
import type { ChunkBucket } from "../../dofs/src/index.ts";

/** What a workspace uses of a Durable Object namespace. Its objects must have `stub()`, as `withWorkspace` gives. */
export interface WorkspaceNamespace {
  getByName(name: string): object;
}

export interface StorageOptions {
  /** The namespace that this object is in. Forks are made there. */
  namespace?: WorkspaceNamespace;
  /** This workspace's name there, by which its forks reach it. By default it is the name in `ctx.id`. */
  name?: string;
  /** Large chunks live here, and do not count towards `maxBytes`. */
  bucket?: ChunkBucket;
  /** Starts each key in the bucket. A workspace and its forks keep the one that they first used. */
  prefix?: string;
  /** By default the latest 100 commands and the latest 100 labels keep their checkpoints, each for seven days. */
  checkpoints?: { keep?: number; maxAgeMs?: number };
}
