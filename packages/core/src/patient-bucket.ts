/** Every request to the bucket goes through here. All of them are safe to repeat, since a key always means the same bytes. */
import type { ChunkBucket } from "../../dofs/src/index.ts";
import type { Allowance } from "./allowance.ts";
import { pause } from "./pacing.ts";

/** R2 ends its message with the code: an internal error, unavailable, and a connection that broke. */
const PASSING = /\((10001|10043|10054)\)\s*$|Network connection lost/;
/** A key takes one write a second, and a fork may have just written this one. */
const KEY_BUSY = /\(10058\)\s*$/;
const KEY_REST_MS = 1000;
/** Three seconds at the least, and well within the time for which a daemon waits. */
const PAUSES_MS = [50, 150, 400, 800, 1600];

export function patientBucket(bucket: ChunkBucket, allowance: Pick<Allowance, "subrequest">): ChunkBucket {
  async function insist<T>(request: () => Promise<T>): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      await allowance.subrequest();
      try {
        return await request();
      } catch (error) {
        const { message = "", retryable } = Object(error) as { message?: string; retryable?: boolean };
        const [isBusy, pauseMs] = [KEY_BUSY.test(message), PAUSES_MS[attempt]];
        if (pauseMs === undefined || !(isBusy || retryable || PASSING.test(message))) throw error;
        await pause((isBusy ? KEY_REST_MS : 0) + pauseMs * (1 + Math.random() / 2));
      }
    }
  }

  return {
    get: (key) =>
      insist(async () => {
        // The body can break off too.
        const body = await (await bucket.get(key))?.arrayBuffer();
        return body ? { arrayBuffer: async () => body } : null;
      }),
    put: (key, value) => insist(() => bucket.put(key, value)),
    delete: (keys) => insist(() => bucket.delete(keys)),
    list: (options) => insist(() => bucket.list(options)),
  };
}
