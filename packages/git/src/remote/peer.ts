import type { Repository } from "../repository.ts";
import type { Oid } from "../store/formats.ts";

export interface RefChange {
  name: string;
  /** Undefined for a ref that is new, or that is to be deleted. */
  from: Oid | undefined;
  to: Oid | undefined;
}

/** The other end of a fetch or a push. */
export interface Peer {
  readonly url: string;
  /** In its own order, with HEAD. `NAME^{}` is what a tag points to. */
  readonly refs: Map<string, Oid>;
  /** The branch that its HEAD names. */
  readonly head: string | undefined;
  /** Stores these objects in `repo` with all that they reach, and updates its set of shallow commits. `have` are tips that no ref names yet. */
  fetch(repo: Repository, wants: Oid[], depth: number | undefined, have?: Oid[]): Promise<void>;
  /** Resolves to the reason for each ref that it turned down. */
  push(repo: Repository, changes: RefChange[]): Promise<Map<string, string>>;
}
