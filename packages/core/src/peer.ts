/** What one workspace's object asks of another in its namespace. The two may run different releases. */
import type {
  Family,
  Fingerprint,
  ForkPage,
  Hash,
  ImageBlock,
  Inode,
  KeyPosition,
  MergeRecord,
  Name,
  Origin,
  Pack,
  PinnedRevision,
  RegistryCalls,
  Revision,
  Slot,
  StoredChunk,
  StoredImage,
  StoredPack,
} from "../../dofs/src/index.ts";
import type { Allowance } from "./allowance.ts";
import { WorkspaceError } from "./errors.ts";
import type { WorkspaceNamespace } from "./storage-options.ts";

export interface ForkOffer {
  /** Identifies this attempt at the fork, so that a late page from an earlier attempt is refused. */
  attempt: string;
  parent: string;
  origin: Origin;
  family?: Family;
}

export interface ForkWelcome {
  takesPacks?: true;
  /** The fork's own. A release that gives it also takes images, and the three calls for them. */
  identity?: string;
}

export interface ForkTargetCalls {
  /** An object of a release that has no packs answers with nothing. */
  begin(offer: ForkOffer): Promise<ForkWelcome | undefined>;
  putBlocks(attempt: string, image: string, blocks: ImageBlock[]): Promise<void>;
  putImage(attempt: string, image: StoredImage): Promise<void>;
  putStored(attempt: string, rows: StoredChunk[], packs: StoredPack[]): Promise<void>;
  lacking(attempt: string, hashes: Hash[]): Promise<Hash[]>;
  putChunks(attempt: string, chunks: StoredChunk[]): Promise<void>;
  /** The `shared` ones lie in the family's bucket, and come without data. */
  putPacks(attempt: string, copied: Pack[], shared: StoredPack[]): Promise<void>;
  putCarried(attempt: string, name: string, page: unknown): Promise<void>;
  putPage(attempt: string, page: ForkPage): Promise<void>;
  abort(attempt: string): Promise<void>;
}

/** A workspace, as its parent or its fork has it on record. */
export interface Caller {
  name: string;
  identity: string;
}

export interface KinCalls {
  knows(caller: Caller): Promise<boolean>;
  /** Returns whether it knew the caller. */
  forget(caller: Caller): Promise<boolean>;
}

/** One name of an inode. Ids here and below are in the numbering that a fork and its parent share. */
export interface TreeEntry extends Fingerprint {
  id: number;
  parent: number;
  name: Name;
  size: number;
}

/** What a merge reads of either side, at revisions that the side retains. Each answer is bounded. */
export interface SideReads {
  changed(from: Revision, to: Revision, position?: KeyPosition): Promise<{ ids: number[]; next?: KeyPosition }>;
  names(rev: Revision, ids: number[]): Promise<TreeEntry[]>;
  children(rev: Revision, slots: Slot[]): Promise<TreeEntry[]>;
  list(rev: Revision, dir: number, after: Name): Promise<{ entries: TreeEntry[]; next?: Name }>;
  /** Those of the first ids, and at least one. Their own ids and places are in the side's numbering. */
  inodes(rev: Revision, ids: number[]): Promise<Inode[]>;
  /** The caller bounds their total size, and that of `packs`. */
  contents(rev: Revision, ids: number[]): Promise<Uint8Array[]>;
  packs(hashes: Hash[]): Promise<Pack[]>;
}

/** One side as it stands at the start of a merge. */
export interface MergeOffer {
  pin: PinnedRevision;
  /** Its last event. */
  seq: number;
  /** Its revision at which the two parted. */
  base: Revision;
  /** The merges that it has received from the other. */
  records: MergeRecord[];
}

export interface MergeSourceCalls {
  /** Undefined if it does not know the caller. */
  openMerge(caller: Caller): Promise<MergeOffer | undefined>;
  readSide(caller: Caller, method: keyof SideReads, values: unknown[]): Promise<unknown>;
  /**
   * From now on it retains these revisions for the caller, and the one at which they parted. It gives false instead if it has
   * merged from the caller since its record of that `order`, or is about to: each merge must know of the one before.
   */
  keepMerged(caller: Caller, revs: Revision[], order: number | undefined): Promise<boolean>;
  closeMerge(caller: Caller, pin: PinnedRevision): Promise<void>;
}

export type PeerCalls = ForkTargetCalls & RegistryCalls & KinCalls & MergeSourceCalls;

/** Other objects can reach us only through `stub()`, so this method rides on `history`, hidden from its type. */
export interface PeerEntry {
  _peer(method: keyof PeerCalls, values: unknown[]): Promise<unknown>;
}

/** Starts the name of each registry object. */
export const REGISTRY_PREFIX = "dws-family/";

/** What a call needs of the workspace that makes it. */
interface PeerCaller {
  options: { namespace?: WorkspaceNamespace };
  allowance: Pick<Allowance, "subrequest">;
}

export async function callPeer<M extends keyof PeerCalls>(
  { options: { namespace }, allowance }: PeerCaller,
  name: string,
  method: M,
  ...values: Parameters<PeerCalls[M]>
): Promise<Awaited<ReturnType<PeerCalls[M]>>> {
  if (!namespace) throw new WorkspaceError("ENOTSUP", "forks need the `namespace` option: this object's own namespace");
  await allowance.subrequest();
  // A new stub each time, since one that has thrown may stay broken.
  const object = namespace.getByName(name) as { stub(): Promise<{ history: PeerEntry } & Partial<Disposable>> };
  const stub = await object.stub();
  try {
    return (await stub.history._peer(method, values)) as Awaited<ReturnType<PeerCalls[M]>>;
  } finally {
    stub[Symbol.dispose]?.();
  }
}

export function registryOf(caller: PeerCaller, { id }: Family): RegistryCalls {
  const name = REGISTRY_PREFIX + id;
  return {
    hold: (...values) => callPeer(caller, name, "hold", ...values),
    release: (...values) => callPeer(caller, name, "release", ...values),
    leave: (...values) => callPeer(caller, name, "leave", ...values),
  };
}
