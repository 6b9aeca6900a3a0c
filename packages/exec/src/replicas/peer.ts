/** What the rest of the workspace may know about a daemon's session. */
import type { DaemonApi, Hello } from "../../../rpc/src/index.ts";

/** A daemon that has said hello and was admitted. */
export interface Peer {
  /** The replica's number. */
  number: number;
  hello: Hello;
  since: number;
  /** Only a daemon that serves as a backend has one. */
  channel?: { readonly running: string[] };
}

export interface DaemonLink {
  readonly daemon: DaemonApi;
  readonly peer?: Peer;
  readonly closed: boolean;
  /** When the daemon last moved files, in either direction. */
  readonly lastWork: number;
  /** Like `lastWork`, but a call that failed or only asked for news does not count. */
  readonly progressAt: number;
  readonly isUploading: boolean;
  /** Closes the socket. A daemon that is alive dials again. */
  hangUp(reason: string): void;
}
