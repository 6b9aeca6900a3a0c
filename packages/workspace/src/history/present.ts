/** What "now" means for history and archives, while mounts write and restores run. */
import type { PartHost } from "../part.ts";
import { pause, waitAtMost } from "./pacing.ts";

type Host = Pick<PartHost, "core" | "hub">;

/** A daemon that is stuck delays the work by this much, and no more. */
const MOUNT_WAIT_MS = 5000;

/** Runs `work` once attached mounts have sent what they wrote. With none attached, it starts at once. */
export async function afterMounts<T>({ core, hub }: Host, work: () => T | Promise<T>): Promise<T> {
  if (!core.closed.aborted && hub.status().length > 0) await waitAtMost(MOUNT_WAIT_MS, hub.flushAll());
  return work();
}

/** For work that changes the tree: attached mounts also show its result by the time that it resolves. */
export async function withMounts<T>(host: Host, work: () => Promise<T>): Promise<T> {
  const result = await afterMounts(host, work);
  await waitAtMost(MOUNT_WAIT_MS, host.hub.catchUpAll());
  return result;
}

/** For work that keeps a copy of the tree. Halfway through a restore or undo, files are missing or under hidden names. */
export function whenSettled<T>(host: Host, work: () => T | Promise<T>): Promise<T> {
  const { store, closed } = host.core;
  return afterMounts(host, async () => {
    while (!closed.aborted && store.history.step()) await pause();
    return work();
  });
}
