/** What one workspace's object asks of another in its namespace. The two may run different releases. */
import type {
  Family,
  ForkPage,
  Hash,
  Origin,
  Pack,
  RegistryCalls,
  StoredChunk,
  StoredPack,
} from "../../dofs/src/index.ts";
import { WorkspaceError } from "./errors.ts";
import type { WorkspaceNamespace } from "./storage-options.ts";

export interface ForkOffer {
  /** Identifies this attempt at the fork, so that a late page from an earlier attempt is refused. */
  attempt: string;
  parent: string;
  origin: Origin;
  family?: Family;
}

export interface ForkTargetCalls {
  /** An object of a release that has no packs answers with nothing. */
  begin(offer: ForkOffer): Promise<{ takesPacks: true } | undefined>;
  lacking(attempt: string, hashes: Hash[]): Promise<Hash[]>;
  putChunks(attempt: string, chunks: StoredChunk[]): Promise<void>;
  /** The `shared` ones lie in the family's bucket, and come without data. */
  putPacks(attempt: string, copied: Pack[], shared: StoredPack[]): Promise<void>;
  putCarried(attempt: string, name: string, page: unknown): Promise<void>;
  putPage(attempt: string, page: ForkPage): Promise<void>;
  abort(attempt: string): Promise<void>;
}

export type PeerCalls = ForkTargetCalls & RegistryCalls;

/** Other objects can reach us only through `stub()`, so this method rides on `history`, hidden from its type. */
export interface PeerEntry {
  _peer(method: keyof PeerCalls, values: unknown[]): Promise<unknown>;
}

/** Starts the name of each registry object. */
export const REGISTRY_PREFIX = "dws-family/";

export async function callPeer<M extends keyof PeerCalls>(
  namespace: WorkspaceNamespace | undefined,
  name: string,
  method: M,
  ...values: Parameters<PeerCalls[M]>
): Promise<Awaited<ReturnType<PeerCalls[M]>>> {
  if (!namespace) throw new WorkspaceError("ENOTSUP", "forks need the `namespace` option: this object's own namespace");
  // A new stub each time, since one that has thrown may stay broken.
  const object = namespace.getByName(name) as { stub(): Promise<{ history: PeerEntry } & Partial<Disposable>> };
  const stub = await object.stub();
  try {
    return (await stub.history._peer(method, values)) as Awaited<ReturnType<PeerCalls[M]>>;
  } finally {
    stub[Symbol.dispose]?.();
  }
}

export function registryOf(namespace: WorkspaceNamespace | undefined, { id }: Family): RegistryCalls {
  const name = REGISTRY_PREFIX + id;
  return {
    hold: (...values) => callPeer(namespace, name, "hold", ...values),
    release: (...values) => callPeer(namespace, name, "release", ...values),
    leave: (...values) => callPeer(namespace, name, "leave", ...values),
  };
}
