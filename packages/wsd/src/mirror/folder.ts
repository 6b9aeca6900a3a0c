import type { HostedReplica } from "../hosted-replica.ts";
import type { Disk, Seen } from "./disk.ts";
import type { Shadow } from "./shadow.ts";
import type { Suspects } from "./suspects.ts";
import type { Withholding } from "./withholding.ts";

/** What the mirror's steps work on. Only one step runs at a time. */
export interface Folder {
  disk: Disk;
  shadow: Shadow;
  suspects: Suspects;
  withholding: Withholding;
  hosted: HostedReplica;
  isLocal(path: string): boolean;
}

/** A path that a step had to leave out, and why. */
export interface Trouble {
  path: string;
  error: Error;
  /** What was at the path. Another change to it is another trouble. */
  seen?: Seen;
}
