export * from "./bucket-tier.ts";
export * from "./bytes.ts";
export * from "./chunk-store.ts";
export { MAX_DEAD_SHARE } from "./chunks/intake.ts";
export * from "./codec.ts";
export * from "./commit-record.ts";
export * from "./content.ts";
export * from "./errors.ts";
export * from "./event-log.ts";
export type { KeyPosition } from "./history/changed-rows.ts";
export type { PathChange } from "./history/comparison.ts";
export type { DiffOptions, DiffPage } from "./history/diff.ts";
export * from "./history/fork.ts";
export type { Checkpoint, History, PinnedRevision } from "./history/history.ts";
export type { JobChange, JobResult } from "./history/job.ts";
export { isUndoId, MERGE_EVENT } from "./history/job-runner.ts";
export { inodeAt, type PastTree } from "./history/past-tree.ts";
export { HistoryError, type HistoryErrorReason, NOW, type Point, type Work } from "./history/point.ts";
export type { UndoConflict } from "./history/revert.ts";
export { buildImage } from "./image/build.ts";
export type { ImageBlock } from "./image/format.ts";
export { Image } from "./image/image.ts";
export * from "./limits.ts";
export * from "./lru.ts";
export * from "./memory-share.ts";
export { IdSet, type PackedIds } from "./merge/id-set.ts";
export { Numbering } from "./merge/numbering.ts";
export { undoneAt } from "./merge/standing.ts";
export * from "./merge/steps.ts";
export * from "./model.ts";
export * from "./pack.ts";
export * from "./patch.ts";
export * as rules from "./rules.ts";
export * from "./schema.ts";
export * from "./sql.ts";
export * from "./store.ts";
export * from "./sync/abridged-writes.ts";
export * from "./sync/exchange.ts";
export * from "./sync/messages.ts";
export { parseKey } from "./tables/changes.ts";
export { DEFAULT_RETENTION, type Retention } from "./tables/checkpoints.ts";
export { DEFAULT_GRACE_MS, type StoredChunk } from "./tables/chunks.ts";
export type { Dirent, ListedEntry } from "./tables/dirents.ts";
export {
  type EventGroup,
  type EventRow,
  eventFromRow,
  groupsOf,
  type NewEvent,
  type StoredEvent,
} from "./tables/events.ts";
export { isImageName, newImageName, type StoredImage } from "./tables/images.ts";
export type { StoredPack } from "./tables/packs.ts";
export type { Snapshot } from "./tables/points.ts";
export { type MergeRecord, PARENT, type Relative, type StoredMerge } from "./tables/relatives.ts";
export { leaseOf } from "./tables/replicas.ts";
export type { Stage } from "./tables/stages.ts";
export * from "./transaction.ts";
export * from "./turns.ts";
export * from "./upkeep/collect.ts";
export * from "./upkeep/fsck.ts";
export type { Steps } from "./upkeep/references.ts";
export * from "./zlib-codec.ts";
