import type { Backend, BackendHost, Script } from "../backend.ts";

/** As a backend's id, it asks for the first backend that can run the whole script. */
export const AUTO = "auto";

/**
 * The first backend with no objection. If all have one, the first that might still manage, or else the very first,
 * whose refusal then tells the caller why. Nothing is started here but a backend that reads scripts.
 */
export async function chooseBackend(
  backends: Backend[],
  script: Script,
  host: BackendHost,
): Promise<Backend | undefined> {
  if (backends.length < 2) return backends[0];
  let doubtful: Backend | undefined;
  for (const backend of backends) {
    const verdict = (await backend.judge?.(script, host)) ?? "can";
    if (verdict === "can") return backend;
    if (verdict === "might") doubtful ??= backend;
  }
  return doubtful ?? backends[0];
}
