/** Each run of a daemon costs a row and a lease of inode ids for ever, so a token may add them only so fast. */
import type { Store } from "../../../dofs/src/index.ts";
import { WireError } from "../../../rpc/src/index.ts";

export const REGISTRATION_BURST = 2000;
export const REGISTRATION_INTERVAL_MS = 60_000;

/** The number of the replica with this key. `tokenBackend` names a sync token; the workspace's own has none. */
export function registerReplica(store: Store, key: string, tokenBackend: string | undefined): number {
  const known = store.replicas.find(key);
  if (known) return known.number;
  // The time at which the token has its whole allowance again.
  const metaKey = `registrations:${tokenBackend ?? ""}`;
  const now = store.now();
  const latest = now + REGISTRATION_BURST * REGISTRATION_INTERVAL_MS;
  const stored = store.meta.get<number>(metaKey) ?? 0;
  // It is past `latest` only if the clock was set back. The token then goes on at one a minute.
  const restoredAt = stored > latest ? latest : Math.max(now, stored) + REGISTRATION_INTERVAL_MS;
  if (restoredAt > latest) {
    throw new WireError("EBUSY", "this token has started too many daemons; it may start one more each minute");
  }
  return store.sql.transaction(() => {
    store.meta.set(metaKey, restoredAt);
    return store.replicas.register(key).number;
  });
}
