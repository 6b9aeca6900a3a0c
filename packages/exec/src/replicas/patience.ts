/** Tells a daemon that is busy from one that is frozen. It has a timer only while an answer is due. */

/** Longer than the five seconds from SIGTERM to SIGKILL, with room for a starved machine. */
export const PATIENCE_MS = 20_000;

/**
 * Calls `expired` once there has been no progress for PATIENCE_MS, counted from `dueInMs` from now at the earliest.
 * The function that it returns calls that off.
 */
export function expectProgress(dueInMs: number, lastProgress: () => number, expired: () => void): () => void {
  const dueAt = Date.now() + dueInMs;
  const check = (): void => {
    const leftMs = Math.max(dueAt, lastProgress()) + PATIENCE_MS - Date.now();
    if (leftMs > 0) timer = setTimeout(check, leftMs);
    else expired();
  };
  let timer = setTimeout(check, dueInMs || PATIENCE_MS);
  return () => clearTimeout(timer);
}
