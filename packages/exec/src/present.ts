/** History and archives must see all writes so far. These wait for mounts, and for restores that are under way. */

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

/** For work that changes the tree. It also waits until mounts show the result, and names those that don't. */
export async function withMounts<T extends object>(host: Host, work: () => Promise<T>): Promise<T & Behind> {
  const result = await afterMounts(host, work);
  const { behind = [] } = result;
  return naming(result, [...behind, ...(await host.hub.mounts.catchUp(behind))]);
}

/** For work that copies the tree. It finishes any restore or undo first, since those hide files while they run. */
export function whenSettled<T extends object>(host: Host, work: () => T | Promise<T>): Promise<T & Behind> {
  const { store, closed } = host.core;
  return afterMounts(host, async () => {
    while (!closed.aborted && store.history.step()) await pause();
    return work();
  });
}
