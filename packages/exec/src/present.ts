/** What "now" means for history and archives, while mounts write and restores run. */

import { pause } from "../../core/src/pacing.ts";
import type { PartHost } from "./part.ts";
import type { MountBehind } from "./replicas/mounts.ts";

/** Part of the result of each call that waits for mounts. */
export interface Behind {
  /** The mounts that did not answer. Absent if all did. */
  behind?: MountBehind[];
}

type Host = Pick<PartHost, "core" | "hub">;

const naming = <T extends object>(result: T, behind: MountBehind[]): T & Behind =>
  behind.length > 0 ? { ...result, behind } : result;

/** Runs `work` once mounts have sent what they wrote, and names those that did not. With no mount, it starts at once. */
export async function afterMounts<T extends object>(
  { core, hub }: Host,
  work: () => T | Promise<T>,
): Promise<T & Behind> {
  const behind = !core.closed.aborted && hub.mounts.any ? await hub.mounts.flush() : [];
  return naming(await work(), behind);
}

/** For work that changes the tree: mounts also show its result by the time that it resolves, or are named. */
export async function withMounts<T extends object>(host: Host, work: () => Promise<T>): Promise<T & Behind> {
  const result = await afterMounts(host, work);
  const { behind = [] } = result;
  return naming(result, [...behind, ...(await host.hub.mounts.catchUp(behind))]);
}

/** For work that keeps a copy of the tree. Halfway through a restore or undo, files are missing or under hidden names. */
export function whenSettled<T extends object>(host: Host, work: () => T | Promise<T>): Promise<T & Behind> {
  const { store, closed } = host.core;
  return afterMounts(host, async () => {
    while (!closed.aborted && store.history.step()) await pause();
    return work();
  });
}
